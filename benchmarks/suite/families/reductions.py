"""Kernels that reduce or scan rows."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from harness.case import DTYPE_NAME, TOLERANCE, Args, Case, Launch, Outputs, configs
from torch import Tensor

from .tensors import FP32, direct, empty, power_of_2, randn

EPS = 1e-5
ROW_CONFIGS = configs("num_warps", (1,), (2,), (4,), (8,), (16,), (32,))


def row_args(rows: int, cols: int, dtype: torch.dtype, **others: Any) -> Args:
    """x[rows, cols], with a BLOCK that holds a row unless a config says otherwise."""
    sizes = {"n_rows": rows, "n_cols": cols, "row_stride": cols, "BLOCK": power_of_2(cols)}
    return Args(x=randn(dtype, rows, cols), **sizes, **others)


def softmax(rows: int, cols: int, dtype: torch.dtype) -> Case:
    narrow = [(1, 1), (1, 2), (1, 4), (1, 8), (1, 16), (2, 4), (2, 8), (4, 8)]
    wide = [(1, 4), (1, 8), (1, 16), (1, 32)]
    space = configs("ROWS num_warps", *(narrow if cols <= 8192 else wide))
    return Case(
        name=f"softmax_{DTYPE_NAME[dtype]}_{rows}x{cols}",
        family="reduction",
        file="softmax.tri",
        launches=[Launch("softmax", "cdiv(n_rows, ROWS)", space)],
        make_args=lambda: row_args(rows, cols, dtype, out=empty(dtype, rows, cols)),
        reference=lambda a: {"out": a.x.double().softmax(dim=1)},
        tolerance=TOLERANCE[dtype],
        libraries={"torch.softmax": direct(lambda a: {"out": a.x.softmax(dim=1)})},
        bytes=2 * rows * cols * dtype.itemsize,
    )


def layernorm_forward(rows: int, cols: int, dtype: torch.dtype) -> Case:
    def make_args() -> Args:
        return row_args(
            rows, cols, dtype, weight=randn(dtype, cols), bias=randn(dtype, cols), eps=EPS,
            out=empty(dtype, rows, cols), mean=empty(FP32, rows), rstd=empty(FP32, rows),
        )  # fmt: skip

    def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Outputs:
        out, mean, rstd = torch.native_layer_norm(x, [cols], weight, bias, EPS)
        return {"out": out, "mean": mean, "rstd": rstd}

    return Case(
        name=f"layernorm_forward_{DTYPE_NAME[dtype]}_{rows}x{cols}",
        family="reduction",
        file="layernorm.tri",
        launches=[Launch("layernorm_forward", "n_rows", ROW_CONFIGS)],
        make_args=make_args,
        reference=lambda a: layer_norm(a.x.double(), a.weight.double(), a.bias.double()),
        tolerance=TOLERANCE[dtype],
        libraries={"native_layer_norm": direct(lambda a: layer_norm(a.x, a.weight, a.bias))},
        bytes=2 * (rows + 1) * cols * dtype.itemsize + 8 * rows,
    )


def layernorm_backward(rows: int, cols: int, dtype: torch.dtype) -> Case:
    def make_args() -> Args:
        a = row_args(rows, cols, dtype, dy=randn(dtype, rows, cols), weight=randn(dtype, cols))
        variance, a.mean = torch.var_mean(a.x.float(), dim=1, correction=0, keepdim=True)
        a.rstd = torch.rsqrt(variance + EPS)
        a.dx = empty(dtype, rows, cols)
        return a

    def reference(a: Args) -> Outputs:
        x = a.x.double().requires_grad_()
        y = F.layer_norm(x, [cols], a.weight.double(), eps=EPS)
        return {"dx": torch.autograd.grad(y, x, a.dy.double())[0]}

    def library(a: Args) -> Outputs:
        backward = torch.ops.aten.native_layer_norm_backward
        wanted = [True, False, False]
        return {"dx": backward(a.dy, a.x, [cols], a.mean, a.rstd, a.weight, None, wanted)[0]}

    return Case(
        name=f"layernorm_backward_{DTYPE_NAME[dtype]}_{rows}x{cols}",
        family="reduction",
        file="layernorm.tri",
        launches=[Launch("layernorm_backward_dx", "n_rows", ROW_CONFIGS)],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={"native_layer_norm_backward": direct(library)},
        bytes=(3 * rows + 1) * cols * dtype.itemsize + 8 * rows,
    )


def rmsnorm_residual(rows: int, cols: int, dtype: torch.dtype) -> Case:
    def make_args() -> Args:
        return row_args(
            rows, cols, dtype, residual=randn(dtype, rows, cols), weight=randn(dtype, cols),
            eps=EPS, out=empty(dtype, rows, cols), hidden=empty(dtype, rows, cols),
        )  # fmt: skip

    def reference(a: Args) -> Outputs:
        hidden = a.x.float() + a.residual.float()
        return {"hidden": hidden, "out": F.rms_norm(hidden, [cols], a.weight.float(), EPS)}

    return Case(
        name=f"rmsnorm_residual_{DTYPE_NAME[dtype]}_{rows}x{cols}",
        family="reduction",
        file="rmsnorm_residual.tri",
        launches=[Launch("rmsnorm_residual", "n_rows", ROW_CONFIGS)],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        bytes=(4 * rows + 1) * cols * dtype.itemsize,
    )


def cross_entropy(rows: int, vocab: int, dtype: torch.dtype) -> Case:
    def make_args() -> Args:
        return Args(
            logits=randn(dtype, rows, vocab),
            labels=torch.randint(vocab, (rows,)),
            loss=empty(FP32, rows),
            n_rows=rows,
            vocab=vocab,
            row_stride=vocab,
        )

    def loss_and_gradient(logits: Tensor, labels: Tensor) -> Outputs:
        logits = logits.detach().requires_grad_()
        loss = F.cross_entropy(logits, labels, reduction="none")
        [gradient] = torch.autograd.grad(loss, logits, torch.ones_like(loss))
        return {"loss": loss.detach(), "logits": gradient}

    space = configs(
        "BLOCK num_warps",
        (4096, 8), (8192, 16), (16384, 16), (16384, 32),
        (32768, 16), (32768, 32), (65536, 16), (65536, 32),
    )  # fmt: skip
    return Case(
        name=f"cross_entropy_{DTYPE_NAME[dtype]}_{rows}x{vocab}",
        family="reduction",
        file="cross_entropy.tri",
        launches=[Launch("cross_entropy", "n_rows", space)],
        make_args=make_args,
        reference=lambda a: loss_and_gradient(a.logits.float(), a.labels),
        tolerance=3 * TOLERANCE[dtype],  # The library rounds log-probabilities to the input type.
        libraries={"F.cross_entropy + backward": direct(lambda a: loss_and_gradient(a.logits, a.labels))},
        bytes=2 * rows * vocab * dtype.itemsize + 12 * rows,
        in_place=["logits"],
    )


def cumsum(rows: int, cols: int) -> Case:
    space = configs(
        "BLOCK num_warps",
        (512, 1), (1024, 4), (2048, 4), (2048, 8), (4096, 8), (4096, 16), (8192, 8), (8192, 16),
    )  # fmt: skip
    return Case(
        name=f"cumsum_fp32_{rows}x{cols}",
        family="reduction",
        file="cumsum.tri",
        launches=[Launch("cumsum", "n_rows", space)],
        make_args=lambda: row_args(rows, cols, FP32, out=empty(FP32, rows, cols)),
        reference=lambda a: {"out": a.x.double().cumsum(dim=1)},
        tolerance=10 * TOLERANCE[FP32],  # Rounding errors add up along a row.
        libraries={"torch.cumsum": direct(lambda a: {"out": torch.cumsum(a.x, 1, out=a.out)})},
        bytes=8 * rows * cols,
    )
