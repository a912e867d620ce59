"""A kernel with its launch, as one `.tri` file whose leading comments say how to run it."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from dtypes import BY_NAME, Array

MARK = "#: "


@dataclass(frozen=True)
class Buffer:
    """An array that starts as whole numbers from `low` to `high`, which its name seeds."""

    name: str
    type: str
    size: int
    low: int
    high: int
    is_output: bool = False
    tolerance: float = 0

    def initial(self) -> Array:
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        return BY_NAME[self.type].encode(random.integers(self.low, self.high + 1, self.size))

    def difference(self, got: Array, expected: Array) -> str | None:
        got, expected = (BY_NAME[self.type].decode(array) for array in (got, expected))
        same = got == expected
        if self.tolerance:
            same |= np.isclose(got, expected, rtol=self.tolerance, atol=self.tolerance)
        wrong = np.flatnonzero(~same)
        if wrong.size == 0:
            return None
        at = wrong[0]
        return f"{self.name} differs in {wrong.size} of {self.size}; [{at}] is {got[at]}, not {expected[at]}"


@dataclass(frozen=True)
class Failure:
    # A shrunk case has to fail in the same way.
    kind: str
    detail: str


@dataclass(frozen=True)
class Case:
    source: str
    # For every device: the signature, the grid and the scalars.
    launch: list[str]
    # For the device under test: warps, stages, the variant and the compiler's choices.
    options: list[str]
    buffers: list[Buffer]

    def text(self) -> str:
        records = [{"launch": self.launch}, {"options": self.options}, *map(asdict, self.buffers)]
        return "".join(f"{MARK}{json.dumps(record)}\n" for record in records) + self.source

    @staticmethod
    def parse(text: str) -> Case:
        lines = text.splitlines(keepends=True)
        launch, options, *buffers = (json.loads(line[len(MARK) :]) for line in lines if line.startswith(MARK))
        source = "".join(line for line in lines if not line.startswith(MARK))
        return Case(source, launch["launch"], options["options"], [Buffer(**buffer) for buffer in buffers])

    def write(self, folder: Path) -> None:
        (folder / "kernel.tri").write_text(self.text())
        for buffer in self.buffers:
            np.save(folder / f"{buffer.name}.npy", buffer.initial())

    def command(self, tritonc: str, device: str, role: str) -> list[str]:
        """Runs in the folder given to `write`, and saves each output as `NAME.ROLE.npy`."""
        command = [tritonc, "run", "kernel.tri", "--no-cache", "-n", "kernel", "--device", device, *self.launch]
        for buffer in self.buffers:
            command += ["--arg", f"{buffer.name}=@{buffer.name}.npy"]
            if buffer.is_output:
                command += ["--save", f"{buffer.name}={buffer.name}.{role}.npy"]
        return command + ([*self.options, "--report"] if role == "got" else [])


@dataclass(frozen=True)
class Checker:
    """Compares a device with the interpreter."""

    tritonc: str
    device: str
    timeout: float
    # How many kernels took each of the compiler's paths, by the lines of `--report`.
    paths: Counter[str] = field(default_factory=Counter)

    def _execute(self, command: Sequence[str], folder: Path) -> Failure | None:
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=self.timeout
            )
        except subprocess.TimeoutExpired:
            return Failure("timeout", f"no result after {self.timeout:g} s")
        if done.returncode == 0:
            notes = done.stdout.splitlines() if "--report" in command else []
            self.paths.update({re.sub(r"line \d+: |`.*`|\d+", "", note).strip() for note in notes})
            return None
        lines = done.stderr.splitlines() or ["no message"]
        detail = next((line for line in lines if "error" in line.lower()), lines[0])
        if done.returncode == 1 and "bytes of shared memory" in detail and "needs" in detail:
            return Failure("too large", detail)
        return Failure("error" if done.returncode == 1 else "crash", detail[:400])

    def check(self, case: Case) -> Failure | None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            case.write(folder)
            if failure := self._execute(case.command(self.tritonc, "interpreter", "expected"), folder):
                return Failure(f"reference {failure.kind}", failure.detail)
            if failure := self._execute(case.command(self.tritonc, self.device, "got"), folder):
                return failure
            for buffer in case.buffers:
                if not buffer.is_output:
                    continue
                got, expected = (np.load(folder / f"{buffer.name}.{role}.npy") for role in ("got", "expected"))
                if difference := buffer.difference(got, expected):
                    return Failure("mismatch", difference)
        return None
