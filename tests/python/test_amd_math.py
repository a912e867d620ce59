"""Conversions and libdevice on AMD chips: in the emulator they give what the interpreter does."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import pytest
from amd_support import assembly, launch, write_kernel
from numpy.typing import NDArray
from support import Tritonc

COUNT = 4096


@pytest.mark.parametrize("chip", ["gfx942", "gfx1201", "gfx1250"])
def test_fp8_conversions_in_both_encodings(tritonc: Tritonc, chip: str) -> None:
    formats = ["float8e4nv", "float8e5", "float8e4b8", "float8e5b16"]
    trips = "\n".join(f"tl.store(out + {256 * n} + i, v.to(tl.{f}).to(tl.float32))" for n, f in enumerate(formats))
    write_kernel("x, out", f"i = tl.arange(0, 256)\nv = tl.load(x + i)\n{trips}")
    edges = [0, np.inf, np.nan, 240, 250, 448, 470, 57344, 65000, 2**-10, 2**-11, 2**-17, 2**-18, 17, 19]
    magnitudes = np.concatenate([edges, np.geomspace(1e-6, 1e5, 128 - len(edges))])
    x, out = np.concatenate([magnitudes, -magnitudes]).astype(np.float32), np.zeros(1024, np.float32)
    expected = launch(tritonc, "interpreter", "*fp32:16,*fp32:16", x=x, out=out)
    np.testing.assert_array_equal(launch(tritonc, f"emulate:{chip}", "*fp32:16,*fp32:16", x=x, out=out), expected)


REAL = "sin(v) cos(v*1e9) tan(v) erf(v) erfinv(v/9) lgamma(v) cbrt(v) pow(v,v) j0(v) normcdf(v) norm3d(v,v,v) log(v)"
REAL += " cyl_bessel_i0(v) rhypot(v,v) ldexp(v,k%5) fmod(v*9,v+1) rcp_rn(v) div_rn(v,v+1) signbit(v-4) llrint(v*9)"
WHOLE = "clz(k) popc(k) ffs(k) brev(k) mulhi(k,k) mul24(k,k) hadd(k,k-7) rhadd(k,-k+1) sad(k,9-k,k.to(tl.uint32))"
WHOLE += " byte_perm(k,~k,k) float2int_rd(-v) float2uint_ru(v) int2float_rn(k) float_as_int(v) hiloint2double(k,~k)"


@pytest.mark.parametrize(
    ("calls", "dtype", "tolerance"), [(REAL, "float32", 1e-5), (REAL, "float64", 1e-12), (WHOLE, "float32", 0)]
)
def test_math_functions(tritonc: Tritonc, calls: str, dtype: str, tolerance: float) -> None:
    stores = [f"tl.store(out + {64 * n} + i, libdevice.{call}.to(tl.float64))" for n, call in enumerate(calls.split())]
    write_kernel("x, out", "\n".join(["i = tl.arange(0, 64)", "v = tl.load(x + i)", "k = i * 123456789", *stores]))
    x, out = np.linspace(0.1, 8.2, 64).astype(dtype), np.zeros((len(stores), 64))
    signature = f"*fp{dtype[-2:]}:16,*fp64:16"
    expected = launch(tritonc, "interpreter", signature, x=x, out=out)
    actual = launch(tritonc, "emulate:gfx942", signature, x=x, out=out)
    for call, row, wanted in zip(calls.split(), actual, expected, strict=True):
        np.testing.assert_allclose(row, wanted, rtol=tolerance, atol=tolerance / 10, err_msg=call)
    tritonc("kernel.tri", "-s", signature, "-g", "1", "-t", "gfx1201")


def awkward(dtype: str, rng: np.random.Generator) -> NDArray[Any]:
    """Three rows of operands: every triple of edge values, then any bits, then numbers of similar sizes."""
    if "int" in dtype:
        bits = rng.integers(0, 1 << 64, (3, COUNT), np.uint64).astype(dtype)
        return bits >> (np.arange(COUNT) % (8 * bits.itemsize)).astype(dtype)
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, 1, 3, limits.max, np.inf]
    edges = np.array(list(itertools.product([*sizes, *(-np.array(sizes, dtype)), np.nan], repeat=3)), dtype).T
    noise = rng.integers(0, 256, (3, 1024 * limits.bits // 8), np.uint8).view(dtype)
    near = rng.standard_normal((3, COUNT - edges.shape[1] - noise.shape[1])).astype(dtype)
    near[2, ::2] = -near[0, ::2] * near[1, ::2]
    return np.ascontiguousarray(np.hstack([edges, noise, near]))


def compare_calls(tritonc: Tritonc, calls: list[str], x: NDArray[Any]) -> list[tuple[str, Any, Any]]:
    """Each call on the operands a, b and c, with its results in the emulator and in the interpreter."""
    count = x.shape[1]
    loads = "; ".join(f"{name} = tl.load(x + {n * count} + i)" for n, name in enumerate("abc"[: len(x)]))
    stores = "; ".join(f"tl.store(out + {n * count} + i, libdevice.{call})" for n, call in enumerate(calls))
    write_kernel("x, out", f"for s in range(0, {count}, 64): i = s + tl.arange(0, 64); {loads}; {stores}")
    signature = f"*{x.dtype.kind.replace('f', 'fp')}{8 * x.itemsize}:16,*fp64:16"
    assembly(tritonc, "gfx1201", signature)
    out = np.zeros((len(calls), count))
    results = [launch(tritonc, device, signature, x=x, out=out) for device in ("emulate:gfx942", "interpreter")]
    return list(zip(calls, *results, strict=True))


ARITHMETIC = "add_%(a,b) sub_%(a,b) mul_%(a,b) div_%(a,b) rcp_%(a) sqrt_%(a) fma_%(a,b,c)"
ROUNDED = {
    "float32": f"{ARITHMETIC} rsqrt_rn(a)",
    "float64": f"{ARITHMETIC} double2float_%(a) rcp64h(a)",
    "int32": "int2float_%(a) uint2float_%(a.to(tl.uint32))",
    "int64": "ll2float_%(a) ll2double_%(a) ull2float_%(a.to(tl.uint64)) ull2double_%(a.to(tl.uint64))",
}


@pytest.mark.parametrize("dtype", ROUNDED)
def test_directed_rounding_is_exact(tritonc: Tritonc, dtype: str) -> None:
    calls = sorted({call.replace("%", mode) for call in ROUNDED[dtype].split() for mode in ("rz", "rd", "ru")})
    for call, actual, expected in compare_calls(tritonc, calls, awkward(dtype, np.random.default_rng(0))):
        np.testing.assert_array_equal(actual, expected, err_msg=call)
        np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]), err_msg=call)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-7), ("float64", 1e-12)])
def test_bessel_functions_of_any_order(tritonc: Tritonc, dtype: str, tolerance: float) -> None:
    places = [0, 1e-30, 1e-3, 0.5, 1, 2.405, 3, 7.9, 8, 19.5, 64, 99.9, 1000, -0.5, -3, -30, np.inf, -np.inf, np.nan]
    pairs = np.resize(list(itertools.product([-1, 0, 1, 2, 3, 8, 20, 63, 100, 300], places)), (192, 2))
    calls = ["jn(a.to(tl.int32), b)", "yn(a.to(tl.int32), b)"]
    for call, actual, expected in compare_calls(tritonc, calls, np.ascontiguousarray(pairs.T, dtype)):
        # Where they oscillate, errors are relative to the amplitude.
        slack = np.where(np.abs(pairs[:, 1]) > pairs[:, 0], 1e-14, 1e-300)
        close = np.isclose(actual, expected, rtol=tolerance, atol=slack, equal_nan=True)
        assert close.all(), (call, pairs[~close], actual[~close], expected[~close])


def test_a_missing_math_library_is_named(tritonc: Tritonc) -> None:
    write_kernel("x", "tl.store(x, libdevice.tanh(tl.load(x)))")
    output = tritonc("kernel.tri", "-s", "*fp32", "-g", "1", "-t", "gfx942", "--rocm-device-libs=.", status=1)
    assert "cannot find ocml.bc" in output
