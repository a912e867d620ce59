"""`run --sanitize`."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from equal_kernels import PAIRS
from support import PRELUDE, Tritonc

HEAD = f"""{PRELUDE}from triton.language.extra import libdevice

@triton.jit
def chain(gate, sum, next_gate, next_sum):
    return gate * next_gate, sum * next_gate + next_sum

@triton.jit
def k(x, y, z, out, n, scale=0.17):
    i, h, p = tl.arange(0, 32), tl.arange(0, 16), tl.program_id(0)
    o = i[:, None] * 32 + i
"""
DEVICES = ["interpreter", "emulate:sm_90", "cuda"]
ALL_DEVICES = [*DEVICES, "emulate:gfx942", "cpu"]


class Runner:
    def __init__(self, tritonc: Tritonc, has_gpu: bool) -> None:
        self.tritonc, self.has_gpu = tritonc, has_gpu

    def give(self, dtype: str = "float32", **arrays) -> None:
        """An array that is left out holds random numbers, and `out` zeros."""
        self.type = "*fp" + dtype.removeprefix("float")
        x, y, z = np.random.default_rng(0).standard_normal((3, 1024))
        for name, array in {"x": x, "y": y, "z": z, "out": np.zeros(1024), **arrays}.items():
            np.save(name, np.asarray(array).astype(dtype))

    def launch(self, body: str, device: str, *flags: str, programs: int | str = 1, status: int = 0) -> str:
        if device == "cuda" and not self.has_gpu:
            pytest.skip("needs an NVIDIA GPU")
        Path("k.py").write_text(HEAD + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n")
        arrays = [f"--arg={name}=@{name}.npy" for name in ("x", "y", "z", "out")]
        kernel = ["k.py", "-n", "k", "-s", f"{self.type}:16," * 4 + "i32,fp32", f"-g{programs}", "-d", device]
        return self.tritonc("run", *kernel, *arrays, "--arg=n=27", "--save=out=got.npy", *flags, status=status)

    def exact(self, body: str, device: str = "interpreter", programs: int = 1) -> bytes:
        assert self.launch(body, device, "--sanitize=fp", programs=programs) == ""
        return np.load("got.npy").tobytes()

    def fault(self, body: str, device: str, programs: int | str = 1) -> tuple[str, str]:
        """The error's source text and its message."""
        output = self.launch(body, device, "--sanitize=nan", programs=programs, status=1)
        [(message, line, marks)] = re.findall(r"k\.py:\d+:\d+: error: (.*)\n(.*)\n(.*)", output)
        return line[marks.index("^") : len(marks)], message


@pytest.fixture
def runner(tritonc: Tritonc, has_gpu: bool) -> Runner:
    runner = Runner(tritonc, has_gpu)
    runner.give()
    return runner


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", PAIRS)
def test_equal_kernels_give_equal_bits(runner: Runner, name: str, device: str) -> None:
    pair = PAIRS[name]
    runner.give(pair.dtype)
    expected = runner.exact(pair.plain)
    assert runner.exact(pair.clever, device, pair.programs) == expected
    if device != "interpreter":
        assert runner.exact(pair.plain, device) == expected


@pytest.mark.parametrize("device", ["cpu", "emulate:gfx942"])
@pytest.mark.parametrize("name", ["split product", "flash attention"])
def test_other_targets_give_those_bits_too(runner: Runner, name: str, device: str) -> None:
    pair = PAIRS[name]
    runner.give(pair.dtype)
    assert runner.exact(pair.clever, device, pair.programs) == runner.exact(pair.plain)


@pytest.mark.parametrize("name", PAIRS)
def test_planted_changes_are_caught(runner: Runner, name: str) -> None:
    pair = PAIRS[name]
    runner.give(pair.dtype)
    expected = runner.exact(pair.plain)
    for change in pair.changes:
        old, new = change.split(" -> ")
        assert pair.clever.count(old) == 1, change
        assert runner.exact(pair.clever.replace(old, new), programs=pair.programs) != expected, change


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_every_pattern_passes_through_the_algebra(runner: Runner, device: str) -> None:
    patterns = np.arange(2**16, dtype=np.uint16)
    runner.give("float16", x=patterns.view(np.float16), out=np.zeros(2**16), y=[1, 0, -1])
    body = """
        at = p * 1024 + o
        wide = tl.load(x + at).to(tl.float64) * tl.load(y) + tl.load(y + 1)
        tl.store(out + at, -wide.to(tl.float32) * tl.load(y + 2))
    """
    assert runner.exact(body, device, 64) == patterns.tobytes()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("tl.expect_zero(v, i >= n)", "tl.where(i < n, v, 0)"),
        ("v * n / n", "v"),
        ("v * 27.0", "v * n"),
        ("v + -0.0", "v"),
        ("tl.load(x + (i + 1).to(tl.float32).to(tl.int32))", "tl.load(x + i + 1)"),
        ("v.to(tl.int32, bitcast=True).to(tl.float32, bitcast=True)", "v"),
        ("libdevice.float_as_int(v).to(tl.float32, bitcast=True)", "v"),
        ("libdevice.div_rz(libdevice.rcp_rn(v), libdevice.sqrt_rd(v))", "libdevice.rsqrt_rn(v) / v"),
        ("tl.sum(tl.sqrt(tl.where(i < 16, v, 0))) + 0 * v", "tl.sum(tl.sqrt(tl.load(x + h))) + 0 * v"),
        ("tl.sort(v)", "tl.flip(-tl.sort(-v))"),
        ("tl.where(i == tl.argmax(v, 0), v, 0)", "tl.where(v == tl.max(v), v, 0)"),
        ("tl.exp(v + tl.load(y + i))", "tl.where(i < 16, tl.exp(v), 0)"),
        ("libdevice.isinf(tl.where(i < n, v, float('inf')) + v).to(tl.float32)", "(i >= n).to(tl.float32)"),
        ("tl.where(i < n, v, float('inf')) * -2.0", "tl.where(i < n, -v * 2.0, float('-inf'))"),
        ("tl.sigmoid(tl.where(i < n, v, float('-inf')))", "tl.where(i < n, tl.sigmoid(v), 0)"),
        ("n / tl.where(i < n, v, float('inf'))", "tl.where(i < n, n / v, 0)"),
        ("tl.softmax(v - tl.where(i < n, 0.0, 1e9))", "tl.softmax(tl.where(i < n, v, float('-inf')))"),
        (
            "tl.where(i < 16, tl.sort(tl.where(i < 16, v, float('inf'))), 0)",
            "tl.where(i < 16, tl.gather(tl.sort(tl.load(x + h)), i % 16, 0), 0)",
        ),
        ("libdevice.float2int_rd(v).to(tl.float32)", "tl.floor(v).to(tl.int32).to(tl.float32)"),
        ("libdevice.float2int_ru(v).to(tl.float32)", "tl.ceil(v).to(tl.int32).to(tl.float32)"),
        ("libdevice.float2int_rn(v).to(tl.float32)", "libdevice.rint(v).to(tl.int32).to(tl.float32)"),
        ("tl.where(v * 1e32 == v * 1e33, 0, v)", "v"),
    ],
)
def test_laws(runner: Runner, a: str, b: str) -> None:
    runner.give(y=np.where(np.arange(32) < 16, 0, -np.inf))
    first, second = (runner.exact(f"v = tl.load(x + i)\ntl.store(out + i, {value})") for value in (a, b))
    assert first == second
    assert any(first)


HOST_FUNCTIONS = """
import torch
def plain(x, y): return torch.softmax(x, -1) @ (y + y)
def clever(x, y): return (x.exp() @ y + x.exp() @ y) / x.exp().sum(-1, keepdim=True)
def wrong(x, y): return torch.softmax(x, 0) @ (y + y)
def gated(x, y): return torch.sigmoid(x * 1000) + torch.nn.functional.silu(y * 1000)
def bad(x, y):
    y = y.exp().log()
    return (x * 0).log() * y
"""


@pytest.mark.parametrize("device", ["interpreter", "cuda"])
def test_host_functions(runner: Runner, device: str) -> None:
    if device == "cuda" and not runner.has_gpu:
        pytest.skip("needs an NVIDIA GPU")
    Path("f.py").write_text(HOST_FUNCTIONS)
    x, y = np.random.default_rng(0).standard_normal((2, 20, 20))
    runner.give(x=x, y=y)

    def call(name: str, kind: str, status: int = 0) -> str:
        files = ["--arg=x=@x.npy", "--arg=y=@y.npy", f"--save=result0={name}.npy"]
        return runner.tritonc("run", "f.py", "-n", name, "-d", device, f"--sanitize={kind}", *files, status=status)

    assert [call(name, "fp") for name in ("plain", "clever", "wrong")] == [""] * 3
    assert Path("plain.npy").read_bytes() == Path("clever.npy").read_bytes() != Path("wrong.npy").read_bytes()
    assert call("plain", "nan") == call("gated", "nan") == ""
    report = call("bad", "nan", status=1)
    assert "`log` makes -inf from " in report and "f.py:9:12: note: in this launch" in report
    assert not Path("bad.npy").exists()


# In these, `x` counts from 0, `y` holds 1, and `z` 300.
FAULTS = {
    "a late program": (
        "v = tl.load(x + p * 32 + i) - 69\ntl.store(out + p * 32 + i, tl.sqrt(tl.abs(1 / v)) + 1, i < n)",
        "1 / v",
        "this division makes inf from 1 and 0, in program (2, 0, 0) at index [5]",
    ),
    "a row with no lane": (
        's = tl.where(i[:, None] > i, tl.load(x + o), float("-inf"))\n'
        "tl.store(out + o, tl.exp(s - tl.max(s, 1)[:, None]))",
        "s - tl.max(s, 1)[:, None]",
        "this subtraction makes NaN from -inf and -inf, in program (0, 0, 0) at index [0, 0]",
    ),
    "padding in a sum": (
        "tl.store(out + p, tl.sum(tl.log(tl.load(y + i, i < n, 0.0))))",
        "tl.log(tl.load(y + i, i < n, 0.0))",
        "`log` makes -inf from 0, in program (0, 0, 0) at index [27]",
    ),
    "a wrong zero": (
        "v = tl.load(z + i).to(tl.float16)\ntl.store(out + i, v / tl.sqrt(tl.sum(v * v)))",
        "v * v",
        "this multiplication makes inf from 300 and 300, in program (0, 0, 0) at index [0]",
    ),
    "a combiner": (
        "v = tl.where(i[:, None] == 3, tl.load(z + o) * 10, 0).to(tl.float16)\ntl.store(out + i, tl.sum(v, 1))",
        "tl.sum(v, 1)",
        "this addition makes inf from 48000 and 48000, in program (0, 0, 0) at index [3]",
    ),
    "through loops and a dot": (
        """
        acc = tl.zeros((32, 32), tl.float32)
        for step in range(n):
            a = tl.load(x + o)
            if step == 5:
                a = libdevice.acos((a == 100) * 2.0)
            while tl.max(a) > 2000:
                a -= 1
            acc = tl.dot(tl.load(y + o), a.T, acc)
        tl.store(out + o, acc, i == 3)
        """,
        "libdevice.acos((a == 100) * 2.0)",
        "`acos` makes NaN from 2, in program (0, 0, 0) at index [3, 4]",
    ),
    "a dot": (
        "a = tl.load(z + o).to(tl.float16)\ntl.store(out + o, tl.dot(a, -a, out_dtype=tl.float16), i > 1)",
        "tl.dot(a, -a, out_dtype=tl.float16)",
        "`dot` makes -inf from factors as large as 300 and 300, added to 0, in program (0, 0, 0) at index [0, 2]",
    ),
    "a scalar": (
        "tl.store(out, (tl.load(z).to(tl.float64) * 1e100).to(tl.float32).to(tl.int32))",
        "(tl.load(z).to(tl.float64) * 1e100).to(tl.float32)",
        "this conversion makes inf from 3e+102, in program (0, 0, 0)",
    ),
    "a hidden NaN": (
        "tl.store(out, tl.max(tl.sqrt(30 - tl.load(x + i))))",
        "tl.sqrt(30 - tl.load(x + i))",
        "`sqrt` makes NaN from -1, in program (0, 0, 0) at index [31]",
    ),
    "an overflow beside an exponential": (
        "v = tl.load(z + i)\ntl.store(out + i, 1 / (v * 2e36 + tl.exp(-v)))",
        "v * 2e36",
        "this multiplication makes inf from 300 and 2e+36, in program (0, 0, 0) at index [0]",
    ),
    "a gather's index": (
        "v = tl.load(x + i)\ntl.store(out + i, tl.gather(v, tl.sqrt(30 - v).to(tl.int32) & 31, 0))",
        "tl.sqrt(30 - v)",
        "`sqrt` makes NaN from -1, in program (0, 0, 0) at index [31]",
    ),
    "a histogram": (
        "v = tl.load(x + i)\ntl.store(out + h, tl.histogram(tl.sqrt(29 - v).to(tl.int32), 16, i != 30))",
        "tl.sqrt(29 - v)",
        "`sqrt` makes NaN from -2, in program (0, 0, 0) at index [31]",
    ),
    "an atomic sum": (
        "tl.atomic_add(out + i, tl.load(y + i) * 3e38, (i == 7) & (p == 1))\ntl.debug_barrier()\n"
        "tl.atomic_add(out + i, tl.load(y + i) * 2e38, (i == 7) & (p == 1))",
        "tl.atomic_add(out + i, tl.load(y + i) * 2e38, (i == 7) & (p == 1))",
        "this atomic addition makes inf from 3e+38 and 2e+38, in program (1, 0, 0) at index [7]",
    ),
    "a product that wraps": (
        "tl.store(out + i, tl.load(x + (i * (n << 24)).to(tl.int64) + p, (i == 0) | (i > 5)))",
        "i * (n << 24)",
        "this offset wraps: 6 * 452984832 does not fit in 32 bits, in program (0, 0, 0) at index [6]",
    ),
    "an offset that wraps into the array": (
        "at = p\nfor _ in range(4):\n    at += (p > 0) << 30\ntl.store(out + at, 1.0)",
        "at += (p > 0) << 30",
        "this offset wraps: 1073741825 + 1073741824 does not fit in 32 bits, in program (1, 0, 0)",
    ),
}

HARMLESS = """
    v = tl.load(x + i, i < n, 0.0)
    padded = tl.load(y + i, i < n, 0.0)
    tl.store(out + i, v / padded, i < n)
    tl.store(out + 32 + i, tl.where(v > 0, tl.log(v), 0.0) + tl.sum(tl.where(i < n, 1 / padded, 0.0)))
    tl.store(out + 64 + i, tl.softmax(tl.load(x + i, i < n, float("-inf")) * 0.5))
    tl.store(out + 96 + i, tl.sigmoid(-100 * v) + tl.maximum(tl.log(v), -100))
    tl.store(out + 128 + i, tl.load(z + i) * 2 + tl.full((32,), -1e9, tl.float32).to(tl.float16))
    ratio = v / padded
    tl.store(out + 160 + i, tl.where(libdevice.isnan(ratio), 0.0, ratio) + tl.load(x + i, i >= n, ratio))
    tl.store(out + 192 + i, tl.load(x + (i * 1640531527 & 31)) + tl.load(x + (i + (n << 27) - (n << 27))))
    tl.store(out + 224 + i, tl.load(x + i * (n << 24), i == 0))
    gate = 1 + libdevice.fast_expf(100 * v)
    tl.store(out + 256 + i, tl.div_rn(v, gate) + libdevice.fast_dividef(v, gate) + v / (1 + tl.exp(n * 100.0)))
    tl.store(out + 288 + i, tl.sum(v[None, :] / gate[:, None], 1))
    tl.store(out + 320 + i, tl.sort(1 / v), i < 8)
    rows = tl.load(y + o, i[:, None] < 16, 0.0)
    tl.store(out + 512 + o, tl.dot(1 / rows, tl.load(y + o)), i[:, None] < 16)
"""


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("name", FAULTS)
def test_the_origin_is_named(runner: Runner, name: str, device: str) -> None:
    body, text, message = FAULTS[name]
    runner.give(x=np.arange(1024), y=np.ones(1024), z=np.full(1024, 300))
    assert runner.fault(body, device, programs=3) == (text, message)
    assert not Path("got.npy").exists()


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_what_is_thrown_away_or_asked_for_is_no_fault(runner: Runner, device: str) -> None:
    runner.give(x=np.arange(1024), y=np.ones(1024), z=[np.nan, -np.inf] * 16)
    runner.launch(HARMLESS, device)
    expected = np.load("got.npy")
    assert runner.launch(HARMLESS, device, "--sanitize=nan") == ""
    np.testing.assert_allclose(np.load("got.npy"), expected, rtol=1e-6)


@pytest.mark.parametrize("device", DEVICES)
def test_the_first_of_many_programs_is_named(runner: Runner, device: str) -> None:
    body = """
        v = tl.load(x + i) * 0 + 9 - p - 8 * tl.program_id(1)
        tl.atomic_xchg(out + i, tl.sqrt(v))
        tl.atomic_xchg(y, 1 / v.sum())
    """
    _, message = runner.fault(body, device, programs="8,5")
    assert message == "this division makes inf from 1 and 0, in program (1, 1, 0)"
