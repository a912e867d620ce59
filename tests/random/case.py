"""A kernel with its launch, as one `.tri` file whose leading comments say how to run it."""

from __future__ import annotations

import json
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from dtypes import BY_NAME, Array

MARK = "#: "
RUN_OPTIONS = ("--arg", "--variant", "--seed", "--sanitize")


@dataclass(frozen=True)
class Buffer:
    """An array that starts as whole numbers from `low` to `high`, which its name seeds, or else as `values`.

    With an `alias`, such as `x+64`, it is only a pointer into another.
    """

    name: str
    type: str
    size: int
    low: int
    high: int
    is_output: bool = False
    tolerance: float = 0
    values: list[int] | None = None
    alias: str | None = None

    def initial(self) -> Array:
        if self.values:
            return BY_NAME[self.type].encode(np.array(self.values))
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        codes = BY_NAME[self.type].encode(np.arange(self.low, self.high + 1))
        return codes[random.integers(0, codes.size, self.size)]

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
class Case:
    source: str
    # For every device: the signature, the grid and the scalars.
    launch: list[str]
    # For the device under test: warps, stages, the variant and the compiler's choices.
    options: list[str]
    buffers: list[Buffer]

    @property
    def outputs(self) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.is_output]

    def under(self, sanitizer: str | None) -> Case:
        return replace(self, launch=[*self.launch, f"--sanitize={sanitizer}"]) if sanitizer else self

    def difference(self, buffer: Buffer, got: Array, expected: Array) -> str | None:
        """In the exact algebra there is no tolerance, and the bits count."""
        if "--sanitize=fp" in self.launch:
            buffer = replace(buffer, type=f"u{8 * got.itemsize}", tolerance=0)
            got, expected = (array.view(f"u{got.itemsize}") for array in (got, expected))
        return buffer.difference(got, expected)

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
            if not buffer.alias:
                np.save(folder / f"{buffer.name}.npy", buffer.initial())

    def compile_arguments(self) -> list[str]:
        """For a compile: without the options that only a run takes."""
        words = iter([*self.launch, *self.options])
        kept = []
        for word in words:
            if word in RUN_OPTIONS:
                next(words)
            elif word.partition("=")[0] not in RUN_OPTIONS:
                kept.append(word)
        return kept

    def arguments(self, folder: Path, device: str, role: str) -> list[str]:
        """For `tritonc run`, which then saves each output beside its input as `NAME.ROLE.npy`."""
        arguments = [f"{folder}/kernel.tri", "--no-cache", "-n", "kernel", "--device", device, *self.launch]
        for buffer in self.buffers:
            arguments.append(f"--arg={buffer.name}={buffer.alias or f'@{folder}/{buffer.name}.npy'}")
        arguments += [f"--save={buffer.name}={folder}/{buffer.name}.{role}.npy" for buffer in self.outputs]
        return arguments + ([*self.options, "--report"] if role == "got" else [])
