#!/usr/bin/env python3
"""Runs the conformance cases through `tritonc run` and compares with the recorded outputs."""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
RACES = ("warning: global-memory race", "warning: weak hand-over")


@dataclass(frozen=True)
class Case:
    """One entry of a group's JSON file."""

    source: Path
    spec: dict[str, Any]

    @property
    def id(self) -> str:
        return f"{self.source.stem}/{self.spec['name']}"


def _fp8_values(mantissa_bits: int, bias: int) -> Array:
    """The value of each 8-bit pattern, leaving aside infinities and NaNs."""
    bits = np.arange(256)
    exponent = (bits & 0x7F) >> mantissa_bits
    fraction = (bits & ((1 << mantissa_bits) - 1)) / (1 << mantissa_bits)
    magnitude = np.ldexp(fraction + (exponent > 0), np.maximum(exponent, 1) - bias)
    return np.asarray(np.where(bits & 0x80, -magnitude, magnitude))


def decode(array: Array, element_type: str) -> Array:
    """Returns floating-point data as float64, and integers and booleans as they are."""
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN raises the flag.
        if element_type == "bf16":
            return np.asarray((array.astype(np.uint32) << 16).view(np.float32), np.float64)
        if element_type == "fp8e5":
            return np.asarray((array.astype(np.uint16) << 8).view(np.float16), np.float64)
        if element_type == "fp8e4nv":
            return np.where(array & 0x7F == 0x7F, np.nan, _fp8_values(3, 7)[array])
        return array.astype(np.float64) if array.dtype.kind == "f" else array


def compare(got: Array, expected: Array, element_type: str, rtol: float, atol: float) -> str | None:
    """Describes how `got` differs from `expected`, or returns None if they agree."""
    if got.dtype != expected.dtype or got.shape != expected.shape:
        return f"is {got.dtype}{list(got.shape)}, expected {expected.dtype}{list(expected.shape)}"
    got, expected = decode(got, element_type), decode(expected, element_type)
    if expected.dtype.kind == "b":
        same = got.view(np.uint8) == expected.view(np.uint8)
    else:
        same = got == expected
    if expected.dtype.kind == "f":
        if rtol == 0 and atol == 0:
            same &= np.signbit(got) == np.signbit(expected)
        else:
            with np.errstate(invalid="ignore", over="ignore"):
                close = np.abs(got - expected) <= atol + rtol * np.abs(expected)
            same |= close & np.isfinite(expected)
        same |= np.isnan(got) & np.isnan(expected)
    if same.all():
        return None
    wrong = np.argwhere(~same)
    first = tuple(int(i) for i in wrong[0])
    return (
        f"differs in {len(wrong)} of {same.size} elements; "
        f"first at {list(first)}: got {got[first]}, expected {expected[first]}"
    )


def command_line(case: Case, tritonc: str, device: str) -> list[str]:
    """The command for a case; its .npy paths are relative to the directory it runs in."""
    spec = case.spec
    command = [tritonc, "run", str(case.source)]
    command += ["--kernel-name", spec["kernel"], "--signature", spec["signature"]]
    command += ["--grid", ",".join(str(extent) for extent in spec["grid"])]
    command += ["--num-warps", str(spec["num_warps"]), "--num-stages", str(spec["num_stages"])]
    command += ["--device", device]
    for arg in spec["args"]:
        value = f"@{input_file(case, arg['name'])}" if "array" in arg else arg["value"]
        command += ["--arg", f"{arg['name']}={value}"]
    for output in spec["outputs"]:
        command += ["--save", f"{output['name']}={output['name']}.npy"]
    return command


def input_file(case: Case, name: str) -> str:
    is_output = any(output["name"] == name for output in case.spec["outputs"])
    return f"{name}_initial.npy" if is_output else f"{name}.npy"


def execute(command: list[str], directory: Path, timeout: float) -> str | None:
    """Runs the command and describes its failure, or returns None if it succeeded."""
    try:
        process = subprocess.Popen(
            command,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        return f"could not start: {error}"
    with process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return f"timed out after {timeout:g} s"
    status = process.returncode
    lines = [line.strip() for line in output.decode(errors="replace").splitlines() if line.strip()]
    if status == 0:
        return next((line for line in lines if any(report in line for report in RACES)), None)
    message = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "no message")
    cause = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
    return f"{cause}: {message[:300]}"


def run_case(case: Case, tritonc: str, device: str, timeout: float) -> str | None:
    """Describes why the case failed, or returns None if it passed."""
    with tempfile.TemporaryDirectory() as name, np.load(case.source.with_suffix(".npz")) as arrays:
        directory = Path(name)
        for arg in case.spec["args"]:
            if "array" in arg:
                np.save(directory / input_file(case, arg["name"]), arrays[arg["array"]])
        if failure := execute(command_line(case, tritonc, device), directory, timeout):
            return failure
        for output in case.spec["outputs"]:
            try:
                with (directory / f"{output['name']}.npy").open("rb") as file:
                    got = np.lib.format.read_array(file)
            except Exception as error:  # A damaged header can raise nearly anything.
                return f"{output['name']} was not saved as a readable .npy file ({type(error).__name__})"
            expected = arrays[output["array"]]
            if difference := compare(got, expected, output["type"], case.spec["rtol"], case.spec["atol"]):
                return f"{output['name']} {difference}"
    return None


def load_cases(directory: Path, pattern: str) -> list[Case]:
    """The cases whose `group/name`, group or name matches the pattern."""
    cases = [
        Case(path.with_suffix(".tri"), spec)
        for path in sorted(directory.resolve().glob("*.json"))
        for spec in json.loads(path.read_text())
    ]
    return [
        case for case in cases if any(fnmatch.fnmatchcase(label, pattern) for label in (case.id, *case.id.split("/")))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tritonc", required=True, metavar="PATH", help="the tritonc executable")
    parser.add_argument("--device", required=True, metavar="NAME", help="passed on to tritonc")
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent, metavar="DIR", help="default: here")
    parser.add_argument("--filter", default="*", metavar="GLOB", help="matches group/name, group or name")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="cases run at once")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="per case; default: 60")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    tritonc = shutil.which(options.tritonc)
    if tritonc is None:
        parser.error(f"{options.tritonc} is not an executable")
    executable = os.path.abspath(tritonc)

    cases = load_cases(options.cases, options.filter)
    if not cases:
        print(f"no case in {options.cases} matches {options.filter!r}", file=sys.stderr)
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = pool.map(lambda case: run_case(case, executable, options.device, options.timeout), cases)
        for case, failure in zip(cases, failures, strict=True):
            if failure is not None:
                failed += 1
                print(f"FAIL {case.id}: {failure}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 0 if cases and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
