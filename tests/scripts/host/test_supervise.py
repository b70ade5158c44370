"""What c10k-supervise does for every server."""
import os

from c10k.host import process
from harness import eventually


def test_children_that_keep_exiting_do_not_put_off_the_end():
    """Each (true &) leaves an orphan, which the supervisor reaps."""
    script = "trap '' TERM; echo up; while :; do (true &); sleep 0.1; done"
    with process.supervised(["sh", "-c", script], []) as running:
        eventually(running.output)
        running.supervisor.terminate()
        assert running.supervisor.wait(60) == 128 + 9


def test_only_the_end_of_a_long_log_is_kept():
    with process.supervised(["sh", "-c", "seq 2000000; exec sleep 100"], []) as running:
        eventually(lambda: running.output().endswith("\n2000000\n")
                   and os.fstat(running.log.fileno()).st_size < 1 << 20)
