"""The other kernels' models, and the portable core."""
import re
import socket
import struct
import time

import pytest

from harness import PLAIN, ROOT, assert_clean, assert_refused, eventually, load, model, run, started

IOCP = PLAIN / "windows/c10k-iocp"
needs_wine = pytest.mark.skipif(not IOCP.exists(), reason="run scripts/setup --other-kernels")


def iocp(*options):
    return started(IOCP, "--listen", "127.0.0.1:0", *options)


def test_no_model_has_a_conditional():
    sources = list(ROOT.glob("servers/*.c"))
    assert sources
    for path in sources:
        assert not re.search(r"^# *if", path.read_text(), re.M), path


@pytest.mark.parametrize("name, calls, imitated", [
    ("kqueue", 3, "kqueue"), ("kqueue --trigger clear", 4, "kqueue"), ("evport", 4, "event ports")])
def test_a_model_on_a_stand_in_counts_its_own_calls_and_says_what_it_runs_on(name, calls, imitated):
    with model(name) as server:
        counted = load("-c", 1, "-r", 100, "--arrivals", "uniform", server.url())["server"]
    assert counted["syscalls_per_request"] == pytest.approx(calls, abs=0.4)
    assert counted["system"] == f"Linux with a stand-in for {imitated}"


@needs_wine
def test_iocp_passes_the_checks_under_wine():
    with iocp() as server:
        done = run(PLAIN / "tools/check/c10k-check", "--timeout", "20s", server.url(), timeout=300)
        assert done.returncode == 0, done.stdout
        assert re.findall(r"- (\S+):.*# SKIP needs a server", done.stdout) == [
            "ws-echo", "ws-invalid", "ws-events"]
        assert "without wslay" in run("curl", "-s", "--noproxy", "*", server.url("/ws")).stdout
        assert server.stats()["system"] == "Wine"
        assert_refused(run(IOCP, "--listen", server.address), "in use")


@needs_wine
@pytest.mark.slow
def test_iocp_holds_a_thousand_connections_and_pushes_to_them():
    with iocp() as server:
        assert_clean(load("-c", 1000, "-a", 10, "-r", 200, "--timeout", "30s", server.url()))
        for kind in ("sse", "long-poll"):
            own = load("-c", 100, "-r", 20, "--arrivals", "uniform", "--push", kind, "--timeout",
                       "30s", server.url())["deliveries"]
            assert (own["received"], own["lost"]) == (600, 0)
        eventually(lambda: server.stats()["connections"] == 1)


@needs_wine
def test_iocp_has_no_completion_before_its_first_client():
    """An AcceptEx that is given up while it is pending would complete, on freed memory."""
    with iocp() as server:
        time.sleep(0.5)
        counted = server.stats()
    assert (counted["accepted"], counted["events"]) == (1, 2)  # this accept, and this read


@needs_wine
def test_iocp_times_out_silence_and_an_unread_reply():
    with iocp("--idle-timeout", "1s") as server, server.connect() as silent, \
            server.connect() as unread:
        unread.sendall(b"GET /bytes/16777216 HTTP/1.1\r\nHost: h\r\n\r\n" * 4)
        eventually(lambda: server.stats()["timed_out"] == 2)
        assert server.final_stats()["timed_out"] == 2
        assert silent.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) != b"\1"  # established


@pytest.mark.parametrize("target, mark", [
    ("aarch64-macos", struct.pack("<II", 0xfeedfacf, 0x0100000c)),
    ("x86_64-freebsd", b"\x7fELF")], ids=["macos", "freebsd"])
def test_what_is_linked_for_macos_and_freebsd(target, mark):
    if not (PLAIN / target).is_dir():
        pytest.skip("run scripts/setup --other-kernels, with zig")
    for path in ("servers/c10k-kqueue", "servers/c10k-threads", "servers/c10k-select",
                 "servers/c10k-poll", "tools/check/c10k-check", "tools/check/starter-check",
                 "teaching/one-at-a-time"):
        program = (PLAIN / target / path).read_bytes()
        assert program.startswith(mark) and b"epoll" not in program
    assert b"kevent" in (PLAIN / target / "servers/c10k-kqueue").read_bytes()


@pytest.mark.release
def test_the_portable_core_works_with_nothing_of_linuxs(tmp_path):
    done = run("meson", "setup", tmp_path, ROOT, "-Dsystem=posix", "-Dwebsocket=disabled")
    assert re.search(r"Models left out *: fork epoll-lt epoll-et", done.stdout), done.stdout
    assert run("ninja", "-C", tmp_path).returncode == 0
    for name in ("threads", "poll", "libev"):
        with model(name, build=tmp_path) as server:
            done = run(tmp_path / "tools/check/c10k-check", "--clients", 50, server.url())
            assert done.returncode == 0 and "# SKIP needs Linux" in done.stdout, done.stdout
            counted = load("-c", 5, "--server-stats", server.url())["server"]
        assert counted["cpu_us_per_request"] > 0
        assert counted["rss_bytes"] is None and counted["syscalls_per_request"] is None
