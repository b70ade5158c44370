"""--why: where each server's CPU time goes."""
from ...analysis import capacity, stacks
from ...analysis.results import Outcome, Run
from ...data.environment import Profile
from ...data.measures import CPU_PER_REQUEST
from ...text import brief, listing, printable, show, slug
from ..chapter import Chapter
from ..plots.bars import Bar, Bars
from ..sentences import captions
from ..tables import Table

SYSTEM = "kernel"
PERF_MAP_ADVICE = ("To name the code that is compiled at run time, have the runtime write a perf "
                   "map: node --perf-basic-prof, or java -XX:+UnlockDiagnosticVMOptions "
                   "-XX:+DumpPerfMapAtExit.")
STRIPPED_PYTHON_ADVICE = ("This Python has no names for its functions, so its collector counts as "
                          "user code. To tell them apart, install python3-dbg.")
COLOURS = dict(zip([*stacks.KINDS, SYSTEM],
                   ["0072B2", "56B4E9", "E69F00", "CC79A7", "999999", "D55E00", "009E73",
                    "555555"]))


def shares(profile: Profile) -> dict[str, float]:
    if total := sum(profile.samples.values()):
        return {kind: profile.samples.get(kind, 0) / total for kind in stacks.KINDS
                if kind != stacks.COLLECTOR or profile.samples.get(kind)}
    user = profile.user_percent
    return {} if user is None else {SYSTEM: 1 - user / 100, stacks.USER: user / 100}


def symbol(name: str) -> str:
    return printable(name.replace(stacks.KERNEL, " (k)"))


def add_to(chapter: Chapter, run: Run, outcome: Outcome) -> None:
    """The shares come from the profile, and the total from the trials that were not sampled."""
    profiles = {each.model: each for each in run.environment.profiles}
    costs = []
    for series in outcome.series:
        cell = capacity.cell_to_explain(series, outcome.experiment.capacity_bound_s)
        if series.server.name in profiles and cell and (cost := cell.estimate(CPU_PER_REQUEST)):
            costs.append((series.label, profiles[series.server.name], cost.value))
    if not costs:
        return
    kinds = [kind for kind in COLOURS if any(kind in shares(each) for _, each, _ in costs)]
    counts = [sum(each.samples.values()) for _, each, _ in costs if each.samples]
    source = (f"The shares are from {min(counts):,} or more samples a server, in a trial of their "
              f"own, so each is uncertain by ±{100 / min(counts) ** 0.5:.0f} points or more."
              if counts else "The shares are from the kernel's clock ticks, and rough.")
    bars = [Bar(label, [(share * cost, COLOURS[kind]) for kind, share in shares(each).items()],
                show(cost, "us") if shares(each) else "too little CPU time to split")
            for label, each, cost in costs]
    numbers = Table("CPU per request by kind of work", ["model", *kinds], [
        [label, *(show(shares(each)[kind] * cost, "us") if kind in shares(each) else "-"
                  for kind in kinds)] for label, each, cost in costs])
    chapter.exhibits.insert(0, (Bars(
        f"{slug(outcome.name)}-why", "Where does a request's CPU time go?",
        [*captions.setting(run, outcome), source], bars, "CPU per request", "us",
        {kind: COLOURS[kind] for kind in kinds}), numbers))
    details = [
        Table("Top symbols (k: in the kernel)", ["model", "share of the samples"], [
            [label, ", ".join(f"{symbol(name)} {count / sum(each.samples.values()):.0%}"
                              for name, count in each.top_symbols)]
            for label, each, _ in costs if any(each.samples.values())], numbers=False),
        Table("System calls per request", ["model", "calls"], [
            [label, ", ".join(f"{printable(name)} {brief(count)}"
                              for name, count in each.calls_per_request)]
            for label, each, _ in costs if each.calls_per_request], numbers=False)]
    chapter.overview += [numbers, *details]
    top = {name for _, each, _ in costs for name, _ in each.top_symbols}
    if stacks.UNNAMED_JIT in top:
        chapter.findings.append(PERF_MAP_ADVICE)
    if any(name.startswith(("[python", "[libpython")) for name in top):
        chapter.findings.append(STRIPPED_PYTHON_ADVICE)
    chapter.notes.append(source)
    chapter.findings += [
        f"No call stacks for {listing(label for label, each, _ in costs if each.problem == text)}: "
        + printable(text) for text in dict.fromkeys(each.problem for _, each, _ in costs) if text]
