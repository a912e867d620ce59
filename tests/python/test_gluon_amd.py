"""Gluon's conformance cases for gfx1250 and for AMD's fp4 casts, against NumPy, in the emulator."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from kernel_runs import small
from support import Tritonc
from test_amd_products import scaled_factor
from test_gluon import assert_same, counting, floats, kernels

CDNA5 = "emulate:gfx1250"


@pytest.mark.parametrize("pads", ["False", "True"])
def test_tdm_stops_at_the_bounds(tritonc: Tritonc, pads: str) -> None:
    source, x = kernels(tritonc, "cdna5"), counting(32, 64)
    arguments = {"x": x, "out": -x, "rows": 27, "columns": 50, "PADS": pads, "LEFT": "1"}
    expected = -x
    expected[16:25, :32] = np.pad(2 * x[16:25, 32:50], [(0, 0), (0, 14)])
    assert_same(source.run("doubles", CDNA5, **arguments)["out"], expected)
    tritonc(*source.describe("doubles", arguments), "-t", "gfx1250", "--emit=amdgcn")
    code = Path("k.gfx1250.amdgcn").read_text()
    assert all(each in code for each in ("tensor_load_to_lds", "tensor_store_from_lds", "s_wait_tensorcnt 0x1"))


def test_a_wait_that_leaves_too_much_is_reported(tritonc: Tritonc) -> None:
    kernels(tritonc, "cdna5")
    np.save("x", counting(32, 64))
    words = ["k.tri", "-n", "doubles", "-s", "*fp16, *fp16, 27, 50, False, 2", "--arg=x=@x.npy", "--arg=out=@x.npy"]
    assert "asynchronous operation not awaited" in tritonc("run", *words, "-g1", "-d", CDNA5, status=1)


def test_tdm_gathers_and_scatters(tritonc: Tritonc) -> None:
    x, random = counting(40, 32), np.random.default_rng(0)
    sources, targets = random.integers(0, 48, 16, np.int32), random.permutation(40)[:16].astype(np.int32)
    out = kernels(tritonc, "cdna5").run("moves_rows", CDNA5, x=x, out=-x, sources=sources, targets=targets)["out"]
    expected = -x
    expected[targets] = np.pad(x, [(0, 8), (0, 0)])[sources]
    assert_same(out, expected)


@pytest.mark.parametrize("by_tdm", ["False", "True"])
def test_copies_arrive_at_an_mbarrier(tritonc: Tritonc, by_tdm: str) -> None:
    x = small(3, 16, 32)
    assert_same(kernels(tritonc, "cdna5").run("signals", CDNA5, x=x, out=x[0], n=3, BY_TDM=by_tdm)["out"], x.sum(0))


def test_scaled_wmma(tritonc: Tritonc) -> None:
    random = np.random.default_rng(0)
    (a, left), (b, right) = (scaled_factor("e2m1", rows, 128, random) for rows in (64, 32))
    scales = random.integers(126, 129, (64, 4), np.uint8)
    arguments = {"a": a, "b": b.T.copy(), "scales": scales, "out": floats(64, 32)}
    out = kernels(tritonc, "cdna5").run("multiplies_scaled", CDNA5, **arguments)["out"]
    assert_same(out, left * np.repeat(2.0 ** (scales - 127.0), 32, 1) @ right.T * 2)


@pytest.mark.parametrize("device", ["emulate:gfx950", CDNA5])
def test_a_downcast_undoes_an_upcast(tritonc: Tritonc, device: str) -> None:
    random = np.random.default_rng(0)
    a, scales = random.integers(0, 256, (32, 64), np.uint8), random.integers(100, 150, (32, 4), np.uint8)
    assert_same(kernels(tritonc, "cdna5").run("casts_back", device, a=a, scales=scales, out=~a)["out"], a)


def test_fp4_is_repacked_along_the_sum(tritonc: Tritonc) -> None:
    codes = np.random.default_rng(0).integers(0, 16, (32, 128), np.uint8)
    a, expected = codes[::2] | codes[1::2] << 4, codes[:, ::2] | codes[:, 1::2] << 4
    assert_same(kernels(tritonc, "cdna5").run("repacks", "emulate:gfx950", a=a, out=~expected)["out"], expected)


@pytest.mark.parametrize("padded", ["False", "True"])
def test_an_authors_offsets_make_buffer_instructions(tritonc: Tritonc, padded: str) -> None:
    source, x = kernels(tritonc, "amd"), counting(512, 8)
    pages = np.random.default_rng(0).permutation(512).astype(np.int32)
    arguments = {"x": x, "pages": pages, "out": x, "n": 41, "PADDED": padded}
    out = source.run("gathers_into", "emulate:gfx950", **arguments)["out"]
    assert_same(out, x[pages] * (1 + (np.arange(512) < 41 * 8))[:, None])
    tritonc(*source.describe("gathers_into", arguments), "-t", "gfx950", "--emit=amdgcn")
    code = Path("k.gfx950.amdgcn").read_text()
    assert len(re.findall(r"buffer_load_dwordx4 .* lds", code)) == 2
    assert "buffer_store_dwordx4" in code and "ds_write" not in code and "global_load_dwordx4" not in code
