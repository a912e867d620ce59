"""The vocabulary in which cases are defined.

A file cases/<group>.py makes a `Group` and calls it once per case:

    case("vector_add", "add", lambda x, y: x + y, grid=8,
         x=normal("fp32", 1000), y=normal("fp32", 1000), out=blank("fp32", 1024), n=1000, BLOCK=128)

The third argument is an independent NumPy reference. It names the kernel parameters it needs, and receives
floating-point buffers as float64. It returns one value per output (a tuple if there are several), which is then
rounded or wrapped to the output's type. A list stands for the output's rows. A value smaller than its output fills the
leading corner, and the rest of the output must stay untouched.

The signature follows from the arguments: buffers and multiples of 16 get `:16` unless wrapped in `unhinted` or
`Scalar`; a parameter annotated `tl.constexpr`, or an argument wrapped in `Literal`, becomes a literal.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from run import Array, decode

STORAGE: dict[str, Any] = {
    "i1": np.bool_,
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "bf16": np.uint16,
    "fp8e4nv": np.uint8,
    "fp8e5": np.uint8,
}
INF = float("inf")
NAN = float("nan")

# (rtol, atol) for values of order one: a few rounding errors of fp32 or fp64, two units in the last place otherwise.
EXACT = (0.0, 0.0)
TOLERANCE = {"fp64": (1e-13, 1e-13), "fp32": (4e-6, 4e-6), "fp16": (2e-3, 2e-4), "bf16": (1.6e-2, 1e-3)}

# For the types NumPy lacks: the pattern of the largest magnitude a conversion yields, of a NaN, and of the sign.
_PATTERNS = {"bf16": (0x7F80, 0x7FC0, 0x8000), "fp8e4nv": (0x7E, 0x7F, 0x80), "fp8e5": (0x7B, 0x7F, 0x80)}


def encode(values: Any, dtype: str) -> Array:
    """Converts to the stored form of `dtype`: floats round to nearest even, fp8 saturates, integers wrap."""
    array = np.asarray(values)
    if dtype not in _PATTERNS:
        with np.errstate(over="ignore", invalid="ignore"):
            return array.astype(STORAGE[dtype])
    largest, nan, sign = _PATTERNS[dtype]
    array = array.astype(np.float64)
    steps = np.minimum(decode(np.arange(largest + 1).astype(STORAGE[dtype]), dtype), 2.0**128)
    midpoints = (steps[:-1] + steps[1:]) / 2
    below, above = midpoints.searchsorted(np.abs(array), "left"), midpoints.searchsorted(np.abs(array), "right")
    bits = np.where(np.isnan(array), nan, np.where(below % 2 == 0, below, above))
    return np.asarray(bits | np.signbit(array) * sign, STORAGE[dtype])


def rounded(values: Any, dtype: str) -> Array:
    """The values after a trip through `dtype`."""
    return decode(encode(values, dtype), dtype)


@dataclass(frozen=True)
class Buffer:
    """A pointer argument. `fill` receives a generator seeded by the case's and the parameter's names."""

    dtype: str
    fill: Callable[[np.random.Generator], Array]
    is_output: bool = False
    hinted: bool = True

    def starting(self, *values: float) -> Buffer:
        """The same buffer with its first elements replaced."""

        def fill(rng: np.random.Generator) -> Array:
            array = self.fill(rng)
            array.flat[: len(values)] = [encode(value, self.dtype) for value in values]
            return array

        return replace(self, fill=fill)


@dataclass(frozen=True)
class Scalar:
    """A run-time scalar with an explicit signature entry, such as "i64" or "u32:16"."""

    type: str
    value: int | float


@dataclass(frozen=True)
class Literal:
    """A compile-time constant, in signature syntax."""

    text: str


def tl_type(dtype: str) -> Literal:
    """The constant that names `dtype`: "fp16" gives tl.float16."""
    prefix = dtype[:2] if dtype[1].isalpha() else dtype[0]
    return Literal("tl." + {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}[prefix] + dtype[len(prefix) :])


def given(dtype: str, values: Any) -> Buffer:
    return Buffer(dtype, lambda rng: encode(values, dtype))


def normal(dtype: str, *shape: int, scale: float = 1.0, mean: float = 0.0) -> Buffer:
    return Buffer(dtype, lambda rng: encode(rng.normal(mean, scale, shape), dtype))


def uniform(dtype: str, low: float, high: float, *shape: int) -> Buffer:
    return Buffer(dtype, lambda rng: encode(rng.uniform(low, high, shape), dtype))


def whole(dtype: str, low: int, high: int, *shape: int) -> Buffer:
    """Whole numbers in [low, high). Sums of small ones are exact in any order, even as floats."""
    return Buffer(dtype, lambda rng: encode(rng.integers(low, high, shape), dtype))


def choice(dtype: str, values: Sequence[float], *shape: int) -> Buffer:
    return Buffer(dtype, lambda rng: encode(rng.choice(values, shape), dtype))


def shuffled(dtype: str, *shape: int) -> Buffer:
    """The numbers from 0 up, each once."""
    return Buffer(dtype, lambda rng: encode(rng.permutation(int(np.prod(shape))).reshape(shape), dtype))


def any_bits(dtype: str, *shape: int) -> Buffer:
    """Uniformly random bit patterns."""
    if dtype == "i1":
        return whole(dtype, 0, 2, *shape)
    size = int(np.prod(shape)) * np.dtype(STORAGE[dtype]).itemsize
    return Buffer(dtype, lambda rng: np.frombuffer(rng.bytes(size), STORAGE[dtype]).reshape(shape).copy())


def blank(dtype: str, *shape: int) -> Buffer:
    """An output that starts as a recognisable filler: 88, or an irregular pattern of booleans."""
    return updated(any_bits(dtype, *shape) if dtype == "i1" else given(dtype, np.full(shape, 88)))


def zeroed(dtype: str, *shape: int) -> Buffer:
    """An output that starts as zeros."""
    return updated(given(dtype, np.zeros(shape)))


def updated(buffer: Buffer) -> Buffer:
    """Marks a buffer as an output."""
    return replace(buffer, is_output=True)


def unhinted(buffer: Buffer) -> Buffer:
    """Drops the promise that the pointer is a multiple of 16."""
    return replace(buffer, hinted=False)


@dataclass(frozen=True)
class Definition:
    name: str
    kernel: str
    reference: Callable[..., Any]
    grid: tuple[int, ...]
    num_warps: int
    num_stages: int
    tolerance: tuple[float, float]
    arguments: dict[str, Any]


class Group:
    """Collects the cases of one .tri file."""

    def __init__(self) -> None:
        self.definitions: dict[str, Definition] = {}

    def __call__(
        self,
        name: str,
        kernel: str,
        reference: Callable[..., Any],
        /,
        *,
        grid: int | tuple[int, ...] = 1,
        warps: int = 4,
        stages: int = 3,
        tol: str | tuple[float, float] = EXACT,
        **arguments: Any,
    ) -> None:
        if name in self.definitions:
            raise ValueError(f"case {name} is defined twice")
        extents = (*((grid,) if isinstance(grid, int) else grid), 1, 1)[:3]
        tolerance = TOLERANCE[tol] if isinstance(tol, str) else tol
        self.definitions[name] = Definition(name, kernel, reference, extents, warps, stages, tolerance, arguments)
