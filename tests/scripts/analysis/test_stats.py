"""The statistics that we write ourselves, held to SciPy's."""
import math
import random

import pytest
import scipy.stats
from hypothesis import given, strategies

from c10k.analysis import stats

SAMPLES = strategies.lists(strategies.floats(0.01, 1e6), min_size=2, max_size=9).filter(
    lambda values: max(values) > 1.1 * min(values))


@given(strategies.integers(1, 300))
def test_students_t(freedom):
    assert stats.t_critical(freedom) == pytest.approx(scipy.stats.t.ppf(0.975, freedom), rel=1e-6)


@given(SAMPLES)
def test_the_interval_of_a_geometric_mean(values):
    logs = list(map(math.log, values))
    ends = scipy.stats.t.interval(0.95, len(logs) - 1, math.log(scipy.stats.gmean(values)),
                                  scipy.stats.sem(logs))
    found = stats.typical(values)
    assert [math.log(found.low), math.log(found.high)] == pytest.approx(ends, rel=1e-6, abs=1e-6)


@given(SAMPLES, SAMPLES)
def test_a_pooled_difference_is_that_of_students_test(first, second):
    variance, freedom = stats.pooled_variance([first, second])
    one, other = (stats.Mean(stats.mean(each).value, stats.Variance(variance / len(each), freedom))
                  for each in (first, second))
    found = one.minus(other, same_pool=True)
    end = found.value + found.half_width()
    at_end = scipy.stats.ttest_ind([value - end for value in first], second)
    assert at_end.pvalue == pytest.approx(0.05, rel=1e-4)


@given(SAMPLES, SAMPLES)
def test_a_ratio_differs_only_where_welchs_test_agrees(top, bottom):
    """Our degrees of freedom are rounded down, so our interval is never the narrower."""
    ratio = stats.log_mean(top).minus(stats.log_mean(bottom)).exp()
    assert ratio.value == pytest.approx(scipy.stats.gmean(top) / scipy.stats.gmean(bottom))
    at_end = scipy.stats.ttest_ind([math.log(value / ratio.high) for value in top],
                                   list(map(math.log, bottom)), equal_var=False)
    assert at_end.pvalue <= 0.0501
    assert at_end.pvalue > 0.04 or min(len(top), len(bottom)) < 8


def test_intervals_hold_the_truth_as_often_as_they_claim():
    rng = random.Random(1)
    spans = [stats.typical([rng.lognormvariate(0, 0.2) for _ in range(3)]) for _ in range(2000)]
    assert 0.935 < sum(each.low < 1 < each.high for each in spans) / 2000 < 0.965


@given(strategies.integers(0, 300), strategies.integers(300, 100_000))
def test_a_count_has_wilsons_interval(events, trials):
    expected = scipy.stats.binomtest(events, trials).proportion_ci(method="wilson")
    found = stats.binomial(events, trials)
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-9)
