# conn.c and what it needs; the unit tests and the fuzzer drive it without a socket.
conn = declare_dependency(
  dependencies: [protocol, os, threads],
  link_with: static_library('conn', 'common/conn.c', 'common/counters.c', 'common/exchange.c',
    'common/push.c', 'common/stream.c', 'common/timers.c', 'common/waits.c', 'common/work.c',
    include_directories: root))

common = declare_dependency(
  dependencies: [conn, cli, counted_calls],
  link_with: static_library('common', 'common/listener.c', 'common/server.c', include_directories: root))

# What a model can need of the system. On Linux the other kernels' calls are imitated.
present = declare_dependency()
absent = dependency('', required: false)
unix = system != 'windows' ? present : absent
linux = system == 'linux' ? present : absent
iocp = system == 'windows' ? cc.find_library('mswsock') : absent
if system == 'linux'
  kqueue = declare_dependency(sources: 'stand_in/kqueue.c', include_directories: 'stand_in')
  evport = declare_dependency(sources: 'stand_in/port.c', include_directories: 'stand_in')
else
  kqueue = cc.has_header('sys/event.h') ? present : absent
  evport = cc.has_header('port.h') ? present : absent
endif
ring = declare_dependency(sources: ['ring/ring.c', 'ring/steps.c'])

# One line a model: its name, and what it needs. The source is NAME.c, with _ for -.
models = {
  'fork': [linux],
  'threads': [unix],
  'pool': [unix],
  'scan': [unix],
  'select-1024': [unix],
  'select': [unix],
  'poll': [unix],
  'epoll-lt': [linux],
  'epoll-et': [linux],
  'libev': [unix, libev],
  'libuv': [linux, libuv, counted_raw_calls],
  'uring-plain': [linux, liburing, ring],
  'uring': [linux, liburing, ring],
  'offload': [linux],
  'workers': [linux],
  'fibers': [linux],
  'kqueue': [kqueue],
  'evport': [evport],
  'iocp': [iocp],
}

model_names = []
model_sources = []
models_built = []
models_left_out = []
foreach name, needs : models
  model_names += name
  model_sources += name.underscorify() + '.c'
  buildable = true
  foreach need : needs
    buildable = buildable and need.found()
  endforeach
  if buildable
    models_built += name
    programs += {'c10k-' + name: executable('c10k-' + name, name.underscorify() + '.c',
      dependencies: [common] + needs, install: true)}
  else
    models_left_out += name
  endif
endforeach

foreach name : system == 'linux' ? ['et-read-once', 'lt-always-writable', 'lt-short-write',
  'threads-shared-fd', 'threads-broadcast'] : []
  model_sources += 'broken' / name.underscorify() + '.c'
  executable('c10k-' + name, model_sources[-1], dependencies: common,
    install: true, install_dir: get_option('libexecdir') / 'c10k')
endforeach
