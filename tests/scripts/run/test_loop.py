"""The loop and its stop rules, with trials that are made up."""
import contextlib
import random
from collections import Counter

import pytest

from c10k.analysis import findings, results
from c10k.config import experiment_file, options
from c10k.data.measures import CPU_PER_REQUEST
from c10k.data.record import LoadRecord, Noise, ServerUsage
from c10k.errors import UsageError
from c10k.run import loop, measurer, session
from c10k.run.executor import Executor

TRIAL_S = 0.1


class Silent:
    def __getattr__(self, _):
        return lambda *_: None


class MadeUp(Executor):
    """`behave` gets a server's name and the number of its trial, and gives fields of the record."""

    def __init__(self, behave):
        self.behave, self.order = behave, []

    def noise(self):
        return []

    def run(self, spec):
        self.order.append(spec.server.name)
        fields = self.behave(spec.server.name, self.order.count(spec.server.name))
        cost_us = fields.pop("cost_us", 10)
        fields.setdefault("status", "ok")
        return LoadRecord(server=ServerUsage(cpu_us_per_request=cost_us), **fields)


@pytest.fixture
def run(tmp_path, experiment, monkeypatch):
    """Time passes only in trials."""
    def go(behave=lambda *_: {}, resume=False, **keys):
        executor = MadeUp(behave)
        monkeypatch.setattr(loop.time, "monotonic", lambda: TRIAL_S * len(executor.order))
        file = experiment(method="unbroken", figures=CPU_PER_REQUEST.name, **keys)
        chosen = experiment_file.load([str(file)], experiment_file.Overrides())
        request = session.Request(chosen, ["run"], tmp_path / "out", resume)
        with session.opened(request, executor, Silent()) as opened:
            loop.run(opened)
        return executor.order, results.load(tmp_path / "out").outcomes[0]
    return go


def test_each_of_two_servers_goes_first_in_half_of_the_repeats(run):
    order, _ = run(models="epoll-lt, poll", repeats=4)
    assert Counter(order[::2]) == {"epoll-lt": 2, "poll": 2}


def test_the_order_differs_from_run_to_run():
    servers = list(experiment_file.load(["idle"], experiment_file.Overrides())[0].servers)
    firsts = {measurer.in_order(servers, 1, str(seed))[0].name for seed in range(100)}
    assert len(firsts) == len(servers)


def test_a_disturbed_trial_is_kept_and_not_tried_again(run):
    def behave(name, number):
        if (name, number) == ("poll", 1):
            return {"noise": Noise(disturbed=True), "cost_us": 90}
        return {"cost_us": 40 if name == "poll" else 10}

    order, outcome = run(behave, models="epoll-lt, poll", repeats=2)
    assert Counter(order) == {"epoll-lt": 2, "poll": 2}
    [poll] = findings.find(outcome)
    assert (poll.ratio, poll.sets, poll.disturbed) == (pytest.approx(6), 2, True)


@pytest.mark.parametrize("keys, flags, window_s", [
    ("rate = 50", {}, 3), ("rate = 500", {}, 1), ("rate = 50\nduration = 200ms", {}, 0.2),
    ("rate = 1000\nduration = 200ms", {"rate": "100"}, 1.5),
    ("rate = 1000", {"rate": "100", "duration": "200ms"}, 0.2)])
def test_a_window_that_nobody_chose_holds_enough_requests(tmp_path, keys, flags, window_s):
    (path := tmp_path / "first.ini").write_text(f"[experiment]\nmodels = poll\n{keys}\n")
    overrides = experiment_file.Overrides(options.from_command_line(flags))
    [chosen] = experiment_file.load([str(path)], overrides)
    assert chosen.window_s(chosen.points[0]) == window_s


@pytest.mark.parametrize("quick", [False, True])
def test_every_built_in_experiment_has_enough_requests_and_an_interval(quick):
    for each in experiment_file.load(list(experiment_file.built_in()),
                                     experiment_file.Overrides(quick=quick)):
        assert each.repeats > 1, each.name
        for point in each.points:
            if point.rate and each.shares_points:
                assert round(each.timed_per_s(point) * each.window_s(point)) >= 150, each.name


def noisy(seed):
    rng = random.Random(seed)
    costs = {"epoll-lt": (10, 0.001), "epoll-et": (10, 0.001), "poll": (400, 0.05),
             "threads": (10, 0.3)}

    def behave(name, _):
        if name not in costs:
            return {"status": "unsupported"}
        cost_us, spread = costs[name]
        return {"cost_us": cost_us * rng.lognormvariate(0, spread)}
    return behave


def test_a_budget_buys_whole_sets_of_the_servers_that_run(run):
    order, _ = run(noisy(1), models="epoll-lt, epoll-et, poll, threads, select", budget="8s")
    counts = Counter(order)
    assert counts.pop("select") == 1 and set(counts.values()) == {19}


def test_a_capacity_takes_no_budget(run):
    with pytest.raises(UsageError, match="whole repeats"):
        run(rate="100, 200", p99_bound="10ms", budget="9s")


def test_it_stops_before_the_budget_once_all_is_precise(run):
    order, _ = run(noisy(1), models="epoll-lt, epoll-et", budget="100s")
    assert len(order) == 12


def test_a_resumed_run_has_only_the_rest_of_its_budget(run):
    behave = noisy(2)

    def interrupted(name, number):
        if number > 10:
            raise KeyboardInterrupt
        return behave(name, number)
    with contextlib.suppress(KeyboardInterrupt):
        run(interrupted, models="epoll-lt, threads", budget="4.1s")
    order, outcome = run(behave, resume=True, models="epoll-lt, threads", budget="4.1s")
    assert len(order) == 20 and [len(cell.trials) for cell in outcome.cells] == [20, 20]
