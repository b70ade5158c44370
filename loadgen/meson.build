# Everything but main and the crew, so that the unit tests can link it.
loadgen = declare_dependency(
  dependencies: [cli, os, protocol, jansson, liburing, libm],
  link_with: static_library('loadgen',
    'client.c', 'drive.c', 'export.c', 'histogram.c', 'memory.c', 'message.c', 'noise.c',
    'observe.c', 'options.c', 'preflight.c', 'progress.c', 'prove.c', 'record.c', 'schedule.c',
    'shard.c', 'sources.c', 'summary.c', 'tally.c', 'trial.c',
    'verdict.c', 'wire.c', 'wire_epoll.c',
    liburing.found() ? 'wire_uring.c' : [],
    c_args: liburing.found() ? '-DC10K_URING' : [],
    include_directories: root, dependencies: [jansson, liburing]))

programs += {'c10k-load': executable('c10k-load', 'main.c', 'crew_fork.c',
  dependencies: [loadgen, threads], install: true)}
if mpi.found()
  executable('c10k-load-mpi', 'main.c', 'crew_mpi.c', dependencies: [loadgen, mpi], install: true)
endif
