#!/usr/bin/env python3
"""Puts the results of race.py into the manual: the README's headline, its chart, and the tables of docs/performance.md.

Several files are joined, and a later one replaces the workloads that it shares with an earlier one.
"""

from __future__ import annotations

import argparse
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from results import HINTS, NO_HINTS, SHORTEST_US, SLOW, TRITON, Results, Row, mean_speed, speed

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benchmarks/suite"))

from chart import bar_chart  # noqa: E402

# By the first word of a workload's name.
PACKAGES = {
    "bitsandbytes": "bitsandbytes",
    "fla": "flash-linear-attention",
    "flaggems": "FlagGems",
    "gemlite": "GemLite",
    "inductor": "torch.compile",
    "liger": "Liger",
    "mamba": "Mamba",
    "sageattention": "SageAttention",
    "sglang": "SGLang",
    "torchao": "torchao",
    "unsloth": "Unsloth",
    "vllm": "vLLM",
}
REGION = re.compile(r"(?s)(<!-- benchmarks/field/publish.py writes from here -->\n).*?(<!-- to here -->)")
# What is of use only to look into a slow launch.
DETAILS = ("signature", "scalars", "file")


def by_package(results: Results) -> list[tuple[str, list[Row]]]:
    """The fastest comes first."""
    groups: dict[str, list[Row]] = {}
    for row in results.counted:
        groups.setdefault(PACKAGES[row["workload"].partition("_")[0]], []).append(row)
    return sorted(groups.items(), key=lambda group: -mean_speed(group[1], NO_HINTS))


def least_speed(rows: Iterable[Row], column: int) -> float:
    return min(speed(row, column) for row in rows)


def chart(results: Results) -> str:
    bars = [(f"{name} ({len(rows)})", mean_speed(rows, NO_HINTS)) for name, rows in by_package(results)]
    title = f"Speed over Triton's with no hints, {results.machine['gpu']} (geometric mean of the launches)"
    return str(bar_chart(title, bars))


def paragraph(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False, break_long_words=False) + "\n"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |\n" for row in [head, *rows]]
    return "".join([lines[0], "|---" * len(head) + "|\n", *lines[1:]])


def headline(results: Results) -> str:
    rows = results.counted
    text = (
        f"On an {results.machine['gpu']}, {len(rows)} production launches of unmodified kernels from "
        f"{len(by_package(results))} other projects run **{mean_speed(rows, NO_HINTS):.2f} times as fast** as under "
        f"Triton {results.machine['triton']} (geometric mean), built from signatures with no hints. The slowest runs "
        f"at {least_speed(rows, NO_HINTS):.2f} of Triton's speed. With the hints that Triton's JIT has, the figures "
        f"are {mean_speed(rows, HINTS):.2f} and {least_speed(rows, HINTS):.2f}. "
    )
    if results.faults:
        text += f"Launches that fail or differ from Triton's result are left out: {len(results.faults)}. "
    text += "[The field](docs/performance.md#the-field) has the method."
    return paragraph(text) + "\n![Speed over Triton's, by project](docs/field.svg)\n"


def describe_run(results: Results) -> str:
    configs = " or ".join(map(str, sorted(set(results.configs.values()))))
    text = (
        f"On an {results.machine['gpu']} against Triton {results.machine['triton']}, {len(results.workloads)} "
        f"workloads made {len(results.launches)} launches. {len(results.counted)} are right and take Triton "
        f"{SHORTEST_US} µs or more, and count. "
    )
    if configs:
        text += f"Triton picked among at most {configs} of a kernel's configs. "
    if faults := sorted({f"`{row['kernel']}` in {row['workload']}" for row in results.faults}):
        text += f"These failed or differ from Triton's result: {', '.join(faults)}. "
    if results.unfinished:
        text += f"These workloads did not end, so some of their launches are missing: {', '.join(results.unfinished)}."
    return paragraph(text)


def tables(results: Results) -> str:
    groups = [
        [
            name,
            len(rows),
            *(f"{f(rows, column):.2f}" for column in (NO_HINTS, HINTS) for f in (mean_speed, least_speed)),
        ]
        for name, rows in [("All", results.counted), *by_package(results)]
    ]
    parts = [describe_run(results), table(["Project", "Launches", "No hints", "Slowest", "Hints", "Slowest"], groups)]
    if slow := [
        [row["workload"], f"`{row['kernel']}`", f"{row['us'][TRITON]:.0f}"]
        + [f"{speed(row, column):.2f}" for column in (NO_HINTS, HINTS)]
        for row in results.slow
    ]:
        parts += [f"These are under {SLOW}:\n", table(["Workload", "Kernel", "Triton, µs", "No hints", "Hints"], slow)]
    return "\n".join(parts)


def with_region(page: Path, text: str) -> str:
    replaced, count = REGION.subn(lambda found: f"{found[1]}\n{text}\n{found[2]}", page.read_text())
    if count != 1:
        sys.exit(f"{page} must have one place that is marked for publish.py")
    return replaced


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="written by race.py")
    parser.add_argument("--root", type=Path, default=ROOT, metavar="DIR", help="the checkout (default: this one)")
    options = parser.parse_args()
    results = Results()
    for path in options.files:
        try:
            results.update(Results.read(path))
        except (OSError, ValueError, TypeError) as error:
            parser.error(f"cannot read results from `{path}`: {error}")
    if not results.counted or not results.machine:
        parser.error("the results have no launch that counts, or do not name their machine")

    readme, performance = options.root / "README.md", options.root / "docs/performance.md"
    pages = {
        readme: with_region(readme, headline(results)),
        performance: with_region(performance, tables(results)),
        options.root / "docs/field.svg": chart(results),
    }
    for page, text in pages.items():
        page.write_text(text)
    results.launches = [{key: row[key] for key in row if key not in DETAILS} for row in results.launches]
    results.write(options.root / "benchmarks/field/results.json")
    print(headline(results), end="")


if __name__ == "__main__":
    main()
