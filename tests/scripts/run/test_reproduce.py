"""c10k reproduce, and rates that scale to the machine."""
import json

import pytest

from harness import assert_refused, c10k, trials


@pytest.mark.slow
def test_reproduce_scales_down_says_so_and_redraws(tmp_path):
    done = c10k("reproduce", "kerrisk", "KEGEL", "--quick", "--duration", "20ms", "--models",
                "poll,epoll", "--verbose", "--out", tmp_path, under=["prlimit", "--nofile=516"])
    assert done.returncode == 0, done.stderr
    assert "from 10,000 to 500" in done.stdout and "from 10,000 to 250" in done.stdout
    assert done.stdout.count("Verdict: ") == 2 and "How our method differs" in done.stdout
    records = trials(tmp_path)
    assert {each["size"] for each in records if each["experiment"] == "kegel"} == {100, 250}
    timed = [each for each in records if each["experiment"] == "kerrisk"]
    assert all(each["own_clock_us"] > 0 for each in timed)
    assert any(each["set_up_s"] > 0 for each in timed)  # a difference, which noise can make 0
    figure = (tmp_path / "plots/kegel.svg").read_text()
    assert "Published" in figure and "Dan Kegel" in figure and "Scaled down" in figure
    assert c10k("report", tmp_path).returncode == 0
    assert (tmp_path / "plots/kegel.svg").read_text() == figure
    assert (tmp_path / "plots/kegel.pdf").read_bytes().startswith(b"%PDF")
    assert_refused(c10k("reproduce", "kegle"), "kegel")


@pytest.mark.slow
def test_rates_scale_to_the_machine_and_resume_keeps_the_scale(tmp_path, experiment):
    command = ["run", experiment(rate="1%, 2%"), "--out", tmp_path / "out", "--resume"]
    assert c10k(*command).returncode == 0
    capacity = json.loads((tmp_path / "out/environment.json").read_text())["capacity_per_s"]
    rates = sorted(each["settings"]["rate_per_s"] for each in trials(tmp_path / "out"))
    assert rates == pytest.approx([capacity / 100, capacity / 50], rel=0.01)
    before = [(tmp_path / "out" / name).read_bytes()
              for name in ("environment.json", "trials.jsonl")]
    assert c10k(*command).returncode == 0
    assert before == [(tmp_path / "out" / name).read_bytes()
                      for name in ("environment.json", "trials.jsonl")]
    assert_refused(c10k(*command, "--capacity", "123"), "experiment differs")
