"""What kernels compute, beyond the conformance cases. NumPy and Python give the expected values."""

from __future__ import annotations

import math
import re
import struct
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import PRELUDE, ROOT, Tritonc

Launch = Callable[..., np.ndarray]
RANDOM = np.random.default_rng(0)


def write_kernel(parameters: str, body: str, before: str = "") -> None:
    code = textwrap.indent(textwrap.dedent(body), "    ")
    Path("k.py").write_text(f"{PRELUDE}{textwrap.dedent(before)}\n@triton.jit\ndef k({parameters}):\n{code}\n")


def launch_on(tritonc: Tritonc, device: str) -> Launch:
    def launch(body: str, out: np.ndarray, *flags: str, before: str = "", grid: int = 1, **inputs: Any) -> np.ndarray:
        """Runs a kernel whose parameters are `out` and `inputs`, and returns `out`."""
        signature, options = [], []
        for name, value in {"out": out, **inputs}.items():
            if isinstance(value, np.ndarray):
                np.save(f"{name}.npy", value)
                signature.append("*i1" if value.dtype == bool else f"*{value.dtype}")
                options.append(f"--arg={name}=@{name}.npy")
            else:
                signature.append("i32")
                options.append(f"--arg={name}={value}")
        write_kernel(", ".join(["out", *inputs]), body, before)
        options += ["-s", ", ".join(signature), "-g", str(grid), "--save=out=out.npy", *flags]
        tritonc("run", "k.py", "-n", "k", "--device", device, *options)
        return np.load("out.npy")

    return launch


@pytest.fixture(params=["interpreter", "emulate:sm_90"])
def launch(request: pytest.FixtureRequest, tritonc: Tritonc) -> Launch:
    return launch_on(tritonc, request.param)


@pytest.fixture
def interpret(tritonc: Tritonc) -> Launch:
    return launch_on(tritonc, "interpreter")


def ints(count: int) -> np.ndarray:
    return np.full(count, -99, np.int32)


def tile(rows: int, columns: int) -> str:
    return f"(tl.arange(0, {rows})[:, None] * {columns} + tl.arange(0, {columns}))"


PYTHON = """
    -7 // 2; -7 % 2; 7 % -2; -7.5 // 2; -7.5 % 2; 2**-1; 2**70 >> 68; ~5; -True; 1 / 8; True + True; True & False
    0x_ff + 0o7 + 0b1; 1e22; 1e-7; 1 < 2 < 2; 1 < 2 <= 2.0; 0 or 'a'; 3 and 0; not (); 'b' in 'abc'; 2 not in (1, 2)
    (1, 2) < (1, 3); (1, 2, 3)[::-1]; [0, 1, 2, 3][-3:9:2]; 'abc'[-1]; (1,) * 3 + (2,); 2 * 'ab'; [*range(7, 0, -3)]
    [a * b for a in (1, 2) for b in range(3) if b]; {a: b for a, b in zip('xy', (1, 2))}; {**{1: 2}, 1.0: 3}[1]
    f'{3:04d}|{2.5:.2f}|{"s"!r:>5}|{None}'; '{} {x}'.format(1, x=2); 'a,b'.split(','); '-'.join('ab').upper()
    int('-12'); int(-2.7); float('-inf'); round(2.5); round(3.5); abs(-3); divmod(-7, 2); (1000).bit_length()
    min(3, 1, 2); max([1, 5], key=lambda x: -x); sum(x for x in range(5)); sorted((3, 1, 2), reverse=True); any(())
    list(enumerate('ab', 1)); isinstance(True, int); isinstance(1, (str, float)); len({1, 1, 2}); dict(a=1).get('b', 2)
    (lambda a, /, b=2, *c, d, **e: (a, b, c, d, e))(1, d=4, z=5); (lambda *a: a)(*(1, 2), 3)
    round(2.675, 2); 'abcd'[slice(2)]; 'abcd'[slice(1, None, 2)]
    math.ceil(-2.5); math.log2(8); math.log(8, 2); math.gcd(12, -18); math.prod((2, 3)); math.isqrt(99); math.pi
    math.comb(6, 2); math.comb(2, 3); math.ldexp(0.75, 1024); math.radians(30); math.degrees(1)
    math.frexp(-48.0); math.frexp(2**60 - 128.0); math.frexp(5e-324); struct.unpack('>i', struct.pack('>f', -0.0))
    [struct.unpack('f', struct.pack('<f', x)) for x in (0.1, -1e-42, 1 - 2**-25, 0, math.inf, math.nan)]
    struct.unpack('H', struct.pack('e', -0.3)); struct.unpack('d', struct.pack('q', -2**62 + 1))
"""


def test_compile_time_python_agrees_with_python(tritonc: Tritonc) -> None:
    expressions = [text.strip() for text in re.split(r"[;\n]", PYTHON) if text.strip()]
    definitions = "import math, struct\n" + "".join(f"V{i} = repr({text})\n" for i, text in enumerate(expressions))
    write_kernel("", "".join(f"tl.static_print(V{i})\n" for i in range(len(expressions))), definitions)
    printed = re.findall(r"note: (.*)", tritonc("run", "k.py", "-d", "interpreter", "-g", "1"))
    modules = {"math": math, "struct": struct}
    assert list(zip(expressions, printed, strict=True)) == [(e, repr(eval(e, modules))) for e in expressions]


PROMOTIONS = {
    "h + 1.5": "fp16",
    "h + b": "fp16",
    "b + c": "fp32",
    "h / h": "fp32",
    "b % 2": "fp32",
    "c + 1": "int8",
    "c + 1.0": "fp32",
    "c + u": "uint8",
    "u + c.to(tl.int16)": "int16",
    "(c < 1) + 1": "int32",
    "c / c": "fp32",
    "tl.maximum(b, 0.0)": "bf16",
    "tl.clamp(h, 0, 1.0)": "fp16",
    "tl.fma(h, 2.0, 1)": "fp16",
    "tl.where(c > 0, h, 0)": "fp16",
    "tl.cumsum(b, 0)": "bf16",
    "tl.max(b)": "fp32",
    "tl.sum(u)": "uint32",
    "tl.to_tensor(2**31)": "uint32",
    "tl.to_tensor(1e-50)": "fp64",
    "h * variable": "fp32",
}


def test_promotion(interpret: Launch) -> None:
    types = {"h": "float16", "b": "bfloat16", "c": "int8", "u": "uint8"}
    body = "variable = 0.5\n" + "".join(f"{name} = tl.zeros((4,), tl.{dtype})\n" for name, dtype in types.items())
    body += "".join(f"tl.static_assert(({e}).dtype.name == '{t}', '{e}')\n" for e, t in PROMOTIONS.items())
    body += "tl.static_assert(u.dtype.int_signedness == tl.dtype.SIGNEDNESS.UNSIGNED)\n"
    body += "tl.static_assert(h.dtype.kind() == tl.dtype.KIND.FLOATING and h.shape.values == (4,))\n"
    assert interpret(body + "tl.store(out, 1)", ints(1)) == 1


def test_returns_from_nested_branches_and_unrolled_loops(launch: Launch) -> None:
    helper = """
        def classify(n):
            total = n * 2
            if n > 2:
                if n % 2 == 0:
                    return total, 1
                total += 100
            else:
                if n == 1:
                    return -1, n
                else:
                    bonus = n + 7
                total += bonus
            for k in STEPS(3):
                if n == 5 + 2 * k:
                    return k, total
                total += 1
            return total, 0
    """
    names: dict[str, Any] = {"STEPS": range}
    exec(textwrap.dedent(helper), names)
    body = "n = tl.program_id(0)\na, b = classify(n)\ntl.store(out + 2 * n, a)\ntl.store(out + 2 * n + 1, b)"
    before = "STEPS = tl.static_range\n@triton.jit" + textwrap.dedent(helper)
    expected = [part for n in range(12) for part in names["classify"](n)]
    assert launch(body, ints(24), before=before, grid=12).tolist() == expected


def test_loops_carry_tuples_aggregates_and_constants(launch: Launch) -> None:
    before = """
        from typing import NamedTuple

        class Pair(NamedTuple):
            low: int
            high: int

        @triton.aggregate
        class Counter:
            value: tl.tensor
            STEP: tl.constexpr = 2

            @triton.jit
            def next(self):
                return Counter(self.value + self.STEP)

        @triton.jit
        def grow(start, n, *, BY: tl.constexpr):
            for _ in range(n):
                if BY < 0:
                    BY = 0
                start += tl.arange(0, BY).numel
            return start
    """
    body = """
        pair = Pair(0, 1)
        counter = Counter(n)
        for i in range(n, 0, -2):
            pair = Pair(pair.high, pair.low + pair.high * i)
            counter = counter.next()
        tl.store(out, pair.high)
        tl.store(out + 1, counter.value)
        tl.store(out + 2, grow(10, n, BY=4))
        tl.store(out + 3, 0 < n <= 5)
    """
    assert launch(body, ints(4), before=before, n=5).tolist() == [21, 11, 30, 1]


@pytest.mark.parametrize("call", ["sort(v, 0)", "topk(v, 4, descending=False)", "topk(v, 1)", "topk(v, 2, 0)"])
def test_sorting(launch: Launch, call: str) -> None:
    x = RANDOM.integers(-20, 20, (8, 32)).astype(np.float32)
    expected = {
        "sort(v, 0)": np.sort(x, 0),
        "topk(v, 4, descending=False)": np.sort(x, 1)[:, :4],
        "topk(v, 1)": x.max(1, keepdims=True),
        "topk(v, 2, 0)": np.sort(x, 0)[::-1][:2],
    }[call].copy()
    body = f"v = tl.load(x + {tile(8, 32)})\ntl.store(out + {tile(*expected.shape)}, tl.{call})"
    assert np.array_equal(launch(body, np.zeros(expected.shape, np.float32), x=x), expected)


def test_rearrangements(launch: Launch) -> None:
    x = np.arange(32, dtype=np.int32).reshape(4, 8)
    body = f"""
        v = tl.load(x + {tile(4, 8)})
        tl.store(out + {tile(4, 16)}, tl.cat(v, -v, dim=1))
        tl.store(out + 64 + {tile(8, 8)}, tl.cat(v, tl.squeeze(tl.unsqueeze(-v, 0), 0)))
        tl.store(out + 128 + tl.arange(0, 64), tl.bitonic_merge(tl.cat(v.ravel(), v.ravel().flip())))
    """
    expected = [np.hstack([x, -x]), np.vstack([x, -x]), np.repeat(x, 2)]
    assert launch(body, ints(192), x=x).tolist() == np.concatenate([e.ravel() for e in expected]).tolist()


def test_a_histogram_of_wide_integers(launch: Launch) -> None:
    x = np.array([0, 3, 3, 2**32 + 1, -(2**32), -1, 4, 2], np.int64)
    body = "tl.store(out + tl.arange(0, 4), tl.histogram(tl.load(x + tl.arange(0, 8)), 4))"
    assert launch(body, np.zeros(4, np.int32), x=x).tolist() == [1, 0, 1, 2]


def test_the_type_of_a_tuple(interpret: Launch) -> None:
    body = """\
        pair = (tl.zeros([2], tl.float16), (tl.program_id(0).to(tl.int8), None, "text"))
        tl.store(out, pair.type[0].element_ty.primitive_bitwidth + pair.type.types[1][0].primitive_bitwidth)
    """
    assert interpret(body, np.zeros(1, np.int32)).tolist() == [24]


def test_map_elementwise(launch: Launch) -> None:
    before = """
        @triton.jit
        def gcd(a, b):
            if b == 0:
                return a
            return a % b

        @triton.jit
        def swap(a0, a1, b0, b1):
            return a1, a0, b0 + b1, b0 - b1
    """
    body = """
        i = tl.arange(0, 8)
        tl.store(out + i, tl.map_elementwise(gcd, i + 10, i))
        swapped, mixed = tl.map_elementwise(swap, i, i * i, pack=2)
        tl.store(out + 8 + i, swapped)
        tl.store(out + 16 + i, mixed)
    """
    expected = [10, 0, 0, 1, 2, 0, 4, 3, 1, 0, 3, 2, 5, 4, 7, 6, 1, -1, 13, -5, 41, -9, 85, -13]
    assert launch(body, ints(24), before=before).tolist() == expected


@pytest.mark.parametrize(("precision", "bound"), [("tf32x3", 2e-5), ("bf16x3", 5e-4), ("bf16x6", 2e-5)])
def test_dots_of_extended_precision(launch: Launch, precision: str, bound: float) -> None:
    a, b = RANDOM.standard_normal((2, 32, 32)).astype(np.float32)
    body = f"i = {tile(32, 32)}\ntl.store(out + i, tl.dot(tl.load(a + i), tl.load(b + i), None, '{precision}'))"
    assert np.abs(launch(body, np.zeros_like(a), a=a, b=b) - a.astype(float) @ b).max() < bound


def test_scaled_dot_decodes_fp4_and_the_extreme_scales(launch: Launch) -> None:
    packed = RANDOM.integers(0, 256, (16, 16)).astype(np.uint8)
    packed[0] |= 0x44  # Values of two or more stay normal under the smallest scale.
    scales = np.array([0, 255, *range(120, 134)], np.uint8)
    body = f"""
        identity = (tl.arange(0, 32)[:, None] == tl.arange(0, 32)).to(tl.bfloat16)
        a, s = tl.load(x + {tile(16, 16)}), tl.load(scales + {tile(16, 1)})
        tl.store(out + {tile(16, 32)}, tl.dot_scaled(a, s, "e2m1", identity, None, "bf16"))
    """
    magnitudes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    values = np.concatenate([magnitudes, -magnitudes])[np.stack([packed & 15, packed >> 4], -1).reshape(16, 32)]
    expected = values * np.where(scales == 255, np.nan, 2.0 ** (scales - 127.0))[:, None]
    got = launch(body, np.zeros((16, 32), np.float32), x=packed, scales=scales)
    np.testing.assert_array_equal(got, expected)


def test_fp8_with_the_bias_15(launch: Launch) -> None:
    x = np.array([0, 1, -1.75, 5, 0.0625, 1.0625, 1.1875, 2**-17], np.float32)
    body = "i = tl.arange(0, 8)\ntl.store(out + i, tl.load(x + i).to(tl.float8e4b15))"
    assert launch(body, np.zeros_like(x), x=x).tolist() == [0, 1, -1.75, 1.75, 0.0625, 1, 1.25, 2**-17]


def test_a_cache_modifier_by_position(interpret: Launch) -> None:
    body = "tl.store(out, tl.load(x, True, 0, (), '', '.cg') + tl.load(x, True, 0, '.ca'), None, (), '.cs')"
    assert interpret(body, ints(1), x=np.array([4], np.int32)) == 8


def test_any_nonzero_is_stored_as_true(launch: Launch) -> None:
    got = launch("i = tl.arange(0, 4)\ntl.store(out + i, i * 256)", np.zeros(4, bool))
    assert got.view(np.uint8).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float16, np.int32, np.float64])
def test_atomic_load_and_store(launch: Launch, dtype: type) -> None:
    body = "i = tl.arange(0, 8)\ntl.atomic_store(out + i, tl.atomic_load(x + i) + 1, mask=i != 2)"
    assert launch(body, np.zeros(8, dtype), x=np.arange(8).astype(dtype)).tolist() == [1, 2, 0, 4, 5, 6, 7, 8]


def test_atomic_poll(launch: Launch) -> None:
    body = """
        i = tl.arange(0, 4)
        tl.store(out, tl.atomic_poll(x + 1, 7))
        tl.store(out + 1 + i, tl.atomic_poll(x + i, 7, timeout_ns=1000))
    """
    assert launch(body, ints(5), x=np.array([0, 7, 7, 1], np.int32)).tolist() == [1, 0, 1, 1, 0]


def test_descriptors_gather_scatter_and_update(launch: Launch) -> None:
    x = np.arange(96, dtype=np.int32).reshape(6, 16)
    body = """
        source = tl.make_tensor_descriptor(x, (6, 16), (16, 1), (1, 16))
        rows = tl.arange(0, 8)
        tl.make_tensor_descriptor(out, (8, 16), (16, 1), (1, 16)).scatter(source.gather(6 - rows, 4), rows, 0)
        tl.debug_barrier()
        tl.make_tensor_descriptor(out, (8, 16), (16, 1), (4, 8)).atomic_add((6, 8), tl.full((4, 8), 1000, tl.int32))
    """
    expected = np.zeros((8, 16), np.int32)
    expected[1:7, :12] = x[::-1, 4:]
    expected[6:, 8:] += 1000
    assert np.array_equal(launch(body, ints(128).reshape(8, 16), x=x), expected)


def test_packed_inline_assembly_and_external_functions(launch: Launch) -> None:
    before = """
        @tl.core.extern
        def count(x, _semantic=None):
            symbols = {(tl.int32,): ("__nv_popc", tl.int32)}
            return tl.core.extern_elementwise("", "", [x], symbols, is_pure=True, _semantic=_semantic)
    """
    body = """
        i = tl.arange(0, 512)
        flipped = tl.inline_asm_elementwise("not.b32 $0, $1;", "=r,r", [i.to(tl.uint8)], tl.uint8, True, 4)
        tl.store(out + i, count(flipped.to(tl.int32)))
    """
    assert launch(body, ints(512), before=before).tolist() == [(~i & 255).bit_count() for i in range(512)]


MODULES = {
    "environment": "import os\nN = 1 if os.environ.get('TRITONC_A') or 'TRITONC_B' in os.environ else 3",
    "version": "from packaging.version import parse\nif parse(triton.__version__) >= parse('3.2'):\n N = 3",
    "failed import": "try:\n from triton.language import nothing\n N = 1\nexcept ImportError:\n N = 3",
    "failed attribute": "try:\n tl.nothing\nexcept KeyError:\n N = 1\nexcept AttributeError:\n N = 3",
    "rebinding": "N = 1\nM = N\nN += M\nN, M = N + 1, 0",
    "loop": "import torch\nL = []\nprint(torch.ones(1))\nfor i in range(3):\n L.append(i)\nN = sum(L)",
    "order of changes": "L = [1]\nA = len(L)\nL.append(2)\nN = len(L) + A",
    "attribute": "class C:\n n: int = 1\nc = C()\nc.n = 3\nN = c.n",
    "either value": "import torch\nN = tl.constexpr(3) if torch.cuda.is_available() else 3",
    "limits of types": "import torch\nN = int(torch.finfo(torch.half).max) - 65374 - torch.iinfo(torch.int8).max",
    "same either way": "import torch\nN = 1\nif torch.cuda.is_available():\n N = 3\nelse:\n N = 3",
    "false either way": "import torch\nN = 1 if torch.cuda.is_available() and False else 3",
    "enumeration": "from enum import *\nclass E(IntEnum):\n A = -4\n B = auto()\nN = -E(E.B).value",
    "flags": "import enum\nclass E(enum.IntFlag):\n A = enum.auto()\n B = enum.auto()\nN = E.A | E.B",
    "limits of floats": "import sys, torch\nN = torch.finfo(torch.float8_e4m3fnuz).max / 80 + sys.float_info.min",
    "main guard": "N = 3\nif __name__ == '__main__':\n N = 1",
    "sibling": "from sibling import *",
    "package": "import package.inner\nN = package.inner.N",
    "re-export": "from package import ALIAS as N",
    "plain helper": "def f(n):\n while n > 3:\n  n //= 2\n return n\nN = tl.constexpr(f(100))",
    "target": "N = 3 if tl.target_info.current_target().warp_size > 0 else 1",
}


@pytest.mark.parametrize("name", MODULES)
def test_module_level_names(interpret: Launch, name: str) -> None:
    Path("package").mkdir()
    Path("package/__init__.py").write_text("import missing\nfrom .inner import N as ALIAS\n")
    Path("package/inner.py").write_text("from . import other\nimport package\nN = other.N + 1\n")
    Path("package/other.py").write_text("N = 2\n")
    Path("sibling.py").write_text("N = 3\nraise SystemExit\n")
    assert interpret("tl.store(out, N)", ints(1), before=MODULES[name]) == 3


def test_a_package_whose_folders_have_no_init(tritonc: Tritonc) -> None:
    folder = Path("package/a/b/c/d")
    folder.mkdir(parents=True)
    Path("package/sizes.py").write_text("N = 3\n")
    write_kernel("", "tl.static_print(N)", "from package.sizes import N")
    assert "note: 3" in tritonc("run", Path("k.py").rename(folder / "k.py"), "-d", "interpreter", "-g", "1")


def test_a_define_answers_for_host_code(interpret: Launch) -> None:
    before = "import torch\nFAST = torch.cuda.is_available()\nif FAST:\n N = 1\nelse:\n N = 2"
    assert interpret("tl.store(out, N)", ints(1), "-DFAST=False", before=before) == 2


def test_triton_through_a_missing_package(interpret: Launch) -> None:
    before = """
        from somewhere.utils import tl, triton, is_new
        if is_new():
            from triton.language.extra.libdevice import rsqrt
        else:
            from triton.language.math import rsqrt
    """
    assert interpret("tl.store(out, 10 * rsqrt(n * 1.0))", ints(1), before=before, n=4) == 5


def test_helpers_of_inductor(interpret: Launch) -> None:
    x = RANDOM.standard_normal(16).astype(np.float32)
    body = """
        i = tl.arange(0, 16)
        v = tl.load(x + i)
        mean, m2, _ = triton_helpers.welford(v, tl.zeros_like(v), tl.zeros_like(v) + 1, 0)
        top, total = triton_helpers.online_softmax_reduce(v, 1.0, 0, False)
        results = mean, m2, top + tl.log(total), triton_helpers.min_with_index(v, i, 0)[1]
        results += triton_helpers.div_floor_integer(n, 2), triton_helpers.remainder_integer(n, 2)
        for j in tl.static_range(6):
            tl.store(out + j, results[j])
    """
    got = interpret(
        body, np.zeros(6, np.float32), before="from torch._inductor.runtime import triton_helpers", x=x, n=-7
    )
    np.testing.assert_allclose(got, [x.mean(), 16 * x.var(), np.log(np.exp(x).sum()), x.argmin(), -4, 1], rtol=1e-5)


@pytest.mark.parametrize("descending", [False, True])
def test_inductor_sorts_and_searches(interpret: Launch, descending: bool) -> None:
    x = np.array([3, 1, np.nan, 1, -0.5, 0, 48, 7], np.float32)
    body = f"""
        i = tl.arange(0, 8)[None, :]
        v = tl.load(x + i)
        tl.store(out + i, helpers.sort_with_index(v, i.to(tl.int16), 7, 1, stable=True, descending={descending})[1])
        found = helpers.bucketize_binary_search(v, edges, 5, 5, 1, 0, tl.int32, {descending}, None, None, None)
        tl.store(out + 8 + i, found)
        tl.store(out + 16 + i, helpers.frexp(v)[0] * 4)
        tl.store(out + 24 + i, helpers.frexp(v)[1])
    """
    edges = np.array([0, 1, 1, 5, 7], np.float32)
    before = "from torch._inductor.runtime import triton_helpers as helpers"
    got = interpret(body, np.zeros((4, 8), np.float32), before=before, x=x, edges=edges)
    order = [2, 6, 0, 1, 3, 5, 4, 7] if descending else [4, 5, 1, 3, 0, 6, 2, 7]
    buckets = np.searchsorted(edges, x, "right" if descending else "left")
    np.testing.assert_array_equal(got, [order, buckets, np.frexp(x)[0] * 4, np.frexp(x)[1]])


def test_labels_and_private_names(interpret: Launch) -> None:
    body = """
        i = tl.arange(0, 4)
        with pl.scope("sum"):
            with tl.async_task([0]):
                i = i.__rsub__(5).__mul__(i)
        top, index = tl.reduce((i, tl.arange(0, 4)), 0, tl.standard._argmax_combine_tie_break_left)
        tl.store(out, top * 10 + index)
        tl.store(out + 1, tl.umulhi(top, 0xD2511F53))
    """
    assert interpret(body, ints(2), before="import triton.profiler.language as pl").tolist() == [62, 4]


def test_rarer_scalar_assembly(interpret: Launch) -> None:
    def assemble(text: str) -> list[int]:
        body = f"""
            a, b = tl.split(tl.load(x + {tile(4, 2)}))
            tl.store(out + tl.arange(0, 4), tl.inline_asm_elementwise("{text}", "=r,f,f", [a, b], tl.int32, True, 1))
        """
        x = np.array([0.75, -2.5, 100, -np.inf, np.nan, 0.2, -1.5, -5], np.float32)
        return list(interpret(body, ints(4), x=x))

    fp4 = "{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, $1, $2; cvt.u32.u8 $0, t; }"
    assert assemble(fp4) == [0x2C, 0x7F, 0x70, 0xBE]
    assert assemble("{ .reg .pred p; testp.finite.f32 p, $2; selp.b32 $0, 1, 0, p; }") == [1, 0, 1, 1]
    scales = "{ .reg .b16 t; cvt.rp.satfinite.ue8m0x2.f32 t, $1, $2; cvt.u32.u16 $0, t; }"
    assert assemble(scales) == [0x7F81, 0x86FE, 0xFF7D, 0x8082]
    clamped = np.array([-0.75, -100, 0.2, 1.5], np.float32)
    assert assemble("min.xorsign.abs.f32 $0, $1, $2;") == clamped.view(np.int32).tolist()


def test_kernels_in_functions_and_assignments(tritonc: Tritonc) -> None:
    nested = "def {}():\n    N = {}\n    @triton.jit\n    def k():\n        tl.static_print(N)\n"
    assigned = "def plain():\n    tl.static_print(3)\nlate = triton.heuristics({})(triton.jit(plain))\n"
    Path("k.py").write_text(PRELUDE + nested.format("first", 1) + nested.format("second", 2) + assigned)
    for number, name in enumerate(["first.k", "second_k", "late"], 1):
        assert f"note: {number}" in tritonc("run", "k.py", "-n", name, "-d", "interpreter", "-g", "1")


def test_the_manual_lists_every_name(tritonc: Tritonc) -> None:
    write_kernel("", "tl.static_print(' '.join(dir(tl)))")
    names = re.findall(r"note: (.*)", tritonc("run", "k.py", "-d", "interpreter", "-g", "1"))[0].split()
    section = (ROOT / "docs/language.md").read_text().partition("## Names in")[2].partition("\n## ")[0]
    rows = [row.split("|")[2] for row in section.splitlines() if row.startswith("|")]
    assert {name for name in names if not name.startswith("_")} == set(re.findall(r"`(\w+)`", " ".join(rows)))
