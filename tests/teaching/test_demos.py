"""c10k-demo counts what each lesson says that it counts."""
import json

import pytest

from harness import PLAIN, run


def test_the_herd_is_counted_in_context_switches():
    def wakeups(method):
        done = run(PLAIN / "teaching/demos/c10k-demo", "herd", "--method", method, "--size", 64)
        return json.loads(done.stdout)["count"]
    assert wakeups("each") > 8 and wakeups("each-exclusive") < 4 and wakeups("one") < 4


def test_reads_of_cold_files_sleep_and_a_submit_does_not():
    done = [run(PLAIN / "teaching/demos/c10k-demo", "disk", "--method", method, "--size", 500)
            for method in ("read", "uring")]
    if any(each.returncode == 77 for each in done):
        pytest.skip(done[0].stderr + done[1].stderr)
    read, uring = (json.loads(each.stdout)["count"] for each in done)
    assert read > 2 * uring
