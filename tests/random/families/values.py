"""The values in scope in a random kernel, and how to get one of a given shape and type."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from dataclasses import dataclass

from dtypes import BF16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, DType
from kernel import Kernel

Shape = tuple[int, ...]

DTYPES = [I32, I32, I32, F32, F32, F32, F16, F16, BF16, I8, I16, I64, U8, U16, U32, U64, F64]
# Loop counters stay within [-3, 5], so this many places hold a copy for each trip.
TRIPS = 9


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    dtype: DType
    # No element is larger in magnitude.
    bound: int

    def __str__(self) -> str:
        return self.name


def largest(dtype: DType) -> int:
    return dtype.exact + 1


def along(shape: Shape, axis: int) -> str:
    """The index along one axis, ready to broadcast."""
    subscript = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
    return f"tl.arange(0, {shape[axis]})" + (f"[{subscript}]" if len(shape) > 1 else "")


def flat_index(shape: Shape) -> str:
    terms = [f"{along(shape, axis)} * {math.prod(shape[axis + 1 :])}" for axis in range(len(shape))]
    return f"({' + '.join(terms) or 'pid'})"


class Scope:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.draws = kernel, kernel.draws
        self.values: list[Value] = []
        self.unused: set[Value] = set()
        self.counters = ["pid"]
        self.max_elements = 512 if kernel.is_small else 4096
        self._names: Counter[str] = Counter()
        kernel.grid[0] = self.draws.pick("programs", [1, 2, 3])
        kernel.emit("pid = tl.program_id(0)")

    def name(self, stem: str) -> str:
        """Names follow the statement, so that they stay when another is dropped."""
        stem += self.draws.scope
        self._names[stem] += 1
        return f"{stem}_{self._names[stem]}"

    def define(self, text: str, shape: Shape, dtype: DType, bound: int) -> Value:
        # An integer that may have wrapped may be anything.
        wraps = not dtype.is_float and bound > dtype.exact
        value = Value(self.name("v"), shape, dtype, largest(dtype) if wraps else bound)
        self.kernel.emit(f"{value} = {text}")
        self.values.append(value)
        self.unused.add(value)
        return value

    def like(self, value: Value, text: str, shape: Shape) -> Value:
        return self.define(text, shape, value.dtype, value.bound)

    def use(self, value: Value) -> Value:
        self.unused.discard(value)
        return value

    def fits(self, shape: Shape) -> bool:
        return len(shape) <= 3 and math.prod(shape) <= self.max_elements

    def shape(self) -> Shape:
        shape: list[int] = []
        for _ in range(self.draws.pick("rank", [1, 2, 2, 2, 3])):
            side = self.draws.pick("side", [1, 2, 4, 8, 16, 16, 32, 32, 64, 64, 128, 512])
            shape.append(min(side, self.max_elements // math.prod(shape)))
        return tuple(shape)

    def counter(self) -> str:
        return self.draws.pick("counter", self.counters + self.counters[1:] * 2)

    def _choose(self, candidates: list[Value]) -> Value:
        fresh = [value for value in candidates if value in self.unused]
        return self.use(self.draws.among("value", fresh if fresh and self.draws.chance("fresh", 0.7) else candidates))

    def any(self) -> Value:
        return self._choose(self.values) if self.values else self.tile()

    def tile(self) -> Value:
        tiles = [value for value in self.values if value.shape]
        return self._choose(tiles) if tiles else self.use(self.load(self.shape(), self.draws.pick("dtype", DTYPES)))

    def operand(self, shape: Shape, dtype: DType) -> Value:
        """An earlier value if one has as many elements, and otherwise a new load."""
        same = [value for value in self.values if value.shape == shape]
        same = same or [value for value in self.values if value.shape and math.prod(value.shape) == math.prod(shape)]
        if not same or not self.draws.chance("reuses", 0.75) or (not shape and same[0].shape):
            return self.use(self.load(shape, dtype))
        value = self._choose(same)
        if value.shape != shape:
            turned = value.shape == shape[::-1] and len(shape) == 2
            value = self.like(value, f"{value}.T" if turned else f"tl.reshape({value}, {shape})", shape)
        return self.use(self.convert(value, dtype))

    def limit(self, value: Value, bound: int) -> Value:
        """The value itself if it is within the bound, and otherwise a remainder of it."""
        if value.bound <= bound:
            return self.use(value)
        modulus = min(bound + 1, 101)
        modulus -= modulus > 2 and modulus % 2 == 0
        text = f"({self.use(value)}.to(tl.int32) % {modulus})" if value.dtype.is_float else f"({value} % {modulus})"
        return self.use(self.define(f"{text}.to({value.dtype})", value.shape, value.dtype, modulus - 1))

    def convert(self, value: Value, dtype: DType) -> Value:
        self.unused.discard(value)
        if value.dtype == dtype:
            return value
        if dtype.is_float or value.dtype.is_float:
            value = self.limit(value, min(dtype.exact, 2**30))
        through = ".to(tl.int32)" if value.dtype.is_float and dtype.is_unsigned else ""
        bound = largest(dtype) if dtype.is_unsigned and not value.dtype.is_unsigned else value.bound
        return self.define(f"{value}{through}.to({dtype})", value.shape, dtype, bound)

    def _coordinate(self, shape: Shape, axis: int) -> tuple[str, int]:
        """An index along one axis of an array that is read, and how far it reaches."""
        plain, side, counter = along(shape, axis), shape[axis], self.counter()
        way = self.draws.pick("index", ["plain"] * 4 + ["tiled"] * 3 + ["shifted", "reversed", "wrapped", "halved"])
        if way == "wrapped":
            period = self.draws.pick("period", [side, 16, 3, side + 1, 24])
            name = self.kernel.size(self.name("period"), period)
            pace = self.draws.pick("pace", [side, 16, -8, 1])
            # A remainder has the sign of its dividend.
            return (
                f"(({counter} * {pace} + {plain}) % {name} + {name})",
                2 * period,
            )
        return {
            "plain": (plain, side),
            "tiled": (f"(({counter} + 3) * {side} + {plain})", TRIPS * side),
            "shifted": (f"({counter} + 3 + {plain})", TRIPS + side),
            "reversed": (f"({side - 1} - {plain})", side),
            "halved": (f"({plain} // 2)", side),
        }[way]

    def _offsets(self, coordinates: list[tuple[str, int]]) -> tuple[str, int]:
        """Lays the axes out in some order, perhaps padded. Also gives the size of the array."""
        order = self.draws.pick("order", list(itertools.permutations(range(len(coordinates))))[::-1])
        terms, size = [], 1
        for axis in order:
            text, reach = coordinates[axis]
            at_run_time = self.draws.chance("stride at run time", 0.3)
            terms.append(f"{text} * {self.kernel.scalar(self.name('stride'), size) if at_run_time else size}")
            size = size * reach + self.draws.pick("padding", [0, 0, 0, 0, 16, 1])
        return " + ".join(reversed(terms)) or "0", size

    def _mask(self, shape: Shape) -> str:
        tests = []
        for axis, side in enumerate(shape):
            if self.draws.chance("masked", 0.35):
                limit = self.kernel.size(self.name("n"), self.draws.pick("limit", [side, side // 2, side - 1, 16, 3]))
                spelling = self.draws.pick("test", ["{} < {}", "{} < {}", "{} >= {}", "{} <= {}", "{1} - {0} > pid"])
                tests.append(f"({spelling.format(along(shape, axis), limit)})")
        return f", mask={' & '.join(tests)}" if tests else ""

    def load(self, shape: Shape, dtype: DType) -> Value:
        offsets, size = self._offsets([self._coordinate(shape, axis) for axis in range(len(shape))])
        indices = [value for value in self.values if value.shape == shape and value.dtype == I32]
        if indices and self.draws.chance("indirect", 0.15):
            offsets, size = f"({self._choose(indices)} & 255)", 256
        bound = self.draws.pick("bound", [4, 100])
        array = self.kernel.input(self.name("x"), dtype, size, -bound, bound)
        mask = self._mask(shape)
        other = f", other={self.draws.pick('other', [0, 3])}" if mask else ""
        return self.define(f"tl.load({array} + {offsets}{mask}{other})", shape, dtype, bound)

    def store(self, value: Value) -> None:
        """Each program, and each trip of each loop, has a part of the array to itself."""
        shape = value.shape
        offsets, size = self._offsets([(along(shape, axis), side) for axis, side in enumerate(shape)])
        for counter in self.counters[1:]:
            offsets, size = f"({counter} + 3) * {size} + {offsets}", size * TRIPS
        array = self.kernel.output(self.name("out"), value.dtype, size * self.kernel.grid[0])
        self.kernel.emit(f"tl.store({array} + pid * {size} + {offsets}, {self.use(value)}{self._mask(shape)})")

    def store_unused(self, first: int) -> None:
        outer = self.draws.scope
        for value in self.values[first:]:
            self.draws.scope = f"_{value}"
            if value in self.unused and self.draws.chance("keep", 1):
                self.store(value)
        self.draws.scope = outer
