"""Measures the profiler on a GPU: its cost, its clocks, and whether it names lines that are slow on purpose."""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUITE = [str(HERE / "suite.tri"), "-I", str(HERE.parent / "suite/kernels")]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure_cost(tritonc: Path, folder: Path, rounds: int) -> None:
    """Plain and profiled runs alternate, since the clock drifts with the card's temperature."""
    times: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for _ in range(rounds):
        run(tritonc, "bench", *SUITE, "--json", folder / "bench.json")
        tables = run(tritonc, "profile", *SUITE, "-o", folder / "suite.trace.json", "--svg", folder / "suite.svg")
        (folder / "suite.txt").write_text(tables)
        plain = json.loads((folder / "bench.json").read_text())["results"]
        for result, found in zip(plain, re.findall(r"([\d.]+) us traced, ([\d.]+) us by events", tables), strict=True):
            times[result["function"]].append((result["microseconds"], float(found[1]), float(found[0])))
    print("| Kernel | Plain (us) | Profiled (us) | Cost | Traced (us) | Against events |\n|---|---|---|---|---|---|")
    for name, samples in times.items():
        plain, events, traced = map(statistics.median, zip(*samples, strict=True))
        print(f"| {name} | {plain:.1f} | {events:.1f} | {events / plain - 1:+.1%} ", end="")
        print(f"| {traced:.1f} | {traced / events - 1:+.1%} |", flush=True)


def check_verdicts(tritonc: Path, folder: Path) -> bool:
    source = HERE / "slowed.tri"
    slow = [number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith("# slow")]
    tables = run(tritonc, "profile", source)
    (folder / "slowed.txt").write_text(tables)
    verdicts = re.findall(r"(?m)^Limited by .*", tables)
    right = [f"slowed.tri:{line} " in verdict for line, verdict in zip(slow, verdicts, strict=True)]
    for is_right, verdict in zip(right, verdicts, strict=True):
        print("right:" if is_right else "WRONG:", verdict, flush=True)
    return all(right)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--output", type=Path, default=Path("build/profiler"), help="a folder for tables and pictures")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    is_right = check_verdicts(options.tritonc, options.output)
    measure_cost(options.tritonc, options.output, options.rounds)
    return not is_right


if __name__ == "__main__":
    sys.exit(main())
