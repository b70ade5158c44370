"""c10k capacity against a real server."""
import json

import pytest

from harness import assert_refused, c10k, trials


@pytest.mark.slow
def test_the_command_brackets_a_limit_and_resumes(tmp_path):
    command = ["capacity", "epoll-lt", "--path", "/sleep/5", "--p99", "100ms", "--duration",
               "300ms", "--repeats", 1, "--out", tmp_path / "out"]
    assert c10k(*command).returncode == 0
    rates = [each["x"] for each in trials(tmp_path / "out")]
    searched = [each["x"] for each in trials(tmp_path / "out") if not each.get("confirms")]
    assert rates[0] == 256 and len(set(searched)) == len(searched) > 2
    assert trials(tmp_path / "out")[-1]["settings"]["duration_s"] == 3
    file = tmp_path / "out/trials.jsonl"
    file.write_text("".join(json.dumps(each) + "\n" for each in trials(tmp_path / "out")[:-1]))
    assert "Unfinished: 0 of 1" in c10k("report", tmp_path / "out").stdout
    assert "Unfinished" not in c10k(*command, "--resume").stdout
    assert [each["x"] for each in trials(tmp_path / "out")][:len(rates)] == rates
    assert_refused(c10k("capacity", "poll", "--p99", "0", cwd=tmp_path), "needs a bound")
