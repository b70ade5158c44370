"""The gate's checks, their one rule, and its exit status."""
import pytest
from hypothesis import given, strategies

from c10k.analysis.checks import Check
from c10k.analysis.gate import Gate
from c10k.analysis.stats import Interval
from c10k.data import allowances
from c10k.data.measures import MEASURES, REPLY_SIZE
from c10k.errors import UsageError
from made_up import gate_of, outcome, record

ORDER = ["pass", "unresolved", "fail"]
FACTORS = strategies.floats(1, 4)
ALLOWED = strategies.sampled_from([0, 0.1, 0.25, 1])
SIDED = strategies.sampled_from([MEASURES["p50_us"], MEASURES["rate_per_s"]])


def result(measure, ratio, low, high, allowed=0.1):
    return Check(model="b", label="b", measure=measure, ratio=Interval(ratio, low, high),
                 allowed=allowed).result


@pytest.mark.parametrize("measure, low, ratio, high, expected", [
    ("p50_us", 0.8, 1, 1.09, "pass"), ("p50_us", 1.07, 1.08, 1.09, "pass"),
    ("p50_us", 0.99, 1.05, 1.11, "unresolved"), ("p50_us", 1.06, 1.09, 1.12, "unresolved"),
    ("p50_us", 1.04, 1.2, 1.4, "unresolved"), ("p50_us", 1.06, 1.11, 1.16, "fail"),
    ("p50_us", None, 3, None, "unresolved"), ("p50_us", None, 0.3, None, "unresolved"),
    ("rate_per_s", 0.92, 1, 3, "pass"), ("rate_per_s", 0.8, 0.85, 0.9, "fail")])
def test_the_rule(measure, low, ratio, high, expected):
    assert result(MEASURES[measure], ratio, low, high) == expected


@given(strategies.sampled_from([*MEASURES.values(), REPLY_SIZE]), strategies.floats(0.2, 5),
       FACTORS, FACTORS, FACTORS, FACTORS, ALLOWED)
def test_a_wider_interval_can_only_leave_a_check_unresolved(measure, ratio, below, above,
                                                            further_below, further_above, allowed):
    low, high = ratio / below, ratio * above
    assert result(measure, ratio, low / further_below, high * further_above, allowed) in (
        result(measure, ratio, low, high, allowed), "unresolved")


@given(SIDED, strategies.floats(0.2, 5), FACTORS, FACTORS, ALLOWED)
def test_a_worse_ratio_never_gives_a_better_result(measure, ratio, width, worse_by, allowed):
    worse = ratio * worse_by if measure.better == "lower" else ratio / worse_by
    before, after = (ORDER.index(result(measure, each, each / width, each * width, allowed))
                     for each in (ratio, worse))
    assert after >= before


def test_a_gate_with_no_check_does_not_pass():
    assert Gate().exit_status == 3


def gate(old, new, sets=4, **settings):
    """`old` and `new` are fields of each trial, or give them for a set's number."""
    records = [record(name, 1, repeat) | (fields(repeat) if callable(fields) else fields)
               for name, fields in (("old", old), ("new", new)) for repeat in range(1, sets + 1)]
    return gate_of(outcome(records, **{"figures": ["cpu_us_per_request", "p50_us"],
                                       "tolerance": 0.1} | settings))


def against(checked):
    return {(each.measure.request, each.measure.name): each.result for each in checked.checks
            if each.result != "pass"}


def cpu(us, **more):
    return {"server": {"cpu_us_per_request": us} | more}


@pytest.mark.parametrize("costs, status", [
    ([40, 41, 39, 40], 0), ([40, 52, 40, 52], 3), ([52, 53, 51, 52], 1)])
def test_a_cost_that_only_some_sets_have_does_not_pass(costs, status):
    assert gate(cpu(40), lambda repeat: cpu(costs[repeat - 1])).exit_status == status


def test_a_server_that_had_not_settled_is_judged():
    unsettled = [{"model": "new", "settled": False, "after_s": 9, "cold_us": 9, "warm_us": 9}]
    assert gate(cpu(40), cpu(80), warm_ups=unsettled).exit_status == 1


def failing_in(*repeats, status="failed"):
    return lambda repeat: {"status": status, "reason": "it broke"} if repeat in repeats else {}


@pytest.mark.parametrize("old, new, warm_ups, status", [
    ({}, failing_in(2), {}, 3), ({}, failing_in(2, 4), {}, 1),
    ({}, failing_in(1, 2, status="overloaded"), {}, 1), (failing_in(1), failing_in(2, 4), {}, 3),
    (failing_in(1), {}, {}, 3), ({}, {}, {"new": "it broke"}, 3), ({}, {}, {"old": "it broke"}, 3),
    ({}, failing_in(1), {"new": "it broke"}, 1),
    (failing_in(1, 2, 3, 4, status="generator_limited"), failing_in(1, 2), {}, 1),
    (failing_in(1, status="generator_limited"), {}, {}, 0)])
def test_a_failure_is_kept_and_fails_the_gate_if_it_comes_again(old, new, warm_ups, status):
    checked = gate(old, new, failed_warm_ups=warm_ups)
    assert checked.exit_status == status
    assert any(each.detail == "it broke" for each in checked.checks) == bool(status)


def test_one_failure_does_not_hide_a_regression():
    assert gate(cpu(40), lambda repeat: cpu(80) | failing_in(2)(repeat)).exit_status == 1


def test_an_overloaded_trial_counts_though_the_machine_was_busy():
    def new(repeat):
        return failing_in(2, status="overloaded")(repeat) | {"noise": {"disturbed": True}}
    assert gate({}, new).exit_status == 3


def test_a_bound_is_checked_whatever_the_figures():
    assert against(gate({}, {}, allow=["max_us=10us"])) == {("", "max_us"): "fail"}


@pytest.mark.parametrize("cause", ["children", "other_listener"])
def test_cpu_that_was_not_all_counted_neither_passes_nor_fails(cause):
    for us in (10, 40, 90):
        checked = gate(cpu(40), cpu(us, uncounted=cause))
        assert against(checked) == {("", "cpu_us_per_request"): "unresolved"}
        assert not any(each.is_open for each in checked.checks)
    assert gate(cpu(40), cpu(10, uncounted=cause), allow=["cpu=any"]).exit_status == 0


def test_memory_is_judged_at_its_peak():
    old, new = (cpu(40, rss_bytes=50 << 20, peak_rss_bytes=mib << 20) for mib in (50, 90))
    checked = gate(old, new, figures=["peak_rss_bytes", "rss_bytes"])
    assert against(checked) == {("", "peak_rss_bytes"): "fail"}


def routes(pay_p50_us, pay_p99_us, requests=500):
    def kind(path, p50_us, p99_us, count):
        return {"path": path, "method": "GET", "weight": count, "scheduled": count,
                "completed": count, "failed": 0, "unanswered": 0, "latency_flags": {},
                "latency_us": {"min": 50, "p50": p50_us, "p99": p99_us}}
    return {"by_request": [kind("/", 80, 200, 5000),
                           kind("/pay", pay_p50_us, pay_p99_us, requests)]}


@pytest.mark.parametrize("new, allow, failing", [
    ((40e3, 50e3), [], None), ((48e3, 90e3), [], None), ((70e3, 80e3), [], "p50_us"),
    ((40e3, 250e3), [], "p99_us"), ((70e3, 80e3), ["/pay:p50=80%"], None),
    ((70e3, 80e3), ["get /pay : P50 = ANY"], None), ((70e3, 80e3), ["*:p50=any"], None),
    ((70e3, 80e3), ["p50=any"], "p50_us"), ((70e3, 80e3), ["/pay:p50=5%", "*:p50=any"], "p50_us"),
    ((40e3, 50e3), ["/pay:p99=60ms"], None), ((40e3, 70e3), ["/pay:p99=60ms"], "p99_us"),
    ((40e3, 250e3), ["/pay:p99=0.3s"], None)])
def test_each_route_has_its_checks_and_its_allowances(new, allow, failing):
    checked = gate(routes(40e3, 50e3), routes(*new), allow=allow)
    assert against(checked) == ({("GET /pay", failing): "fail"} if failing else {})


@pytest.mark.parametrize("requests, unchecked", [
    (100, []), (99, ["p99_us"]), (9, ["p50_us", "p99_us"])])
def test_the_number_of_requests_alone_decides_which_checks_exist(requests, unchecked):
    for slower in (1, 100):
        checked = gate(routes(400, 500, requests), routes(400 * slower, 500 * slower, requests))
        assert [each.name for each in checked.not_checked if each.request] == unchecked


def test_a_bound_that_cannot_be_checked_does_not_pass():
    rare = routes(400, 500, requests=20)
    assert gate(rare, rare).exit_status == 0
    assert gate(rare, rare, allow=["/pay:p99=60ms"]).exit_status == 3


@pytest.mark.parametrize("base, own, allow, status", [
    (542, 542, [], 0), (1000, 1050, [], 0), (20, 30, [], 0), (12, 0, [], 1), (0, 12, [], 1),
    (1000, 700, [], 1), (1000, 1400, [], 1), (1000, 1400, ["size=50%"], 0),
    (1000, 0, ["size=any"], 0), (0, 0, [], 0)])
def test_replies_must_keep_their_size(base, own, allow, status):
    assert gate({"reply_bytes": base}, {"reply_bytes": own}, allow=allow).exit_status == status


def test_a_size_without_a_route_is_that_of_every_route():
    old, new = routes(400, 500), routes(400, 500)
    old["by_request"][1]["reply_bytes"], new["by_request"][1]["reply_bytes"] = 500, 900
    assert gate(old, new).exit_status == 1
    checked = gate(old, new, allow=["size=any"])
    assert checked.exit_status == 0 and checked.switched_off[0].request == "GET /pay"


def stalls(count, among=5000):
    return {"stalls": {"count": count, "computing": 0, "among": among, "longest_us": None},
            "histogram_ns": [[80_000, 5000]], "settings": {"rate_per_s": 1000}}


@pytest.mark.parametrize("old, new, status", [
    (stalls(0), stalls(0), 0), (stalls(0), stalls(1), 0), (stalls(4), stalls(5), 0),
    (stalls(0), stalls(4), 3), (stalls(0), stalls(15), 1), (stalls(70), stalls(100), 0),
    (stalls(70), stalls(200), 1), (stalls(50), stalls(0), 0), (stalls(0), stalls(0, 300), 3),
    (stalls(0), stalls(0, 0), 3), (stalls(0), {}, 3)])
def test_stalls_are_counted_among_the_requests_that_could_show_them(old, new, status):
    assert gate(old, new).exit_status == status


@pytest.mark.parametrize("old, new, status", [(0, 0, 0), (0, 100, 1), (500, 510, 0), (500, 800, 1)])
def test_errors_that_are_allowed_are_counted(old, new, status):
    assert gate(*({"statuses": {"200": 5000 - count, "503": count}}
                  for count in (old, new))).exit_status == status


@pytest.mark.parametrize("text, words", [
    ("cpu", "an equals sign"), ("cpus=5%", "Did you mean cpu"), ("cpu=5", "5%, 60ms or any"),
    ("/pay:cpu=5%", "a route has"), ("stalls=60ms", "Only a time"), ("p99=0ms", "nothing is under"),
    ("memory=200", "200M")])
def test_an_allowance_that_makes_no_sense_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        allowances.read(text)


def test_a_route_may_hold_the_separators_and_must_exist():
    assert allowances.read("POST /v1/a=b:run:p99=1s").route == "POST /v1/a=b:run"
    allowances.require_routes(["/pay:p99=1s"], ["GET /", "GET /pay"])
    with pytest.raises(UsageError, match="GET /pay"):
        allowances.require_routes(["/pey:p99=1s"], ["GET /", "GET /pay"])


def test_allowances_may_share_a_line_and_be_typed_as_the_table_shows_them():
    lines = allowances.checked_lines("/a,b:p99=100ms, cpu=20%; p99=3 times\nstalls=2x,")
    assert [(each.route, each.change, each.bound) for each in map(allowances.read, lines)] == [
        ("/a,b", None, 100_000), ("", 0.2, None), ("", 2, None), ("", 1, None)]


@pytest.mark.parametrize("disturbed, net_us, judged, expected", [
    (True, 70, "net_p50_us", "pass"), (True, 100, "net_p50_us", "fail"),
    (False, 70, "p50_us", "unresolved")])
def test_beside_other_load_the_net_p50_is_judged(disturbed, net_us, judged, expected):
    records = [record(name, 10, repeat, histogram=((1000 * raw_us, 2000),),
                      noise={"disturbed": disturbed},
                      net_latency={"p50_us": own_us, "histogram_ns": [[1000 * own_us, 900]]})
               for name, own_us, raws_us in (("a", 70, (119, 185, 136)),
                                             ("b", net_us, (99, 138, 155)))
               for repeat, raw_us in enumerate(raws_us, 1)]
    checks = gate_of(outcome(records, figures=["p50_us"], long_sets=True)).checks
    assert {each.measure.name: each.result for each in checks
            if each.measure.percentile == 50} == {judged: expected}
