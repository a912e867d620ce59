"""The cases of the suite. Each function builds one; CASES, at the end, lists them."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from harness.case import DTYPE_NAME, TOLERANCE, Args, Case, Launch, Library, Outputs, configs
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

FP32, FP16, BF16 = torch.float32, torch.float16, torch.bfloat16
EPS = 1e-5


def randn(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.randn(shape, dtype=dtype)


def empty(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.empty(shape, dtype=dtype)


def power_of_2(n: int) -> int:
    return 1 << (n - 1).bit_length()


def direct(call: Callable[[Args], Outputs]) -> Library:
    """A library call that needs no preparation."""
    return lambda a: lambda: call(a)


# Elementwise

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


# Reductions and scans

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


# Matrix products

TILE_COLUMNS = "BLOCK_M BLOCK_N BLOCK_K GROUP_M num_warps num_stages"
TILE_GRID = "cdiv(M, BLOCK_M) * cdiv(N, BLOCK_N)"
LARGE_TILES = configs(
    TILE_COLUMNS,
    (128, 256, 64, 8, 8, 3), (128, 256, 64, 8, 8, 4), (128, 256, 64, 16, 8, 4),
    (256, 128, 64, 8, 8, 3), (256, 128, 64, 8, 8, 4), (128, 128, 64, 8, 4, 3),
    (128, 128, 64, 8, 8, 3), (128, 256, 32, 8, 8, 5),
)  # fmt: skip
SMALL_TILES = configs(
    TILE_COLUMNS,
    (64, 128, 64, 8, 4, 4), (64, 128, 64, 8, 4, 6), (64, 128, 128, 8, 4, 4),
    (128, 64, 64, 8, 4, 5), (128, 64, 64, 8, 8, 5), (128, 64, 128, 8, 8, 4),
    (64, 64, 64, 8, 4, 5), (128, 128, 64, 8, 8, 4),
)  # fmt: skip
SKINNY_TILES = configs(
    TILE_COLUMNS,
    (16, 32, 128, 1, 2, 6), (16, 32, 256, 1, 4, 4), (16, 64, 64, 1, 4, 8),
    (16, 64, 128, 1, 4, 5), (16, 64, 128, 1, 4, 8), (16, 64, 256, 1, 4, 4),
    (16, 64, 256, 1, 8, 5), (16, 128, 128, 1, 4, 6),
)  # fmt: skip
CUBLAS = {"cuBLAS": direct(lambda a: {"c": torch.matmul(a.a, a.b, out=a.c)})}


def shape_name(m: int, n: int, k: int) -> str:
    return str(m) if m == n == k else f"{m}x{n}x{k}"


def matmul_args(m: int, n: int, k: int, dtype: torch.dtype, epilogue: bool = False) -> Args:
    return Args(
        a=randn(dtype, m, k), b=randn(dtype, k, n), c=empty(dtype, m, n), M=m, N=n, K=k,
        stride_am=k, stride_ak=1, stride_bk=n, stride_bn=1, stride_cm=n, stride_cn=1,
        bias=randn(dtype, n) * math.sqrt(k) if epilogue else None,
        HAS_BIAS=epilogue, LEAKY_RELU=epilogue,
    )  # fmt: skip


def matmul(m: int, n: int, k: int, dtype: torch.dtype, epilogue: bool = False) -> Case:
    def reference(a: Args) -> Outputs:
        c = a.a.float() @ a.b.float()
        return {"c": F.leaky_relu(c + a.bias.float(), 0.01) if epilogue else c}

    def fused_relu(a: Args) -> Outputs:
        torch._addmm_activation(a.bias, a.a, a.b)
        return {}  # cuBLASLt has no leaky ReLU; its plain one is the same work, but not comparable.

    skinny = m <= 16
    space = SKINNY_TILES if skinny else SMALL_TILES if m <= 1024 else LARGE_TILES
    return Case(
        name=f"matmul{'_bias_leaky' * epilogue}_{DTYPE_NAME[dtype]}_{shape_name(m, n, k)}",
        family="matmul",
        file="matmul.tri",
        launches=[Launch("matmul", TILE_GRID, space)],
        make_args=lambda: matmul_args(m, n, k, dtype, epilogue),
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={"cuBLASLt bias+ReLU": direct(fused_relu)} if epilogue else CUBLAS,
        flops=2 * m * n * k,
        bytes=(m * k + k * n + m * n) * dtype.itemsize if skinny else None,
    )


def matmul_descriptor(size: int, dtype: torch.dtype) -> Case:
    space = configs(
        "BLOCK_M BLOCK_N BLOCK_K GROUP_M FLATTEN num_warps num_stages",
        (128, 256, 64, 8, True, 8, 3), (128, 256, 64, 16, True, 8, 3),
        (128, 256, 64, 8, False, 8, 3), (256, 128, 64, 8, True, 8, 3),
        (128, 256, 32, 8, True, 8, 6), (128, 128, 64, 8, True, 4, 5),
        (128, 128, 64, 8, True, 8, 5), (128, 128, 128, 8, True, 4, 3),
    )  # fmt: skip
    return Case(
        name=f"matmul_descriptor_{DTYPE_NAME[dtype]}_{size}",
        family="matmul",
        file="matmul_descriptor.tri",
        launches=[Launch("matmul_descriptor", f"min(NUM_SMS, {TILE_GRID})", space)],
        make_args=lambda: matmul_args(size, size, size, dtype),
        reference=lambda a: {"c": a.a.float() @ a.b.float()},
        tolerance=TOLERANCE[dtype],
        libraries=CUBLAS,
        flops=2 * size**3,
    )


def matmul_fp8(size: int) -> Case:
    def quantised() -> tuple[Tensor, Tensor]:
        values = randn(FP32, size, size)
        scale = values.abs().amax(dim=1, keepdim=True) / 448
        return (values / scale).to(torch.float8_e4m3fn), scale

    def make_args() -> Args:
        (a, a_scale), (b, b_scale) = quantised(), quantised()
        c = empty(BF16, size, size)
        return Args(a=a, b=b, a_scale=a_scale, b_scale=b_scale, c=c, M=size, N=size, K=size)

    def library(a: Args) -> Outputs:
        # Fast accumulation is also what tl.dot does with fp8 on this GPU.
        scales = a.a_scale, a.b_scale.view(1, -1)
        return {"c": torch._scaled_mm(a.a, a.b.t(), *scales, out_dtype=BF16, use_fast_accum=True)}

    space = configs(
        TILE_COLUMNS,
        (128, 256, 128, 8, 8, 3), (128, 256, 128, 8, 8, 4), (256, 128, 128, 8, 8, 3),
        (256, 128, 128, 8, 8, 4), (128, 128, 128, 8, 4, 3), (128, 128, 128, 8, 8, 3),
        (128, 256, 64, 8, 8, 5), (128, 256, 128, 16, 8, 4),
    )  # fmt: skip
    return Case(
        name=f"matmul_fp8_{size}",
        family="quantised matmul",
        file="matmul_fp8.tri",
        launches=[Launch("matmul_fp8", TILE_GRID, space)],
        make_args=make_args,
        reference=lambda a: {"c": (a.a.float() * a.a_scale) @ (a.b.float() * a.b_scale).t()},
        tolerance=TOLERANCE[BF16],
        libraries={"torch._scaled_mm": direct(library)},
        flops=2 * size**3,
    )


def matmul_w4a16(m: int, n: int, k: int, dtype: torch.dtype, group: int = 128) -> Case:
    groups = k // group

    def make_args() -> Args:
        return Args(
            a=randn(dtype, m, k),
            packed=torch.randint(256, (k // 2, n), dtype=torch.uint8),
            scales=(0.01 + 0.01 * torch.rand(groups, n)).to(dtype),
            zeros=torch.randint(6, 10, (groups, n)).to(dtype),
            c=empty(dtype, m, n),
            M=m, N=n, K=k, GROUP=group,
        )  # fmt: skip

    def unpacked(a: Args) -> Tensor:
        halves = a.packed.view(groups, group // 2, n)
        return torch.cat([halves & 0xF, halves >> 4], dim=1)

    def weights(a: Args) -> Tensor:
        return ((unpacked(a).float() - a.zeros.unsqueeze(1)) * a.scales.unsqueeze(1)).view(k, n)

    def int4_library(a: Args) -> Callable[[], Outputs]:
        q = unpacked(a).view(k, n).t()
        tiles = torch._convert_weight_to_int4pack((q[:, ::2] << 4 | q[:, 1::2]).contiguous(), 8)
        affine = torch.stack([a.scales, (8 - a.zeros) * a.scales], dim=-1)
        return lambda: {"c": torch._weight_int4pack_mm(a.a, tiles, group, affine)}

    def dense_library(a: Args) -> Callable[[], Outputs]:
        dense = weights(a).to(dtype)
        return lambda: {"c": torch.matmul(a.a, dense, out=a.c)}

    skinny = m <= 16
    columns = "BLOCK_M BLOCK_N num_warps num_stages"
    if skinny:
        space = configs(
            columns,
            (16, 32, 2, 6), (16, 32, 4, 3), (16, 32, 4, 4), (16, 32, 4, 8),
            (16, 32, 8, 4), (16, 64, 4, 8), (16, 64, 8, 4), (16, 64, 8, 8),
        )  # fmt: skip
    else:
        space = configs(
            columns,
            (128, 128, 8, 3), (128, 128, 8, 2), (128, 128, 4, 2), (128, 256, 8, 3),
            (256, 128, 8, 2), (256, 64, 8, 3), (128, 64, 4, 2), (128, 64, 4, 3),
        )  # fmt: skip
    moved = k * n // 2 + (m * k + m * n + 2 * groups * n) * dtype.itemsize
    return Case(
        name=f"matmul_w4a16_{DTYPE_NAME[dtype]}_{shape_name(m, n, k)}",
        family="quantised matmul",
        file="matmul_w4a16.tri",
        launches=[Launch("matmul_w4a16", "cdiv(M, BLOCK_M), cdiv(N, BLOCK_N)", space)],
        make_args=make_args,
        reference=lambda a: {"c": a.a.float() @ weights(a)},
        tolerance=TOLERANCE[dtype],
        libraries={"_weight_int4pack_mm": int4_library, "cuBLAS, 16-bit weights": dense_library},
        flops=2 * m * n * k,
        bytes=moved if skinny else None,
    )


def conv2d(batch: int, size: int, in_c: int, out_c: int, stride: int, dtype: torch.dtype) -> Case:
    out_size = (size - 1) // stride + 1

    def make_args() -> Args:
        return Args(
            x=randn(dtype, batch, size, size, in_c), weight=randn(dtype, out_c, 3, 3, in_c),
            out=empty(dtype, batch, out_size, out_size, out_c),
            batch=batch, in_h=size, in_w=size, in_c=in_c, out_h=out_size, out_w=out_size,
            out_c=out_c, KERNEL=3, STRIDE=stride, PAD=1,
        )  # fmt: skip

    def convolve(x: Tensor, weight: Tensor) -> Outputs:
        out = F.conv2d(x.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2), stride=stride, padding=1)
        return {"out": out.permute(0, 2, 3, 1)}

    def reference(a: Args) -> Outputs:
        with torch.backends.cudnn.flags(enabled=False):
            return convolve(a.x.float(), a.weight.float())

    space = configs(
        "BLOCK_M BLOCK_N BLOCK_K num_warps num_stages",
        (128, 128, 64, 4, 3), (128, 128, 64, 8, 3), (128, 128, 32, 4, 5), (256, 128, 64, 8, 3),
        (256, 128, 64, 8, 4), (128, 256, 64, 8, 3), (128, 256, 64, 8, 4), (64, 128, 64, 4, 3),
    )  # fmt: skip
    grid = "cdiv(batch * out_h * out_w, BLOCK_M) * cdiv(out_c, BLOCK_N)"
    return Case(
        name=f"conv2d_{DTYPE_NAME[dtype]}_{batch}x{size}x{size}x{in_c}_to{out_c}_stride{stride}",
        family="convolution",
        file="conv2d.tri",
        launches=[Launch("conv2d", grid, space)],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={"cuDNN": direct(lambda a: convolve(a.x, a.weight))},
        flops=2 * batch * out_size**2 * out_c * 9 * in_c,
    )


# Attention

SDPA_BACKENDS = {"cuDNN SDPA": SDPBackend.CUDNN_ATTENTION, "flash SDPA": SDPBackend.FLASH_ATTENTION}
ATTENTION_COLUMNS = "BLOCK_M BLOCK_N num_warps num_stages"
QUERY_GRID = "cdiv(seq_len, BLOCK_M), n_heads"


def sdpa(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
    with sdpa_kernel(backend):
        return F.scaled_dot_product_attention(q, k, v, **options)


def attention_args(shape: Sequence[int], causal: bool, dtype: torch.dtype) -> Args:
    batch, heads, seq_len, dim = shape
    return Args(
        q=randn(dtype, *shape), k=randn(dtype, *shape), v=randn(dtype, *shape),
        out=empty(dtype, *shape), lse=empty(FP32, batch, heads, seq_len),
        n_heads=batch * heads, seq_len=seq_len, scale=dim**-0.5, CAUSAL=causal, HEAD_DIM=dim,
    )  # fmt: skip


def exact_attention(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> tuple[Tensor, Tensor]:
    """One head's output and log-sum-exp, in float32."""
    scores = q.float() @ k.float().t() / math.sqrt(q.shape[-1])
    if causal:
        scores = scores + torch.full_like(scores, -math.inf).triu(1)
    return scores.softmax(dim=-1) @ v.float(), scores.logsumexp(dim=-1)


def by_head(function: Callable[..., Sequence[Tensor]], *tensors: Tensor) -> list[Tensor]:
    """Applies a function to one head at a time, which bounds the memory it takes."""
    results = [function(*head) for head in zip(*(t.flatten(0, 1) for t in tensors), strict=True)]
    return [torch.stack(parts) for parts in zip(*results, strict=True)]


def attention_name(kind: str, shape: Sequence[int], causal: bool, dtype: torch.dtype) -> str:
    return f"attention_{kind}{'_causal' * causal}_{DTYPE_NAME[dtype]}_{'x'.join(map(str, shape))}"


def attention_flops(shape: Sequence[int], causal: bool) -> int:
    return 4 * math.prod(shape) * shape[2] // (2 if causal else 1)


def attention_forward(shape: Sequence[int], causal: bool, dtype: torch.dtype) -> Case:
    def reference(a: Args) -> Outputs:
        out, lse = by_head(lambda q, k, v: exact_attention(q, k, v, causal), a.q, a.k, a.v)
        return {"out": out, "lse": lse}

    def library(backend: SDPBackend) -> Library:
        return direct(lambda a: {"out": sdpa(backend, a.q, a.k, a.v, is_causal=causal)})

    space = configs(
        ATTENTION_COLUMNS,
        (128, 64, 8, 3), (128, 64, 8, 4), (128, 64, 4, 3), (128, 128, 8, 3),
        (64, 64, 4, 2), (64, 64, 4, 3), (64, 64, 4, 4),
        (128, 128, 8, 2) if causal else (64, 128, 4, 3),
    )  # fmt: skip
    return Case(
        name=attention_name("forward", shape, causal, dtype),
        family="attention",
        file="attention_forward.tri",
        launches=[Launch("attention_forward", QUERY_GRID, space)],
        make_args=lambda: attention_args(shape, causal, dtype),
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={name: library(backend) for name, backend in SDPA_BACKENDS.items()},
        flops=attention_flops(shape, causal),
    )


def attention_backward(shape: Sequence[int], causal: bool, dtype: torch.dtype) -> Case:
    names = "dq", "dk", "dv"

    def make_args() -> Args:
        a = attention_args(shape, causal, dtype)
        if not a.q.is_meta:
            out, lse = by_head(lambda q, k, v: exact_attention(q, k, v, causal), a.q, a.k, a.v)
            a.out, a.lse = out.to(dtype), lse
        a.dout, a.delta = randn(dtype, *shape), torch.empty_like(a.lse)
        a.dq, a.dk, a.dv = (empty(dtype, *shape) for _ in names)
        return a

    def gradients(q: Tensor, k: Tensor, v: Tensor, dout: Tensor) -> Sequence[Tensor]:
        q, k, v = (t.float().requires_grad_() for t in (q, k, v))
        return tuple(torch.autograd.grad(exact_attention(q, k, v, causal)[0], (q, k, v), dout.float()))

    def reference(a: Args) -> Outputs:
        return dict(zip(names, by_head(gradients, a.q, a.k, a.v, a.dout), strict=True))

    def library(backend: SDPBackend) -> Library:
        def prepare(a: Args) -> Callable[[], Outputs]:
            q, k, v = (t.detach().requires_grad_() for t in (a.q, a.k, a.v))
            out = sdpa(backend, q, k, v, is_causal=causal)

            def backward() -> Outputs:
                grads = torch.autograd.grad(out, (q, k, v), a.dout, retain_graph=True)
                return dict(zip(names, grads, strict=True))

            return backward

        return prepare

    delta_space = configs("BLOCK_M num_warps", (32, 4), (64, 8))
    dkdv_space = configs(
        ATTENTION_COLUMNS,
        (64, 128, 8, 3), (64, 128, 8, 2), (64, 128, 8, 4), (32, 128, 8, 3),
        (64, 64, 4, 2), (64, 64, 4, 3), (32, 64, 4, 3), (32, 64, 4, 4),
    )  # fmt: skip
    dq_space = configs(
        ATTENTION_COLUMNS,
        (128, 64, 8, 3), (128, 64, 8, 4), (128, 64, 4, 3), (128, 32, 4, 3),
        (128, 128, 8, 2), (64, 64, 4, 2), (64, 64, 4, 3), (64, 32, 4, 3),
    )  # fmt: skip
    return Case(
        name=attention_name("backward", shape, causal, dtype),
        family="attention",
        file="attention_backward.tri",
        launches=[
            Launch("attention_delta", "n_heads * seq_len // BLOCK_M", delta_space),
            Launch("attention_dkdv", "cdiv(seq_len, BLOCK_N), n_heads", dkdv_space),
            Launch("attention_dq", QUERY_GRID, dq_space),
        ],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={name: library(backend) for name, backend in SDPA_BACKENDS.items()},
        flops=attention_flops(shape, causal) * 5 // 2,  # Five products; these kernels do seven.
        scratch=["delta"],
    )


def paged_decode(label: str, lengths: Sequence[int], splits: int, dtype: torch.dtype) -> Case:
    batch, kv_heads, group, dim, page = len(lengths), 8, 4, 128, 16
    heads, pages_each = kv_heads * group, math.ceil(max(lengths) / page)

    def make_args() -> Args:
        cache = batch * pages_each, page, kv_heads, dim
        return Args(
            q=randn(dtype, batch, heads, dim),
            k_cache=randn(dtype, *cache), v_cache=randn(dtype, *cache),
            block_table=torch.randperm(batch * pages_each, dtype=torch.int32).view(batch, -1),
            lengths=torch.tensor(lengths, dtype=torch.int32),
            partial=empty(FP32, batch, heads, splits, dim),
            partial_lse=empty(FP32, batch, heads, splits),
            out=empty(dtype, batch, heads, dim),
            batch=batch, kv_heads=kv_heads, table_stride=pages_each, scale=dim**-0.5,
            GROUP=group, HEAD_DIM=dim, PAGE=page, SPLITS=splits,
        )  # fmt: skip

    def gathered(a: Args) -> list[Tensor]:
        """Keys and values as [batch, kv_heads, tokens, dim]."""
        caches = a.k_cache, a.v_cache
        return [c[a.block_table].flatten(1, 2).transpose(1, 2).contiguous() for c in caches]

    def reference(a: Args) -> Outputs:
        outs = []
        for q, k, v, length in zip(a.q, *gathered(a), lengths, strict=True):
            scores = q.view(kv_heads, group, dim).float() @ k[:, :length].float().mT * a.scale
            outs.append(scores.softmax(dim=-1) @ v[:, :length].float())
        return {"out": torch.stack(outs)}

    def library(backend: SDPBackend) -> Library:
        def prepare(a: Args) -> Callable[[], Outputs]:
            k, v = gathered(a)
            return lambda: {"out": sdpa(backend, a.q.unsqueeze(2), k, v, enable_gqa=True)}

        return prepare

    space = configs(
        "BLOCK_N num_warps num_stages",
        (64, 4, 3), (64, 4, 2), (64, 4, 5), (32, 2, 3),
        (32, 4, 5), (128, 4, 2), (128, 4, 3), (128, 8, 3),
    )  # fmt: skip
    merge_space = configs("num_warps", (4,), (1,))
    # SDPA takes neither pages nor ragged lengths: it gets contiguous copies, when lengths agree.
    backends = SDPA_BACKENDS if len(set(lengths)) == 1 else {}
    return Case(
        name=f"paged_decode_{DTYPE_NAME[dtype]}_{label}",
        family="attention",
        file="paged_decode.tri",
        launches=[
            Launch("paged_decode", "kv_heads, SPLITS, batch", space),
            Launch("paged_decode_merge", "batch * kv_heads * GROUP", merge_space),
        ],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={f"{name}, unpaged": library(backend) for name, backend in backends.items()},
        bytes=2 * (sum(lengths) * kv_heads + batch * heads) * dim * dtype.itemsize,
        scratch=["partial", "partial_lse"],
    )


ATTENTION_SHAPES = [(4, 16, 4096, 128), (1, 16, 16384, 128), (4, 32, 4096, 64), (1, 32, 16384, 64)]

CASES = [
    vector_add(64 << 20, FP32),
    swiglu(8192, 14336, BF16),
    rope(16384, 32, 128, BF16),
    dropout(64 << 20, BF16),
    transpose(8192, 8192, FP16),
    softmax(16384, 4096, FP16),
    softmax(32768, 1000, FP32),
    softmax(2048, 32768, BF16),
    layernorm_forward(16384, 4096, FP16),
    layernorm_forward(32768, 768, BF16),
    layernorm_backward(16384, 4096, FP16),
    rmsnorm_residual(16384, 5120, BF16),
    cross_entropy(4096, 128256, BF16),
    cumsum(8192, 8192),
    *(matmul(size, size, size, dtype) for dtype in (FP16, BF16) for size in (1024, 4096, 8192)),
    matmul(16, 8192, 8192, FP16),
    matmul(16, 8192, 8192, BF16),
    matmul(4096, 4096, 4096, FP16, epilogue=True),
    matmul_descriptor(4096, FP16),
    matmul_descriptor(8192, BF16),
    matmul_fp8(4096),
    matmul_fp8(8192),
    matmul_w4a16(16, 8192, 8192, BF16),
    matmul_w4a16(4096, 4096, 4096, BF16),
    conv2d(64, 56, 128, 128, 1, FP16),
    conv2d(128, 28, 256, 512, 2, FP16),
    *(attention_forward(shape, causal, BF16) for shape in ATTENTION_SHAPES for causal in (False, True)),
    attention_backward((4, 16, 4096, 128), True, BF16),
    attention_backward((4, 16, 4096, 128), False, BF16),
    attention_backward((4, 32, 4096, 64), True, BF16),
    paged_decode("64x4096", [4096] * 64, 4, BF16),
    paged_decode("16_ragged", random.Random(0).choices(range(512, 16384), k=16), 16, BF16),
]

# Sizes and addresses that 16 bytes do not divide. They are run and averaged apart from CASES.
ODD_SHAPES = [
    vector_add(64 << 20, FP16, skip=1),
    swiglu(8191, 14335, BF16),
    transpose(8191, 8191, FP16),
    softmax(16384, 4095, FP16),
    softmax(32768, 1001, FP32),
    layernorm_forward(32768, 1000, BF16),
    layernorm_forward(16384, 4095, FP16),
    cross_entropy(4096, 50257, BF16),
]
