"""Result folders with chosen numbers, for testing what is derived from them."""
import json


def record(model, x, repeat=1, cpu=2.0, status="ok", histogram=((80_000, 2000),), unanswered=0,
           experiment="test", **more):
    return {"experiment": experiment, "model": model, "x": x, "repeat": repeat, "status": status,
            "reason": None if status == "ok" else "because", "histogram_ns": histogram,
            "requests": {"unanswered": unanswered},
            "latency_us": {"p50": histogram[0][0] / 1000, "p99": histogram[-1][0] / 1000,
                           "max": 2e6 if unanswered else histogram[-1][0] / 1000},
            "server": {"cpu_percent": cpu, "cpu_us_per_request": cpu and 20 * cpu}} | more


def folder(path, records, text="plain", /, **settings):
    """`text` goes everywhere that a folder holds free text."""
    path.mkdir(exist_ok=True)
    experiment = {
        "name": records[0]["experiment"], "title": text, "sweep": "connections",
        "figures": ["cpu_percent"], "duration_s": 1,
        "servers": [{"name": name, "group": text, "colour": text}
                    for name in dict.fromkeys(each["model"] for each in records)],
        "points": [{"connections": x, "active": 10, "rate": 500, "bytes": 64, "pipeline": 1}
                   for x in sorted({each["x"] for each in records})]} | settings
    (path / "environment.json").write_text(json.dumps({
        "schema": 1, "command": text, "machine": {"cpu": text, "kernel": text, text: text},
        "experiments": [experiment]}))
    (path / "trials.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return path
