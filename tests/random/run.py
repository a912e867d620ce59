#!/usr/bin/env python3
"""Runs seeded random kernels on devices and on the interpreter, and shrinks those that disagree."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from case import Case
from checker import Checker, Failure
from draws import Draws, shrink
from families import FAMILIES
from kernel import SCALES, Kernel

DEFAULT_MIX = (
    "expressions,matmul,lines,attention,matmul,rows,expressions,attention_backward,matmul,recurrence,"
    "expressions,lines,experts,streams"
)
TOO_LARGE = "too large for the chip"


def list_choices(tritonc: str) -> dict[str, list[str]]:
    listing = subprocess.check_output([tritonc, "--list-choices"], text=True)
    # A range is a limit that the user answers for, such as too few registers for an instruction.
    return {name: values.split(",") for name, values, *_ in map(str.split, listing.splitlines()) if ".." not in values}


@dataclass(frozen=True)
class Generator:
    families: list[str]
    choices: dict[str, list[str]]
    scale: str
    sanitizer: str | None = None

    def family(self, seed: int) -> str:
        return self.families[seed % len(self.families)]

    def __call__(self, draws: Draws) -> Case:
        kernel = Kernel(draws, self.scale)
        FAMILIES[self.family(draws.seed)](kernel)
        options = ["--num-warps", str(draws.pick("warps", kernel.warps))]
        stages = draws.pick("stages", kernel.stages) if kernel.stages else kernel.pick("stages", [2, 3, 3, 4], [1, 1])
        options += ["--num-stages", str(stages)]
        options += ["--variant", str(kernel.pick("variant", [0] * 7 + [1], [1, 2, 9]))]
        options += ["--seed", str(draws.seed)]
        for name, values in self.choices.items():
            if name in kernel.favoured and draws.chance(f"favours {name}", 0.5):
                options += ["--choice", f"{name}={kernel.favoured[name]}"]
            elif draws.chance(f"sets {name}", 0.08 if kernel.favoured else 0.25):
                options += ["--choice", f"{name}={draws.pick(name, values)}"]
        if draws.chance("splits programs", 0.1):
            options += ["--choice", f"num_ctas={draws.pick('num_ctas', [2, 2, 4])}"]
        return kernel.finish(options).under(self.sanitizer)


@dataclass(frozen=True)
class Campaign:
    generate: Generator
    checker: Checker
    devices: list[str]
    folder: Path
    attempts: int
    deadline: float

    def run(self, seed: int) -> list[str]:
        """Says how the seed fared on each device, after printing and saving its failures."""
        if time.monotonic() > self.deadline:
            return ["not run"] * len(self.devices)
        draws = Draws(seed)
        failures = self.checker.check(self.generate(draws), self.devices)
        return [self._settle(draws, device, failure) for device, failure in zip(self.devices, failures, strict=True)]

    def replay(self, path: Path, case: Case) -> list[str]:
        failures = self.checker.check(case, self.devices)
        return [report(path, device, failure) for device, failure in zip(self.devices, failures, strict=True)]

    def _settle(self, draws: Draws, device: str, failure: Failure | None) -> str:
        if failure is None or failure.kind == "too large":
            return TOO_LARGE if failure else "passed"
        known: dict[str, Failure | None] = {}

        def check(trial: Draws) -> Failure | None:
            case = self.generate(trial)
            if (text := case.text()) not in known and time.monotonic() < self.deadline:
                [known[text]] = self.checker.check(case, [device])
            return known.get(text)

        def fails_alike(trial: Draws) -> bool:
            again = check(trial)
            return again is not None and again.kind == failure.kind

        draws = shrink(draws, fails_alike, 0 if failure.kind == "timeout" else self.attempts)
        text = self.generate(Draws(draws.seed, draws.overrides)).text()
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{self.generate.family(draws.seed)}-{draws.seed}-{device.split(':')[-1]}.tri"
        path.write_text(text)
        return report(path, device, known.get(text) or failure)


def report(path: Path, device: str, failure: Failure | None) -> str:
    if failure:
        print(f"FAIL {path} on {device}: {failure.kind}: {failure.detail}", flush=True)
    return "failed" if failure else "passed"


def judge(device: str, tally: Counter[str], percent_too_large: float) -> bool:
    """Prints how a device fared. A refused kernel tests nothing, so many of them would hide any fault."""
    counts = {"passed": 0, "failed": 0, **tally}
    print(f"{device}: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}")
    allowed = math.ceil((tally.total() - tally["not run"]) * percent_too_large / 100)
    if tally[TOO_LARGE] > allowed:
        print(f"FAIL on {device}: {tally[TOO_LARGE]} kernels are {TOO_LARGE}, and --too-large allows {allowed}")
    return tally["passed"] > 0 and not tally["failed"] and tally[TOO_LARGE] <= allowed


def seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("cases", nargs="*", type=Path, help="saved cases to run in place of random ones")
    parser.add_argument("--tritonc", default="build/bin/tritonc", metavar="PATH", help="the executable")
    parser.add_argument("--device", default="emulate:sm_90", metavar="LIST", help="each runs every kernel")
    parser.add_argument("--seeds", type=seed_range, default="0:100", metavar="FIRST[:END]", help="one kernel each")
    parser.add_argument("--families", default=DEFAULT_MIX, metavar="LIST", help="seeds take these in turn")
    parser.add_argument(
        "--scale", choices=SCALES, help="of tiles and grids; without it, large on a GPU and else medium"
    )
    parser.add_argument("--sanitize", choices=["fp", "nan"], help="for every run; fp asks for equal bits")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="kernels run at once")
    parser.add_argument("--failures", type=Path, default="fuzz-failures", metavar="DIR", help="gets failing cases")
    parser.add_argument("--shrink", type=int, default=150, metavar="N", help="attempts to simplify a failure")
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for one run of tritonc")
    parser.add_argument("--duration", type=float, default="inf", metavar="SECONDS", help="start nothing after this")
    parser.add_argument(
        "--too-large", type=float, default=10, metavar="PERCENT", help="the most kernels that a chip may refuse"
    )
    parser.add_argument("--paths", action="store_true", help="count the kernels that took each fast path")
    parser.add_argument("--unpack", type=Path, metavar="DIR", help="only write the first case's files and command")
    options = parser.parse_args()
    options.families = options.families.split(",")
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no family {', '.join(sorted(unknown))}; there are {', '.join(FAMILIES)}")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if not 0 <= options.too_large <= 100:
        parser.error("--too-large must be from 0 to 100")
    if (tritonc := shutil.which(options.tritonc)) is None:
        parser.error(f"{options.tritonc} is not an executable")
    options.tritonc = os.path.abspath(tritonc)
    try:
        options.saved = [Case.parse(path.read_text()).under(options.sanitize) for path in options.cases]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read a saved case: {error}")
    return options


def main() -> int:
    options = parse_options()
    devices: list[str] = options.device.split(",")
    scale = options.scale or ("large" if all(device.startswith(("cuda", "hip")) for device in devices) else "medium")
    generate = Generator(options.families, list_choices(options.tritonc), scale, options.sanitize)
    if options.unpack:
        case = options.saved[0] if options.saved else generate(Draws(options.seeds.start))
        options.unpack.mkdir(parents=True, exist_ok=True)
        case.write(options.unpack)
        print(shlex.join([options.tritonc, "run", *case.arguments(options.unpack, devices[0], "got")]))
        return 0

    checker = Checker(options.tritonc, options.timeout)
    deadline = time.monotonic() + options.duration
    campaign = Campaign(generate, checker, devices, options.failures, options.shrink, deadline)
    with contextlib.closing(checker), ThreadPoolExecutor(options.jobs) as pool:
        if options.saved:
            outcomes = list(pool.map(campaign.replay, options.cases, options.saved))
        else:
            outcomes = list(pool.map(campaign.run, options.seeds))
    for path, count in checker.paths.most_common() if options.paths else []:
        print(f"{count:7} {path}")
    tallies = [Counter(row[column] for row in outcomes) for column in range(len(devices))]
    verdicts = [judge(device, tally, options.too_large) for device, tally in zip(devices, tallies, strict=True)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
