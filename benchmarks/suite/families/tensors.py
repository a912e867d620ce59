"""What the families share: types, buffers and plain library calls."""

from __future__ import annotations

from collections.abc import Callable

import torch
from harness.case import Args, Library, Outputs
from torch import Tensor

FP32, FP16, BF16 = torch.float32, torch.float16, torch.bfloat16


def randn(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.randn(shape, dtype=dtype)


def empty(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.empty(shape, dtype=dtype)


def power_of_2(n: int) -> int:
    return 1 << (n - 1).bit_length()


def direct(call: Callable[[Args], Outputs]) -> Library:
    """A library call that needs no preparation."""
    return lambda a: lambda: call(a)
