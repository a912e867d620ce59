"""Collects the text, parameters and launch of a kernel while a family writes it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from case import Buffer, Case
from draws import Draws
from dtypes import DType

T = TypeVar("T")


def cdiv(a: int, b: int) -> int:
    return -(-a // b)


class Kernel:
    def __init__(self, draws: Draws, fills_a_chip: bool) -> None:
        self.fills_a_chip = fills_a_chip
        self.draws = draws
        self.grid = [1, 1, 1]
        self.warps = [4, 1, 2, 4, 8, 8, 16]
        # Most real launches are aligned, and one odd argument is enough to miss every fast path.
        self.is_tidy = not draws.chance("untidy", 0.25)
        self._lines: list[str] = []
        self._helpers: dict[str, None] = {}
        self._depth = 1
        self._buffers: dict[str, Buffer] = {}
        self._scalars: dict[str, int] = {}
        self._constants: dict[str, int] = {}

    def pick(self, name: str, usual: Sequence[T], odd: Sequence[T]) -> T:
        """Only an untidy kernel takes an odd option."""
        return self.draws.pick(name, usual if self.is_tidy else [*usual, *odd])

    def emit(self, *lines: str) -> None:
        self._lines += ["    " * self._depth + line for line in lines]

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.emit(f"{header}:")
        self._depth += 1
        yield
        self._depth -= 1

    def helper(self, header: str, *body: str) -> None:
        self._helpers["\n    ".join([f"@triton.jit\ndef {header}:", *body])] = None

    def input(self, name: str, dtype: DType, size: int, low: int, high: int) -> str:
        low = max(low, 0) if dtype.is_unsigned else low
        self._buffers[name] = Buffer(name, dtype.name, max(size, 1), low, high)
        return name

    def output(self, name: str, dtype: DType, size: int, tolerance: float = 0) -> str:
        """It starts with small values, so that a missing or stray write shows."""
        self._buffers[name] = Buffer(name, dtype.name, max(size, 1), 1, 3, True, tolerance)
        return name

    def constant(self, name: str, value: int) -> str:
        self._constants[name] = value
        return name

    def scalar(self, name: str, value: int) -> str:
        self._scalars[name] = value
        return name

    def size(self, name: str, value: int) -> str:
        """A number that is usually known only at run time."""
        known = self.draws.chance(f"{name} is constant", 0.15)
        return self.constant(name, value) if known else self.scalar(name, value)

    def loop_range(self, *bounds: str) -> str:
        stages = self.pick("loop stages", [0] * 9 + [2, 3, 4], [1])
        if stages:
            return f"tl.range({', '.join(bounds)}, num_stages={stages})"
        if self.draws.chance("unroll", 0.04):
            return f"tl.range({', '.join(bounds)}, loop_unroll_factor=2)"
        return f"range({', '.join(bounds)})"

    def finish(self, options: list[str]) -> Case:
        body = "\n".join(self._lines or ["    pass"])
        used = set(re.findall(r"\w+", body))
        buffers = [buffer for buffer in self._buffers.values() if buffer.name in used]
        scalars = {name: value for name, value in self._scalars.items() if name in used}
        # Without promises, the compiler builds variants and guards.
        promise = ":16" if self.draws.chance("promises", 0.25) else ""
        signature = [f"*{buffer.type}{promise}" for buffer in buffers]
        for value in scalars.values():
            signature.append("i32:1" if promise and value == 1 else f"i32{promise if value % 16 == 0 else ''}")
        launch = ["--signature", ", ".join(signature), "--grid", ",".join(map(str, self.grid))]
        for name, value in scalars.items():
            launch += ["--arg", f"{name}={value}"]

        parameters = ", ".join([*(buffer.name for buffer in buffers), *scalars])
        constants = [f"{name} = tl.constexpr({value})" for name, value in self._constants.items() if name in used]
        head = "\n".join(["import triton", "import triton.language as tl", "", *constants]).strip()
        source = "\n\n\n".join([head, *self._helpers, f"@triton.jit\ndef kernel({parameters}):\n{body}\n"])
        return Case(source, launch, options, buffers)
