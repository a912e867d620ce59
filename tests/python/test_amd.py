"""AMD code: it assembles for each chip, and in the emulator it does what the interpreter does."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
import pytest
from amd_support import CHIPS, assembly, launch, write_kernel
from suite_kernels import INDEX, SUITE, compile_suite_kernel
from support import EXAMPLES, LAUNCHER, Tritonc, require, run

# RDNA3 holds each factor twice, and these tiles exceed its registers. Triton 3.6 spills this many at the same config.
SPILLED_BY_TRITON = {(chip, "attention_backward:attention_dkdv"): 430 for chip in CHIPS if chip.startswith("gfx11")}


def check_stub(chip: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """Calls out.h's function, and compares what the recording driver gets with the code object's metadata."""
    [plan] = json.loads(Path("out.manifest.json").read_text())["functions"]
    formats = {"fp16": "<f2", "bf16": "<f4", "fp32": "<f4", "fp64": "<f8", "i1": "?"}
    arguments, expected = [], []
    for number, parameter in enumerate(plan["parameters"], 1):
        kind = parameter["type"]
        value = np.array(16 * (number % 8) or 48, formats.get(kind, "<i8"))
        size = 8 if kind.startswith("*") else (int(kind.lstrip("bfipu")) + 7) // 8
        arguments.append(f"({parameter['c_type']}){value.astype(int)}")
        expected.append((kind.startswith("*"), value.tobytes()[2 if kind == "bf16" else 0 :][:size]))
    call = f"{plan['name']}_grid(0, 2, 1, 1, {', '.join(arguments)})"
    Path("app.c").write_text(f'#include "out.h"\nint main(void) {{ return {call}; }}\n')
    run("cc", "app.c", "-ldl", "-pthread")
    monkeypatch.setenv("MOCK_DEVICES", chip)
    monkeypatch.setenv("MOCK_PARAMETERS", "0")
    _, symbol, *_, threads = run("./a.out").split()
    [entry] = [entry for case in plan["cases"] for entry in case["entry_points"] if entry["symbol"] == symbol]
    hidden = [("by_value", parameter["bits"] // 8) for parameter in entry["parameters"][len(expected) :]]
    monkeypatch.setenv("MOCK_PARAMETERS", str(len(entry["parameters"])))
    _, *passed = run("./a.out").splitlines()

    notes = run(require("llvm-readelf-22", "llvm-readelf"), "--notes", f"out.{chip}.hsaco")
    [kernel] = [text for text in re.split(r"\n  - \.", notes) if f" {symbol}.kd\n" in text]
    assert re.search(rf"\.max_flat_workgroup_size: +{threads}\n", kernel)
    assert re.search(rf"\.wavefront_size: +{64 if chip.startswith('gfx9') else 32}\b", kernel)
    # The launch asks for all of the LDS.
    assert re.search(r"\.group_segment_fixed_size: +0\n", kernel)
    declared = re.findall(r"\.size: +(\d+)\s+\.value_kind: +(global_buffer|by_value)", kernel)
    received = [
        (kind == "global_buffer", int(word).to_bytes(8, "little")[: int(size)])
        for (size, kind), word in zip(declared, passed, strict=True)
    ]
    assert received[: len(expected)] == expected
    assert [(kind, int(size)) for size, kind in declared[len(expected) :]] == hidden


def test_rdna3_reads_wide_queries_again_in_place_of_spilling(tritonc: Tritonc) -> None:
    signature = SUITE["attention_forward"].replace("1,64,64,32", "0,128,64,64")
    report = compile_suite_kernel(tritonc, "attention_forward", "gfx1100", "-s", signature)
    assert set(re.findall(r"(\d+) bytes of spills", report)) == {"0"}
    assert "loops read all their operands from shared memory" in report


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize("name", SUITE)
def test_suite_kernels_fit_and_match_their_stubs(
    tritonc: Tritonc, request: pytest.FixtureRequest, name: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The kernels take the chips in turn, unless `--all-chips` is given."""
    chips = CHIPS if request.config.getoption("--all-chips") else [CHIPS[list(SUITE).index(name) % len(CHIPS)]]
    for chip in chips:
        spills = re.findall(r"(\d+) bytes of spills", compile_suite_kernel(tritonc, name, chip))
        assert max(map(int, spills)) <= 4 * SPILLED_BY_TRITON.get((chip, name), 0)
        assert Path(f"out.{chip}.hsaco").read_bytes().count(b"amdhsa.kernels") == 1
        check_stub(chip, monkeypatch)


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize(
    ("source", "function", "chip"),
    [(LAUNCHER / "kernels.tri", "scalars", "gfx90a"), (EXAMPLES / "transformer/rope.tri", "rope", "gfx1201")],
)
def test_stubs_from_config_files(
    tritonc: Tritonc, source: Path, function: str, chip: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    tritonc(source, "-n", function, "-t", chip, "-o", "out", "--tune=never")
    check_stub(chip, monkeypatch)


def test_choices_reach_the_assembly(tritonc: Tritonc) -> None:
    def assembly(*choices: str) -> str:
        compile_suite_kernel(tritonc, "matmul", "gfx950", "--emit=amdgcn", *(f"--choice={c}" for c in choices))
        return Path("out.gfx950.amdgcn").read_text()

    default, chosen = assembly(), assembly("matrix_instr_nonkdim=16", "buffers=0")
    assert all(name in default for name in ("v_mfma_f32_32x32x16_f16", "buffer_load_dwordx4", "ds_read_b64_tr_b16"))
    assert "v_mfma_f32_16x16x32_f16" in chosen
    assert "buffer_load" not in chosen


@pytest.mark.parametrize("stride", [3, -3])
def test_offsets_that_a_buffer_cannot_take_use_the_general_variant(tritonc: Tritonc, stride: int) -> None:
    write_kernel("x, out, stride", "i = tl.arange(0, 64)\ntl.store(out + i, tl.load(x + 200 + i * stride))")
    x, out = np.arange(400, dtype=np.int32), np.zeros(64, np.int32)
    result = launch(tritonc, "emulate:gfx942", f"{INDEX * 2}i32", f"--arg=stride={stride}", x=x, out=out)
    assert np.array_equal(result, 200 + stride * np.arange(64))


@pytest.mark.parametrize("count", [64, 40])
def test_an_index_that_wraps_uses_the_general_variant(tritonc: Tritonc, count: int) -> None:
    write_kernel("x, out, n", "i = tl.arange(0, 64)\ntl.store(out + i, tl.load(x + i % n))")
    x, out = np.arange(count, dtype=np.int32), np.zeros(64, np.int32)
    result = launch(tritonc, "emulate:gfx942", f"{INDEX * 2}i32", f"--arg=n={count}", x=x, out=out)
    assert np.array_equal(result, np.arange(64) % count)


@pytest.mark.parametrize(
    ("ending", "orders_global"),
    [
        ("tl.store(out + i, v)", False),
        ("tl.store(out + i, v); tl.debug_barrier()", True),
        ("tl.store(out + i, v); tl.store(x, tl.load(out + 70))", True),
        ("tl.atomic_add(out + i, v, sem='relaxed')", True),
    ],
)
def test_barriers_wait_for_global_memory_only_if_they_must(tritonc: Tritonc, ending: str, orders_global: bool) -> None:
    write_kernel("x, out", f"i = tl.arange(0, 128)\nv = tl.load(x + i)\nv -= tl.max(v)\n{ending}")
    code = assembly(tritonc, "gfx1100", "*fp32:16,*fp32:16", warps=4)
    assert "s_barrier" in code
    assert ("buffer_gl0_inv" in code) == orders_global


def test_ptx_is_an_error(tritonc: Tritonc) -> None:
    call = 'tl.inline_asm_elementwise("ex2.approx.f32 $0, $1;", "=f,f", [tl.load(x)], tl.float32, True, 1)'
    write_kernel("x", f"tl.store(x, {call})")
    output = tritonc("kernel.tri", "-s", "*fp32", "-g", "1", "-t", "gfx942", status=1)
    assert "kernel.tri:8:17: error: this inline assembly has PTX's constraints" in output


def test_print_and_assert(tritonc: Tritonc) -> None:
    write_kernel("n", 'tl.device_print("n", n * 0.5)\ntl.debug_barrier()\ntl.device_assert(n < 3, "100% too big")')
    kernel = ["kernel.tri", "-s", "i32", "-g", "1", "--debug"]
    printed = tritonc("run", *kernel, "--arg=n=1", "-d", "interpreter")
    assert tritonc("run", *kernel, "--arg=n=1", "-d", "emulate:gfx1100") == printed
    failed = tritonc("run", *kernel, "--arg=n=3", "-d", "emulate:gfx942", status=1)
    assert "kernel.tri:10:5: error: device assertion failed: 100% too big" in failed
    tritonc(*kernel, "-t", "gfx942", "-o", "out")
    assert b"hidden_hostcall_buffer" in Path("out.gfx942.hsaco").read_bytes()


@pytest.mark.usefixtures("mock_driver")
def test_tune_and_bench_on_hip(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    write_kernel("x, n, BLOCK: tl.constexpr", "i = tl.arange(0, BLOCK)\ntl.store(x + i, tl.load(x + i, i < n), i < n)")
    entry = {
        "signature": {"x": "*fp32:16", "n": "i32"},
        "grid": "1",
        "configs": [{"BLOCK": 256, "waves_per_eu": [0, 2], "matrix_instr_nonkdim": 16}],
        "problems": [{"n": 256, "x": {"size": "n"}}],
    }
    Path("kernel.json").write_text(json.dumps({"kernel": entry}))
    monkeypatch.setenv("MOCK_DEVICES", "gfx942")
    monkeypatch.delenv("MOCK_LOG")
    assert "warning" not in tritonc("tune", "kernel.tri", "--device=hip")
    [stored] = json.loads(Path("kernel.tuned.json").read_text())["entries"]
    assert stored["target"] == "gfx942"
    assert any("waves_per_eu=2" in timing["config"] for timing in stored["problems"][0]["timings"])
    assert "matrix_instr_nonkdim=16" in tritonc("bench", "kernel.tri", "--device=hip")
    assert tritonc("kernel.tri", "--target=gfx942", "--tune=never") == ""
