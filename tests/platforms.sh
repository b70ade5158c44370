#!/bin/sh
# Check this tree on other platforms: tests/platforms.sh [PLATFORM...], by default on all.
# It needs root and an x86-64 Debian or Ubuntu. Each PLATFORM is one of these:
#   container   the Dockerfile, from a clone with Windows line endings, under podman's limits
#   autograder  each exercise's zip file, in a Debian 12 with Gradescope's half a CPU and 768 MB
#   package     the Debian package, in a bare Debian 12 with no compiler
#   debian13    scripts/run --quick and scripts/test --all, in a bare Debian 13
#   linux-6.1   every model, and the generator's two transports, on Debian 12's kernel
#   linux-6.12  the same on Debian 13's
#   arm64       the same on Debian 12's arm64 kernel, with trace and the grader
# The last three run under QEMU's emulation, which shows behaviour and not speed.
# CACHE is the folder that keeps the downloaded systems, and MIRROR names a Debian mirror.
set -eu
cd "$(dirname "$0")/.."
cache=${CACHE:-/var/cache/c10k-platforms}
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
mkdir -p "$cache"

# download NAME VARIANT SUITE [OPTION...] makes $cache/NAME.tar, unless it is there.
download() {
    name=$1 variant=$2 suite=$3
    shift 3
    [ ! -f "$cache/$name.tar" ] || return 0
    mmdebstrap --quiet --skip=check/qemu --variant="$variant" "$@" "$suite" "$cache/$name.part.tar" \
        "${MIRROR:-http://deb.debian.org/debian}"
    mv "$cache/$name.part.tar" "$cache/$name.tar"
}

unpack() {
    mkdir -p "$2"
    tar -xf "$cache/$1.tar" -C "$2"
}

# After chroot the kernel refuses user namespaces, and entering a mount namespace leads back to the
# old root, so some tests would skip. pivot_root makes it the real root of a mount namespace.
inside() {
    mkdir -p "$1/old"
    printf '#!/bin/sh\nexit 101\n' >"$1/usr/sbin/policy-rc.d" # packages start no service
    chmod +x "$1/usr/sbin/policy-rc.d"
    cp /etc/resolv.conf /etc/hosts "$1/etc"
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount sh -euc '
        mount --bind "$1" "$1"
        cd "$1"
        for folder in proc sys dev; do mount --rbind "/$folder" "$folder"; done
        pivot_root . old
        cd /
        umount --lazy /old
        export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive
        sh -euc "$2"
    ' sh "$1" "$2"
}

# podman gets its own store, so that the image under Debian's name is seen by nothing else.
import_debian() {
    download debian12 minbase bookworm
    podman="podman --root $work/images --runroot $work/run --runtime runc --cgroup-manager cgroupfs"
    podman="$podman --storage-opt overlay.skip_mount_home=true"
    limits="--ulimit nofile=20000:20000 --ulimit nproc=20000:20000" # podman's own may be over ours
    $podman import --quiet "$cache/debian12.tar" docker.io/library/debian:12 >/dev/null
}

container() {
    import_debian
    git clone --quiet --config core.autocrlf=true . "$work/clone"
    # shellcheck disable=SC2086 # lists of options
    $podman build --quiet --pull=never --network host $limits --tag c10k "$work/clone" >/dev/null
    run="$podman run --rm --pull=never --network none $limits"
    # As in the manual: a user whom the image does not know, in a folder of the host.
    install -d -o 4321 "$work/mine"
    $run --user 4321:4321 -v "$work/mine":/work -w /work c10k \
        sh /c10k/tests/platforms/container.sh default
    $run --cpus=0.5 c10k sh /c10k/tests/platforms/container.sh quota
    $run --cpuset-cpus=0 c10k sh /c10k/tests/platforms/container.sh one-cpu
    $podman rmi --all --force >/dev/null
}

# The zip files differ only in run_autograder, so one image does for all. ROUNDS repeats the grading.
autograder() {
    import_debian
    exercises=$(sed -n 's/^\[exercise \(.*\)\]/\1/p' teaching/exercises/exercises.ini)
    for name in $exercises; do
        build/c10k exercise "$name" --autograder "$work/$name.zip" >/dev/null
        /usr/bin/python3 -m zipfile --extract "$work/$name.zip" "$work/$name/source"
        solution=$(sed -n "/^\[exercise $name\]/,/^solution/s/^solution = //p" \
            teaching/exercises/exercises.ini)
        install -D "$solution" "$work/$name/submission/server.c"
        mkdir "$work/$name/results"
    done
    printf 'FROM debian:12\nCOPY source /autograder/source\nRUN bash /autograder/source/setup.sh\n' \
        >"$work/$name/Containerfile"
    # shellcheck disable=SC2086 # lists of options
    $podman build --quiet --pull=never --network host $limits --tag grader "$work/$name" >/dev/null
    for name in $(for _ in $(seq "${ROUNDS:-1}"); do echo "$exercises"; done); do
        started=$(date +%s)
        # shellcheck disable=SC2086
        $podman run --rm --pull=never --network none $limits --cpus=0.5 --memory=768m \
            -v "$work/$name/source/run_autograder":/autograder/run_autograder \
            -v "$work/$name/submission":/autograder/submission \
            -v "$work/$name/results":/autograder/results grader sh /autograder/run_autograder \
            >"$work/output"
        grep -q '^ "score": 100,' "$work/$name/results/results.json" || { cat "$work/output" && false; }
        echo "$name: 100 in $(($(date +%s) - started)) s"
    done
    $podman rmi --all --force >/dev/null
}

package() {
    download debian12 minbase bookworm
    unpack debian12 "$work/package"
    cp "$(scripts/package)" "$work/package/c10k.deb"
    inside "$work/package" '
        apt-get update -qq
        apt-get install -qq --no-install-recommends /c10k.deb >/dev/null 2>&1
        if command -v cc || command -v gcc; then exit 1; fi
        cd /tmp
        setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp c10k run --quick
        test -s results/*/plots/idle-cpu_percent.png
        dpkg --purge c10k >/dev/null
        test ! -e /usr/share/c10k'
}

debian13() {
    download debian13 minbase trixie
    unpack debian13 "$work/debian13"
    mkdir "$work/debian13/c10k"
    git archive HEAD | tar -x -C "$work/debian13/c10k"
    inside "$work/debian13" 'cd /c10k; scripts/run --quick; C10K_NEEDS_HOSTS=1 scripts/test --all'
}

# boot ROOT KERNEL CONSOLE QEMU... runs tests/platforms/guest.sh, with ROOT in memory and no network.
boot() {
    root=$1 kernel=$2 console=$3
    shift 3
    cp tests/platforms/guest.sh "$root/init"
    (cd "$root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initramfs"
    timeout 30m "$@" -smp 2 -m 4G -nographic -nic none -no-reboot -kernel "$kernel" \
        -initrd "$work/initramfs" -append "console=$console quiet panic=-1 mitigations=off" \
        </dev/null | tee "$work/console"
    grep -q '^The guest passed' "$work/console"
}

kernel_of() {
    download "linux-$1-$2" extract "$1" --architectures="$2" --include="linux-image-$2"
    mkdir -p "$work/$1-$2"
    tar -xf "$cache/linux-$1-$2.tar" -C "$work/$1-$2" --wildcards './boot/vmlinuz-*'
    echo "$work/$1-$2"/boot/vmlinuz-*
}

stock_kernel() {
    guest=$work/guest-$1
    mkdir -p "$guest/usr/bin" "$guest/bin"
    cp "$(command -v busybox)" "$guest/bin/busybox"
    ln -s busybox "$guest/bin/sh"
    find build/servers build/loadgen build/tools/check -maxdepth 1 -type f -name 'c10k-*' \
        ! -name '*-mpi' -exec cp {} "$guest/usr/bin" \;
    ldd "$guest"/usr/bin/* | grep -o '/lib[^ ]* (' | tr -d ' (' | sort -u |
        xargs cp --parents --dereference --target-directory "$guest"
    boot "$guest" "$(kernel_of "$1" amd64)" ttyS0 qemu-system-x86_64 -cpu max
}

# The packages are only unpacked, since nothing of arm64 can run here. c10k is compiled across.
arm64() {
    scripts/setup --arm64
    download debian12-arm64 extract bookworm --architectures=arm64 --include="busybox-static,dash,
        coreutils,util-linux,libc-bin,gcc,make,libc6-dev,strace,libev-dev,liburing-dev,libuv1-dev,
        libhttp-parser-dev,libjansson-dev,libssl-dev,libwslay-dev,nettle-dev,python3,python3-rich,
        python3-jinja2,python3-markdown-it"
    guest=$work/arm64
    unpack debian12-arm64 "$guest"
    rm -rf "$guest/usr/share/doc" "$guest/usr/share/locale" "$guest/usr/share/man"
    printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >"$guest/etc/passwd"
    ln -sf gcc "$guest/usr/bin/cc"
    find "$guest/usr/lib" -type l -lname '/lib/*' -exec sh -c \
        'ln -sfr "$1$(readlink "$2")" "$2"' sh "$guest" {} \;
    sed "s|@ROOT@|$guest|" tests/platforms/arm64.ini >"$work/arm64.ini"
    meson setup "$work/arm64-build" --cross-file "$work/arm64.ini" --prefix /usr -Dman=disabled \
        -Dmpi=disabled -Dtests=disabled -Dwerror=true >/dev/null
    meson install -C "$work/arm64-build" --destdir "$guest" >/dev/null
    rm -rf "$guest/usr/share/c10k/results"
    /usr/bin/python3 -m compileall -q -s "$guest" -p / "$guest"/usr/lib/python3* \
        "$guest/usr/share/c10k/scripts" >/dev/null || true # it only saves the guest some time
    boot "$guest" "$(kernel_of bookworm arm64)" ttyAMA0 qemu-system-aarch64 -M virt -cpu cortex-a72
}

[ $# -gt 0 ] || set -- container autograder package debian13 linux-6.1 linux-6.12 arm64
scripts/setup --platforms
for platform in "$@"; do
    case $platform in
    container) container ;;
    autograder) autograder ;;
    package) package ;;
    debian13) debian13 ;;
    linux-6.1) stock_kernel bookworm ;;
    linux-6.12) stock_kernel trixie ;;
    arm64) arm64 ;;
    *)
        echo "tests/platforms.sh: there is no platform $platform. The top of the file names them." >&2
        exit 2 ;;
    esac
    echo "$platform: works"
done
