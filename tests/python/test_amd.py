"""AMD code: it assembles for each chip, and in the emulator it does what the interpreter does."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from suite_kernels import INDEX, KERNELS, SUITE, F, compile_suite_kernel
from support import PRELUDE, Tritonc

CHIPS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]


@pytest.mark.parametrize("name", SUITE)
def test_suite_kernels_assemble(tritonc: Tritonc, request: pytest.FixtureRequest, name: str) -> None:
    """The kernels take the chips in turn, unless `--all-chips` is given."""
    chips = CHIPS if request.config.getoption("--all-chips") else [CHIPS[list(SUITE).index(name) % len(CHIPS)]]
    for chip in chips:
        spills = set(re.findall(r"(\d+) bytes of spills", compile_suite_kernel(tritonc, name, chip)))
        # gfx1100 holds each factor twice. These tiles do not fit its registers in Triton either.
        assert spills == {"0"} or (chip, name) == ("gfx1100", "attention_backward:attention_dkdv")
        code_object = Path(f"out.{chip}.hsaco").read_bytes()
        assert code_object.startswith(b"\x7fELF")
        assert code_object.count(b"amdhsa.kernels") == 1


def test_choices_reach_the_assembly(tritonc: Tritonc) -> None:
    def assembly(*choices: str) -> str:
        compile_suite_kernel(tritonc, "matmul", "gfx950", "--emit=amdgcn", *(f"--choice={c}" for c in choices))
        return Path("out.gfx950.amdgcn").read_text()

    default, chosen = assembly(), assembly("matrix_instr_nonkdim=16", "buffers=0")
    assert all(name in default for name in ("v_mfma_f32_32x32x16_f16", "buffer_load_dwordx4", "ds_read_b64_tr_b16"))
    assert "v_mfma_f32_16x16x32_f16" in chosen
    assert "buffer_load" not in chosen


def test_a_tile_that_exceeds_lds_is_an_error(tritonc: Tritonc) -> None:
    signature = SUITE["matmul"].replace("64,64,32", "256,256,128")
    arguments = [str(KERNELS / "matmul.tri"), "--config=none", "-n", "matmul", "-s", signature, "-g", "1"]
    assert "needs 131072 bytes of shared memory" in tritonc(*arguments, "-t", "gfx942", "-o", "out", status=1)


def write_kernel(parameters: str, body: str) -> None:
    lines = "".join(f"    {line.strip()}\n" for line in body.strip().splitlines())
    imports = "from triton.language.extra import libdevice\n"
    Path("kernel.tri").write_text(f"{imports}{PRELUDE}@triton.jit\ndef kernel({parameters}):\n{lines}")


def launch(tritonc: Tritonc, device: str, signature: str, x: NDArray[Any], out: NDArray[Any], *more: str) -> Any:
    np.save("x.npy", x)
    np.save("out.npy", out)
    arrays = ["--arg=x=@x.npy", "--arg=out=@out.npy", "--save=out=out.npy"]
    tritonc("run", "kernel.tri", "-s", signature, "-g", "1", "-w", "1", "-d", device, *arrays, *more)
    return np.load("out.npy")


@pytest.mark.parametrize("stride", [3, -3])
def test_offsets_that_a_buffer_cannot_take_use_the_general_variant(tritonc: Tritonc, stride: int) -> None:
    write_kernel("x, out, stride", "i = tl.arange(0, 64)\ntl.store(out + i, tl.load(x + 200 + i * stride))")
    x, out = np.arange(400, dtype=np.int32), np.zeros(64, np.int32)
    result = launch(tritonc, "emulate:gfx942", f"{INDEX * 2}i32", x, out, f"--arg=stride={stride}")
    assert np.array_equal(result, 200 + stride * np.arange(64))


@pytest.mark.parametrize("count", [64, 40])
def test_an_index_that_wraps_uses_the_general_variant(tritonc: Tritonc, count: int) -> None:
    write_kernel("x, out, n", "i = tl.arange(0, 64)\ntl.store(out + i, tl.load(x + i % n))")
    x, out = np.arange(count, dtype=np.int32), np.zeros(64, np.int32)
    result = launch(tritonc, "emulate:gfx942", f"{INDEX * 2}i32", x, out, f"--arg=n={count}")
    assert np.array_equal(result, np.arange(64) % count)


def test_ptx_is_an_error(tritonc: Tritonc) -> None:
    call = 'tl.inline_asm_elementwise("ex2.approx.f32 $0, $1;", "=f,f", [tl.load(x)], tl.float32, True, 1)'
    write_kernel("x", f"tl.store(x, {call})")
    output = tritonc("kernel.tri", "-s", "*fp32", "-g", "1", "-t", "gfx942", status=1)
    assert "kernel.tri:8:17: error: this inline assembly has PTX's constraints" in output


@pytest.mark.parametrize("chip", ["gfx942", "gfx1201"])
def test_fp8_conversions_in_both_encodings(tritonc: Tritonc, chip: str) -> None:
    formats = ["float8e4nv", "float8e5", "float8e4b8", "float8e5b16"]
    trips = "\n".join(f"tl.store(out + {256 * n} + i, v.to(tl.{f}).to(tl.float32))" for n, f in enumerate(formats))
    write_kernel("x, out", f"i = tl.arange(0, 256)\nv = tl.load(x + i)\n{trips}")
    edges = [0, np.inf, np.nan, 240, 250, 448, 470, 57344, 65000, 2**-10, 2**-11, 2**-17, 2**-18, 17, 19]
    magnitudes = np.concatenate([edges, np.geomspace(1e-6, 1e5, 128 - len(edges))])
    x, out = np.concatenate([magnitudes, -magnitudes]).astype(np.float32), np.zeros(1024, np.float32)
    expected = launch(tritonc, "interpreter", F + F[:-1], x, out)
    np.testing.assert_array_equal(launch(tritonc, f"emulate:{chip}", F + F[:-1], x, out), expected)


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
    expected = launch(tritonc, "interpreter", signature, x, out)
    actual = launch(tritonc, "emulate:gfx942", signature, x, out)
    for call, row, wanted in zip(calls.split(), actual, expected, strict=True):
        np.testing.assert_allclose(row, wanted, rtol=tolerance, atol=tolerance / 10, err_msg=call)
    tritonc("kernel.tri", "-s", signature, "-g", "1", "-t", "gfx1201")


def test_a_missing_math_library_is_named(tritonc: Tritonc) -> None:
    write_kernel("x", "tl.store(x, libdevice.tanh(tl.load(x)))")
    output = tritonc("kernel.tri", "-s", "*fp32", "-g", "1", "-t", "gfx942", "--rocm-device-libs=.", status=1)
    assert "cannot find ocml.bc" in output


def test_print_and_assert(tritonc: Tritonc) -> None:
    write_kernel("n", 'tl.device_print("n", n * 0.5)\ntl.debug_barrier()\ntl.device_assert(n < 3, "100% too big")')
    kernel = ["kernel.tri", "-s", "i32", "-g", "1", "--debug"]
    printed = tritonc("run", *kernel, "--arg=n=1", "-d", "interpreter")
    assert tritonc("run", *kernel, "--arg=n=1", "-d", "emulate:gfx1100") == printed
    failed = tritonc("run", *kernel, "--arg=n=3", "-d", "emulate:gfx942", status=1)
    assert "kernel.tri:10:5: error: device assertion failed: 100% too big" in failed
    tritonc(*kernel, "-t", "gfx942", "-o", "out")
    assert b"hidden_hostcall_buffer" in Path("out.gfx942.hsaco").read_bytes()
