"""Result folders with chosen numbers, for testing what is derived from them."""
import json

from c10k.analysis import findings, gate, results
from c10k.analysis.verdicts import Finding
from c10k.data import typed
from c10k.data.experiments import Experiment
from c10k.data.measures import CPU_PER_REQUEST
from c10k.data.record import Record


def record(model, x, repeat=1, cpu=2.0, status="ok", histogram=((80_000, 2000),), unanswered=0,
           experiment="test", **more):
    return {"experiment": experiment, "model": model, "x": x, "repeat": repeat, "status": status,
            "reason": None if status == "ok" else "because", "histogram_ns": histogram,
            "requests": {"unanswered": unanswered},
            "latency_us": {"p50": histogram[0][0] / 1000, "p99": histogram[-1][0] / 1000,
                           "max": 2e6 if unanswered else histogram[-1][0] / 1000},
            "server": {"cpu_percent": cpu, "cpu_us_per_request": cpu and 20 * cpu}} | more


def experiment_for(records, text):
    return {
        "name": records[0]["experiment"], "title": text, "sweep": "connections",
        "figures": ["cpu_percent"], "duration_s": 1,
        "servers": [{"name": name, "group": text, "colour": text}
                    for name in dict.fromkeys(each["model"] for each in records)],
        "points": [{"connections": x, "active": 10, "rate": 500, "bytes": 64, "pipeline": 1}
                   for x in sorted({each["x"] for each in records})]}


def folder(path, records, text="plain", /, **settings):
    """`text` goes everywhere that a folder holds free text."""
    path.mkdir(exist_ok=True)
    experiment = experiment_for(records, text) | settings
    (path / "environment.json").write_text(json.dumps({
        "schema": 1, "command": text, "machine": {"cpu": text, "kernel": text, text: text},
        "experiments": [experiment]}))
    (path / "trials.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def paired_set(rng, models, x, repeat, noise=0.03, **more):
    """`models` gives each one's true cost. The first is the baseline."""
    pace = rng.lognormvariate(0, 0.3)

    def one(name, cost):
        return record(name, x, repeat, 2 * cost * pace * rng.lognormvariate(0, noise),
                      paired_set=1 + 1000 * x + repeat, settings={"rate_per_s": 500},
                      turns={"length_s": 0.003, "problem": None, "rows": [], "slot": 0}) | more
    return [one(name, cost) for name, cost in models.items()]


def outcome(records, **settings):
    """Without going through files."""
    experiment = typed.load(Experiment, experiment_for(records, "plain") | settings)
    return results.make_outcome(experiment, [typed.load(Record, json.loads(json.dumps(each)))
                                             for each in records])


def gate_of(loaded):
    return gate.of_outcome(loaded, findings.find(loaded), 1)


def finding(low, ratio, high, measure=CPU_PER_REQUEST):
    return Finding(experiment="test", measure=measure, x=1, model="b", label="b", baseline="a",
                   value=ratio, baseline_value=1, ratio=ratio, low=low, high=high, tolerance=0.05,
                   method="paired", sets=3, disturbed=False, obstacle=None)
