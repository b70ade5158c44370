#!/bin/sh
# Gradescope runs this once, as root, when it builds the image. It builds the grader's programs.
set -eu
cd "$(dirname "$0")/c10k"
packages="gcc g++ libc6-dev libhttp-parser-dev strace util-linux python3 python3-rich python3-jinja2"
# shellcheck disable=SC2086 # a list of names
if ! dpkg --status $packages >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
fi

compile() {
    cc -O2 -D_GNU_SOURCE -DC10K_VERSION='"@VERSION@"' -I. -Ilib "$@" -pthread
}
rm -f lib/protocol/websocket.c
rm -f tools/check/starter_main.c tools/check/checks_no_process.c
mkdir -p bin
compile -o bin/c10k-check tools/check/*.c lib/*/*.c lib/os/linux/system.c lib/os/linux/proc*.c \
    -lhttp_parser -lm
compile -o bin/c10k-supervise tools/supervise/*.c lib/cli/*.c lib/os/*.c lib/os/linux/system.c \
    lib/os/linux/proc*.c -lm
compile -o bin/c10k-instructions tools/watch/instructions.c
compile -o bin/c10k-stopped-clock.so -shared -fPIC tools/watch/stopped_clock.c
/usr/bin/python3 -m compileall -q scripts
