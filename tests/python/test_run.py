"""`tritonc run`: its arguments, arrays and devices. The conformance cases cover the language."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from support import LAUNCHER, PRELUDE, Tritonc, copy_example

ADD = ["run", "vector_add.tri", "--arg", "x_ptr=@x.npy", "--arg", "y_ptr=@x.npy", "--arg", "out_ptr=@x.npy"]
X = np.asfortranarray(np.arange(2048, dtype=np.float32).reshape(32, 64))


@pytest.fixture(autouse=True)
def inputs(tritonc: Tritonc) -> None:
    copy_example("vector_add")
    np.save("x.npy", X)
    np.save("one.npy", np.zeros(1, np.int32))


@pytest.mark.parametrize("device", ["interpreter", "cpu", "emulate:sm_90", "emulate:gfx942"])
def test_a_saved_array_keeps_its_form(tritonc: Tritonc, device: str) -> None:
    tritonc(*ADD, "--arg=n=2048", "--save=out_ptr=out.npy", "--device", device)
    out = np.load("out.npy")
    assert out.dtype == X.dtype and out.flags.f_contiguous and np.array_equal(out, 2 * X)


@pytest.mark.parametrize("shape", [(2, 3), (6, 1), (2, 1, 3, 4), (5,), ()])
@pytest.mark.parametrize(("dtype", "order"), [("<i4", "F"), (">i4", "C"), (">f8", "F"), (">f2", "F"), ("u1", "F")])
def test_a_kernel_sees_an_array_in_row_major_order(
    tritonc: Tritonc, shape: tuple[int, ...], dtype: str, order: str
) -> None:
    count = int(np.prod(shape))
    x = np.arange(1, count + 1).reshape(shape).astype(dtype, order=order)
    np.save("x.npy", x)
    body = "i = tl.program_id(0)\n    tl.store(x + i, tl.load(x + i) + 2 * i)"
    Path("k.tri").write_text(f"{PRELUDE}@triton.jit\ndef k(x):\n    {body}\n")
    pointer = {"i4": "*i32", "f8": "*fp64", "f2": "*fp16", "u1": "*u8"}[dtype[-2:]]
    tritonc("run", "k.tri", "-s", pointer, f"--grid={count}", "--arg=x=@x.npy", "--save=x=x.npy")
    saved = np.load("x.npy")
    assert saved.dtype == x.dtype and np.isfortran(saved) == np.isfortran(x) and np.array_equal(saved, 3 * x - 2)


def test_an_empty_grid_does_nothing(tritonc: Tritonc) -> None:
    tritonc(*ADD, "--arg=n=0", "--save=out_ptr=out.npy")
    assert np.array_equal(np.load("out.npy"), X)


@pytest.mark.parametrize(
    ("grid", "sides"),
    [
        ("n > 4 ? n / 2 : 1, n < 4 ? 1 : n == 7 ? 2 : 3, 1", [3, 2, 1]),
        ("(unsigned int)((n + 1u) / 2UL), (n && 5) + (0 || n), !n + !!n", [4, 2, 1]),
        ("(int)(n & 3 == 3), max(3 < n < 2 ? 5 : 6, 1), (n) - 5u", [1, 5, 2]),
        ("n & 3 == 3, 3 < n < 9", [1, 1, 1]),
    ],
)
def test_a_grid_may_be_written_in_c(tritonc: Tritonc, grid: str, sides: list[int]) -> None:
    body = "    for axis in tl.static_range(3):\n        tl.store(out + axis, tl.num_programs(axis))\n"
    Path("k.tri").write_text(f"{PRELUDE}@triton.jit\ndef k(out, n):\n{body}")
    np.save("out.npy", np.zeros(3, np.int32))
    tritonc("run", "k.tri", "-s", "*i32, i32", "-g", grid, "--arg=n=7", "--arg=out=@out.npy", "--save=out=out.npy")
    assert np.load("out.npy").tolist() == sides


def test_constants_and_workspaces_work_as_in_a_stub(tritonc: Tritonc) -> None:
    common = ["run", str(LAUNCHER / "kernels.tri"), "--arg=out_ptr=@one.npy", "--save=out_ptr=out.npy", "--arg=n=17"]
    tritonc(*common, "-n", "listed", "--arg=FLAG=True", "--arg=MODE=gelu")
    assert np.load("out.npy") == 1065
    tritonc(*common, "-n", "staged")
    assert np.load("out.npy") == 12


def test_a_descriptor_takes_the_shape_of_its_array(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(f"{PRELUDE}@triton.jit\ndef k(d):\n    d.store([2, 0], d.load([0, 0]) + 1)\n")
    np.save("d.npy", np.zeros((5, 8), np.float32))
    tritonc("run", "k.tri", "-s", "tensordesc<fp32[4, 8]>", "-g", "1", "--arg=d=@d.npy", "--save=d=d.npy")
    assert np.load("d.npy").tolist() == [[0] * 8] * 2 + [[1] * 8] * 3


def test_a_descriptor_argument_is_checked_and_may_pad_with_nan(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(f"{PRELUDE}@triton.jit\ndef k(d):\n    d.store([0, 0], d.load([1, 0]))\n")
    command = ["run", "k.tri", "-s", "tensordesc<fp32[2, 4], nan>", "-g", "1", "--arg=d=@d.npy", "--save=d=d.npy"]
    np.save("d.npy", np.ones((2, 4), np.float32))
    tritonc(*command)
    np.testing.assert_array_equal(np.load("d.npy"), [[1] * 4, [np.nan] * 4])
    np.save("d.npy", np.ones((2, 5), np.float32))
    assert "`d_stride0` is 5, but the signature promises a multiple of 4" in tritonc(*command, status=1)


TUPLES = """
@triton.heuristics({"COUNT": lambda arguments: len(arguments["inputs"])})
@triton.jit
def k(inputs, out, COUNT: tl.constexpr, SHAPE: tl.constexpr):
    i = tl.program_id(0) * SHAPE.block + tl.arange(0, SHAPE.block)
    total = tl.zeros(i.shape, tl.float32)
    for j in tl.static_range(COUNT):
        pointer, scale = inputs[j]
        if pointer is not None:
            total += tl.load(pointer + i, i < out.size) * scale
    out.rows.store([tl.program_id(0) * SHAPE.block], total)
"""


@pytest.mark.parametrize("device", ["interpreter", "emulate:sm_90"])
def test_tuples_are_passed_item_by_item(tritonc: Tritonc, device: str) -> None:
    Path("k.tri").write_text(PRELUDE + TUPLES)
    Path("k.json").write_text("""{"k": {"grid": "cdiv(out_size, 4)", "signature": {
        "inputs": "((*fp32, fp32), (None, 0), (*i32:16, 3))",
        "out": "(size=i32, rows=tensordesc<fp32[4]>)", "SHAPE": "(block=4)"}}}""")
    np.save("a.npy", np.arange(6, dtype=np.float32))
    np.save("b.npy", np.full(6, 100, np.int32))
    arguments = ["inputs_0_0=@a.npy", "inputs_0_1=0.5", "inputs_2_0=@b.npy", "out_size=6", "out_rows=@a.npy"]
    tritonc("run", "k.tri", "-d", device, *(f"--arg={text}" for text in arguments), "--save=out_rows=out.npy")
    assert np.load("out.npy").tolist() == [300, 300.5, 301, 301.5, 302, 302.5]
    tritonc("k.tri", "--target=cpu")
    assert (
        "const float *inputs_0_0, float inputs_0_1, const int32_t *inputs_2_0, int32_t out_size, float *out_rows_base"
        in " ".join(Path("k.h").read_text().split())
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "needs --arg n=VALUE"),
        (["--arg=m=1"], "no run-time parameter `m`"),
        (["--arg=n=1", "--arg=n=2"], "given twice"),
        (["--arg=n=2147483648"], "cannot hold 2147483648"),
        (["--arg=n=1.5"], "cannot hold 1.5"),
        (["--arg=n=-5000"], "the grid is (-4, 1, 1)"),
        (["--arg=n=1", "--save=n=out.npy"], "cannot save `n`"),
        (["--arg=n=1", "-s", "*fp32, *fp32, *fp32, i32, 64"], "pass --grid"),
        (["--arg=n=1", "-s", "*fp32, *fp32, *fp32, i32:16, 64"], "promises a multiple of 16"),
        (["--arg=n=1", "-s", "*fp32, *fp32, *bf16, i32, 64"], "holds float32, but *bf16 needs uint16"),
        (["--arg=n=1", "--device=emulate:sm_90", "--variant=aligned"], "no variant `aligned`"),
        (["--arg=n=2049"], "vector_add.tri:9:"),
        (["--arg=n=2049", "--device=emulate:sm_90"], "vector_add.tri:9:"),
    ],
)
def test_a_failed_run_saves_nothing(tritonc: Tritonc, flags: list[str], words: str) -> None:
    assert words in tritonc(*ADD, "--save=out_ptr=out.npy", *flags, status=1)
    assert not Path("out.npy").exists()


@pytest.mark.parametrize(("keep", "words"), [(0, "not a .npy file"), (40, "header is damaged"), (-1, "needs 8192")])
def test_a_damaged_array(tritonc: Tritonc, keep: int, words: str) -> None:
    Path("x.npy").write_bytes(Path("x.npy").read_bytes()[:keep])
    assert words in tritonc(*ADD, "--arg=n=1", status=1)


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize(("device", "target", "threads"), [("cuda", "sm_90", 128), ("hip", "gfx942", 256)])
def test_gpu_devices(tritonc: Tritonc, device: str, target: str, threads: int, monkeypatch: pytest.MonkeyPatch) -> None:
    command = [*ADD, "--arg=n=2048", "--device", device]
    monkeypatch.setenv("MOCK_DEVICES", target)
    assert tritonc(*command) == f"launch vector_add_v0 grid 2 1 1 threads {threads}\n"
    assert "vector_add_v0" not in tritonc(*command, "--variant=general")
    monkeypatch.setenv("MOCK_DEVICES", "")
    assert "found no device" in tritonc(*command, status=1)


@pytest.mark.usefixtures("mock_driver")
def test_a_gpu_runs_the_code_of_an_earlier_chip_only(tritonc: Tritonc) -> None:
    command = [*ADD, "--arg=n=2048", "--device"]
    assert tritonc(*command, "cuda:sm_80") == "launch vector_add_v0 grid 2 1 1 threads 128\n"
    assert "cannot load `vector_add_v0`" in tritonc(*command, "cuda:sm_120", status=1)
    assert "unknown device" in tritonc(*command, "cuda:gfx942", status=2)


def test_a_batch_goes_on_after_a_failed_line(tritonc: Tritonc) -> None:
    add = " ".join(ADD[1:])
    lines = [
        f"{add} --arg n=2048 --save 'out_ptr=first sum.npy'",
        "  # A comment, and an empty line.",
        "",
        f"{add} --arg n=2049 --device emulate:sm_90 --save out_ptr=none.npy",
        f"{add} --no-such-option",
        f"{add} --arg n=2048 --device cpu --save out_ptr=last.npy",
    ]
    Path("runs").write_text("\n".join(lines))
    statuses = re.findall(r"^tritonc: line (\d): exit status (\d)$", tritonc("batch", "runs", status=1), re.MULTILINE)
    assert statuses == [("1", "0"), ("4", "1"), ("5", "2"), ("6", "0")]
    assert np.array_equal(np.load("first sum.npy"), 2 * X) and np.array_equal(np.load("last.npy"), 2 * X)
    assert not Path("none.npy").exists()
    assert "cannot read absent: No such file" in tritonc("batch", "absent", status=1)


@pytest.mark.parametrize("device", ["interpreter", "cpu", "emulate:sm_90", "emulate:gfx942"])
@pytest.mark.parametrize("shift", [0, 1024])
def test_two_arguments_share_one_array(tritonc: Tritonc, device: str, shift: int) -> None:
    values = np.arange(2048, dtype=np.float32)
    np.save("values.npy", values)
    arrays = [f"--arg=out_ptr=x_ptr+{shift}", "--arg=x_ptr=@values.npy", "--arg=y_ptr=x_ptr"]
    tritonc(
        "run", "vector_add.tri", *arrays, "--arg=n=1024", "--save=x_ptr=x.npy", "--save=out_ptr=o.npy", "-d", device
    )
    values[shift : shift + 1024] = 2 * values[:1024]
    assert np.array_equal(np.load("x.npy"), values) and np.array_equal(np.load("o.npy"), values)


def test_a_descriptor_takes_the_shape_of_the_array_that_it_shares(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(PRELUDE + "@triton.jit\ndef k(p, d):\n    d.store([4, 0], d.load([0, 0]) + tl.load(p))\n")
    values = np.arange(1, 33, dtype=np.int32).reshape(8, 4)
    np.save("v.npy", values)
    tritonc(
        "run", "k.tri", "-s", "*i32, tensordesc<i32[4, 4]>", "--grid=1", "--arg=p=@v.npy", "--arg=d=p", "--save=d=v.npy"
    )
    assert np.array_equal(np.load("v.npy"), np.vstack([values[:4], values[:4] + 1]))
