"""Memory that keeps growing."""
import pytest

from c10k.analysis import leaks
from made_up import outcome, record

MIB = 2**20


@pytest.mark.parametrize("readings_mib, grows", [
    ([20] * 5, False), ([20, 25, 30, 35, 40], True), ([20, 28, 27, 35, 40], True),
    ([20, 35, 40, 40, 40], False), ([20, 20.1, 20.2, 20.3, 20.4], False)])
def test_only_steady_growth_is_told(readings_mib, grows):
    [trial] = outcome([record("a", 1, server={
        "rss_bytes": 50 * MIB,
        "data_bytes_over_time": [int(each * MIB) for each in readings_mib]})]).trials
    assert leaks.keeps_growing(trial) == grows
