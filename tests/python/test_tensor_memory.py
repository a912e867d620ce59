"""Plain dots as tcgen05 products, in the emulator and through ptxas."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from amd_support import launch, write_kernel
from kernel_runs import Kernels, small
from product_loops import SOURCE, check_chain, check_matmul
from support import Tritonc


@pytest.mark.parametrize("use", [0, 1, 2])
def test_each_use(tritonc: Tritonc, use: int) -> None:
    source = Kernels(tritonc, SOURCE)
    assert ("tcgen05.mma" in check_matmul(source, "sm_100", f"--choice=tensor_memory={use}")) == (use > 0)
    assert ("a warp of its own" in source.report) == (use == 2)


@pytest.mark.parametrize(("chip", "depth"), [("sm_100", 64), ("sm_103", 16), ("sm_110", 528)])
def test_two_sums_take_turns(tritonc: Tritonc, chip: str, depth: int) -> None:
    source = Kernels(tritonc, SOURCE)
    flags = ["--choice=persistent=1", "--choice=blocks=1"]
    assert f".target {chip}f" in check_matmul(source, chip, *flags, depth=depth)
    assert "sums the next tile during this one's epilogue" in source.report


def test_a_sum_that_starts_from_memory(tritonc: Tritonc) -> None:
    source = Kernels(tritonc, SOURCE)
    assert "tcgen05.st" in check_matmul(source, "sm_100", adds=True)
    assert "the consumer starts the products" in source.report


@pytest.mark.parametrize(
    ("tile", "warps", "depth"), [((64, 16), 4, 208), ((256, 128), 8, 208), ((128, 64), 4, 77), ((128, 64), 4, 0)]
)
def test_other_tiles_and_unaligned_rows(tritonc: Tritonc, tile: tuple[int, int], warps: int, depth: int) -> None:
    assert "tcgen05.mma" in check_matmul(Kernels(tritonc, SOURCE), "sm_100", f"-w{warps}", tile=tile, depth=depth)


@pytest.mark.parametrize(("overlap", "length"), [(0, 200), (1, 200), (2, 200), (2, 1), (2, 0)])
def test_a_product_of_a_product(tritonc: Tritonc, overlap: int, length: int) -> None:
    source = Kernels(tritonc, SOURCE)
    check_chain(source, "sm_100", f"--choice=overlap={overlap}", length=length)
    assert "products sum in tensor memory" in source.report


@pytest.mark.parametrize(
    ("tile", "flags"),
    [
        ("128,128", []),
        ("128,128", ["-w8", "--num-stages=2"]),
        ("128,128", ["--choice=blocks=4"]),
        ("128,128", ["--choice=maxnreg=64"]),
        ("256,256", ["-w16"]),
    ],
)
def test_a_wide_sum_is_read_within_the_register_limit(tritonc: Tritonc, tile: str, flags: list[str]) -> None:
    Kernels(tritonc, SOURCE)
    signature = f"*fp16:16,*fp16:16,*fp32:16,i32:16,i32:16,i32:16,{tile},False"
    assert "tensor memory" in tritonc("k.tri", "-nmatmul", "-s", signature, "-g6", "-tsm_100", "--report", *flags)
    assert Path("k.h").exists()


@pytest.mark.parametrize("packs", [0, 1])
def test_f32_arithmetic_runs_on_pairs(tritonc: Tritonc, packs: int) -> None:
    write_kernel("x, out", "i = tl.arange(0, 512)\nv = tl.load(x + i)\ntl.store(out + i, (v * v + 3) * (v - 1))")
    x, signature, choice = small(512, dtype=np.float32), "*fp32:16,*fp32:16", f"--choice=packed_f32={packs}"
    out = launch(tritonc, "emulate:sm_100", signature, choice, x=x, out=x)
    np.testing.assert_array_equal(out, (x * x + 3) * (x - 1))
    tritonc("kernel.tri", "-s", signature, "-w1", "-tsm_100", "--emit=ptx", choice)
    assert ("fma.rn.f32x2" in Path("kernel.sm_100.ptx").read_text()) == bool(packs)
