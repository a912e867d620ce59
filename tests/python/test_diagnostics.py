"""tritonc's messages. Most cases are in diagnostics/*.txt, in the format that builtins.txt describes."""

from __future__ import annotations

import functools
import re
import shlex
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from messages import list_messages
from support import PRELUDE, ROOT, Tritonc

CASES = Path(__file__).parent / "diagnostics"
VARIABLES = "    i = tl.arange(0, 16)\n    f = tl.load(p + i)\n    m = f[:, None] * f\n"
RUN = "run k.py -n k -d interpreter --arg=p=None --arg=n=0"


@dataclass(frozen=True)
class Case:
    text: str
    messages: tuple[str, ...]

    def read(self, mark: str) -> list[str]:
        return re.findall(rf"(?m)^{re.escape(mark)} (.*)", self.text)


def read_cases() -> list[Case]:
    text = "".join(re.sub(r"(?m)^#.*\n", "", path.read_text()) for path in sorted(CASES.glob("*.txt")))
    found = re.findall(r"(?ms)(.*?)((?:^> [^\n]*\n)+)", text)
    return [Case(code, tuple(line[2:] for line in lines.splitlines())) for code, lines in found]


@functools.cache
def run_case(tritonc: Tritonc, case: Case) -> str:
    module, _, body = re.sub(r"(?m)^[$%@] .*\n", "", case.text).rpartition("---\n")
    files = {"k.py": f"{PRELUDE}{module}@triton.jit\ndef k(p, n):\n{VARIABLES}{textwrap.indent(body, '    ')}\n"}
    for line in case.read("@"):
        files[line.split()[0]] = line.partition(" ")[2].encode().decode("unicode_escape")
    command = "RUN -g 1 -s '*fp32, i32'"
    for members in case.read("%"):
        files["k.json"] = f'{{"k": {{"signature": "*fp32, i32", {members}}}}}'
        command = "RUN"
    arguments = shlex.split([*case.read("$"), command][0].replace("RUN", RUN))
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), np.zeros(16, np.float32))
        for name, text in files.items():
            Path(folder, name).write_text(text)
        done = subprocess.run([tritonc.path, *arguments], cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode in ((1, 2) if "error: " in done.stderr else (0,)), done.stderr
    return done.stderr


def sides(count: int) -> list[int]:
    return list(range(count))


LARGE_CASES = [
    Case(text + "\n", (message,))
    for text, message in [
        ("(" * 300 + ")" * 300, "brackets nest deeper than the limit of 200 levels"),
        ("-" * 300 + "1", "nests deeper than the limit of 200 levels"),
        ("".join(" " * depth + "if n:\n" for depth in range(300)), "blocks nest deeper than the limit of 200 levels"),
        ("1" + " + 1" * 6000, "more operators than the limit of 5000"),
        ("if n: pass\n" + "elif n: pass\n" * 3000, "more branches than the limit of 2000"),
        ("#" * 2**24 + "\n$ RUN", "larger than the limit of 16 MiB"),
        ("X = ()\nfor _ in range(50000): X = (x for x in X)\n---\ntuple(X)", "too long a chain of definitions"),
        ("".join(f"unknown{i}\n" for i in range(30)) + "$ RUN -g 1 -s '*fp32, i32'", "too many errors"),
        (f"$ RUN -s {'(' * 300}{')' * 300}", "tuples nest deeper than the limit of 200 levels"),
        ('% "grid": ' + "[" * 300, "nesting exceeds the limit of 200 levels"),
        (f'% "configs": [{{"p": {sides(200)}, "n": {sides(200)}}}]', "more than the limit of 20,000 configs"),
        (f'% "constants": {{"p": {sides(200)}, "n": {sides(200)}}}\n$ k.py -t cpu', "limit of 20,000 configs"),
        (f'% "problems": [{{"n": {sides(1001)}, "p": {{"size": 1}}}}]\n$ bench k.py -d cpu', "limit of 1,000 problems"),
    ]
]
ALL_CASES = read_cases() + LARGE_CASES


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case.messages[0][:40])
def test_message(executable: Path, case: Case) -> None:
    output = run_case(Tritonc(executable), case)
    for message in case.messages:
        located = rf"(?m)^k\.(py|json):\d+:\d+: (error|warning): .*{re.escape(message)}.*\n.*\n *\^"
        assert message in output if case.read("$") else re.search(located, output), output
    assert "<prelude>" not in output


def test_every_message_has_a_case(executable: Path) -> None:
    """Covers what a user's files and flags can provoke. The emulator's reports have unit tests."""
    lines = [
        line
        for case in ALL_CASES
        for line in run_case(Tritonc(executable), case).splitlines()
        if any(message in line for message in case.messages)
    ]
    folders = [
        "Autotune",
        "Build",
        "Config",
        "Diagnostics",
        "Driver",
        "Frontend",
        "InlineAsm",
        "Interpreter",
        "LanguageServer",
        "Profile",
        "Runtime",
        "Syntax",
    ]
    messages = [message for folder in folders for message in list_messages(ROOT / "src" / folder)]
    untested = [message for message in messages if not message.is_in("\n".join(lines))]
    exempt = re.findall(r"(?m)^[^#\n].*", (CASES / "exempt.list").read_text())
    assert len(messages) > 300
    lacking = [str(message) for message in untested if not any(text in str(message) for text in exempt)]
    assert not lacking, "these need a case in tests/python/diagnostics:\n" + "\n".join(lacking)
    assert [text for text in exempt if not any(text in str(message) for message in untested)] == []


def test_a_full_disk_is_reported(tritonc: Tritonc) -> None:
    Path("k.py").write_text(PRELUDE)
    with open("/dev/full", "w") as full:
        done = subprocess.run([tritonc.path, "check", "k.py"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr


def test_a_kernel_that_the_host_picks(tritonc: Tritonc) -> None:
    kernel = "    @triton.jit\n    def k():\n        tl.static_print({})\n"
    Path("k.py").write_text(f"{PRELUDE}from host import NEW\nif NEW:\n{kernel.format(1)}else:\n{kernel.format(2)}")
    command = ["run", "k.py", "-d", "interpreter", "-g", "1"]
    assert "which definition of `k` counts is decided by host code" in tritonc(*command, status=1)
    assert "note: 1" in tritonc(*command, "-DNEW=True")
    assert "note: 2" in tritonc(*command, "-DNEW=False")


def test_one_run_shows_several_errors_and_the_calls_on_the_way(tritonc: Tritonc) -> None:
    code = "@triton.jit\ndef helper(x):\n    return tl.dot(x, x[:, :, None].reshape(8, 32))\n---\n"
    assert run_case(tritonc, Case(code + "a = helper(m)\nb = a + 1\ntl.stor(p, b)", ())) == textwrap.dedent("""\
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


def test_check_reports_host_code(tritonc: Tritonc) -> None:
    module = "import torch\nN = torch.get_num_threads()\nWIDE = tl.target_info.is_hip()\n"
    kernel = "@triton.jit\ndef k(p):\n    tl.store(p, N + N + WIDE)\n"
    Path("k.py").write_text(PRELUDE + module + kernel)
    assert re.findall("(?:error|warning): .*", tritonc("check", "k.py")) == [
        "warning: `N` cannot be evaluated at compile time; give its value with `-D N=VALUE`"
    ]
    assert tritonc("check", "k.py", "-DN=2") == "1 kernels, 0 with errors\n"
    for call in ("torch.sigmoid", "triton.tools.mxfp.decode", "triton.compile"):
        Path("k.py").write_text(PRELUDE + module + kernel.replace("N + N", f"{call}(p)"))
        assert re.search("error: .* is host code", tritonc("check", "k.py", status=1))


def test_check_sees_each_helper_that_the_host_may_pick(tritonc: Tritonc) -> None:
    Path("helpers.py").write_text(f"""{PRELUDE}from host import NEW
if NEW:
    @triton.jit
    def pick(x, axis=0, fast=True): return x
else:
    @triton.jit
    def pick(x, axis=0): return tl.summ(x)
""")
    calls = "    choose(1, fast=False)\n    choose(1, axs=0)\n    made(1, other=2)\n"
    Path("k.py").write_text(
        f"{PRELUDE}from helpers import pick\nchoose = pick\nmade = pick(1)\n@triton.jit\ndef k():\n{calls}"
    )
    assert re.findall("error: (.*)", tritonc("check", "k.py", status=1)) == [
        "`choose` has no parameter `axs`; did you mean `axis`?",
        "the module `triton.language` has no `summ`; did you mean `sum`?",
    ]
