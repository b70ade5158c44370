#!/bin/sh
# What a student does in the container, as an ordinary user: container.sh default|quota|one-cpu
set -eu
test "$(id -u)" != 0
trap '[ $? = 0 ] || cat output' EXIT

# says WORDS COMMAND...
says() {
    words=$1
    shift
    if ! "$@" >output 2>&1 || ! grep -q -e "$words" output; then
        echo "FAILED: $*, which should say: $words"
        exit 1
    fi
}

case $1 in
quota) says 'CPU quota of 0.5' c10k versus epoll-lt poll --budget 3s ;;
one-cpu) says 'share a core' c10k versus epoll-lt poll --budget 3s ;;
default)
    says '--pids-limit' c10k run --quick --out quick
    test "$(grep -c -e '--security-opt' output)" = 1
    # The servers that cannot run here have cost the others nothing.
    grep '"model":"epoll-lt","x":10000' quick/trials.jsonl | grep -q '"turns":'
    says 'epoll-et' c10k versus epoll-lt epoll-et --budget 3s
    for lesson in et-stall wall threads; do
        says 'Report:' c10k lesson "$lesson"
    done
    says 'epoll_wait(' c10k trace epoll-lt
    says '100 of 100' c10k grade --exercise echo-poll /c10k/teaching/exercises/solutions/echo_poll.c
    ;;
esac
