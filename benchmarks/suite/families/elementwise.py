"""Kernels that compute each output from a few inputs."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from harness.case import DTYPE_NAME, TOLERANCE, Args, Case, Launch, Outputs, configs
from torch import Tensor

from .tensors import direct, empty, randn

FLAT_CONFIGS = configs("BLOCK num_warps", (512, 4), (1024, 4), (1024, 8), (2048, 4), (2048, 8), (4096, 4), (4096, 8))


def vector_add(n: int, dtype: torch.dtype, skip: int = 0) -> Case:
    """Each array starts `skip` elements into its allocation."""

    def make_args() -> Args:
        x, y, out = (make(dtype, n + skip)[skip:] for make in (randn, randn, empty))
        return Args(x=x, y=y, out=out, n=n)

    return Case(
        name=f"vector_add_{DTYPE_NAME[dtype]}_{n >> 20}M" + (f"_off_by_{skip}" if skip else ""),
        family="elementwise",
        file="vector_add.tri",
        launches=[Launch("vector_add", "cdiv(n, BLOCK)", FLAT_CONFIGS)],
        make_args=make_args,
        reference=lambda a: {"out": a.x.float() + a.y.float()},
        tolerance=TOLERANCE[dtype],
        libraries={"torch.add": direct(lambda a: {"out": torch.add(a.x, a.y, out=a.out)})},
        bytes=3 * n * dtype.itemsize,
    )


def swiglu(rows: int, cols: int, dtype: torch.dtype) -> Case:
    n = rows * cols
    return Case(
        name=f"swiglu_{DTYPE_NAME[dtype]}_{rows}x{cols}",
        family="elementwise",
        file="swiglu.tri",
        launches=[Launch("swiglu", "cdiv(n, BLOCK)", FLAT_CONFIGS)],
        make_args=lambda: Args(gate=randn(dtype, n), up=randn(dtype, n), out=empty(dtype, n), n=n),
        reference=lambda a: {"out": F.silu(a.gate.float()) * a.up.float()},
        tolerance=TOLERANCE[dtype],
        bytes=3 * n * dtype.itemsize,
    )


def philox_uniform(seed: int, counters: Tensor) -> Tensor:
    """What tl.rand gives: the first word of Philox-4x32-10, folded into [0, 1)."""
    word = 0xFFFFFFFF
    c0 = counters
    c1 = c2 = c3 = torch.zeros_like(counters)
    k0, k1 = seed & word, seed >> 32
    for _ in range(10):
        p0, p2 = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1 = ((p2 >> 32) & word) ^ c1 ^ k0, p2 & word
        c2, c3 = ((p0 >> 32) & word) ^ c3 ^ k1, p0 & word
        k0, k1 = (k0 + 0x9E3779B9) & word, (k1 + 0xBB67AE85) & word
    return torch.where(c0 >= 2**31, word - c0, c0).float() * 4.6566127342e-10


def dropout(n: int, dtype: torch.dtype) -> Case:
    def reference(a: Args) -> Outputs:
        keep = philox_uniform(a.seed, torch.arange(n, device=a.x.device)) >= a.p
        return {"out": a.x.float() * keep / (1 - a.p)}

    def library(a: Args) -> Outputs:
        F.dropout(a.x, a.p)
        return {}  # Another random stream, so there is nothing to compare.

    return Case(
        name=f"dropout_{DTYPE_NAME[dtype]}_{n >> 20}M",
        family="elementwise",
        file="dropout.tri",
        launches=[Launch("dropout", "cdiv(n, BLOCK)", FLAT_CONFIGS)],
        make_args=lambda: Args(x=randn(dtype, n), out=empty(dtype, n), n=n, p=0.1, seed=20260101),
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={"F.dropout": direct(library)},
        bytes=2 * n * dtype.itemsize,
    )


def rope(tokens: int, heads: int, dim: int, dtype: torch.dtype) -> Case:
    def make_args() -> Args:
        angles = torch.outer(torch.arange(tokens), 10000.0 ** (-torch.arange(0, dim, 2) / dim))
        return Args(
            x=randn(dtype, tokens, heads, dim),
            positions=torch.randperm(tokens, dtype=torch.int32),
            cos=angles.cos(),
            sin=angles.sin(),
            out=empty(dtype, tokens, heads, dim),
            n_tokens=tokens,
            n_heads=heads,
            token_stride=heads * dim,
            head_stride=dim,
            HEAD_DIM=dim,
        )

    def reference(a: Args) -> Outputs:
        cos, sin = a.cos[a.positions].unsqueeze(1), a.sin[a.positions].unsqueeze(1)
        first, second = a.x.float().chunk(2, dim=-1)
        return {"out": torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)}

    space = configs("BLOCK_H num_warps", (8, 2), (16, 2), (16, 4), (32, 1), (32, 2), (32, 4), (32, 8), (32, 16))
    return Case(
        name=f"rope_{DTYPE_NAME[dtype]}_{tokens}x{heads}x{dim}",
        family="elementwise",
        file="rope.tri",
        launches=[Launch("rope", "n_tokens, cdiv(n_heads, BLOCK_H)", space)],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        bytes=tokens * (2 * heads * dim * dtype.itemsize + 4 * dim + 4),
    )


def transpose(rows: int, cols: int, dtype: torch.dtype) -> Case:
    space = configs(
        "BLOCK_R BLOCK_C num_warps",
        (32, 32, 4), (64, 64, 4), (64, 64, 8), (64, 128, 4),
        (64, 128, 8), (128, 64, 8), (128, 128, 8), (128, 128, 16),
    )  # fmt: skip
    return Case(
        name=f"transpose_{DTYPE_NAME[dtype]}_{rows}x{cols}",
        family="elementwise",
        file="transpose.tri",
        launches=[Launch("transpose", "cdiv(n_rows, BLOCK_R), cdiv(n_cols, BLOCK_C)", space)],
        make_args=lambda: Args(x=randn(dtype, rows, cols), out=empty(dtype, cols, rows), n_rows=rows, n_cols=cols),
        reference=lambda a: {"out": a.x.t()},
        tolerance=0.0,
        libraries={"Tensor.copy_": direct(lambda a: {"out": a.out.copy_(a.x.t())})},
        bytes=2 * rows * cols * dtype.itemsize,
    )
