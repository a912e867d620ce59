"""Gluon's `inline_asm`, inline AMDGCN and linked LLVM IR, against NumPy, in the emulator."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from support import Tritonc
from test_gluon import HOPPER, assert_same, counting, floats, kernels


def test_a_thread_gets_all_its_registers(tritonc: Tritonc) -> None:
    source, x, factors = kernels(tritonc, "assembly"), counting(32, 32, dtype=np.float32), floats(32)
    arguments = {"x": x, "factors": factors, "out": x, "seconds": floats(16), "bias": 3}
    saved = source.run("takes_all_registers", HOPPER, **arguments)
    assert_same(saved["out"], x.reshape(2, 16, 8, 4)[::-1, :, :, ::-1] * factors[:16, None, None] + 3)
    assert_same(saved["seconds"], factors[16:])


def test_scalars_and_no_results(tritonc: Tritonc) -> None:
    out = kernels(tritonc, "assembly").run("takes_scalars", HOPPER, out=np.zeros(128, np.int32), n=50)["out"]
    assert_same(out, np.arange(128) % 32 + 107)


LANES = np.arange(256)
A, B = np.random.default_rng(0).integers(0, 2**32, (2, 256), np.uint32)
X, Y = (np.random.default_rng(seed).integers(-24, 25, 256).astype(np.float32) / 4 for seed in (1, 2))
HALVES = np.stack([X, Y], 1).astype(np.float16)
FP4 = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()
TWOS = np.full(256, 2.5, np.float32)


def to_fp4(values: np.ndarray) -> np.ndarray:
    """The nearest code, and of two the even one."""
    distances = abs(abs(values)[:, None] - FP4[:8]) + np.arange(8) % 2 * 1e-6
    return (distances.argmin(1) + 8 * np.signbit(values)).astype(np.uint32)


def of_each_wave(values: np.ndarray) -> np.ndarray:
    return np.repeat(values, 64).astype(np.uint32)


CASES = {
    "v_xor_b32 $0, $1, $2 ; a remark\nv_lshrrev_b32_e32 $0, 3, $0": (A, B, (A ^ B) >> 3),
    "v_ffbl_b32 $0, $1\nv_bcnt_u32_b32 $0, $2, $0": (A << 9 | 256, B & 5, 8 + (B & 1) + (B >> 2 & 1)),
    "v_perm_b32 $0, $1, 0, $2": (A, A * 0 + 0x0C0C0407, A >> 24 | (A & 255) << 8),
    "v_fma_f32 $0, $1, $2, 0.5\nv_mul_f32_e32 $0, -2.0, $0": (X, Y, -2 * (X * Y + 0.5)),
    "v_rcp_f32 $0, $1": (2 ** np.floor(X), Y, 2 ** -np.floor(X)),
    "v_pk_mul_f16 $0, $1, $2": (HALVES, HALVES, HALVES * HALVES),
    "v_pack_b32_f16 $0, $1, $2 op_sel:[1,0,0]": (HALVES, -HALVES, np.stack([Y, -X], 1).astype(np.float16)),
    "v_cvt_scalef32_pk_f16_fp4 $0, $1, $2 op_sel:[0,1,0]": (
        A,
        TWOS,
        2 * FP4[np.stack([A >> 16 & 15, A >> 20 & 15], 1)].astype(np.float16),
    ),
    "v_cvt_scalef32_pk_f16_bf8 $0, $1, $2 op_sel:[1,0,0]": (
        A & 0xBFBFBFBF,
        TWOS,
        2 * (A & 0xBF00 << 16 | A >> 8 & 0xBF00).view(np.float16),
    ),
    "v_mov_b32 $0, 1\nv_cvt_scalef32_pk_fp4_f32 $0, $1, $2, 0.5 op_sel:[0,0,1,0]": (
        X / 2,
        Y,
        1 | to_fp4(X) << 8 | to_fp4(2 * Y) << 12,
    ),
    "s_nop 1\nv_mov_b32_dpp $0, $1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1": (A, B, A[LANES ^ 1]),
    "v_mov_b32 $0, $2\nv_mov_b32_dpp $0, $0 row_half_mirror row_mask:0x3 bank_mask:0xf": (
        A,
        B,
        np.where(LANES % 64 < 32, B[LANES ^ 7], B),
    ),
    "ds_bpermute_b32 $0, $1, $2\ns_waitcnt lgkmcnt(0)": (A & 252, B, B[LANES & 192 | A >> 2 & 63]),
}
SCALAR_CASES = {
    "v_readfirstlane_b32 $0, $2": (A, B, of_each_wave(B[::64])),
    "v_cmp_gt_f32_e64 vcc, $1, 4.0\ns_ff1_i32_b64 $0, vcc\ns_nop 4\nv_readlane_b32 $0, $2, $0": (
        X,
        B,
        of_each_wave(B.reshape(4, 64)[range(4), (X.reshape(4, 64) > 4).argmax(1)]),
    ),
    "v_cmp_eq_u32_e64 vcc, $1, $2\ns_cmp_eq_u64 vcc, exec\ns_cselect_b32 $0, 7, 3": (
        A,
        A + (LANES == 70).astype(np.uint32),
        of_each_wave(np.array([7, 3, 7, 7])),
    ),
}


@pytest.mark.parametrize("text", CASES | SCALAR_CASES)
def test_amdgcn(tritonc: Tritonc, text: str) -> None:
    a, b, expected = (each.view(np.int32).ravel() for each in (CASES | SCALAR_CASES)[text])
    constraints = "=&v,v,v" if text in CASES else "=&s,v,v,~{vcc},~{scc}"
    source, arguments = (
        kernels(tritonc, "assembly"),
        {"a": a, "b": b, "out": a, "TEXT": repr(text), "CONSTRAINTS": repr(constraints)},
    )
    assert_same(source.run("amdgcn", "emulate:gfx950", **arguments)["out"], expected)
    tritonc(*source.describe("amdgcn", arguments), "-t", "gfx950")


@pytest.mark.parametrize("text", ["v_add_f32 $0, $1, $2 clamp", "v_add_f32 $0, -$1, $2", "v_sad_u8 $0, $1, $2, 0"])
def test_amdgcn_that_the_emulator_lacks(tritonc: Tritonc, text: str) -> None:
    np.save("a", A.view(np.int32))
    arguments = {"a": A.view(np.int32), "b": B.view(np.int32), "out": B.view(np.int32)}
    words = kernels(tritonc, "assembly").describe("amdgcn", arguments | {"TEXT": repr(text), "C": "'=v,v,v'"})
    files = [f"--arg={name}=@a.npy" for name in arguments]
    assert f"does not know '{text}'" in tritonc("run", *words, "-g1", "-d", "emulate:gfx950", *files, status=1)


LIBRARY = """
declare i32 @llvm.ctpop.i32(i32)
declare void @llvm.amdgcn.s.setprio(i16)
define i32 @count(i32 %x) {
  %n = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %n
}
define i32 @scaled_count(i32 %x, i32 %y) {
  %n = call i32 @count(i32 %x)
  %r = mul i32 %n, %y
  ret i32 %r
}
define i32 @links() {
  call void @llvm.amdgcn.s.setprio(i16 1)
  ret i32 1
}
"""


@pytest.mark.parametrize(
    ("chip", "kind", "instruction"), [("gfx950", "amdgcn", "s_setprio 1"), ("sm_90", "ptx", "popc")]
)
def test_a_library_of_llvm_ir(tritonc: Tritonc, chip: str, kind: str, instruction: str) -> None:
    Path("own.ll").write_text(LIBRARY if chip == "gfx950" else LIBRARY.replace("call void", "; "))
    source, arguments = kernels(tritonc, "assembly"), {"out": np.zeros(256, np.int32), "NAME": "'scaled_count'"}
    out = source.run("links", f"emulate:{chip}", **arguments)["out"]
    assert out.tolist() == [5 * index.bit_count() + 1 for index in range(256)]
    tritonc(*source.describe("links", arguments), "-t", chip, f"--emit={kind}")
    assert instruction in Path(f"k.{chip}.{kind}").read_text()


@pytest.mark.parametrize(
    ("name", "library", "chip", "message"),
    [
        ("other", LIBRARY, "gfx950", "its library does not define it"),
        ("count", LIBRARY, "gfx950", "its library gives it other types"),
        ("scaled_count", LIBRARY, "sm_90", "this target has no `llvm.amdgcn.s.setprio`"),
        ("scaled_count", LIBRARY.replace("mul", "times"), "gfx950", "line 10: expected instruction opcode"),
        ("scaled_count", LIBRARY.replace("mul i32 %n", "mul i32 %r"), "gfx950", "Only PHI nodes may reference"),
    ],
    ids=["name", "types", "target", "syntax", "meaning"],
)
def test_a_library_that_does_not_serve(tritonc: Tritonc, name: str, library: str, chip: str, message: str) -> None:
    Path("own.ll").write_text(library)
    words = kernels(tritonc, "assembly").describe("links", {"out": np.zeros(1, np.int32), "NAME": repr(name)})
    assert f"error: cannot call `{name}`: {message}" in tritonc(*words, "-t", chip, status=1)
