import os

import hypothesis
import pytest

import harness
from c10k import layout

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
layout.configure("test", [harness.PLAIN / name for name in (
    "servers", "loadgen", "tools/supervise", "tools/check", "tools/watch")],
    harness.ALL_MODELS)


@pytest.fixture(autouse=True, scope="session")
def own_state(tmp_path_factory):
    """Where c10k notes the files that it has written."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(params=[harness.PLAIN, harness.ASAN], ids=["plain", "asan"])
def build(request):
    return request.param


@pytest.fixture
def experiment(tmp_path):
    """Writes a short experiment file. Keyword arguments replace its keys."""
    def write(tail="", name="mine", **keys):
        keys = {"models": "epoll-lt", "connections": "5", "rate": "200", "duration": "100ms",
                "warmup": "0", "repeats": "1", "figures": "p50_us"} | keys
        lines = [f"{key} = {value}" for key, value in keys.items()]
        (path := tmp_path / f"{name}.ini").write_text("\n".join(["[experiment]", *lines, tail]))
        return path
    return write
