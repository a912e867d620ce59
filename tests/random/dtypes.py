"""Element types, and their values as the arrays that `tritonc run` takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class DType:
    name: str
    source: str
    storage: str
    # Every whole number up to this magnitude is a value of the type.
    exact: int

    def __str__(self) -> str:
        return f"tl.{self.source}"

    @property
    def bits(self) -> int:
        return 8 * np.dtype(self.storage).itemsize

    @property
    def is_float(self) -> bool:
        return "float" in self.source

    @property
    def is_unsigned(self) -> bool:
        return self.name.startswith("u")

    @property
    def is_fp8(self) -> bool:
        return self.is_float and self.bits == 8

    def decode(self, array: Array) -> Array:
        with np.errstate(invalid="ignore"):
            if self == BF16:
                array = (array.astype(np.uint32) << 16).view(np.float32)
            elif self == E5M2:
                array = (array.astype(np.uint16) << 8).view(np.float16)
            elif self == E4M3:
                # In a half's place, the exponent's bias is 8 too large.
                wide = array.astype(np.uint16)
                array = ((wide & 0x80) << 8 | (wide & 0x7F) << 7).view(np.float16) * np.float32(256)
            return array.astype(np.float64) if self.is_float else array

    def encode(self, values: Array) -> Array:
        """The values must be ones that the type holds."""
        if self == BF16:
            return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        if self == E5M2:
            return (values.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8)
        if self == E4M3:
            half = (values / 256).astype(np.float16).view(np.uint16)
            return (half >> 8 & 0x80 | half >> 7 & 0x7F).astype(np.uint8)
        return values.astype(self.storage)


I8 = DType("i8", "int8", "int8", 2**7 - 1)
I16 = DType("i16", "int16", "int16", 2**15 - 1)
I32 = DType("i32", "int32", "int32", 2**31 - 1)
I64 = DType("i64", "int64", "int64", 2**63 - 1)
U8 = DType("u8", "uint8", "uint8", 2**8 - 1)
U16 = DType("u16", "uint16", "uint16", 2**16 - 1)
U32 = DType("u32", "uint32", "uint32", 2**32 - 1)
U64 = DType("u64", "uint64", "uint64", 2**64 - 1)
F16 = DType("fp16", "float16", "float16", 2**11)
BF16 = DType("bf16", "bfloat16", "uint16", 2**8)
F32 = DType("fp32", "float32", "float32", 2**24)
F64 = DType("fp64", "float64", "float64", 2**30)
E4M3 = DType("fp8e4nv", "float8e4nv", "uint8", 16)
E5M2 = DType("fp8e5", "float8e5", "uint8", 8)

BY_NAME = {dtype.name: dtype for dtype in (I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, E4M3, E5M2)}
