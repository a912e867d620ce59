"""Small problems for the suite's kernels, with their right answers, and Triton's code for them."""

import importlib.machinery
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import triton
from numpy.typing import NDArray
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

KERNELS = Path(__file__).resolve().parents[1] / "suite" / "kernels"
WAVE_SIZE = {"gfx90a": 64, "gfx942": 64, "gfx950": 64, "gfx1100": 32, "gfx1201": 32}
GENERATOR = np.random.default_rng(0)
Array = NDArray[Any]


@dataclass
class Buffer:
    """An array as the kernel sees it: `bits` holds elements of the Triton type `dtype`."""

    dtype: str
    bits: Array

    def values(self) -> Array:
        if self.dtype == "bf16":
            return (self.bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
        if self.dtype.startswith("fp8"):
            magnitude = (8 + (self.bits & 7)) * 2.0 ** ((self.bits >> 3 & 15).astype(int) - 10)
            return np.asarray(np.where(self.bits < 128, 1, -1) * magnitude / (2 if self.dtype == "fp8e4b8" else 1))
        return self.bits.astype(np.float64)


def random(dtype: str, *shape: int) -> Buffer:
    normal = GENERATOR.standard_normal(shape).astype(np.float32)
    if dtype == "bf16":
        return Buffer(dtype, (normal.view(np.uint32) >> 16).astype(np.uint16))
    if dtype.startswith("fp8"):  # Normal numbers near 1.
        return Buffer(dtype, (GENERATOR.integers(40, 64, shape) + 128 * (normal < 0)).astype(np.uint8))
    return Buffer(dtype, normal.astype({"fp16": np.float16, "fp32": np.float32}[dtype]))


@dataclass
class Problem:
    name: str
    kernel: str
    arguments: dict[str, Buffer | int | float]
    constants: dict[str, int]
    grid: tuple[int, int]
    output: str
    expected: Callable[[], Array]
    options: dict[str, int] = field(default_factory=dict)

    def signature(self) -> dict[str, str]:
        """Each run-time parameter's type, with the hints that Triton's JIT would find."""
        return {name: spell(value) for name, value in self.arguments.items()}


def spell(value: Buffer | int | float) -> str:
    if isinstance(value, Buffer):
        return f"*{value.dtype}:16"
    if isinstance(value, float):
        return "fp32"
    return "i32:16" if value % 16 == 0 else "i32"


def matmul(dtype: str, tile: tuple[int, int, int], **options: int) -> Problem:
    m, n, k = tile[0] + 16, tile[1] + 32, 3 * tile[2] + 16
    a, b, c = random(dtype, m, k), random(dtype, k, n), random(dtype, m, n)
    return Problem(
        f"matmul {dtype} {'x'.join(map(str, tile))}",
        "matmul",
        dict(a_ptr=a, b_ptr=b, bias_ptr=c, c_ptr=c, M=m, N=n, K=k, stride_am=k, stride_bk=n, stride_cm=n),
        dict(stride_ak=1, stride_bn=1, stride_cn=1, HAS_BIAS=0, LEAKY_RELU=0, GROUP_M=8)
        | dict(zip(("BLOCK_M", "BLOCK_N", "BLOCK_K"), tile, strict=True)),
        (4, 1),
        "c_ptr",
        lambda: a.values() @ b.values(),
        options,
    )


def matmul_fp8(dtype: str, tile: tuple[int, int, int], **options: int) -> Problem:
    m, n, k = tile[0] + 16, tile[1] + 32, 3 * tile[2] + 16
    a, b, rows, columns = random(dtype, m, k), random(dtype, n, k), random("fp32", m), random("fp32", n)
    return Problem(
        f"matmul {dtype} {'x'.join(map(str, tile))}",
        "matmul_fp8",
        dict(a_ptr=a, b_ptr=b, a_scale_ptr=rows, b_scale_ptr=columns, c_ptr=random("bf16", m, n), M=m, N=n, K=k),
        dict(zip(("BLOCK_M", "BLOCK_N", "BLOCK_K"), tile, strict=True), GROUP_M=8),
        (4, 1),
        "c_ptr",
        lambda: a.values() @ b.values().T * np.outer(rows.values(), columns.values()),
        options,
    )


def attention(dtype: str, width: int, tile: tuple[int, int], causal: bool, **options: int) -> Problem:
    length, scale = 2 * tile[0], width**-0.5
    q, k, v, out = (random(dtype, length, width) for _ in range(4))

    def expected() -> Array:
        weights = np.exp(scale * q.values() @ k.values().T)
        weights = np.tril(weights) if causal else weights
        return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ v.values())

    return Problem(
        f"attention {dtype} d{width} {tile[0]}x{tile[1]}{' causal' * causal}",
        "attention_forward",
        dict(q_ptr=q, k_ptr=k, v_ptr=v, out_ptr=out, lse_ptr=random("fp32", length), seq_len=length, scale=scale),
        dict(CAUSAL=causal, HEAD_DIM=width, BLOCK_M=tile[0], BLOCK_N=tile[1]),
        (2, 1),
        "out_ptr",
        expected,
        options,
    )


def softmax(dtype: str, rows: int, block: int, **options: int) -> Problem:
    columns = block - 16
    x, out = random(dtype, 16, columns), random(dtype, 16, columns)
    return Problem(
        f"softmax {dtype} {rows}x{block}",
        "softmax",
        dict(x_ptr=x, out_ptr=out, n_rows=16, n_cols=columns, row_stride=columns),
        dict(ROWS=rows, BLOCK=block),
        (16 // rows, 1),
        "out_ptr",
        lambda: np.exp(x.values()) / np.exp(x.values()).sum(axis=1, keepdims=True),
        options,
    )


def load_kernel(name: str) -> Any:
    loader = importlib.machinery.SourceFileLoader(name, str(KERNELS / f"{name}.tri"))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return getattr(module, name)


def compile_with_triton(problem: Problem, chip: str) -> Any:
    """Triton's compiled kernel, with buffer instructions allowed, as for any tensor under 2 GB."""
    kernel, signature = load_kernel(problem.kernel), problem.signature()
    types = {name: signature.get(name, "constexpr").partition(":")[0] for name in kernel.arg_names}
    hints = {
        (kernel.arg_names.index(name),): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * text.startswith("*")
        for name, text in signature.items()
        if text.endswith(":16")
    }
    source = ASTSource(kernel, types, problem.constants, hints)
    return triton.compile(source, target=GPUTarget("hip", chip, WAVE_SIZE[chip]), options=problem.options)
