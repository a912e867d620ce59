"""Index arithmetic that runs just past zero or a bound, with arguments that are almost aligned.

These are the launches on which a variant's guard may let through what its code does not expect.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from dtypes import F16, F32, I32
from kernel import Kernel, T

NEAR = [0, 0, 0, -8, -8, -4, -4, -2, -1, -16, 1, 4, 8, 16]


@dataclass(frozen=True)
class Index:
    """An expression, and the least and most that it takes in this launch."""

    text: str
    low: int
    high: int

    def __add__(self, other: Index) -> Index:
        return Index(f"({self.text} + {other.text})", self.low + other.low, self.high + other.high)

    def __sub__(self, other: Index) -> Index:
        return Index(f"({self.text} - {other.text})", self.low - other.high, self.high - other.low)

    def __mul__(self, other: Index) -> Index:
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Index(f"({self.text} * {other.text})", min(ends), max(ends))

    @property
    def reach(self) -> int:
        return max(-self.low, self.high)


class Indices:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.draws = kernel, kernel.draws
        self.count = 0
        self.oddness = self.draws.pick("oddness", [0.1, 0.1, 0.25, 0.6])
        self.bentness = self.draws.pick("bentness", [0, 0.2, 0.6, 0.6])
        self.terms: list[Index] = []

    def pick(self, usual: Sequence[T], odd: Sequence[T]) -> T:
        """A fault shows only if all else suits a fast path, so odd options are rare in most kernels."""
        return self.draws.pick("option", odd if self.draws.chance("odd option", self.oddness) else usual)

    def number(self, value: int, usual: str = "ca") -> Index:
        """As a constant, an argument or something loaded, which may be a known multiple."""
        self.count += 1
        name, kind = f"n{self.count}", self.pick(usual, "caal")
        if kind == "c":
            return Index(str(value), value, value)
        factor = self.pick([1], [f for f in (1, 4, 16) if value % f == 0])
        if kind == "a":
            text = self.kernel.scalar(name, value // factor)
        else:
            text = f"tl.load({self.kernel.table(name, I32, [value // factor])})"
        return Index(f"({text} * {factor})" if factor > 1 else text, value, value)

    def run(self, length: int, axis: str) -> Index:
        """Consecutive numbers that move with the loops and programs, and come close to zero."""
        index = Index(f"tl.arange(0, {length}){axis}", 0, length - 1)
        for term in self.terms:
            if self.draws.chance("term", 0.75):
                index = self.pick([term + index], [term + index, index - term])
        if not self.pick([False], [True, True]):
            return index
        return index + self.number(self.draws.pick("least", NEAR) - index.low)

    def bend(self, index: Index) -> Index:
        divisor = self.number(self.pick([8, 4, 16, 64, 48], [20, 2, 3, 1, -8]))
        bound = self.number(index.high - self.draws.pick("bound", NEAR))
        a, b, most = index.text, divisor.text, index.reach
        padded = most * 72 // divisor.reach + divisor.reach
        ways = [
            index,
            Index(f"({a} % {b})", -divisor.reach, divisor.reach),
            Index(f"({a} % {b})", -divisor.reach, divisor.reach),
            Index(f"({a} // {b})", -most, most),
            Index(f"({a} // {b})", -most, most),
            Index(f"({a} - {a} // {b} * {b})", -divisor.reach, divisor.reach),
            Index(f"({a} // {b} * 72 + {a} % {b})", -padded, padded),
            Index(f"({a} >> 3)", -most, most),
            Index(f"({a} & 31)", 0, 31),
            Index(f"tl.maximum({a}, 0)", 0, most),
            Index(f"tl.minimum({a}, {bound.text})", -most - 16, most),
            Index(f"tl.where({a} < {bound.text}, {a}, 0)", -most, most),
            Index(f"({bound.text} - {a})", -most - bound.reach, most + bound.reach),
        ]
        return self.draws.pick("bend", ways) if self.draws.chance("is bent", self.bentness) else index

    def mask(self, length: int, axis: str, address: Index) -> str:
        index = self.run(length, axis) if self.draws.chance("own index", 0.3) else address
        if self.draws.chance("from below", 0.3):
            return f"({index.text} {self.draws.pick('order', ['>=', '>=', '>'])} {self.number(0).text})"
        bound = self.number(index.high + 1 + self.draws.pick("bound", NEAR))
        return f"({index.text} {self.draws.pick('order', ['<', '<', '<', '<='])} {bound.text})"

    def load(self, name: str, shape: list[int]) -> str:
        axes = ["[:, None]", "[None, :]"] if len(shape) == 2 else [""]
        runs = [self.run(length, axis) for length, axis in zip(shape, axes, strict=True)]
        parts = [self.bend(run) for run in runs]
        across = self.draws.pick("across", [0, 0, 1]) if len(shape) == 2 else 1
        index = parts[1 - across]
        if self.draws.chance("has a step", 0.3):
            index *= self.number(self.pick([1], [2, 0, -1]), "a")
        if len(shape) == 2:
            pitch = self.number(self.pick([64, 80, 72], [68, 66, 0, -64]))
            index = parts[across] * pitch + index
        middle = (index.reach // 16 + 1) * 16
        self.kernel.input(name, F16, 2 * middle, -3, 3)
        masks = [self.mask(n, axis, part) for n, axis, part in zip(shape, axes, runs, strict=True)]
        masks = [mask for mask in masks if self.draws.chance("mask", 0.35)]
        rest = f", mask={' & '.join(masks)}, other={self.draws.pick('other', [0, 0, 0, 2])}" if masks else ""
        return f"tl.load({name} + {middle} + {index.text}{rest})"

    def enter_loop(self, counter: str) -> None:
        step = self.pick([16, 16, 32], [8, 4, -16])
        first, whole = self.pick([0, 8, 8, 4], [16, 2, 1, -8]), step * self.draws.pick("trips", [2, 3, 4])
        end = whole + self.pick([0], [-8, 1, 4])
        taken = range(first, end, step) or [first]
        bounds = [self.number(first, "a"), self.number(end, "cca"), self.number(step, "c")]
        self.kernel.enter(f"for {counter} in {self.kernel.loop_range(*(bound.text for bound in bounds))}")
        forward = Index(counter, min(taken), max(taken))
        self.terms.append(self.draws.pick("direction", [forward, self.number(whole - step, "c") - forward]))


def indices(kernel: Kernel) -> None:
    draws, maker = kernel.draws, Indices(kernel)
    has_dot = draws.chance("dot", 0.5)
    shape = draws.pick("shape", [[64, 64], [16, 32], [64, 16]] if has_dot else [[512], [1024], [32, 32], [4, 256]])
    size = shape[0] * shape[-1] if len(shape) == 2 else shape[0]
    kernel.grid[0] = draws.pick("programs", [1, 2, 3])
    if draws.chance("moves with the program", 0.4):
        maker.terms.append(Index("tl.program_id(0)", 0, kernel.grid[0] - 1) * maker.number(16, "c"))
    kernel.emit(f"total = tl.zeros({shape}, tl.float32)")
    with kernel.block("if True"):
        for depth in range(draws.pick("loops", [0, 1, 1, 1, 1, 2])):
            maker.enter_loop(f"i{depth}")
        if has_dot:
            inner = draws.pick("inner", [16, 32, 64])
            kernel.emit(f"a = {maker.load('x', [shape[0], inner])}", f"b = {maker.load('y', [inner, shape[1]])}")
            kernel.emit("total += tl.dot(a, b)")
        else:
            kernel.emit(f"total += {maker.load('x', shape)}")
    out = kernel.output("out", F32, size * kernel.grid[0])
    kernel.emit(f"tl.store({out} + tl.program_id(0) * {size} + tl.arange(0, {size}).reshape({shape}), total)")
