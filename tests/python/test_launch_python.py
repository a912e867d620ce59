"""Heuristics and grids mean what they mean in Python: generated stubs against CPython."""

from __future__ import annotations

import math
import os
import random
from typing import Any

import numpy as np
import pytest
from cpu_library import GRID, SIZE_NOT_BUILT, CpuLibrary, write_project
from support import Tritonc

HELPERS = """
import math
from triton import cdiv, next_power_of_2

SIZES = {1: 5, 64: 6}


def steps(x):
    count = 0
    while 8**count < x:
        count += 1
    return count
"""
KERNEL = """
@triton.heuristics({{"H": lambda a: (lambda m, n, x: {heuristic})(a["m"], a["n"], a["x"])}})
@triton.jit
def k{number}(out: "*i32", m: tl.int32, n: tl.int64, x: tl.float32, H: tl.constexpr):
    tl.store(out, H + 0)
    tl.store(out + 1, tl.num_programs(0))
"""
INTEGERS = """
    I + I ; I - I ; I * C ; I // I ; I % I ; I // C ; I % C ; I & I ; I | I ; I ^ I ; -I ; ~I ; I >> 2 ; m << (I & 3)
    I and I ; I or I ; B and I or I ; I if B else I ; B + I ; min(I, I) ; max(I, I, C) ; abs(I) ; cdiv(I, I) ; m ** 2
    next_power_of_2(I) ; I.bit_length() ; 2 ** (I & 3) ; divmod(I, C)[1] ; (3, 5, 9, 17)[I & 3] ; SIZES.get(I, 2)
    math.ceil(F) ; math.floor(F) ; int(F) ; round(F) ; math.ceil(I / C) ; math.isqrt(abs(I)) ; steps(m) ; sum([I, I])
    math.ceil(math.log2(max(I, 1))) ; int(math.log2(abs(I) + 1)) ; math.ceil(math.sqrt(abs(I)))
"""
FLOATS = "I / I ; I / C ; F + F ; F - I ; F * F ; F / F ; F // F ; F % F ; -F ; abs(F) ; float(I) ; min(F, F) ; F or F"
TESTS = """
    I < I ; I >= I ; I == I ; I != C ; I < I <= I ; C > I != I ; F < F ; F >= I ; F == F ; not I ; not F ; B and B
    B or B ; B ^ B ; I in (0, 1, 64) ; I not in SIZES ; (I, I) < (I, C) ; (I, B) == (C, True) ; bool(F) ; B is True
    isinstance(I, int) ; m is not None
"""
RULES = {
    kind: [rule.strip() for rule in text.replace("\n", ";").split(";") if rule.strip()]
    for kind, text in {"I": INTEGERS, "F": FLOATS, "B": TESTS}.items()
}
LEAVES = {"I": ["m", "n", "m", "n", "3"], "F": ["x", "0.1", "2.5", "m / 4"], "B": ["m > n"], "C": ["-7", "3", "64"]}
VALUES = [-129, -64, -7, -1, 0, 1, 2, 3, 63, 64, 65, 100, 1000]


def generate(rng: random.Random, kind: str, depth: int, is_grid: bool = False) -> str:
    """In a grid, `/` and `%` are C's, except inside the functions that round a float."""
    if depth == 0 or kind == "C":
        return f"({rng.choice(LEAVES[kind])})"
    rules = [r for r in RULES[kind] if not is_grid or not ("%" in r or (kind == "B" and "F" in r))]
    rule = rng.choice(rules)
    inner = is_grid and "F" not in rule
    words = rule.replace("SIZES", "@")
    text = "".join(generate(rng, c, depth - 1, inner) if c in LEAVES else c for c in words)
    return f"({text.replace('@', 'SIZES')})"


def next_power_of_2(n: int) -> int:
    return 1 << (n - 1).bit_length() if n > 0 else 0


def in_python(expression: str, names: dict[str, Any]) -> int | None:
    try:
        return int(eval(expression, names))
    except ZeroDivisionError:
        return None


@pytest.mark.parametrize("seed", range(int(os.environ.get("LAUNCH_PYTHON_SEEDS", "1"))))
def test_generated_expressions(tritonc: Tritonc, seed: int) -> None:
    rng = random.Random(seed)
    names = {"math": math, "cdiv": lambda a, b: (a + b - 1) // b, "next_power_of_2": next_power_of_2}
    exec(HELPERS.replace("from triton", "#"), names)
    pairs: list[tuple[str, str]] = []
    while len(pairs) < 40:
        depth = rng.choice([2, 3])
        heuristic = generate(rng, "B", 3) if depth == 3 else f"{generate(rng, 'I', 2)} % 3"
        grid = f"{generate(rng, 'I', depth, is_grid=True)} & 15 | 16"
        # One that always divides by zero is an error of the build.
        if all(in_python(text, names | {"m": 100, "n": 63, "x": 7.25}) is not None for text in (heuristic, grid)):
            pairs.append((heuristic, grid))
    kernels = [KERNEL.format(number=number, heuristic=heuristic) for number, (heuristic, _) in enumerate(pairs)]
    write_project(HELPERS + "".join(kernels), {f"k{number}": {"grid": grid} for number, (_, grid) in enumerate(pairs)})
    call = CpuLibrary(tritonc, optimization="-O1")

    out = np.zeros(2, np.int32)
    for number, (heuristic, grid) in enumerate(pairs):
        for _ in range(100):
            m, n, x = rng.choice(VALUES), rng.choice(VALUES), rng.choice([-2.5, 0.0, 0.5, 1.5, 7.25, 64.0])
            value, side = (in_python(text, names | {"m": m, "n": n, "x": x}) for text in (heuristic, grid))
            where = f"m={m} n={n} x={x}"
            status = call(f"k{number}", out, m, n, x)
            assert status == (SIZE_NOT_BUILT if value is None else GRID if side is None else 0), (
                heuristic,
                grid,
                where,
            )
            if status == 0:
                assert out[0] == value, (heuristic, where)
                assert out[1] == side, (grid, where)


@pytest.mark.parametrize(
    ("grid", "side"),
    [
        ("10 + n / 4", 9),
        ("10 + n % 4", 7),
        ("10 + n // 4", 8),
        ("10 + -7 % 4", 11),
        ("10 + math.floor(n / 4)", 8),
        ("10 + floored(n)", 11),
        ("5 // (n + 7) if n + 7 else 10", 10),
        ("[0, 5, 6, 0, 7][next_power_of_2(n & 3)]", 5),
        ("cdiv(n + 7, 64) or 3", 3),
    ],
)
def test_a_grid_divides_as_c_does(tritonc: Tritonc, grid: str, side: int) -> None:
    kernel = '@triton.jit\ndef k(out: "*i32", n: tl.int32):\n    tl.store(out, tl.num_programs(0))\n'
    write_project(f"def floored(x):\n    return x % 4\n{kernel}", {"k": {"grid": grid}})
    np.save("out.npy", np.zeros(1, np.int32))
    tritonc("run", "k.py", "-d", "interpreter", "--arg=n=-7", "--arg=out=@out.npy", "--save=out=out.npy")
    assert np.load("out.npy")[0] == side


SIZES = """
@triton.jit
def k(out: "*i32", m: tl.int32, n: tl.int32, BLOCK: tl.constexpr = 1):
    tl.store(out, 1)
"""


@pytest.mark.parametrize(
    "grid", ["m / n", "m % n + 1", "cdiv(m, n)", "m, 8 // n", ["m", "8 // n"], "1 << n - 1", "int(math.log2(n)) + 1"]
)
def test_a_grid_that_would_raise_is_a_status(tritonc: Tritonc, grid: str | list[str]) -> None:
    write_project(SIZES, {"k": {"grid": grid}})
    call, out = CpuLibrary(tritonc), np.zeros(1, np.int32)
    assert [call("k", out, m, 0) for m in (0, 4)] == [GRID, GRID]
    assert out[0] == 0
    assert call("k", out, 4, 2) == 0
    assert out[0] == 1
    np.save("out.npy", out)
    message = tritonc("run", "k.py", "--arg=m=0", "--arg=n=0", "--arg=out=@out.npy", status=1)
    assert "grid" in message


def test_another_size_that_would_raise_is_a_status(tritonc: Tritonc) -> None:
    write_project(SIZES, {"k": {"grid": 1, "constants": {"BLOCK": {"at_least": "m // n", "among": [4, 8]}}}})
    call, out = CpuLibrary(tritonc), np.zeros(1, np.int32)
    assert [call("k", out, 8, n) for n in (0, 1)] == [SIZE_NOT_BUILT, 0]


def test_a_heuristic_computes_with_the_float_that_the_kernel_gets(tritonc: Tritonc) -> None:
    write_project(
        """
@triton.heuristics({"TENTHS": lambda args: min(max(int(args["p"] * 10), 0), 9), "SAME": lambda args: args["p"] == 0.7})
@triton.jit
def k(out: "*i32", p: tl.float32, TENTHS: tl.constexpr, SAME: tl.constexpr):
    tl.store(out, TENTHS)
    tl.store(out + 1, (p.to(tl.float64) * 10).to(tl.int32))
    tl.store(out + 2, SAME)
    tl.store(out + 3, p == 0.7)
""",
        {"k": {"grid": 1}},
    )
    call, out = CpuLibrary(tritonc), np.zeros(4, np.int32)
    for p in (0.1, 0.3, 0.7, 0.9):
        assert call("k", out, p) == 0
        tenths = int(float(np.float32(p)) * 10)
        assert out.tolist() == [tenths, tenths, p == 0.7, p == 0.7]
