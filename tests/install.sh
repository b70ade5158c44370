#!/bin/sh
# Install the committed tree from a clone and from a release tarball, delete the sources, and use
# each installation from another folder as an ordinary user.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
git clone --quiet . "$work/clone"
cd "$work"

install_from() {
    meson setup "$1/build" "$1" --prefix "$work/$2" -Dman=enabled -Dsolutions="$3" >/dev/null
    meson install -C "$1/build" >/dev/null
}
install_from clone "from a clone" true
meson dist -C clone/build --no-tests >/dev/null
tar -xf clone/build/meson-dist/c10k-*.tar.xz
install_from c10k-*/ from-tarball false
rm -rf clone c10k-*

as_user() {
    if [ "$(id -u)" = 0 ]; then setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; else "$@"; fi
}
mkdir -m 777 elsewhere
cd elsewhere
for prefix in "from a clone" from-tarball; do
    as_user env HOME="$PWD" "$work/$prefix/bin/c10k" run --quick --models poll,epoll-lt,nginx \
        --connections 10,20 --duration 200ms --out "$prefix" >/dev/null
    test "$(grep -c '"verified":[12]0,' "$prefix/trials.jsonl")" -ge 6
    test -s "$prefix/plots/idle-cpu_percent.png"
    grep -q 'pipeline' "$work/$prefix/share/man/man1/c10k-load.1"
    grep -q 'resume' "$work/$prefix/share/man/man1/c10k-run.1"
    as_user "$work/$prefix/bin/c10k" lesson et-stall --recorded --out "$prefix lesson" >/dev/null
    as_user "$work/$prefix/bin/c10k" exercise poll "$prefix lab" >/dev/null
    as_user make --silent -C "$prefix lab"
    as_user "$work/$prefix/bin/c10k" grade "$prefix lab/server" | grep -q 'asleep in recvfrom'
    echo "installed $prefix: works"
done

# The sources that wait on clients with epoll or poll, but for demonstrations and lectures' listings.
solutions_in() {
    grep -rlE --include='*.c' --include='*.patch' 'epoll_wait\(|poll\(watched, watched_count' "$1" |
        grep -Ev '/(demos|listings)/'
}
for solution in servers/epoll_lt.c servers/poll.c solutions/echo_poll.c; do
    solutions_in "$work/from a clone" | grep -q "/$solution\$"
done
test -z "$(solutions_in "$work/from-tarball")"
as_user "$work/from-tarball/bin/c10k" exercise edge edge-lab | grep -q 'your own answer'
