"""Compiles the suite's launches for AMD chips at their own configs, and looks for spills. Needs `torch`, but no GPU.

It fails if a launch has no config that fits LDS, or if a config spills in tritonc and not in Triton.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from compilers import SUITE, WAVE_SIZE, Request, measure_triton, measure_tritonc

# isort: split
from cases import CASES
from run import requests_of


def launches(pattern: str) -> Iterator[tuple[str, dict[str, Request]]]:
    """Each launch's requests by config, but for launches that differ only in size."""
    grouped: dict[str, dict[str, Request]] = {}
    for (case, kernel, config), request in requests_of(CASES, SUITE / "kernels").items():
        grouped.setdefault(f"{case} {kernel}", {})[config] = request
    distinct = {repr(requests): (name, requests) for name, requests in grouped.items() if re.search(pattern, name)}
    yield from distinct.values()


def judge(tritonc: Path, request: Request, chip: str) -> tuple[str, str]:
    """An outcome, and its figures."""
    ours = measure_tritonc(tritonc, request, chip)
    if not ours:
        return "exceeds LDS", ""
    if not ours.spills:
        return "fits", ""
    try:
        theirs = measure_triton(request, chip)
    except RuntimeError:
        return "spills and Triton fails", f"{ours.spills} registers"
    return "spills in both" if theirs.spills else "spills alone", f"{ours.spills} / {theirs.spills} registers"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--chips", nargs="+", choices=WAVE_SIZE, default=list(WAVE_SIZE))
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases or kernels to compile")
    parser.add_argument("--all-configs", action="store_true", help="go on after a config that fits with no spill")
    options = parser.parse_args()
    failed = False
    for chip in options.chips:
        totals: Counter[str] = Counter()
        for name, requests in launches(options.only):
            outcomes = []
            for config, request in requests.items():
                outcome, figures = judge(options.tritonc, request, chip)
                outcomes.append(outcome)
                if figures:
                    print(f"{chip} {name} {config}: {outcome}, {figures}", flush=True)
                if outcome == "fits" and not options.all_configs:
                    break
            if "fits" not in outcomes:
                print(f"{chip} {name}: every config spills or exceeds LDS", flush=True)
            failed |= "spills alone" in outcomes or set(outcomes) == {"exceeds LDS"}
            totals.update(outcomes)
        print(f"{chip}: " + ", ".join(f"{outcome} {count}" for outcome, count in totals.items()), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
