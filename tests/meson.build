cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  foreach name : ['conn', 'reply_reader', 'histogram', 'schedule', 'options', 'status', 'shard',
    'quantity', 'segment', 'figures', 'waits']
    test(name, executable('test-' + name, 'unit' / name + '_test.c',
      dependencies: [cmocka, conn, loadgen]), args: name == 'quantity' ? files('quantities.tsv') : [],
      suite: 'unit', timeout: 120)
  endforeach
  test('stand_in', executable('test-stand-in', 'unit/stand_in_test.c',
    dependencies: [cmocka, conn, kqueue, evport]), suite: 'unit')
endif

# Compiled here too, so that they cannot rot and the linters see them.
static_library('other-unix', '../lib/os/posix/system.c', '../tools/check/checks_no_process.c',
  include_directories: root)

# Without -Dfuzz they are still compiled, so that they cannot rot and the linters see them.
foreach name : ['conn', 'client', 'push']
  if get_option('fuzz')
    executable('fuzz-' + name, 'fuzz' / name + '_fuzz.c', dependencies: [conn, loadgen],
      link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, 'fuzz' / name + '_fuzz.c', dependencies: [conn, loadgen])
  endif
endforeach

static_library('answers', 'answers/edge_own_list.c', 'answers/epoll_one_shot.c', 'answers/poll_rebuilt.c',
  'answers/chat_shared_blocks.c', 'answers/timeouts_timerfd.c',
  include_directories: root)

if liburing.found()
  shared_module('stand-ins', 'stand_ins.c', dependencies: [libdl, liburing], c_args: '-U_FORTIFY_SOURCE')
endif
