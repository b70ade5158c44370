# Everything but main and the way that workers are started, so that the unit tests can link it.
loadgen = declare_dependency(
  dependencies: [cli, os, protocol, jansson, liburing, libm, libdl],
  link_with: static_library('loadgen',
    'config/bytes.c', 'config/derived.c', 'config/conflicts.c', 'config/headers.c',
    'config/messaging.c', 'config/option_table.c', 'config/options.c', 'config/request_file.c',
    'config/requests.c', 'config/routes.c', 'config/schedule.c', 'config/variables.c',
    'monitor/busy_threads.c', 'monitor/children.c', 'monitor/listener_owner.c', 'monitor/memory.c',
    'monitor/noise.c', 'monitor/pauses.c', 'monitor/quota.c', 'monitor/server_counters.c',
    'monitor/server_usage.c',
    'stats/breakdown.c', 'stats/connection_stats.c', 'stats/figures.c', 'stats/histogram.c',
    'stats/window.c', 'stats/worker_stats.c',
    'net/client.c', 'net/client_ending.c', 'net/client_reply.c', 'net/message.c', 'net/payload.c',
    'net/publisher.c', 'net/round_trips.c', 'net/sources.c',
    'net/subscribers.c', 'net/tls.c', 'net/transport.c',
    'net/transport_epoll.c', 'net/workload.c',
    liburing.found() ? 'net/transport_uring.c' : [],
    'workers/preflight.c', 'workers/shard.c',
    'trial/background.c', 'trial/connect.c', 'trial/first_replies.c', 'trial/push_loop.c',
    'trial/request_loop.c', 'trial/segment.c',
    'trial/status.c', 'trial/trial.c', 'trial/turns.c',
    'output/excerpt.c', 'output/export.c', 'output/files.c',
    'output/record.c', 'output/record_parts.c', 'output/summary.c',
    c_args: liburing.found() ? '-DC10K_URING' : [],
    include_directories: root, dependencies: [http_parser, jansson, liburing, openssl_headers]))

programs += {'c10k-load': executable('c10k-load', 'main.c', 'workers/workers_fork.c',
  dependencies: [loadgen, threads], install: true)}
programs += {'c10k-paired': executable('c10k-paired', 'paired/main.c', 'paired/member.c',
  'workers/workers_fork.c', dependencies: [loadgen, threads], install: true)}
if mpi.found()
  executable('c10k-load-mpi', 'main.c', 'workers/workers_mpi.c',
    dependencies: [loadgen, mpi], install: true)
endif
