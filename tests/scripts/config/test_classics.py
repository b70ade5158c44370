"""The built-in classics, and the suite's parts."""
import pytest

from c10k.analysis import claims
from c10k.config import classics, experiment_file
from harness import assert_refused, c10k


@pytest.mark.parametrize("name", classics.NAMES)
def test_every_claim_has_a_bound_and_points_that_are_measured(name):
    parts, [classic] = classics.load([name], experiment_file.Overrides())
    known = {(part.name, server.name) for part in parts for server in part.servers}
    assert classic.credit and classic.differences and classic.claims
    for claim in classic.claims:
        assert claim.at_least or claim.at_most or claims.published_ratio(classic, claim)
        assert all(tuple(side[:2]) in known for side in claim.sides)


def test_published_figures_are_converted_to_our_axes():
    [lemon] = classics.load(["lemon"], experiment_file.Overrides())[1]
    assert lemon.published[0].points[-1] == (10_050, 69_000)
    assert claims.published_ratio(lemon, lemon.claims[0]) == 69 / 6


def test_a_claim_about_another_measure_has_no_published_ratio():
    [classic] = classics.load(["cloudflare"], experiment_file.Overrides())[1]
    assert [claims.published_ratio(classic, claim) for claim in classic.claims] == [
        pytest.approx(24.67 / 30.28), None]


def test_each_part_of_the_suite_varies_what_its_question_is_about():
    parts = experiment_file.load(["suite"], experiment_file.Overrides())
    assert [(each.name, each.sweep, each.figures[0]) for each in parts] == [
        ("idle", "connections", "cpu_percent"), ("active", "active", "cpu_us_per_request"),
        ("load", "rate", "net_p99_us"), ("churn", "rate", "cpu_us_per_request"),
        ("size", "bytes", "cpu_us_per_request"), ("pipeline", "pipeline", "cpu_us_per_request"),
        ("memory", "connections", "memory_bytes_per_connection"),
        ("push", "connections", "last_delivery_us"),
        ("polling", "rate", "p50_us")]
    assert [each.name for each in parts if each.new_connection] == ["churn"]
    assert all((len(each.points) >= 3 or each.search) and each.repeats >= 3 for each in parts)


def test_a_group_cannot_include_itself(experiment):
    assert_refused(c10k("run", experiment("[group]\nparts = mine"), "--dry-run"), "leads back")
