"""Systems that cannot be had here. Each test imitates the one fact that matters."""
import os
import resource
import select
import shutil
import socket
import threading
import time

import pytest

from c10k.host import machine
from harness import PLAIN, ROOT, assert_clean, load, model, round_trip, run


def imitating(fact):
    return ["env", f"STAND_IN={fact}", f"LD_PRELOAD={PLAIN / 'tests/libstand-ins.so'}"]


@pytest.mark.parametrize("name", ["uring", "uring-plain"])
def test_io_uring_works_where_ubuntu_inverts_a_check(name):
    with model(name, under=imitating("ubuntu-ring")) as server:
        record = load("-c", 4, server.url(), under=imitating("ubuntu-ring"))
    assert_clean(record)
    assert record["generator"]["io"] == "io_uring"


def test_poll_turns_away_what_macos_would_not_take():
    with model("poll", under=imitating("macos-poll")) as server, server.connect() as first:
        record = load("-c", 30, "--timeout", "1s", server.url())
        assert record["connections"]["verified"] < 20 and b"200 OK" in round_trip(first)


def test_a_timeout_ends_a_connection_where_macos_refuses_to_shut_both_sides():
    with model("epoll-lt", "--idle-timeout", "50ms", under=imitating("macos-shutdown")) as server:
        with server.connect() as client:
            assert client.recv(1) == b""


def test_no_more_than_a_backlog_of_128_wait_to_be_accepted():
    batches, held = [], []

    def serve_in_batches():
        while len(held) < 3000:
            time.sleep(0.01)
            batch = []
            while select.select([listener], [], [], 0)[0]:
                batch.append(listener.accept()[0])
            for client in batch:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 204 X\r\n\r\n")
            held.extend(batch)
            batches.append(len(batch))
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limit, 8192), limit))
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as listener:
        threading.Thread(target=serve_in_batches, daemon=True).start()
        load("-c", 3000, "-r", 0.001, "-d", "1ms", f"http://127.0.0.1:{listener.getsockname()[1]}/")
    for client in held:
        client.close()
    assert len(held) == 3000 and max(batches) <= 128


def lay_out(root, monkeypatch, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.setattr(machine, "ROOT", root)


def test_a_hybrid_processor_gives_its_fast_cores(tmp_path, monkeypatch):
    siblings = {f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list":
                f"{cpu - cpu % 2}-{cpu - cpu % 2 + 1}" for cpu in range(8)}
    lay_out(tmp_path, monkeypatch, {"sys/devices/cpu_core/cpus": "0-7\n", **siblings})
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(16)))
    assert machine.choose_cpus() == machine.Cpus(5, 7)
    assert max(sum(machine.choose_cores(2, True), [])) == 7
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {7, 12, 13})
    assert machine.choose_cpus() == machine.Cpus(12, 13)


@pytest.mark.parametrize("product, virtual", [("Apple Virtualization Generic Platform", True),
                                              ("c7g.metal", False), ("A board", None)])
def test_an_arm64_guest_is_not_taken_for_bare_metal(tmp_path, monkeypatch, product, virtual):
    lay_out(tmp_path, monkeypatch, {
        "proc/cpuinfo": "Features\t: fp\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n",
        "sys/class/dmi/id/product_name": product})
    assert machine.is_virtual() is virtual and "part 0xd0c" in machine.cpu_name()


def test_setup_takes_ubuntus_perf_and_skips_a_name_with_no_candidate(tmp_path):
    """The stand-ins say that nothing is installed, and note what would be."""
    programs = {
        "perf": "exit 2", "dpkg-query": "exit 1", "sudo": 'exec "$@"', "uname": "echo 6.8.0-1",
        "apt-cache": '[ $2 = node-ws ] && echo "Candidate: (none)" || echo "Candidate: 1"',
        "apt-get": f'echo "$@" >>{tmp_path}/asked', "meson": "", "ninja": "", "systemctl": "exit 1"}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "os-release").write_text("ID=ubuntu\n")
    (tmp_path / "scripts").mkdir()
    done = run(shutil.copy(ROOT / "scripts/setup", tmp_path / "scripts"), "--peers", env={
        "PATH": f"{tmp_path}:/usr/bin:/bin", "OS_RELEASE": tmp_path / "os-release"})
    asked = (tmp_path / "asked").read_text().split()
    assert done.returncode == 0 and "has no node-ws" in done.stdout
    assert "linux-tools-6.8.0-1" in asked and not {"node-ws", "linux-perf"} & set(asked)
