# Not optimised, so that a replay finds each call on its own line.
foreach name : ['blocking', 'threads', 'shared_variable', 'scan', 'select', 'poll', 'epoll',
  'back_pressure', 'edge_once', 'edge']
  executable(name, name + '.c', c_args: ['-O0', '-g', '-U_FORTIFY_SOURCE'], dependencies: threads)
endforeach
static_library('fragments', 'fragments.c', liburing.found() ? 'ring.c' : [], dependencies: liburing)
