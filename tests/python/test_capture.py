"""The PyTorch bridge. Without a GPU, Triton's interpreter and tritonc's CPU target stand in."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path

import pytest
from support import PRELUDE, ROOT, Tritonc, run

pytestmark = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "triton"))), reason="PyTorch and Triton are not installed"
)

PROGRAM = """
import torch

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


def capture(tritonc: Tritonc, *options: str, program: str = PROGRAM, extra: str = "0", status: int = 0) -> str:
    Path("program.py").write_text(PRELUDE + program.replace("EXTRA", extra))
    command = ["env", "TRITON_INTERPRET=1", f"PYTHONPATH={ROOT / 'tools/capture'}", sys.executable]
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
    launch = "w = Window()\nw.held = x\nshift[1,](w, None, x, 1, 2.0, BLOCK=16)\nprint('first', x[0].item())\n"
    assert "first 23.0" in capture(tritonc, "--replace", program=PROGRAM.partition("shift[")[0] + window + launch)


def test_replacing_never_falls_back(tritonc: Tritonc) -> None:
    assert "last 107.0" in capture(tritonc, "--replace", "--flags=-DOFFSET=9")
    assert "CaptureError" in capture(tritonc, "--replace", extra="(lambda: 0)()", status=1)
