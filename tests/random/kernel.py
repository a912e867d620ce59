"""Collects the text, parameters and launch of a kernel while a family writes it."""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from case import Buffer, Case
from draws import Draws
from dtypes import BY_NAME, I32, DType

T = TypeVar("T")
SCALES = ["small", "medium", "large"]


def cdiv(a: int, b: int) -> int:
    return -(-a // b)


class Kernel:
    def __init__(self, draws: Draws, scale: str) -> None:
        self.is_small, self.fills_a_chip = scale == "small", scale == "large"
        self.draws = draws
        self.grid = [1, 1, 1]
        self.warps = [4, 1, 2, 4, 8, 8, 16]
        # The values of `num_stages` that give the same result, if not all do.
        self.stages: list[int] = []
        self.is_cooperative = False
        # Choices that the family is there to test, which half of its kernels take.
        self.favoured: dict[str, str] = {}
        # Most real launches are aligned, and one odd argument is enough to miss every fast path.
        self.is_tidy = not draws.chance("untidy", 0.25)
        self._lines: list[str] = []
        self._helpers: dict[str, None] = {}
        self._depth = 1
        self._buffers: dict[str, Buffer] = {}
        self._misaligned: set[str] = set()
        self._scalars: dict[str, int] = {}
        self._constants: dict[str, int] = {}

    def pick(self, name: str, usual: Sequence[T], odd: Sequence[T]) -> T:
        """Only an untidy kernel takes an odd option."""
        return self.draws.pick(name, usual if self.is_tidy else [*usual, *odd])

    def emit(self, *lines: str) -> None:
        self._lines += ["    " * self._depth + line for line in lines]

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        outer = self._depth
        self.enter(header)
        yield
        self._depth = outer

    def enter(self, header: str) -> None:
        """Starts a block that lasts as long as the one around it."""
        self.emit(f"{header}:")
        self._depth += 1

    def leave_if(self, condition: str, *last: str) -> None:
        """Skips the rest of the block. Triton has no `return` in a loop."""
        with self.block(f"if {condition}"):
            returns = self._depth == 2 and not self.draws.chance("else for return", 0.2)
            self.emit(*last, "return" if returns else "pass")
        if not returns:
            self.enter("else")

    @contextmanager
    def loop(self, counter: str, first: str, end: str, step: str) -> Iterator[None]:
        if self.draws.chance("while", 0.1):
            self.emit(f"{counter} = {first}")
            with self.block(f"while {counter} < {end}"):
                yield
                self.emit(f"{counter} += {step}")
        else:
            with self.block(f"for {counter} in {self.loop_range(first, end, step)}"):
                yield

    def helper(self, header: str, *body: str) -> None:
        self._helpers["\n    ".join([f"@triton.jit\ndef {header}:", *body])] = None

    def input(self, name: str, dtype: DType, size: int, low: int, high: int) -> str:
        low = max(low, 0) if dtype.is_unsigned else low
        self._buffers[name] = Buffer(name, dtype.name, max(size, 1), low, high)
        return name

    def table(self, name: str, dtype: DType, values: list[int]) -> str:
        self._buffers[name] = Buffer(name, dtype.name, len(values), min(values), max(values), values=values)
        return name

    def output(self, name: str, dtype: DType, size: int, tolerance: float = 0) -> str:
        """It starts with small values, so that a missing or stray write shows."""
        self._buffers[name] = Buffer(name, dtype.name, max(size, 1), 1, 3, True, tolerance)
        return name

    def alias(self, name: str, owner: str, shift: int) -> str:
        """A second pointer into an array, `shift` elements on. The kernel must use both."""
        dtype = BY_NAME[self._buffers[owner].type]
        self._buffers[name] = Buffer(name, dtype.name, 0, 0, 0, alias=f"{owner}+{shift}")
        if shift * dtype.bits % 128:
            self._misaligned.add(name)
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

    def draw_lengths(self, name: str, count: int, longest: int, block: int, *, may_be_zero: bool) -> list[int]:
        """Of sequences: some end with a tile, and most anywhere."""
        generator = random.Random(f"{self.draws.seed}{name}")
        if not self.draws.chance(f"{name} varies", 0.9):
            return [longest] * count
        special = [longest, 1, *range(block, longest, block), *[0, 0] * may_be_zero]
        return [generator.choice([generator.choice(special), generator.randint(1, longest)]) for _ in range(count)]

    def load_span(self, name: str, index: str, lengths: list[int]) -> None:
        """Sets `name` to one of the lengths, and `NAME_begin` to the sum of those before it."""
        self.forget(name)
        starts = self.table(f"{name}_starts", I32, [0, *itertools.accumulate(lengths)])
        self.emit(f"{name}_begin = tl.load({starts} + {index})")
        if self.draws.chance(f"{name} has a table", 0.3):
            self.emit(f"{name} = tl.load({self.table(f'{name}_lengths', I32, lengths)} + {index})")
        else:
            self.emit(f"{name} = tl.load({starts} + {index} + 1) - {name}_begin")

    def forget(self, name: str) -> None:
        """The kernel computes this number itself after all."""
        self._scalars.pop(name, None)
        self._constants.pop(name, None)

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
        signature = [f"*{buffer.type}{'' if buffer.name in self._misaligned else promise}" for buffer in buffers]
        for value in scalars.values():
            signature.append("i32:1" if promise and value == 1 else f"i32{promise if value % 16 == 0 else ''}")
        launch = ["--signature", ", ".join(signature), "--grid", ",".join(map(str, self.grid))]
        launch += ["--launch-cooperative-grid"] * self.is_cooperative
        for name, value in scalars.items():
            launch += ["--arg", f"{name}={value}"]

        parameters = ", ".join([*(buffer.name for buffer in buffers), *scalars])
        constants = [f"{name} = tl.constexpr({value})" for name, value in self._constants.items() if name in used]
        head = "\n".join(["import triton", "import triton.language as tl", "", *constants]).strip()
        source = "\n\n\n".join([head, *self._helpers, f"@triton.jit\ndef kernel({parameters}):\n{body}\n"])
        return Case(source, launch, options, buffers)
