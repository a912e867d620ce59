"""Gluon's conformance cases for TMA's further modes, tensor memory and clusters, against NumPy, in the emulator."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pytest
from kernel_runs import small
from support import Tritonc
from test_gluon import HOPPER, assert_same, counting, floats, kernels

BLACKWELL = "emulate:sm_100"
FOUR_BLOCKS = "--choice=num_ctas=4"
UPDATES = {"add": np.add, "min": np.minimum, "max": np.maximum, "and": np.bitwise_and, "xor": np.bitwise_xor}


def run_on_files(tritonc: Tritonc, name: str, signature: str, *flags: str, **arrays: np.ndarray) -> np.ndarray:
    """For a kernel with a descriptor among its parameters. Gives `out`."""
    for key, array in arrays.items():
        np.save(key, array)
    arguments = [f"--arg={key}=@{key}.npy" for key in arrays]
    tritonc("run", "k.tri", "-n", name, "-s", signature, "-g1", "-d", HOPPER, *arguments, *flags, "--save=out=out.npy")
    return np.load("out.npy")


@pytest.mark.parametrize(
    ("update", "dtype"), [("add", np.float32), ("min", np.int32), ("max", np.float16), ("xor", np.int64)]
)
def test_tma_reductions(tritonc: Tritonc, update: str, dtype: type) -> None:
    x, before = small(32, 64, dtype=dtype), small(64, 32, dtype=dtype).reshape(32, 64)[::-1].copy()
    out = kernels(tritonc, "tma").run("reduces", HOPPER, x=x, out=before, UPDATE=repr(update))["out"]
    assert_same(out, np.concatenate([UPDATES[update](before, x)[:24], before[24:]]))


def test_a_load_is_fenced_from_the_next_copy(tritonc: Tritonc) -> None:
    x = floats(3, 32, 64)
    assert_same(kernels(tritonc, "tma").run("refills", HOPPER, x=x, out=x[0], n=3)["out"], x.sum(0))


def test_a_block_is_stored_in_parts(tritonc: Tritonc) -> None:
    x = counting(32, 64, dtype=np.float32)
    out = kernels(tritonc, "tma").run("stores_a_block_in_parts", HOPPER, x=x, out=np.zeros((32, 128), np.float32))
    assert_same(out["out"], np.pad(x, [(0, 0), (32, 32)]))


def test_a_descriptor_with_a_layout_and_nan(tritonc: Tritonc) -> None:
    kernels(tritonc, "tma")
    x = floats(20, 64)
    for layout in ("NVMMASharedLayout(32, 32)", "gl.NVMMASharedLayout(swizzle_byte_width=32, element_bitwidth=32)"):
        signature = f"tensordesc<fp32[32, 64], nan, {layout}>, *fp32, 32"
        out = run_on_files(tritonc, "reads", signature, x=x, out=floats(32, 64))
        assert_same(out, np.pad(x, [(2, 10), (0, 0)], constant_values=np.nan))


def test_im2col(tritonc: Tritonc) -> None:
    """A filter of 3 x 2 with a padding of 1 and 0 and strides of 1 and 2, at its position (2, 1)."""
    kernels(tritonc, "tma")
    x = counting(2, 5, 8, 32, dtype=np.float32)
    signature = "tensordesc_im2col<fp32[32, 32], input_rank=4>, *fp32, i32, i32, i32, i32"
    numbers = {
        "x_lower1": -1,
        "x_upper1": -1,
        "x_upper2": -1,
        "x_step2": 2,
        "top": -1,
        "left": 0,
        "down": 2,
        "across": 1,
    }
    flags = [f"--arg={key}={value}" for key, value in numbers.items()]
    out = run_on_files(tritonc, "reads_pixels", signature, *flags, x=x, out=floats(32, 32))
    assert_same(out, np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)])[:, 2:, 1::2].reshape(-1, 32)[:32])

    tritonc("k.tri", "-n", "reads_pixels", "-s", signature, "-t", "sm_90")
    assert "int32_t x_lower1" in Path("k.h").read_text() and "_im2col(&launch, &maps[0]" in Path("k.h").read_text()
    manifest = json.dumps(json.loads(Path("k.manifest.json").read_text()))
    assert '"kind": "im2col_map"' in manifest and '"lower_corner": ["x_lower2", "x_lower1"]' in manifest


@pytest.mark.parametrize("device", [BLACKWELL, "emulate:sm_110"])
def test_tma_gathers_and_scatters(tritonc: Tritonc, device: str) -> None:
    x, random = counting(40, 96), np.random.default_rng(0)
    sources, targets = random.integers(-4, 44, 16, np.int32), random.permutation(40)[:16].astype(np.int32)
    out = kernels(tritonc, "tma").run("moves_rows", device, x=x, out=-x, sources=sources, targets=targets)["out"]
    expected = -x
    expected[targets, 32:] = np.pad(x, [(4, 4), (0, 0)])[sources + 4, 16:80]
    assert_same(out, expected)


@pytest.mark.parametrize(
    ("update", "dtype", "layout"),
    [
        ("store", np.float16, "gl.SwizzledSharedLayout(4, 1, 8, [1, 0])"),
        ("add", np.float32, "gl.PaddedSharedLayout.with_identity_for([[32, 4]], [32, 32], [0, 1])"),
        ("min", np.int32, "gl.NVMMASharedLayout(128, 32)"),
        ("and", np.int64, "gl.SwizzledSharedLayout(1, 1, 1, [1, 0])"),
    ],
)
def test_scatters_in_shared_memory(tritonc: Tritonc, update: str, dtype: type, layout: str) -> None:
    x, before = small(8, 16, dtype=dtype), small(32, 32, dtype=dtype)
    where = np.random.default_rng(0).random((32, 16)).argsort(0)[:8].astype(np.int32)
    saved = kernels(tritonc, "tma").run(
        "scatters", HOPPER, x=x, where=where, out=before, old=x, SHARED=layout, UPDATE=repr(update)
    )
    place, mask = (where, np.arange(16, 32)), np.arange(128).reshape(8, 16) % 3 > 0
    expected = before.copy()
    expected[place] = x if update == "store" else np.where(mask, UPDATES[update](before[place], x), before[place])
    assert_same(saved["out"], expected)
    assert_same(saved["old"], x if update == "store" else before[place] * mask)


@pytest.mark.parametrize(
    ("dtype", "rows", "stride", "variant", "warps"),
    [
        (np.float32, 128, 1, "32x32b", 4),
        (np.float32, 64, 1, "32x32b_splitn", 8),
        (np.float16, 128, 1, "16x256b", 8),
        (np.float16, 128, 2, "16x64b", 4),
        (np.int8, 64, 1, "16x128b", 4),
    ],
)
def test_views_of_tensor_memory(
    tritonc: Tritonc, dtype: type, rows: int, stride: int, variant: str, warps: int
) -> None:
    x = np.random.default_rng(0).integers(-120, 120, (128, 64)).astype(dtype)
    options = {"ROWS": str(rows), "STRIDE": str(stride), "VARIANT": repr(variant)}
    source = kernels(tritonc, "blackwell")
    saved = source.run("views", BLACKWELL, f"--num-warps={warps}", x=x, out=x, largest=x[:2], n=2, **options)
    assert_same(saved["out"], np.roll(x, 32, 1))
    assert_same(saved["largest"], abs(x).max(1))


def test_tensor_memory_as_another_type(tritonc: Tritonc) -> None:
    x = counting(128, 64)
    out = kernels(tritonc, "blackwell").run("reinterprets", BLACKWELL, x=x.view(np.float32), out=x[:64])["out"]
    assert_same(out, x[:, 32:])


@pytest.mark.parametrize(
    ("dtype", "sums", "rows", "in_tmem"),
    [
        (np.float16, np.float32, 128, False),
        (np.float16, np.float16, 64, True),
        (np.float32, np.float32, 128, True),
        (np.int8, np.int32, 64, False),
        (np.uint8, np.int32, 128, False),
    ],
)
def test_tcgen05_mma(tritonc: Tritonc, dtype: type, sums: type, rows: int, in_tmem: bool) -> None:
    a, b = small(128, 64, dtype=dtype), small(64, 64, dtype=dtype)
    arguments = {
        "a": a,
        "b": b,
        "out": small(128, 64, dtype=sums),
        "n": 3,
        "ROWS": str(rows),
        "LHS_IN_TMEM": str(in_tmem),
    }
    out = kernels(tritonc, "blackwell").run("multiplies", BLACKWELL, **arguments)["out"]
    assert_same(out, 3 * a.astype(int) @ b.T.astype(int))


@pytest.mark.parametrize("swizzle", ["32", "128"])
def test_tcgen05_copy(tritonc: Tritonc, swizzle: str) -> None:
    x = counting(256, 32, dtype=np.float32)
    assert_same(kernels(tritonc, "blackwell").run("copies", BLACKWELL, x=x, out=-x, SWIZZLE=swizzle)["out"], x)


@pytest.mark.parametrize("who", ["kernel", "own warps", "worker"])
def test_a_partition_waits_for_its_tensor_core(tritonc: Tritonc, who: str) -> None:
    source, x = kernels(tritonc, "blackwell"), counting(128, 32, dtype=np.float32)
    arguments = {"x": x, "out": -x, "n": 2, "WHO": repr(who)}
    assert_same(source.run("leaves_a_copy_running", BLACKWELL, **arguments)["out"], x)
    tritonc(*source.describe("leaves_a_copy_running", arguments), "-t", "sm_100")


def encoded(name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of 128 x 256 values that are 0, 1, 1.5 or -2, and those values."""
    picks = np.random.default_rng(seed).integers(0, 4, (128, 256))
    codes = np.array(
        {"e2m1": [0, 2, 3, 12], "e4m3": [0, 0x38, 0x3C, 0xC0], "e5m2": [0, 0x3C, 0x3E, 0xC0]}[name], np.uint8
    )[picks]
    return codes[:, ::2] | codes[:, 1::2] << 4 if name == "e2m1" else codes, np.array([0, 1, 1.5, -2])[picks]


@pytest.mark.parametrize(
    ("left", "right", "run"), [("e4m3", "e5m2", 32), ("e2m1", "e2m1", 32), ("e2m1", "e2m1", 16), ("e4m3", "e2m1", 32)]
)
def test_tcgen05_mma_scaled(tritonc: Tritonc, left: str, right: str, run: int) -> None:
    (a, a_values), (b, b_values) = encoded(left, 0), encoded(right, 1)
    powers = np.random.default_rng(2).integers(-1, 2, (2, 128, 256 // run))
    scales = (powers + 127 if run == 32 else (powers + 7) << 3).astype(np.uint8)
    arguments = {"a": a, "b": b, "a_scales": scales[0], "b_scales": scales[1], "out": floats(128, 128)}
    source = kernels(tritonc, "blackwell")
    out = source.run("multiplies_scaled", BLACKWELL, **arguments, A=repr(left), B=repr(right), RUN=str(run))["out"]
    factors = np.repeat(2.0**powers, run, 2) * [a_values, b_values]
    assert_same(out, factors[0] @ factors[1].T)


@pytest.mark.parametrize("rows", [64, 128])
def test_products_of_pairs(tritonc: Tritonc, rows: int) -> None:
    a, b = small(4 * rows, 128), small(128, 64)
    source = kernels(tritonc, "blackwell")
    out = source.run("multiplies_in_pairs", BLACKWELL, FOUR_BLOCKS, a=a, b=b, out=floats(4 * rows, 64), ROWS=str(rows))
    assert_same(out["out"], a @ b)


def test_blocks_that_share_along_two_axes_stay_in_step(tritonc: Tritonc) -> None:
    a, b, source = small(128, 512), small(512, 128), kernels(tritonc, "blackwell")
    out = source.run("multiplies_in_a_grid", BLACKWELL, FOUR_BLOCKS, a=a, b=b, out=floats(128, 128), n=8)["out"]
    assert_same(out, a @ b)


def test_a_pair_multiplies_what_its_threads_stored(tritonc: Tritonc) -> None:
    a, b = small(256, 64), small(64, 64)
    source = kernels(tritonc, "blackwell")
    out = source.run("multiplies_stored", BLACKWELL, "--choice=num_ctas=2", a=a, b=b, out=floats(256, 64))["out"]
    assert_same(out, a @ b)


@pytest.mark.parametrize(("device", "blocks"), [(BLACKWELL, 2), ("emulate:sm_120", 1)])
def test_cluster_launch_control(tritonc: Tritonc, device: str, blocks: int) -> None:
    source, counts = kernels(tritonc, "blackwell"), np.zeros(40, np.int32)
    saved = source.run("takes_over", device, f"--choice=num_ctas={blocks}", "--num-warps=1", grid=40, counts=counts)
    assert_same(saved["counts"], counts + 1)


def test_arithmetic_on_pairs(tritonc: Tritonc) -> None:
    x = floats(32, 64)
    saved = kernels(tritonc, "blackwell").run("computes_in_pairs", BLACKWELL, x=x, out=x, sums=floats(32))
    y = (x + 1) * (x - 2) + x * np.maximum(x, 0)
    assert_same(saved["out"], y * y + y)
    assert_same(saved["sums"], (y * y + y) @ np.tile([1, -1], 32))


DIVISIONS = [
    ("[[1, 0], [2, 0]]", "[[0, 2], [0, 1]]"),
    ("[[0, 1], [1, 0]]", "[[1, 0], [0, 0]]"),
    ("[[0, 0], [0, 0]]", "[[1, 0], [0, 1]]"),
    ("[[0, 1], [0, 0]]", "[[0, 0], [0, 0]]"),
]


@pytest.mark.parametrize(
    ("device", "division"), [*((HOPPER, each) for each in DIVISIONS), ("interpreter", DIVISIONS[0])]
)
def test_tiles_of_a_cluster(tritonc: Tritonc, device: str, division: tuple[str, str]) -> None:
    x, counts = floats(2, 64, 32), counting(2 + 2 * 64 * 32, dtype=np.int32) + 5
    arguments = {"x": x, "out": x, "counts": counts, "FROM": division[0], "TO": division[1]}
    saved = kernels(tritonc, "clusters").run("exchanges", device, FOUR_BLOCKS, grid=2, **arguments)
    y = x - x.max(2, keepdims=True) + x.sum(1, keepdims=True) + x.sum((1, 2), keepdims=True) + 2
    assert_same(saved["out"], y.cumsum(1) + counts[:2, None, None] + counts[2:].reshape(x.shape))
    assert_same(saved["counts"], counts + 1)


@pytest.mark.parametrize("division", DIVISIONS)
def test_shared_memory_of_a_cluster(tritonc: Tritonc, division: tuple[str, str]) -> None:
    x = counting(64, 32, dtype=np.float32)
    arguments = {"x": x, "out": -x, "FROM": division[0], "TO": division[1]}
    assert_same(kernels(tritonc, "clusters").run("reads_other_blocks", HOPPER, FOUR_BLOCKS, **arguments)["out"], x)


def test_multicast_and_wgmma(tritonc: Tritonc) -> None:
    a, b = small(128, 64), small(64, 64)
    out = kernels(tritonc, "clusters").run("multiplies", HOPPER, FOUR_BLOCKS, a=a, b=b, out=floats(128, 64))["out"]
    assert_same(out, 2 * a @ b)


def test_partitions_of_a_cluster(tritonc: Tritonc) -> None:
    source, x = kernels(tritonc, "clusters"), floats(64, 32)
    out = source.run("specializes", HOPPER, FOUR_BLOCKS, x=x, out=x, n=2, FAULT="None")["out"]
    assert_same(out, x + 66 * x.sum(0))
    words = source.describe("specializes", {"x": x, "out": x, "n": 2, "FAULT": "'barrier'"})
    arguments = ["--arg=x=@x.npy", "--arg=out=@x.npy", "--arg=n=2"]
    report = tritonc("run", *words, FOUR_BLOCKS, "-g1", "-d", HOPPER, *arguments, status=1)
    assert "shared-memory race" in report or "unwritten shared memory" in report


def test_a_host_function_launches_a_cluster(tritonc: Tritonc) -> None:
    kernels(tritonc, "clusters")
    np.save("x", floats(64, 32))
    tritonc("run", "k.tri", "-n", "doubled", "-d", HOPPER, "--arg=x=@x.npy", "--save=result0=y.npy")
    assert_same(np.load("y.npy"), 2 * floats(64, 32))


@pytest.mark.parametrize(
    ("source", "name", "signature", "blocks", "instructions"),
    [
        ("tma", "reduces", "*bf16, *bf16, 'add'", 1, ["cp.reduce.async.bulk.tensor.2d"]),
        ("tma", "moves_rows", "*fp16, *fp16, *i32, *i32", 1, ["tile::gather4", "tile::scatter4"]),
        (
            "blackwell",
            "multiplies_scaled",
            "*u8, " * 4 + "*fp32, 'e2m1', 'e2m1', 16",
            1,
            ["mxf4nvf4", "warpx4.32x128b"],
        ),
        ("blackwell", "multiplies_in_pairs", "*fp16, *fp16, *fp32, 128", 4, ["mma.cta_group::2", "multicast::cluster"]),
        ("blackwell", "takes_over", "*i32", 2, ["try_cancel", "query_cancel"]),
        ("blackwell", "computes_in_pairs", "*fp32, *fp32, *fp32", 1, ["fma.rn.f32x2"]),
        ("clusters", "specializes", "*fp32, *fp32, i32, None", 4, ["ld.shared::cluster", "reqnctapercluster 4"]),
    ],
)
def test_ptxas_takes_it(
    tritonc: Tritonc, source: str, name: str, signature: str, blocks: int, instructions: list[str]
) -> None:
    kernels(tritonc, source)
    signature = ", ".join(entry + ":16" * entry.startswith("*") for entry in signature.split(", "))
    Path("k.json").write_text(json.dumps({name: {"signature": signature, "configs": [{"num_ctas": blocks}]}}))
    assert "warning" not in tritonc("k.tri", "-t", "sm_100", "--emit=ptx")
    assert [each for each in instructions if each not in Path("k.sm_100.ptx").read_text()] == []
