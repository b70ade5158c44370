"""A trial of c10k-waitbench, timed by its own clock or by hyperfine."""
import json
import shlex
import statistics
import tempfile
from pathlib import Path
from typing import Any

from . import launch, layout

CLOCKS_AGREE_WITHIN = 0.15


def by_hyperfine(command: list[str], operations: int, cpu: int) -> dict[str, Any]:
    """hyperfine sees only whole processes, so one that does no operation is subtracted."""
    if not launch.locate("hyperfine"):
        raise launch.NotServing("unsupported", "hyperfine is not here. Run scripts/setup.")
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "times.json")
        printed = launch.records_of([
            "hyperfine", "--shell=none", "--show-output", "--runs=2", "--export-json", str(export),
            "--parameter-list", "operations", f"0,{operations}",
            shlex.join(command) + " --operations {operations}"], [cpu])
        set_up, whole = (result["mean"] for result in json.loads(export.read_text())["results"])
    own_us = statistics.fmean(each["operation_us"] for each in printed if each["operations"])
    timed_us = 1e6 * (whole - set_up) / operations
    apart = abs(timed_us / own_us - 1) > CLOCKS_AGREE_WITHIN
    return printed[-1] | {
        "operation_us": timed_us if timed_us > 0 else None, "own_clock_us": own_us,
        "set_up_s": set_up, "noise": {"disturbed": apart},
        "warnings": ["hyperfine and the program's own clock disagree."] * apart}


def measure(arguments: list[str], duration_s: float, hyperfine: bool, cpu: int) -> dict[str, Any]:
    command = [layout.program("c10k-waitbench"), *arguments]
    first_s = max(duration_s / 4 if hyperfine else duration_s, 0.001)
    [record] = launch.records_of([*command, "--duration", f"{first_s:f}"], [cpu])
    if hyperfine:  # that short run has shown how many operations fill the duration
        operations = max(round(1e6 * duration_s / record["operation_us"]), 1)
        record = by_hyperfine(command, operations, cpu)
    elif record["cpu_us_per_operation"] < 0.9 * record["operation_us"]:  # it never sleeps
        record |= {"noise": {"disturbed": True}, "warnings": ["It did not have its CPU to itself."]}
    short = record["size"] < record["asked"]
    return record | {"status": "limit" if short else "ok",
                     "reason": f"the descriptor limit allows {record['size']}" if short else None,
                     "connections": {"asked": record["asked"], "verified": record["size"]}}
