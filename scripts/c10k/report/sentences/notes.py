"""What is worth knowing about an experiment beyond its answer."""
from ...analysis import findings, idle_cost
from ...analysis.cells import Cell
from ...analysis.gate import Gate
from ...analysis.results import Outcome, Run
from ...data.experiments import ENOUGH_REQUESTS, SHARE_OF_PEAK, LoadExperiment
from ...data.measures import EVENTS_PER_WAKEUP, MEMORY_PER_CONNECTION, NET_P50, NET_P99, P99
from ...data.record import LoadRecord, Uncounted
from ...text import listing, printable, show
from .. import overview
from . import captions, labels, wording

MIN_BATCH = 1.5
UNCOUNTED: dict[Uncounted, str] = {
    "children": "{label} does not wait for its children, so their CPU time is missing.",
    "other_listener": "The port of {label} is held by a process that its command did not start, "
                      "so the CPU and memory may not be the server's."}


def batch_at_full_core(cell: Cell | None) -> float | None:
    if not cell or cell.status != "ok":
        return None
    batch = cell.estimate(EVENTS_PER_WAKEUP)
    if batch and batch.value > MIN_BATCH and idle_cost.is_full(cell):
        return batch.value
    return None


def batching(outcome: Outcome) -> list[str]:
    x = outcome.xs[-1]
    full = [f"{series.label} ({show(batch, '')})" for series in outcome.series
            if (batch := batch_at_full_core(series.at(x)))]
    if not full or outcome.sweep != "connections" or not outcome.point(x).rate:
        return []
    return [f"A full core can still meet the rate, because each wake-up then finds several "
            f"events: {listing(full)}."]


def too_few_cores(run: Run, outcome: Outcome) -> list[str]:
    if outcome.sweep != "cores":
        return []
    short = []
    for series in outcome.series:
        for cell in series.cells:
            is_machines_limit = (series.cells[0].status != "unsupported"
                                 or cell.x >= (run.environment.machine.cpus or 0))
            if cell.status == "unsupported" and cell.x > 1 and is_machines_limit:
                short.append(cell.x)
    if not short:
        return []
    text = f"This machine has too few cores to give a server {labels.tick(outcome, min(short))}"
    if sum(x < min(short) for x in outcome.xs) < 2:
        text += ", so this run says nothing about scaling"
    return [f"{text}."]


def not_compared(outcome: Outcome) -> list[str]:
    """A search tries rates that are too high on purpose."""
    flags = captions.flags(outcome, with_marks=False)
    if not flags or not outcome.experiment.shares_points:
        return []
    return [f"{' '.join(flags)} Such a point is not compared."]


def overloaded_baseline(outcome: Outcome) -> list[str]:
    """What it answered is about its peak."""
    answered = [trial.rate_per_s for cell in outcome.baseline.cells for trial in cell.loads
                if trial.status == "overloaded" and trial.rate_per_s]
    if not answered or not outcome.experiment.long_sets:
        return []
    rate = float(f"{SHARE_OF_PEAK * min(answered):.2g}")
    return [f"The load is too much for {outcome.baseline.label}. Give --rate {rate:g}, a third of "
            "what it answered, or leave the rate out."]


def failed_warm_ups(outcome: Outcome) -> list[str]:
    """Of servers whose trials do not show it."""
    failed = {series.server.name for series in outcome.series
              if any(cell.status == "failed" for cell in series.cells)}
    return [printable(f"{name} failed in its warm-up: {reason.rstrip('.')}.")
            for name, reason in outcome.experiment.failed_warm_ups.items() if name not in failed]


def apart(outcome: Outcome) -> list[str]:
    if not (names := outcome.experiment.fail_together):
        return []
    return [printable(f"{listing(names)} failed only while another server was up, as with a fixed "
                      "port. So they were measured one at a time.")]


def closing(outcome: Outcome) -> list[str]:
    """Where the load did not ask for that."""
    def closes(trial: LoadRecord) -> bool:
        return (trial.settings.requests_per_connection != 1 and not trial.settings.new_connection
                and trial.connections.ended.get("at_limit", 0) >= trial.requests.completed > 0)
    names = [series.label for series in outcome.series
             if any(closes(trial) for cell in series.cells for trial in cell.loads)]
    if not names:
        return []
    return [f"{listing(names)} closed each connection after one reply, so the figures include "
            "connecting."]


def reopened(outcome: Outcome) -> list[str]:
    """Where the load was meant to hold them."""
    experiment = outcome.experiment
    if not isinstance(experiment, LoadExperiment) or experiment.workload.reopen_idle:
        return []
    names = [series.label for series in outcome.series if not series.server.listening.push
             and any(trial.connections.ended.get("idle") for cell in series.cells
                     for trial in cell.loads if trial.ran)]
    return [f"{listing(names)} closed connections between two requests, so fewer were held than "
            "were asked for."] if names else []


def uncounted(outcome: Outcome) -> list[str]:
    found = [(series.label, trial.server.uncounted) for series in outcome.series
             for cell in series.cells for trial in cell.loads if trial.server.uncounted]
    return [UNCOUNTED[cause].format(label=label) for label, cause in dict.fromkeys(found)]


def few_requests(outcome: Outcome) -> list[str]:
    """Where the user has set the window. A search tries low rates on purpose."""
    counts = [trial.deliveries.expected if trial.deliveries else trial.requests.scheduled
              for cell in outcome.cells for trial in cell.loads if trial.status == "ok"]
    fewest = min(filter(None, counts), default=ENOUGH_REQUESTS)
    if fewest >= ENOUGH_REQUESTS or not outcome.experiment.shares_points:
        return []
    return [labels.in_own_terms(
        outcome, f"A trial held as few as {fewest} requests. For narrower intervals and a p99 to "
        f"trust, give it {ENOUGH_REQUESTS} or more.")]


def memory_is_a_part(outcome: Outcome) -> list[str]:
    is_asked = MEMORY_PER_CONNECTION in outcome.experiment.measures or idle_cost.is_asked(outcome)
    if not is_asked or outcome.or_its_part(MEMORY_PER_CONNECTION) is MEMORY_PER_CONNECTION:
        return []
    return ["The memory is the process's alone, and most of a connection's is the kernel's. That "
            "part needs 1,000 connections, and a quiet machine that shows its kernel's memory."]


def about_the_tail(outcome: Outcome) -> list[str]:
    """The table's own terms."""
    x = overview.ends(outcome)[-1]
    tails = [estimate for cell in outcome.cells if cell.x == x
             and (estimate := cell.estimate(NET_P99))]
    is_shown = outcome.experiment.shares_points and {P99, NET_P99} & set(outcome.measures)
    if not tails or not is_shown:
        return []
    text = "Net p99 leaves out the requests that met a pause of the machine; p50 keeps them."
    if NET_P50 in findings.judged_measures(outcome):
        text = "A net figure leaves out the requests that met a pause of the machine."
    is_side_by_side = len(outcome.series) == 2 and len(outcome.xs) == 1  # which has intervals
    if any(each.rough for each in tails) and not is_side_by_side:
        text += " Under ten requests lie above one that is marked ~."
    return [text]


def about_requests(outcome: Outcome) -> list[str]:
    if not isinstance(outcome.experiment, LoadExperiment):
        return []
    return outcome.experiment.workload.reading_notes


def varying_replies(outcome: Outcome) -> list[str]:
    routes = [route for series in outcome.series for route in outcome.varying(series)]
    if not routes:
        return []
    return [f"Replies to {wording.some(routes, 3)} vary, so only their status and size were "
            "checked."]


def not_warm(outcome: Outcome) -> list[str]:
    names = [printable(each.model) for each in outcome.experiment.warm_ups if not each.settled]
    if not names:
        return []
    return [f"The cost of {listing(names)} had not settled in the warm-up, so the timings may "
            "read high."]


def virtual_machine(run: Run) -> list[str]:
    if not run.environment.machine.virtual:
        return []
    return ["This is a virtual machine. For fine differences, use bare metal."]


def caveats(run: Run, outcome: Outcome, gate: Gate | None) -> list[str]:
    """What the answer must not be read without. A gate's checks already tell of what went wrong."""
    wrong = [*not_compared(outcome), *failed_warm_ups(outcome), *uncounted(outcome)]
    has_net_p99 = not gate or any(each.measure.net for each in gate.checks)
    if gate and not any(cell.status == "generator_limited" for cell in outcome.cells):
        wrong = []
    return [*wrong, *overloaded_baseline(outcome), *apart(outcome), *not_warm(outcome),
            *closing(outcome), *reopened(outcome), *few_requests(outcome),
            *memory_is_a_part(outcome), *too_few_cores(run, outcome), *captions.elsewhere(outcome),
            *varying_replies(outcome), *(about_the_tail(outcome) if has_net_p99 else []),
            *captions.disturbances([outcome], starred=outcome.experiment.shown_as != "steps")]


def notes(run: Run, outcome: Outcome) -> list[str]:
    return [*batching(outcome), *captions.unbroken(outcome), *about_requests(outcome),
            *captions.warm_ups(outcome), *virtual_machine(run)]
