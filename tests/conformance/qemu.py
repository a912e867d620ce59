#!/usr/bin/env python3
"""Builds the conformance cases for aarch64, and runs them under qemu-user on a processor of each level."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from run import Case, compare, execute, load_cases

HERE = Path(__file__).resolve().parent
COMPILER = ["clang-22", "--target=aarch64-linux-gnu"]
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
# With NEON alone, and with f16 arithmetic, `sdot` and the atomics of ARMv8.2.
PROCESSORS = ["cortex-a53", "neoverse-n1"]
TIMEOUT = 120


def bits_of(argument: dict[str, Any]) -> int:
    kind, value = argument["type"], argument["value"]
    if kind == "bf16":
        single = int(np.float32(value).view(np.uint32))
        return (single + 0x7FFF + (single >> 16 & 1)) >> 16
    if kind.startswith("fp"):
        return int.from_bytes(np.array(value, f"float{kind[2:]}").tobytes(), "little")
    return int(value)


def build(case: Case, tritonc: str, runner: Path, folder: Path) -> str | None:
    """Makes the program `case`, or describes the failure."""
    command = [tritonc, str(case.source), "-n", case.spec["kernel"], "-s", case.spec["signature"]]
    if failure := execute([*command, "--prefix=case_", "-t", "aarch64", "-o", "case"], folder, TIMEOUT):
        return failure
    [function] = json.loads((folder / "case.manifest.json").read_text())["functions"]
    alias = f"-Wl,--defsym=entry={function['cases'][0]['entry_points'][0]['symbol']}"
    return execute([*COMPILER, "-fuse-ld=lld", alias, str(runner), "case.aarch64.o", "-o", "case"], folder, TIMEOUT)


def check(case: Case, processor: str, folder: Path) -> str | None:
    spec = case.spec
    with np.load(case.source.with_suffix(".npz")) as arrays:
        words = [str(side) for side in spec["grid"]]
        for argument in spec["args"]:
            if "array" in argument:
                arrays[argument["array"]].tofile(folder / f"{argument['name']}.raw")
            words.append(f"@{argument['name']}.raw" if "array" in argument else str(bits_of(argument)))
        if failure := execute([*QEMU, "-cpu", processor, "./case", *words], folder, TIMEOUT):
            return f"on {processor}, {failure}"
        for output in spec["outputs"]:
            expected = arrays[output["array"]]
            got = np.fromfile(folder / f"{output['name']}.raw", expected.dtype).reshape(expected.shape)
            if difference := compare(got, expected, output["type"], spec["rtol"], spec["atol"]):
                return f"on {processor}, {output['name']} {difference}"
    return None


def run_case(case: Case, tritonc: str, runner: Path) -> str | None:
    with tempfile.TemporaryDirectory() as name:
        failure = build(case, tritonc, runner, Path(name))
        for processor in PROCESSORS:
            failure = failure or check(case, processor, Path(name))
        return failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tritonc", required=True, type=Path, metavar="PATH", help="the tritonc executable")
    parser.add_argument("--filter", default="*", metavar="GLOB", help="matches group/name, group or name")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="cases run at once")
    options = parser.parse_args()
    cases, failed = load_cases(HERE, options.filter), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        runner = Path(folder, "runner.o")
        subprocess.run([*COMPILER, "-c", HERE / "runner.c", "-o", runner], check=True)
        failures = pool.map(lambda case: run_case(case, str(options.tritonc.resolve()), runner), cases)
        for case, failure in zip(cases, failures, strict=True):
            if failure:
                failed += 1
                print(f"FAIL {case.id}: {failure}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 0 if cases and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
