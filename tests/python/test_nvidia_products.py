"""The matrix instructions of Turing and of sm_120, in the emulator and through ptxas."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from amd_support import launch, write_kernel
from kernel_runs import Kernels, small
from product_loops import SOURCE, check_matmul
from support import Tritonc
from test_amd_products import SCALED, TILE, scaled_factor, write_scaled

SHAPES = {"a": (32, 64), "b": (64, 16)}


def ptx(tritonc: Tritonc, chip: str, signature: str, warps: int) -> str:
    tritonc("kernel.tri", "-s", signature, f"-w{warps}", "-t", chip, "--emit=ptx")
    return Path(f"kernel.{chip}.ptx").read_text()


@pytest.mark.parametrize(
    ("dtype", "instruction"),
    [("float16", "m16n8k8"), ("float8e5", "m16n8k8"), ("int8", "m8n8k16"), ("bfloat16", "fma.rn.f32")],
)
def test_turing(tritonc: Tritonc, dtype: str, instruction: str) -> None:
    left, right = (f"tl.load({name} + {TILE.format(*shape)}).to(tl.{dtype})" for name, shape in SHAPES.items())
    write_kernel("a, b, out", f"tl.store(out + {TILE.format(32, 16)}, tl.dot({left}, {right}))")
    a, b = (np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32) for shape in SHAPES.values())
    signature = "*fp32:16,*fp32:16,*fp32:16"
    out = launch(tritonc, "emulate:sm_75", signature, warps=2, a=a, b=b, out=np.zeros((32, 16), np.float32))
    np.testing.assert_array_equal(out, a @ b)
    assert instruction in ptx(tritonc, "sm_75", signature, 2)


@pytest.mark.parametrize(
    ("formats", "shape", "warps", "instruction"),
    [
        ("e4m3 e5m2", (64, 32, 128), 4, "mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e5m2"),
        ("e5m2 e4m3", (8, 16, 64), 1, "mxf8f6f4.block_scale.scale_vec::1X.f32.e5m2.e4m3"),
        ("e2m1 e2m1", (32, 32, 256), 2, "mxf4nvf4.block_scale.scale_vec::2X"),
        ("e2m1 e4m3", (16, 32, 64), 2, "f32.bf16.bf16"),
    ],
)
def test_mx_formats(tritonc: Tritonc, formats: str, shape: tuple[int, int, int], warps: int, instruction: str) -> None:
    (m, n, k), steps, rng = shape, 3, np.random.default_rng(0)
    write_scaled(formats.split(), shape, steps)
    arrays, factors = {"out": np.zeros((m, n), np.float32)}, []
    for name, rows, form in zip("ab", (m, n), formats.split(), strict=True):
        arrays[name], values = scaled_factor(form, steps * rows, k, rng)
        arrays[f"{name}_scale"] = scales = rng.integers(126, 129, (steps * rows, k // 32), np.uint8)
        scales[5, -1] = 255
        factors.append(values * np.where(scales == 255, np.nan, 2.0 ** (scales - 127.0)).repeat(32, axis=1))
    expected = np.einsum("smk,snk->mn", *(factor.reshape(steps, -1, k) for factor in factors))
    np.testing.assert_array_equal(launch(tritonc, "emulate:sm_120", SCALED, warps=warps, **arrays), expected)
    assert instruction in ptx(tritonc, "sm_120", SCALED, warps)


@pytest.mark.parametrize("depth", [64, 256])
def test_nvfp4(tritonc: Tritonc, depth: int) -> None:
    rng, rows = np.random.default_rng(0), {"a": 64, "b": 16}
    arrays, factors, lines = {"out": np.zeros((64, 16), np.float32)}, [], []
    for name, count in rows.items():
        arrays[name], values = scaled_factor("e2m1", count, depth, rng)
        codes, scales = scaled_factor("e4m3", count, depth // 16, rng)
        arrays[f"{name}_scale"] = codes & 127
        factors.append(values * np.abs(scales).repeat(16, axis=1))
        lines.append(f"{name} = tl.load({name} + {TILE.format(count, depth // 2)})")
        lines.append(f"{name}_scale = tl.load({name}_scale + {TILE.format(count, depth // 16)})")
    lines.append(f"tl.store(out + {TILE.format(64, 16)}, tl.dot_scaled(a, a_scale, 'e2m1', b.T, b_scale, 'e2m1'))")
    write_kernel("a, b, a_scale, b_scale, out", "\n".join(lines))
    signature = "*u8:16,*u8:16,*fp8e4nv:16,*fp8e4nv:16,*fp32:16"
    out = launch(tritonc, "emulate:sm_121", signature, warps=4, **arrays)
    np.testing.assert_array_equal(out, factors[0] @ factors[1].T)
    assert "scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3" in ptx(tritonc, "sm_121", signature, 4)


def test_partitions_trade_registers_on_sm_120(tritonc: Tritonc) -> None:
    loads = f"tl.load(a + step * 4096 + {TILE.format(128, 32)}), tl.load(b + step * 8192 + {TILE.format(32, 256)})"
    loop = f"for step in range(tl.num_programs(0) + 4): acc = tl.dot({loads}, acc)"
    body = f"acc = tl.zeros((128, 256), tl.float32)\n{loop}\ntl.store(out + {TILE.format(128, 256)}, acc)"
    write_kernel("a, b, out", body)
    rng, signature = np.random.default_rng(0), "*fp16:16,*fp16:16,*fp32:16"
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((5, 128, 32), (5, 32, 256)))
    out = launch(tritonc, "emulate:sm_120", signature, warps=8, a=a, b=b, out=np.zeros((128, 256), np.float32))
    np.testing.assert_array_equal(out, (a.astype(np.float32) @ b.astype(np.float32)).sum(0))
    code = ptx(tritonc, "sm_120", signature, 8)
    assert all(text in code for text in (".target sm_120f", "setmaxnreg.inc", "cp.async.bulk.tensor"))


@pytest.mark.parametrize("chip", ["sm_89", "sm_120"])
def test_one_matrix_load_fills_each_left_fragment(tritonc: Tritonc, chip: str) -> None:
    code = check_matmul(Kernels(tritonc, SOURCE), chip).split(".entry")[1]
    fragments = set(re.findall(r"mma\.sync\S+ \{.*?\}, (\{.*?\})", code))
    assert fragments
    assert fragments <= set(re.findall(r"ldmatrix\S+ (\{.*?\})", code))


def test_rings_of_one_slot(tritonc: Tritonc) -> None:
    source = Kernels(tritonc, SOURCE.replace("64", "128"))
    q, (k, v) = small(128, 128), small(2, 384, 128)
    arguments = dict(q=q, k=k, v=v, out=q.astype(np.float32), n=384)
    out = source.run("chain", "emulate:sm_120", "-w8", "--choice=roles=1", **arguments)["out"]
    np.testing.assert_array_equal(out, np.maximum(q @ k.T, 0) * np.repeat([4.0, 2, 1], 128) @ v)
    assert "a ring may have one slot" in source.report
    assert "no producer warps" not in source.report
