# These need nothing but libc. An exercise's starter has a copy, for `make check`.
plain_checks = static_library('plain-checks',
  'runner.c', 'peer.c', 'checks_general.c', 'checks_echo.c', 'checks_timeouts.c', 'checks_chat.c',
  dependencies: [os, protocol])

programs += {'c10k-check': executable('c10k-check',
  'main.c', 'peer_http.c', 'checks_protocol.c', 'checks_pressure.c', 'checks_bodies.c',
  'checks_push.c', 'checks_websocket.c',
  system == 'linux' ? ['checks_process.c', 'checks_lab_process.c'] : 'checks_no_process.c',
  link_with: plain_checks, dependencies: [cli, os, protocol, threads], install: true)}
executable('starter-check', 'starter_main.c', link_with: plain_checks, dependencies: [os, protocol])
