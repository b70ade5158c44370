# Built so that they cannot rot, and so that the linters see them. The other starters are models.
if system != 'windows'
  executable('one-at-a-time', 'exercises/one_at_a_time.c', dependencies: common)
  executable('first-threads', 'first/threads.c', dependencies: threads)
  solutions = ['blocking', 'nonblocking', 'poll']
  if system == 'linux'
    subdir('demos')
    subdir('listings')
    executable('first-epoll', 'first/epoll.c')
    # The grader sets a student's time beside this one's.
    executable('c10k-chat', 'exercises/solutions/chat.c', install: true,
      install_dir: get_option('libexecdir') / 'c10k')
    solutions += ['epoll', 'back_pressure', 'timeouts']
  endif
  foreach name : solutions
    executable('echo_' + name, 'exercises/solutions/echo_@0@.c'.format(name))
  endforeach
endif
