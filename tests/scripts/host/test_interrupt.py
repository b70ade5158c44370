"""Ctrl-C at the worst moment."""
import subprocess
import time
from pathlib import Path

import pytest

from c10k.host import process


def test_ctrl_c_while_a_program_is_being_started_still_waits_for_its_end(tmp_path, monkeypatch):
    started, ready, popen = [], tmp_path / "ready", subprocess.Popen

    def interrupted(*arguments, **options):
        started.append(popen(*arguments, **options))
        while not ready.exists():
            assert started[0].poll() is None
            time.sleep(0.01)
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    stubborn = "trap '' TERM; echo $$ >pid; mv pid ready; exec sleep 600"
    with pytest.raises(KeyboardInterrupt), process.supervised(["sh", "-c", stubborn], [], tmp_path):
        pass
    assert not Path("/proc", ready.read_text().strip()).exists()
    started[0].wait()
