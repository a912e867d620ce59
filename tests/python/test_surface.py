"""The rarer names and rules of Triton's language, and which kernels a file has."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc
from test_language import ints, launch_on, tile, write_kernel


def test_topk_widens_when_it_drops_elements(tritonc: Tritonc) -> None:
    body = """
        v = tl.load(x + tl.arange(0, 8))
        tl.static_assert(tl.topk(v, 8).dtype == tl.uint8 and tl.sort(v).dtype == tl.uint8)
        tl.static_assert(tl.topk(v.to(tl.bfloat16), 1).dtype == tl.float32)
        tl.static_assert(tl.topk(v.to(tl.int64), 2).dtype == tl.int64)
        tl.store(out + tl.arange(0, 2), tl.topk(v, 2, descending=False) * -2)
    """
    got = launch_on(tritonc, "interpreter")(body, ints(2), x=np.arange(207, 199, -1, dtype=np.uint8))
    assert got.tolist() == [-400, -402]


def test_rarer_names(tritonc: Tritonc) -> None:
    before = """
        @triton.must_use_result("use it")
        @tl.core.builtin
        def scaled(x, _semantic=None):
            factor = _semantic.to_tensor(_semantic.builder.options.num_warps)
            return _semantic.lshr(_semantic.minus(_semantic.mul(x, factor, True)), 24)
    """
    body = """
        v = tl.load(x, cache_modifier="cg")
        d = tl.make_tensor_descriptor(x, [4], [1], [4])
        tl.static_assert(isinstance(d.type, tl.tensor_descriptor_type) and d.type.block_type.shape == (4,))
        tl.static_assert(isinstance((v, x).type, tl.tuple_type) and not isinstance(v.type, tl.tuple_type))
        tl.static_assert(tl.str_to_ty("*kfp16").const and not x.dtype.const and tl.dtype.is_dtype("bf16"))
        tl.static_assert(tl.float8e5.codegen_name() == "float8e5" and tl.random.N_ROUNDS_DEFAULT == 10)
        tl.static_assert(tl.join(v.to(tl.uint32), v).dtype == tl.uint32 and tl.extra.hip.num_warps() == 4)
        tl.store(out, scaled(v) + tl.extra.cuda.smid(), cache_modifier="none")
    """
    assert launch_on(tritonc, "interpreter")(body, ints(1), before=before, x=np.full(4, 7, np.int32)) == 255


def test_the_type_of_a_constant(tritonc: Tritonc) -> None:
    body = """
        N: tl.constexpr = 5
        tl.static_assert(isinstance(N.type, tl.constexpr_type) and not isinstance(n.type, tl.constexpr_type))
        tl.static_assert(N.type == tl.constexpr_type(5) and N.type != tl.constexpr_type(6))
        tl.static_assert((N, 0.5).type == tl.constexpr_type((5, 0.5)))
        tl.static_assert(n.type == N.type and N.type.is_int())
        tl.store(out, (n * 1.5).to(N.type) * 2)
    """
    assert launch_on(tritonc, "interpreter")(body, ints(1), n=3) == 8


@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "gfx1201"])
def test_the_registers_of_amd_chips(tritonc: Tritonc, target: str) -> None:
    write_kernel('out: "*i64"', "tl.store(out, tl.extra.hip.memrealtime() + tl.extra.hip.smid())")
    tritonc("k.py", "-t", target, "--emit=amdgcn")
    assert "s_getreg_b32" in Path(f"k.{target}.amdgcn").read_text()


@pytest.mark.parametrize("device", ["interpreter", "cpu", "emulate:sm_90"])
def test_ragged_descriptors_stay_within_their_slice(tritonc: Tritonc, device: str) -> None:
    body = """
        shape, strides = [0x7FFF0000, 0x7FFF0000, 2, 1 << 30, 4], [(1 << 34) - 4, 4, 64, 4, 1]
        source = tl.make_tensor_descriptor(x, shape, strides, [1, 1, 1, 8, 4])
        target = tl.make_tensor_descriptor(out, shape, strides, [1, 1, 1, 8, 4])
        rows = ragged.load_ragged(source, 3, n, [1, 0, 0], ragged_dim=1)
        ragged.store_ragged(target, 1, n + 1, [0, 0, 0], rows, ragged_dim=1)
        ragged.atomic_add_ragged(target, 9, 4, [1, 1, 0], rows, ragged_dim=1)
    """
    x = np.arange(128, dtype=np.int32).reshape(2, 16, 4)
    want = np.full_like(x, -1)
    got = launch_on(tritonc, device)(body, want, before="import triton.tools.ragged_tma as ragged", x=x, n=5)
    want[0, 1:6], want[0, 6] = x[1, 3:8], 0
    want[1, 10:13] += x[1, 3:6]
    assert np.array_equal(got, want)


@pytest.mark.parametrize("device", ["interpreter", "cpu", "emulate:sm_90", "emulate:gfx942"])
def test_a_descriptor_keeps_the_extremes_of_halves(tritonc: Tritonc, device: str) -> None:
    body = f"""
        values = tl.load(x + tl.program_id(0) * 32 + {tile(4, 8)})
        tl.make_tensor_descriptor(out, [3, 8], [8, 1], [4, 8]).atomic_max([0, 0], values)
        tl.make_tensor_descriptor(out + 32, [3, 8], [8, 1], [4, 8]).atomic_min([0, 0], values)
    """
    x = np.random.default_rng(0).standard_normal((5, 4, 8)).astype(np.float16)
    want = np.full((2, 4, 8), 0.5, np.float16)
    got = launch_on(tritonc, device)(body, want, grid=5, x=x)
    want[0, :3], want[1, :3] = np.maximum(x.max(0), 0.5)[:3], np.minimum(x.min(0), 0.5)[:3]
    assert np.array_equal(got, want)


@pytest.mark.parametrize(
    ("device", "precision"),
    [("emulate:gfx942", "tf32"), *(("emulate:sm_80", name) for name in ("tf32x3", "bf16x3", "bf16x6"))],
)
def test_products_keep_nans_infinities_and_the_largest_floats(tritonc: Tritonc, device: str, precision: str) -> None:
    body = f"""
        at = {tile(16, 16)}
        tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at), input_precision="{precision}"))
    """
    a, b = np.ones((16, 16), np.float32), np.full((16, 16), 0.3, np.float32)
    a.view(np.uint32)[:6, 5] = [0x7F800000, 0xFF800000, 0x7F800001, 0xFFFFFFFF, 0x7F7FFFFF, 0xFF7FFFFF]
    b.view(np.uint32)[2, 3] = 0xFF800010
    got = launch_on(tritonc, device)(body, np.zeros_like(a), a=a, b=b)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(got, a.astype(np.float64) @ b, rtol=2e-3 if precision == "tf32" else 1e-4)


@pytest.mark.parametrize(("limit", "is_exact"), [(0, True), (16, True), (32, False), (None, False)])
def test_fp8_instructions_serve_only_sums_that_may_be_imprecise(tritonc: Tritonc, limit: int, is_exact: bool) -> None:
    body = f"at = {tile(64, 64)}\ntl.store(c + at, tl.dot(tl.load(a + at), tl.load(a + at), None, None, None, {limit}))"
    write_kernel('a: "*fp8e4nv:16", c: "*fp32:16"', body)
    tritonc("k.py", "-t", "sm_90", "--emit=ptx")
    assert (".f32.e4m3.e4m3" not in Path("k.sm_90.ptx").read_text()) == is_exact


def test_only_a_function_that_another_uses_is_a_helper(tritonc: Tritonc) -> None:
    names = ["parameter", "variable", "target", "used"]
    kernels = "".join(f'@triton.jit\ndef {name}(x: "*i32"):\n    tl.store(x, 1)\n' for name in names)
    user = "    variable = [target for target in (parameter,)]\n    used(variable[0])\n"
    Path("k.py").write_text(f'{PRELUDE}{kernels}@triton.jit\ndef user(parameter: "*i32"):\n{user}')
    tritonc("k.py", "-t", "cpu", "-g", "1")
    assert [name for name in names if f"tritonc_status {name}(" in Path("k.h").read_text()] == names[:3]


def test_a_default_that_can_only_be_a_constant_needs_no_annotation(tritonc: Tritonc) -> None:
    body = "tl.static_assert(bias is None and mode == 'relu')\ntl.store(out, tl.full((), 1, kind))"
    write_kernel('out: "*fp32", bias=None, mode="relu", kind=tl.float16', body)
    tritonc("k.py", "-t", "cpu", "-g", "1")
    assert "tritonc_status k(tritonc_stream stream, float *out)" in Path("k.h").read_text()
