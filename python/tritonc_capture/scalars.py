"""Numbers as Triton's launcher hands them to a kernel."""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Callable
from typing import Any


def _to_fp16(value: float) -> Any:
    """Rounds once, where the stub's `float` would round twice."""
    return struct.unpack("e", struct.pack("e", value))[0]


def _to_bf16(value: float) -> Any:
    """Triton cuts the low bits off, where the stub would round."""
    return struct.unpack("<f", bytes(2) + struct.pack("<f", value)[2:])[0]


# For the types whose values the stub would refuse, or convert in another way. Unsigned integers wrap.
CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "i1": lambda value: bool(value & 1),
    **{f"u{bits}": functools.partial(operator.and_, 2**bits - 1) for bits in (8, 16, 32, 64)},
    "fp16": _to_fp16,
    "bf16": _to_bf16,
}


def convert(value: float, kind: str) -> Any:
    """Raises OverflowError or TypeError, as Triton does, for a value that the type cannot take."""
    if kind[0] in "iu" and not isinstance(value, int):
        raise TypeError("it is not an integer")
    value = int(value) if kind[0] in "iu" else float(value)
    if kind in CONVERSIONS:
        return CONVERSIONS[kind](value)
    if kind[0] == "i" and not -(2 ** (int(kind[1:]) - 1)) <= value < 2 ** (int(kind[1:]) - 1):
        raise OverflowError("it is out of range")
    return value
