"""Steps, the map and the workers' shares, on made-up trials."""
import random
import re

from harness import c10k
from made_up import folder, paired_set, record

CPU = ["cpu_us_per_request"]


def sets(costs_by_size, noise=0.003, repeats=8):
    rng = random.Random(1)
    return [each for x, costs in costs_by_size.items() for repeat in range(1, repeats + 1)
            for each in paired_set(rng, costs, x, repeat, noise)]


def test_each_step_is_set_against_the_one_before(tmp_path):
    costs = {"first": 1, "second": 1.5, "third": 0.75}
    said = c10k("report", folder(tmp_path, sets({10: costs, 100: costs}, 1e-4), figures=CPU,
                                 shown_as="steps")).stdout
    assert re.search(r"second +\+50%", said) and re.search(r"third +-50%", said)
    assert "third against first: -25%" in said
    assert (tmp_path / "plots/test-steps.svg").exists()


def test_the_map_names_the_cheapest_and_shows_a_tie_as_one(tmp_path):
    records = sets({10: {"a": 1, "b": 1.01, "c": 3}, 100: {"a": 3, "b": 3, "c": 1}})
    said = c10k("report", folder(tmp_path, records, figures=CPU, shown_as="map")).stdout
    assert "a = b in 1 and c in 1 of the 2 boxes" in said
    assert "a = b" in (tmp_path / "plots/map.svg").read_text()


def test_the_map_shows_no_tie_where_it_could_not_tell(tmp_path):
    records = sets({10: {"a": 1, "b": 1}}, noise=0.3, repeats=3)
    said = c10k("report", folder(tmp_path, records, figures=CPU, shown_as="map")).stdout
    assert "could not tell in 1 of" in said
    drawn = (tmp_path / "plots/map.svg").read_text()
    assert "a = b" not in drawn and re.search(r"[ab] \+\d+% \?", drawn)


def test_workers_shares_are_ranked_within_each_trial(tmp_path):
    records = [record("pair", 100, repeat) for repeat in (1, 2)]
    for each, accepted in zip(records, ([90, 10], [30, 70])):
        each["server"]["accepted_by_worker"] = accepted
    c10k("report", folder(tmp_path, records, figures=["p50_us", "busiest_worker_percent"]))
    assert "| pair | 80, 20% |" in (tmp_path / "report.md").read_text()
