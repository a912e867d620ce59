"""Tiles that exceed a chip's shared memory are cut, and give the same result."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from amd_support import launch, write_kernel
from numpy.typing import NDArray
from suite_kernels import AT_H100_CONFIG, KERNELS
from support import Tritonc

SMALL_CHIPS = {"gfx1200": 64, "sm_75": 64, "sm_86": 99, "gfx1151": 64, "sm_120": 99, "gfx942": 64}
OTHER_CHIPS = {"sm_80": 163, "sm_87": 163, "sm_89": 99, "sm_90": 227, "sm_100": 227, "sm_103": 227, "sm_110": 227}
OTHER_CHIPS |= {"sm_121": 99, "gfx90a": 64, "gfx950": 160, "gfx1100": 64, "gfx1101": 64, "gfx1201": 64, "gfx1250": 320}


def tile(rows: int, columns: int) -> str:
    return f"tl.arange(0, {rows})[:, None] * {columns} + tl.arange(0, {columns})[None, :]"


def small_integers(*shape: int) -> NDArray[Any]:
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(np.float16)


def check(tritonc: Tritonc, chip: str, signature: str, cut: str, warps: int = 8, **arrays: NDArray[Any]) -> None:
    """The kernel is cut as `cut` says, and gives exactly what the interpreter does."""
    expected = launch(tritonc, "interpreter", signature, **arrays)
    assert expected.any()
    np.testing.assert_array_equal(launch(tritonc, f"emulate:{chip}", signature, warps=warps, **arrays), expected)
    arguments = [f"--arg={name}=@{name}.npy" for name in arrays]
    flags = ["-s", signature, "-g1", f"-w{warps}", f"-demulate:{chip}", "--report"]
    report = tritonc("run", "kernel.tri", *flags, *arguments)
    assert "to fit shared memory, operands are staged one part at a time" in report
    assert re.search(cut, report), report


@pytest.mark.parametrize("chip", ["sm_75", "sm_90", "gfx1151"])
def test_a_dot_is_cut_along_its_sum(tritonc: Tritonc, chip: str) -> None:
    depth = 2048 if chip == "sm_90" else 1024
    write_kernel(
        "a, b, out",
        f"""
        k = tl.max_contiguous(tl.multiple_of(tl.arange(0, {depth}), {depth}), {depth})
        left = tl.load(a + tl.arange(0, 64)[:, None] * {depth} + k[None, :], k[None, :] < {depth - 16}, 1.0)
        right = tl.load(b + {tile(16, depth)})
        tl.store(out + {tile(64, 16)}, tl.dot(left, tl.trans(right * 2)))
        """,
    )
    arrays = {"a": small_integers(64, depth), "b": small_integers(16, depth), "out": np.zeros((64, 16), np.float32)}
    check(tritonc, chip, "*fp16:16,*fp16:16,*fp32:16", r"line \d+: this dot is cut into [24] parts", **arrays)


def test_a_load_stays_ahead_of_a_store_to_its_array(tritonc: Tritonc) -> None:
    write_kernel(
        "a, out",
        f"""
        left = tl.load(a + {tile(32, 2048)})
        tl.debug_barrier()
        tl.store(a + {tile(32, 2048)}, 0.0)
        tl.store(out + {tile(32, 32)}, tl.dot(left, tl.trans(left)))
        """,
    )
    check(tritonc, "sm_75", "*fp16:16,*fp32:16", "cut into", a=small_integers(32, 2048), out=np.zeros((32, 32), "f4"))


def test_an_f16_sum_is_rounded_once(tritonc: Tritonc) -> None:
    """The first half of each sum is 2049, which f16 lacks, and the whole is 2050."""
    left, right = f"tl.load(a + {tile(32, 1024)})", f"tl.load(b + {tile(1024, 32)})"
    write_kernel("a, b, out", f"tl.store(out + {tile(32, 32)}, tl.dot({left}, {right}, out_dtype=tl.float16))")
    a = np.zeros((32, 1024), np.float16)
    a[:, [0, 1, -1]] = 2048, 1, 1
    arrays = {"a": a, "b": np.ones((1024, 32), np.float16), "out": np.zeros((32, 32), np.float16)}
    check(tritonc, "sm_75", "*fp16:16,*fp16:16,*fp16:16", "cut into", **arrays)


@pytest.mark.parametrize("chip", ["sm_75", "gfx942"])
def test_operands_that_a_loop_carries_or_computes(tritonc: Tritonc, chip: str) -> None:
    keys = f"k = tl.load(b + step * 65536 + {tile(128, 512)})"
    update = "q = (tl.dot((tl.dot(q, tl.trans(k)) % 3).to(tl.float16), k) % 3).to(tl.float16)"
    write_kernel(
        "a, b, out",
        f"""
        q = tl.load(a + {tile(16, 512)})
        for step in range(tl.num_programs(0) + 1): {keys}; {update}
        tl.store(out + {tile(16, 512)}, q)
        """,
    )
    arrays = {"a": small_integers(16, 512), "b": small_integers(256, 512), "out": np.zeros((16, 512), np.float32)}
    check(tritonc, chip, "*fp16:16,*fp16:16,*fp32:16", "cut into", **arrays)


@pytest.mark.parametrize("shapes", [("16, 16", "16, 4096"), ("4, 16, 16", "4, 16, 1024")])
def test_a_shallow_dot_is_cut_along_its_result(tritonc: Tritonc, shapes: tuple[str, str]) -> None:
    size = np.prod([int(side) for side in shapes[0].split(",")])
    write_kernel(
        "a, b, out",
        f"""
        left = tl.load(a + tl.arange(0, {size})).reshape({shapes[0]})
        right = tl.load(b + tl.arange(0, 65536)).reshape({shapes[1]})
        tl.store(out + tl.arange(0, 65536), tl.dot(left, right).reshape(65536))
        """,
    )
    arrays = {"a": small_integers(size), "b": small_integers(65536), "out": np.zeros(65536, np.float32)}
    check(tritonc, "sm_75", "*fp16:16,*fp16:16,*fp32:16", "cut into", warps=32, **arrays)


@pytest.mark.parametrize(("rows", "columns"), [(2, 16384), (512, 64)])
def test_a_gather_reads_its_source_in_parts(tritonc: Tritonc, rows: int, columns: int) -> None:
    source, picks = f"tl.load(a + {tile(rows, columns)})", f"tl.load(b + {tile(rows, 32)})"
    write_kernel("a, b, out", f"tl.store(out + {tile(rows, 32)}, tl.gather({source}, {picks}, 1))")
    indices = np.random.default_rng(0).integers(0, columns, (rows, 32), np.int32)
    arrays = {"a": np.arange(rows * columns, dtype=np.int32), "b": indices, "out": np.zeros_like(indices)}
    check(tritonc, "sm_86", "*i32:16,*i32:16,*i32:16", "this gather is cut into 2 parts", **arrays)


@pytest.mark.parametrize("name", AT_H100_CONFIG)
def test_the_suite_compiles_at_its_h100_configs(tritonc: Tritonc, request: pytest.FixtureRequest, name: str) -> None:
    """The kernels take the small chips in turn, unless `--all-chips` is given."""
    chips = SMALL_CHIPS | OTHER_CHIPS
    in_turn = list(SMALL_CHIPS)[list(AT_H100_CONFIG).index(name) % len(SMALL_CHIPS)]
    targets = ",".join(chips) if request.config.getoption("--all-chips") else in_turn
    signature, warps, stages = AT_H100_CONFIG[name]
    flags = ["--config=none", "-n", name.split(":")[-1], "-s", signature, f"-w{warps}", f"--num-stages={stages}"]
    tritonc(KERNELS / f"{name.split(':')[0]}.tri", *flags, "-g1", "-t", targets, "-o", "out")
    [function] = json.loads(Path("out.manifest.json").read_text())["functions"]
    assert [case["target"] for case in function["cases"]] == targets.split(",")
    for case in function["cases"]:
        assert max(entry["shared_bytes"] for entry in case["entry_points"]) <= chips[case["target"]] << 10
