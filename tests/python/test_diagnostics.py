"""The front end's messages. Most cases are in diagnostics/*.txt, in the format that builtins.txt describes."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

import pytest
from support import PRELUDE, Tritonc

CASES = Path(__file__).parent / "diagnostics"
VARIABLES = "    i = tl.arange(0, 16)\n    f = tl.load(p + i)\n    m = f[:, None] * f\n"


def read_cases() -> list[tuple[str, str]]:
    """Each case is a few lines of code, then `> message`."""
    texts = [re.sub(r"(?m)^#.*\n", "", path.read_text()) for path in sorted(CASES.glob("*.txt"))]
    return [(code.strip("\n"), message) for code, message in re.findall(r"(?ms)(.*?)^> ([^\n]*)", "\n".join(texts))]


def compile_source(tritonc: Tritonc, code: str, status: int = 1, signature: str = "*fp32, i32") -> str:
    module, _, body = code.rpartition("---\n")
    Path("k.py").write_text(f"{PRELUDE}{module}@triton.jit\ndef k(p, n):\n{VARIABLES}{textwrap.indent(body, '    ')}\n")
    options = ["-n", "k", "-d", "interpreter", "-g", "1", "-s", signature, "--arg=p=None", "--arg=n=0"]
    return tritonc("run", "k.py", *options, status=status)


@pytest.mark.parametrize(("code", "message"), read_cases(), ids=lambda text: text[:30])
def test_message(tritonc: Tritonc, code: str, message: str) -> None:
    output = compile_source(tritonc, code)
    assert re.search(rf"(?m)^k\.py:\d+:\d+: (error|warning): .*{re.escape(message)}.*\n.*\n *\^", output), output
    assert "<prelude>" not in output


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("(" * 300 + ")" * 300, "brackets nest deeper than the limit of 200 levels"),
        ("-" * 300 + "1", "nests deeper than the limit of 200 levels"),
        ("".join(" " * depth + "if n:\n" for depth in range(300)), "blocks nest deeper than the limit of 200 levels"),
        ("1" + " + 1" * 6000, "more operators than the limit of 5000"),
        ("if n: pass\n" + "elif n: pass\n" * 3000, "more branches than the limit of 2000"),
        ("#" * 2**24, "larger than the limit of 16 MiB"),
        ("X = 0\n" + "X += 1\n" * 30000 + "---\nX", "too long a chain of definitions"),
        ("".join(f"unknown{i}\n" for i in range(30)), "too many errors"),
    ],
    ids=lambda text: text[:20],
)
def test_a_limit_on_the_size_of_the_source(tritonc: Tritonc, code: str, message: str) -> None:
    assert message in compile_source(tritonc, code)


def test_a_kernel_that_the_host_picks(tritonc: Tritonc) -> None:
    kernel = "    @triton.jit\n    def k():\n        tl.static_print({})\n"
    Path("k.py").write_text(f"{PRELUDE}from host import NEW\nif NEW:\n{kernel.format(1)}else:\n{kernel.format(2)}")
    command = ["run", "k.py", "-d", "interpreter", "-g", "1"]
    assert "which definition of `k` counts is decided by host code" in tritonc(*command, status=1)
    assert "note: 1" in tritonc(*command, "-DNEW=True")
    assert "note: 2" in tritonc(*command, "-DNEW=False")


def test_one_run_shows_several_errors_and_the_calls_on_the_way(tritonc: Tritonc) -> None:
    code = "@triton.jit\ndef helper(x):\n    return tl.dot(x, x[:, :, None].reshape(8, 32))\n---\n"
    assert compile_source(tritonc, code + "a = helper(m)\nb = a + 1\ntl.stor(p, b)") == textwrap.dedent("""\
        k.py:7:12: error: `tl.dot` inner dimensions differ: 16 and 8, of the shapes [16, 16] and [8, 32]
            return tl.dot(x, x[:, :, None].reshape(8, 32))
                   ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        k.py:13:9: note: in this call of `helper`
            a = helper(m)
                ^~~~~~~~~
        k.py:15:5: error: the module `triton.language` has no `stor`; did you mean `store`?
            tl.stor(p, b)
            ^~~~~~~
        """)


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("*fp23, i32", "`*fp23` is not a type"),
        ("*fp32:12, i32", "must be 1 or a power of two"),
        ("*fp32, fp32:16", "does not apply to fp32"),
        ("*fp32, , i32", "expected a type"),
        ("tensordesc<fp16>, i32", "expected a descriptor type"),
        ("*kfp32, i32", "cannot write through a constant pointer"),
    ],
)
def test_signature(tritonc: Tritonc, signature: str, message: str) -> None:
    assert message in compile_source(tritonc, "tl.store(p, n)", signature=signature)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tl.stor(p, 1)", "did you mean `store`?"),
        ("tl.store(p, valeu)", "did you mean `value`?"),
        ("tl.store(p, 1, maks=None)", "did you mean `mask`?"),
        ("value.rehsape(1)", "did you mean `reshape`?"),
        ("p.dtype.element_typ", "did you mean `element_ty`?"),
        ("tl.math.exp22(value)", "did you mean `exp2`?"),
        ("helper()", "needs an argument for `x`"),
        ("break", "a kernel cannot use it"),
    ],
)
def test_check_finds_a_mistake_in_a_dead_branch_of_a_helper(tritonc: Tritonc, line: str, message: str) -> None:
    helper = f"@triton.jit\ndef helper(x, p=0):\n    value = 1\n    while False:\n        {line}\n"
    kernels = "@triton.jit\ndef a():\n    helper(1)\n@triton.jit\ndef b():\n    tl.static_print(HOST)\n"
    Path("k.py").write_text(f"{PRELUDE}import torch\nHOST = torch.get_num_threads()\n{helper}{kernels}")
    output = tritonc("check", "k.py", status=1)
    assert message in output
    assert output.count("error:") == 1
    assert "3 kernels, 2 with errors" in output
