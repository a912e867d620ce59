#!/usr/bin/env python3
"""Races tritonc against Triton on other people's launches, from the same source, arguments and config."""

from __future__ import annotations

import argparse
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import turns
import workloads
from results import HINTS, NO_HINTS, SLOW, Results, mean_speed, speed

WORKER = Path(__file__).with_name("worker.py")
WORKLOAD_SECONDS = 200


def run_worker(name: str, options: argparse.Namespace, folder: Path, deadline: float) -> str:
    """Returns "ok", or why the workload did not end."""
    seconds = min(WORKLOAD_SECONDS, deadline - time.monotonic())
    if seconds <= 0:
        return "not started"
    command = [sys.executable, WORKER, name, options.sources, options.tritonc, folder, options.configs]
    log = folder / f"{name}.log"
    with log.open("w") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
    with turns.listed(folder, process.pid):
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
    if status := process.wait():
        # It may have ended in its turn.
        turns.signal_others(folder, signal.SIGCONT)
    if status == -signal.SIGKILL:
        return "out of time or memory"
    return f"status {status}: {log.read_text(errors='replace')[-900:]}" if status else "ok"


def race(names: list[str], options: argparse.Namespace, folder: Path) -> Results:
    deadline = time.monotonic() + options.seconds
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(lambda name: run_worker(name, options, folder, deadline), names))
    results = Results(configs=dict.fromkeys(names, options.configs), workloads=dict(zip(names, outcomes, strict=True)))
    # A worker that was killed may have written half a line.
    for file in folder.glob("*.machine"):
        results.machine |= json.loads(file.read_text() or "{}")
    for file in sorted(folder.glob("*.rows")):
        results.launches += map(json.loads, file.read_text().split("\n")[:-1])
    return results


def summarize(results: Results) -> None:
    for name in results.unfinished:
        print(f"unfinished: {name}: {results.workloads[name].strip().splitlines()[-1]}")
    for row in results.faults:
        kind = "failed" if row["failed"] else "wrong"
        print(f"{kind}: {row['workload']} {row['kernel']}: {row[kind].splitlines()[0]}")
    for row in results.slow:
        print(f"slow: {row['workload']} {row['kernel']}: {speed(row, HINTS):.2f} and {speed(row, NO_HINTS):.2f}")
    print(f"{len(results.launches)} launches, {len(results.faults)} failed or wrong, {len(results.counted)} counted")
    for column, label in ((HINTS, "with hints"), (NO_HINTS, "with none")):
        if speeds := [speed(row, column) for row in results.counted]:
            mean, slow = mean_speed(results.counted, column), sum(each < SLOW for each in speeds)
            print(f"{label}: {mean:.3f} times Triton's speed, least {min(speeds):.2f}, {slow} under {SLOW}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", metavar="TRITONC", help="the executable")
    workloads.add_options(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the results here")
    parser.add_argument("--seconds", type=positive, default=900, help="stop after this long (default: %(default)s)")
    parser.add_argument("--jobs", type=positive, default=12, help="workloads at a time (default: %(default)s)")
    parser.add_argument("--configs", type=positive, default=4, help="that Triton picks among (default: %(default)s)")
    options = parser.parse_args()
    names = workloads.choose(parser, options)
    if not shutil.which(options.tritonc):
        parser.error(f"cannot run `{options.tritonc}`")
    if options.output and not options.output.parent.is_dir():
        parser.error(f"`{options.output.parent}` is no folder")
    with tempfile.TemporaryDirectory(prefix="tritonc-field-") as folder:
        results = race(names, options, Path(folder))
    if options.output:
        results.write(options.output)
    summarize(results)
    sys.exit(1 if results.faults or results.unfinished else 0)


if __name__ == "__main__":
    main()
