"""Seeded inputs. A dry run leaves the large ones uninitialized."""

import itertools
import random
from collections.abc import Sequence
from typing import Any

import torch
from harness import DEVICE, DRY
from torch import Tensor

BF16, FP16, FP32, FP8 = torch.bfloat16, torch.float16, torch.float32, torch.float8_e4m3fn


def normal(*shape: int, dtype: torch.dtype = BF16, scale: float = 1.0, grad: bool = False) -> Tensor:
    out = torch.empty(*shape, dtype=dtype, device=DEVICE)
    if not DRY:
        for part in out.view(-1).split(1 << 26):
            part.copy_(torch.randn(part.shape, device=DEVICE).mul_(scale))
    return out.requires_grad_(grad)


def uniform(*shape: int, low: float, high: float, dtype: torch.dtype = FP32) -> Tensor:
    return torch.empty(*shape, dtype=dtype, device=DEVICE).uniform_(low, high)


def bits(*shape: int, dtype: torch.dtype) -> Tensor:
    out = torch.empty(*shape, dtype=dtype, device=DEVICE)
    if not DRY:
        out.view(torch.uint8).random_(0, 256)
    return out


def zeros(*shape: int, dtype: torch.dtype = BF16) -> Tensor:
    return (torch.empty if DRY else torch.zeros)(*shape, dtype=dtype, device=DEVICE)


def ints(values: Sequence[int] | Tensor, dtype: torch.dtype = torch.int32) -> Tensor:
    return torch.as_tensor(values).to(dtype).to(DEVICE)


def lengths(count: int, low: int, high: int) -> list[int]:
    return [random.randint(low, high) for _ in range(count)]


def starts(sizes: Sequence[int]) -> list[int]:
    """Where each of these consecutive runs begins, and where the last ends."""
    return [0, *itertools.accumulate(sizes)]


def page_table(kv_lens: Sequence[int], page: int) -> tuple[Tensor, int]:
    """Shuffled pages, each used once, and how many there are. Page 0 pads the rows."""
    counts = [-(-n // page) for n in kv_lens]
    order = torch.randperm(sum(counts)) + 1
    table = torch.zeros(len(counts), -(-max(counts) // 16) * 16, dtype=torch.int32)
    for row, part in zip(table, order.split(counts), strict=True):
        row[: len(part)] = part
    return table.to(DEVICE), sum(counts) + 1


def backward(result: object, *inputs: Tensor) -> object:
    """Backpropagates random gradients. Returns the differentiable outputs and the inputs' gradients."""
    results: Sequence[Any] = result if isinstance(result, tuple | list) else [result]
    outputs = [output for output in results if getattr(output, "requires_grad", False)]
    gradients = [normal(output.numel(), dtype=output.dtype).view(output.shape) for output in outputs]
    return outputs, torch.autograd.grad(outputs, inputs, gradients)
