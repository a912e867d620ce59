"""An integer that Triton makes a constant means the same where tritonc passes it at run time."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pytest
from cpu_library import CpuLibrary, write_project
from host_support import Library, RefusedError, run_function, write_source
from support import Tritonc

NOT_ONE = -7
BYTES = np.arange(240, 256, dtype=np.uint8)
KERNEL = """
@triton.jit
def plus(a, b): return a + b

@triton.jit
def below(a, b=8): tl.static_assert(b == 8); return tl.arange(0, 16) + (a - b) // 2

@triton.jit
def rows(i, a, b=None):
    if b is None:
        return i // a
    return i // (a * b)

@triton.constexpr_function
def twice(a): return 2 * a

@triton.jit
def {name}(x, out, m{m}, n{n}):
    i = tl.arange(0, 16)
    u8 = tl.load(x + i)
    h = u8.to(tl.float16)
    r = tl.zeros([16], tl.float64)
    {code}
    tl.store(out + i, r)

def call_{name}(x: "tensor<u8[16]>", m: int, n: int):
    out = x.new_empty(16, dtype=torch.float64)
    {name}[(1,)](x, out, m, n)
    return out
"""
CONSTANT = ": tl.constexpr"


def write_kernel(code: str, m: str = "", n: str = "") -> Path:
    source = KERNEL.format(name="k", code=code.replace("|", "\n    "), m=m, n=n)
    sizes = {"m": {"min": 1, "max": 3}, "n": {"min": 1, "max": 3}}
    return write_source(source, {"f": {"function": "call_k", "sizes": sizes}})


def run_kernel(tritonc: Tritonc, m: int | str, n: int | str) -> list[float]:
    """The kernel alone. A number is a constant, and a text an i32."""
    np.save("x.npy", BYTES)
    np.save("out.npy", np.zeros(16))
    given = {"m": m, "n": n}
    signature = ",".join("i32" if isinstance(value, str) else str(value) for value in given.values())
    values = [f"--arg={name}={value}" for name, value in given.items() if isinstance(value, str)]
    arrays = ["--arg=x=@x.npy", "--arg=out=@out.npy", "--save=out=out.npy"]
    tritonc("run", "f.py", "-nk", "-g1", "-dinterpreter", f"-s*u8,*fp64,{signature}", *arrays, *values)
    return list(np.load("out.npy"))


def as_triton_passes(value: int) -> int | str:
    return 1 if value == 1 else str(value)


@pytest.mark.parametrize(
    "code",
    [
        "r += i.to(tl.int64) * (n << 31)",
        "for j in range(20, 0, -n): r += j",
        "for j in range(20, 0, m - n - 1): r += j",
        "r += h * (0.1 / n) * 1024",
        "r += tl.where(i < 4, u8, n) - 250 + u8",
        "r += plus(u8, n + 9)",
        "r += (n > 0) + (n > 0)",
        "r += (m - n - 1) // 2",
        "r += (m - 1) * ((n - 2) // 2)",
        "if m > 1: r += u8 + n * 20",
        "r += u8 + (n * 20 if m == 1 else 2)",
        "r += tl.fma(h, h * 0.01, n)",
        "r += isinstance(n, int)",
    ],
)
def test_a_one_is_a_constant_wherever_that_shows(tritonc: Tritonc, code: str) -> None:
    library = Library(tritonc, write_kernel(code))
    for m, n in [(1, 1), (1, 2), (2, 1), (3, 3)]:
        expected = run_kernel(tritonc, as_triton_passes(m), as_triton_passes(n))
        assert list(library("f", BYTES, m, n)[0]) == expected, (m, n)
    assert list(run_function(tritonc, Path("f.py"), "f", 1, x=BYTES, m=2, n=1)[0]) == run_kernel(tritonc, "2", 1)


@pytest.mark.parametrize(
    "code",
    [
        "r += tl.load(x + i * n + m, mask=i * n + m < 16, other=0)",
        "r += tl.load(x + i.to(tl.int64) * n.to(tl.int64), mask=(i < m) & (i < n), other=0)",
        "for j in range(0, m * 4, n): r += j",
        "for j in range(tl.cdiv(n, 2)): r += i // m + i % n",
        "if n > 1 and m > 1: r += h / n",
        "tl.assume(n > 0)|r += tl.multiple_of(n * 16, 16) + min(m, 2) + tl.minimum(i, n)",
        "p = tl.make_block_ptr(x, (m,), (n,), (0,), (16,), (0,))|r += tl.load(p, boundary_check=(0,))",
    ],
)
def test_ordinary_sizes_and_strides_get_no_case(tritonc: Tritonc, code: str) -> None:
    assert len(Library(tritonc, write_kernel(code)).list_cases("f")) == 1


def test_a_one_that_does_not_compile_gets_a_status(tritonc: Tritonc) -> None:
    library = Library(tritonc, write_kernel("r += 1 / (n - 1)"))
    assert library("f", BYTES, 1, 3)[0][0] == 0.5
    with pytest.raises(RefusedError, match="zero"):
        library("f", BYTES, 1, 1)


@pytest.mark.parametrize(
    "code",
    [
        "for j in range(2 * n, -1, -n): r += j + 1",
        "for j in tl.range(9, 0, 1 - n - n): r += j",
        "for j in range(9, 0, m * -n): r += j",
        "r += below(n)",
        "r += u8.to(tl.int8) % n * 100",
        "r += (twice(1) - n * n) // 2",
        "r += (m - n * n) // 2",
        "r += n * n - 2**31 < 0",
    ],
)
def test_a_constexpr_size_keeps_the_rules_of_constants(tritonc: Tritonc, code: str) -> None:
    library = Library(tritonc, write_kernel(code, n=CONSTANT))
    for m, n in [(1, 1), (1, 2), (1, 3), (2, 3)]:
        assert list(library("f", BYTES, m, n)[0]) == run_kernel(tritonc, as_triton_passes(m), n), (m, n)


def test_a_constexpr_size_that_only_counts_up_needs_no_case(tritonc: Tritonc) -> None:
    source = write_kernel("for j in range(0, m * n, n): r += tl.cdiv(m, n) + rows(i, twice(2) * n)", n=CONSTANT)
    assert len(Library(tritonc, source).list_cases("f")) == 1


def test_a_hint_of_one_is_a_constant_and_stays_in_the_prototype(tritonc: Tritonc) -> None:
    source = """
@triton.jit
def k(n, out, pair, last):
    tl.store(out, (n - 2) // 2)
    tl.store(out + 1, tl.full((), 255, tl.uint8) + pair[1])
    tl.store(out + 2 * n + tl.arange(0, n), pair[0] + last)
"""
    write_project(source, {"k": {"grid": 1, "signature": "i32:1, *i32, (i32, i64:1), i32"}})
    call, out = CpuLibrary(tritonc), np.zeros(3, np.int32)
    assert call("k", 1, out, 5, 1, 7) == 0 and list(out) == [-1, 0, 12]
    assert call("k", 2, out, 5, 1, 7) == NOT_ONE
    assert len(json.loads(Path("k.manifest.json").read_text())["functions"][0]["parameters"]) == 5


def test_a_python_float_is_a_double_until_a_kernel_gets_it(tritonc: Tritonc) -> None:
    source = """
    @triton.jit
    def put(out, p): tl.store(out, p)

    def f(p: float, q: "fp32"):
        out = torch.empty(1, dtype=torch.float64, device="cuda")
        put[(1,)](out, p)
        return out, int(p * 10), int(q * 10)
    """
    assert Library(tritonc, write_source(source, {"f": {}}))("f", 0.7, 0.7) == [float(np.float32(0.7)), 7, 6]
