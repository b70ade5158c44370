"""The servers that are broken on purpose, for the lessons."""
import difflib

import pytest

from harness import PLAIN, ROOT, eventually, model, run

BROKEN = {"et-read-once": ("epoll_et", "large-head"),
          "lt-always-writable": ("epoll_lt", "idle-cpu"),
          "lt-short-write": ("epoll_lt", "slow-reader"), "threads-shared-fd": ("threads", "burst"),
          "threads-broadcast": ("threads", "stalled-reader")}
# set_robust_list is a new thread's first system call, so each thread loses its race with accept.
LATE_THREADS = ["strace", "-f", "-o", "/dev/null", "-e", "trace=set_robust_list", "-e",
                "inject=set_robust_list:delay_enter=300000"]


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_server_stays_close_to_its_parent(name):
    def code(path):
        return "#include" + (ROOT / f"servers/{path}.c").read_text().partition("#include")[2]
    parent, _ = BROKEN[name]
    diff = difflib.ndiff(code(parent).splitlines(),
                         code("broken/" + name.replace("-", "_")).splitlines())
    changed = [line for line in diff if line.startswith(("+", "-"))]
    allowed = 9 if name == "threads-broadcast" else 6  # that one needs a lock, too
    assert 0 < len(changed) <= allowed
    assert {path.stem.replace("_", "-") for path in ROOT.glob("servers/broken/*.c")} == set(BROKEN)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_server_passes_curl_and_shows_its_symptom(name):
    _, check = BROKEN[name]
    with model(name, under=LATE_THREADS if name == "threads-shared-fd" else []) as server:
        assert len(run("curl", "-sSf", "--noproxy", "*", server.url()).stdout) == 64
        done = run(PLAIN / "tools/check/c10k-check", "--timeout", "2s", "--server-pid", server.pid,
                   "--only", check, server.url())
    assert f"not ok 1 - {check}" in done.stdout


def test_et_read_once_moves_one_read_for_each_byte():
    def unread_bytes():
        sockets = run("ss", "-Htn", "state", "established", f"sport = :{server.port}").stdout
        return int(sockets.split()[0])

    with model("et-read-once") as server, server.connect() as client:
        client.sendall(b"GET / HTTP/1.1\r\nCookie: ".ljust(14_000, b"a"))
        for expected in (9904, 5809, 1714, 0):
            eventually(lambda: unread_bytes() == expected)
            client.sendall(b"a")
