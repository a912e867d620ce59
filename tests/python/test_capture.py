"""The PyTorch bridge. Without a GPU, Triton's interpreter and tritonc's CPU target stand in."""

from __future__ import annotations

import shlex
from pathlib import Path

import pytest
from support import BRIDGE_PYTHON, PRELUDE, ROOT, TORCH_START, Tritonc, run

pytestmark = pytest.mark.skipif(not BRIDGE_PYTHON.exists(), reason="PyTorch is not installed; tools/test installs it")

PROGRAM = """
OFFSET = tl.constexpr(torch.tensor(3).item())

@triton.heuristics({"HAS_BIAS": lambda arguments: arguments["bias"] is not None})
@triton.jit
def shift(x, bias, out, n, scale, HAS_BIAS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n) * scale + OFFSET + EXTRA
    tl.store(out + i, value + tl.load(bias) if HAS_BIAS else value, i < n)

x = torch.arange(100.0)
shift[lambda meta: (triton.cdiv(50, meta["BLOCK"]),)](x, None, x[50:], 50, 2.0, BLOCK=16, num_warps=2)
print("last", x[-1].item())
"""


def capture(
    tritonc: Tritonc, *options: str, program: str = PROGRAM, extra: str = "0", status: int = 0, interpret: bool = True
) -> str:
    Path("program.py").write_text(PRELUDE + TORCH_START + program.replace("EXTRA", extra))
    command = ["env", f"TRITON_INTERPRET={interpret:d}", f"PYTHONPATH={ROOT / 'python'}", BRIDGE_PYTHON]
    return run(*command, "-m", "tritonc_capture", "--tritonc", tritonc.path, *options, "program.py", status=status)


def test_a_checked_launch_gives_a_config_that_compiles(tritonc: Tritonc) -> None:
    assert "1 kernels, 0 failed, 0 with wrong results" in capture(tritonc, "--check", "-o", "configs")
    assert "-DOFFSET=3" in Path("configs/shift.json").read_text()
    tritonc("program.py", "--config=configs/shift.json", "-DOFFSET=3", "--target=cpu", "--tune=never")
    assert "const float *x, float *out, int32_t n, float scale" in Path("program.h").read_text()


def test_a_difference_is_reported(tritonc: Tritonc) -> None:
    output = capture(tritonc, "--check", "--device=interpreter", extra="1", status=0)
    assert "0 with wrong results" in output
    output = capture(tritonc, "--check", "--device=interpreter", "--flags=-DOFFSET=9", status=1)
    assert "differs from Triton's" in output


def test_tuples_are_captured(tritonc: Tritonc) -> None:
    launch = "shift[1,](x, None, x, 1, Pair(2.0, (x, tl.constexpr(1))), BLOCK=16)"
    program = PROGRAM.replace("* scale", "* scale.factor").replace("EXTRA", "tl.load(scale.rest[0] + scale.rest[1])")
    pair = "from collections import namedtuple\nPair = namedtuple('Pair', 'factor rest')"
    program = f"{program.partition('shift[')[0]}{pair}\n{launch}\nprint('first', x[0].item())\n"
    assert "first 4.0" in capture(tritonc, "--replace", "-o", "configs", program=program)
    assert '"scale": "(factor=fp32, rest=(*fp32, 1))"' in Path("configs/shift.json").read_text()


def test_any_object_with_an_address_is_a_pointer(tritonc: Tritonc) -> None:
    window = "class Window:\n    held, dtype = None, x.dtype\n    def data_ptr(self): return x.data_ptr() + 40\n"
    launch = "w, inner = Window(), Window()\nw.held, inner.held = {'parts': [inner]}, x\n"
    launch += "shift[1,](w, None, x, 1, 2.0, BLOCK=16)\nprint('first', x[0].item())\n"
    assert "first 23.0" in capture(tritonc, "--replace", program=PROGRAM.partition("shift[")[0] + window + launch)


def test_arguments_that_overlap_still_do_on_a_device(tritonc: Tritonc) -> None:
    program = """
@triton.jit
def relay(late, early):
    tl.store(early + 2, 7)
    tl.store(late + 1, tl.load(late) + 1)

x = torch.zeros(5, dtype=torch.int32)
relay[1,](x[3:], x[1:])
print(x.tolist())
"""
    assert "[0, 0, 0, 7, 8]" in capture(tritonc, "--replace", "--device=interpreter", program=program)


def test_replacing_never_falls_back(tritonc: Tritonc) -> None:
    assert "last 107.0" in capture(tritonc, "--replace", "--flags=-DOFFSET=9")
    assert "CaptureError" in capture(tritonc, "--replace", extra="(lambda: 0)()", status=1)


def test_kernels_that_their_file_does_not_define(tritonc: Tritonc) -> None:
    Path("package").mkdir()
    Path("package/__init__.py").touch()
    Path("package/sizes.py").write_text(f"{PRELUDE}@triton.jit\ndef triple(x):\n    return 3 * x\n")
    Path("package/pattern.py").write_text(
        f"{PRELUDE}from .sizes import triple\n@triton.jit\ndef pattern(out):\n    tl.store(out, triple(HOLE))\n"
    )
    program = """
from package.pattern import pattern

def generate(value):
    kernel = triton.JITFunction(pattern.fn)
    kernel._unsafe_update_src(kernel.src.replace("HOLE", str(value)))
    return kernel

def adder(amount):
    @triton.jit
    def add(x, again: tl.constexpr = amount):
        return x + amount + again
    return add

def make(kind, amount):
    inner = adder(100)

    @triton.jit
    def apply(out, x: kind, first: tl.constexpr, rest: tl.constexpr):
        tl.static_assert(x.dtype == kind)
        tl.store(out, rest[0](inner(first(x))) + amount)
    return apply

@triton.jit
def f(x):
    return -x

@triton.jit
def empty():
    pass

@triton.jit
def needs_one(out, n):
    tl.store(out + tl.arange(0, n), 9)

out = torch.zeros(6, dtype=torch.int64)
empty[1,]()
for i in (0, 1):
    generate(i + 4)[1,](out[i:])
make(tl.int64, 1000)[1,](out[2:], 7, f, (adder(10),))
make(tl.int16, 2000)[1,](out[3:], -7, tl.abs, (f,))
needs_one[1,](out[4:], 1)
print(out.tolist())
"""
    output = capture(tritonc, "--replace", "-o", "configs", program=program, interpret=False)
    assert "[12, 15, 1213, 1793, 9, 0]" in output
    for name in ("pattern", "pattern_", "apply", "apply_", "empty", "needs_one"):
        command = shlex.split(Path(f"configs/{name}.json").read_text().splitlines()[0])
        tritonc(*command[2:], "--target=cpu", "--tune=never", cwd=Path("configs"))


def test_an_integer_past_64_bits_is_refused(tritonc: Tritonc) -> None:
    program = PROGRAM.replace("50, 2.0", "2**64, 2.0")
    assert "does not fit in 64 bits" in capture(tritonc, "--replace", program=program, status=1)


def test_a_called_function_gives_a_config_that_compiles(tritonc: Tritonc) -> None:
    program = """
@triton.jit
def double(x, y, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(y + i, 2 * tl.load(x + i, i < n), i < n)

def doubled(x):
    y = torch.empty_like(x)
    double[(1,)](x, y, len(x), triton.next_power_of_2(len(x)))
    return y

if __name__ == "__main__":
    doubled(torch.ones(3))
    doubled(torch.ones(8))
"""
    capture(tritonc, "--function", "doubled", "-o", "configs", program=program)
    assert '"max": 8' in Path("configs/doubled.json").read_text()
    assert "doubled: 5 cases" in tritonc("check", "program.py", "--config=configs/doubled.json", "--target=sm_90")
