"""Matrix products and convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from harness.case import DTYPE_NAME, TOLERANCE, Args, Case, Launch, Outputs, configs
from torch import Tensor

from .tensors import BF16, FP32, direct, empty, randn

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
