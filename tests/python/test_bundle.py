"""Bundles. Triton's interpreter runs what is recorded, and the CPU target what is served."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import pytest
from support import BRIDGE_PYTHON, PRELUDE, TORCH_START, Tritonc, bridge

pytestmark = pytest.mark.skipif(not BRIDGE_PYTHON.exists(), reason="PyTorch is not installed; tools/test installs it")

HELPERS = f"""{PRELUDE}STEP = tl.constexpr(1)

@triton.jit
def step(value):
    return value + STEP
"""

PROGRAM = f"""{PRELUDE}{TORCH_START}
import sys
import helpers

@triton.jit
def scale(x, bias, n, factor, BLOCK: tl.constexpr, ZERO: tl.constexpr = 0.0):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = helpers.step(tl.load(x + i, i < n) * factor)
    if bias is not None:
        value += tl.load(bias)
    tl.store(x + i, value, i < n)

@triton.autotune([triton.Config({{"BLOCK": 2}}), triton.Config({{"BLOCK": 8}})], key=["n"], do_bench=lambda call, **_: [
    abs(math.log(call.__closure__[call.__code__.co_freevars.index("current")].cell_contents["BLOCK"] ** 3 / SIZE))] * 3)
@triton.heuristics({{"DOUBLE": lambda arguments: 2 * arguments["BLOCK"]}})
@triton.jit
def tuned(out, n, BLOCK: tl.constexpr, DOUBLE: tl.constexpr):
    tl.store(out, DOUBLE)

@triton.jit
def paired(pair, width):
    tl.store(pair[0] + tl.arange(0, width), pair[1])

def scaled(n=5, dtype=torch.float32, bias=None, **options):
    x = torch.ones(8, dtype=dtype)
    scale[lambda meta: (triton.cdiv(5, meta["BLOCK"]),)](x, bias, n, 2.0, **({{"BLOCK": 4}} | options))
    return x[4].item()

def chosen(n):
    global SIZE
    SIZE, out = n, torch.zeros(1)
    tuned[1,](out, n)
    return out.item()

def pair(value):
    out = torch.zeros(1)
    paired[1,]((out, value), 1)
    return out.item()

def attempt(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except Exception as error:
        return str(error)

import math
for text in sys.argv[1:]:
    print(eval(text))
"""


def build(tritonc: Tritonc, *options: str, status: int = 0) -> str:
    return bridge(
        "--build", "my bundle", "--tritonc", tritonc.path, *options, status=status, python=Path(sys.executable)
    )


def serve(*expressions: str) -> list[str]:
    """With no GPU, any launch that reached Triton's compiler would fail."""
    return bridge("--bundle", "my bundle", "program.py", *expressions).splitlines()


@pytest.fixture(scope="module")
def recorded(executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("recorded")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("program.py").write_text(PROGRAM)
        Path("helpers.py").write_text(HELPERS)
        launches = ["scaled()", "scaled(bias=torch.ones(1))", "chosen(8)", "chosen(500)"]
        output = bridge("--record", "my bundle", "program.py", *launches, interpret=True)
        assert output.split() == ["3.0", "4.0", "4.0", "16.0"]
        # The build must not read the program, which may have been edited since.
        Path("helpers.py").unlink()
        assert "4 variants for cpu, sm_90 in" in build(Tritonc(executable), "--target=cpu,sm_90")
        Path("helpers.py").write_text(HELPERS)
    return folder


@pytest.fixture(autouse=True)
def project(recorded: Path, tritonc: Tritonc) -> None:
    shutil.copytree(recorded, ".", dirs_exist_ok=True)


def test_launches_are_served_and_misses_join_the_next_build(tritonc: Tritonc) -> None:
    misses = [
        "scaled, BLOCK=8",
        "scaled, dtype=torch.float64",
        "scaled, n=2**31",
        "scaled, ZERO=-0.0",
        "scaled, ZERO=False",
    ]
    misses += ["scaled, num_warps=2", "pair, 7"]
    attempts = [f"attempt({miss})" for miss in misses]
    lines = serve("scaled(), scaled(), scaled(4), scaled(bias=torch.ones(1))", "chosen(9), chosen(1000)", *attempts)
    assert lines[:2] == ["(3.0, 3.0, 1.0, 4.0)", "(4.0, 16.0)"]
    assert len(lines) == 9 and all("the bundle lacks" in line and "now recorded" in line for line in lines[2:])
    assert "`scale(x: *fp32, bias=None, n: i32, factor: fp32, BLOCK=8, ZERO=0.0)` with num_warps=4" in lines[2]
    assert "11 variants for cpu in" in build(tritonc)
    assert serve(*attempts, "pair(8)") == [*["3.0"] * 6, "7.0", "8.0"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("program.py", "* factor", "* factor * 2"),
        ("helpers.py", "value + STEP", "value - STEP"),
        ("helpers.py", "(1)", "(2)"),
    ],
)
def test_an_edited_kernel_is_not_served(name: str, old: str, new: str) -> None:
    Path(name).write_text(Path(name).read_text().replace(old, new))
    lacking, unchanged = serve("attempt(scaled)", "chosen(8)")
    assert "the bundle lacks `scale(" in lacking and unchanged == "4.0"


def test_an_edit_in_a_running_program_is_not_served() -> None:
    Path("program.py").write_text("# A comment moves every line.\n" + PROGRAM)
    change = "setattr(helpers, 'STEP', tl.constexpr({})) or attempt(scaled)"
    patch = "helpers.step._unsafe_update_src(helpers.step.src.replace('+', '-')) or attempt(scaled)"
    first, changed, restored, patched = serve("scaled()", change.format(2), change.format(1), patch)
    assert first == restored == "3.0" and "lacks" in changed and "lacks" in patched


def test_triton_runs_a_miss_only_if_asked() -> None:
    before = len(list(Path("my bundle/launches").iterdir()))
    launches = ["scaled(), scaled(BLOCK=8), scaled(BLOCK=8)"]
    assert (
        bridge("--bundle", "my bundle", "--fall-back", "program.py", *launches, interpret=True) == "(3.0, 3.0, 3.0)\n"
    )
    assert len(list(Path("my bundle/launches").iterdir())) == before + 1


def test_no_other_way_leads_to_the_compiler() -> None:
    # Debian's PyTorch has no `torch.compile`, so this stands in for the module that its generated code calls.
    Path("later/_inductor").mkdir(parents=True)
    Path("later/_inductor/__init__.py").touch()
    Path("later/_inductor/async_compile.py").write_text("class AsyncCompile:\n    def triton(self, *_): return 'JIT'\n")
    inductor = "torch.__path__.append('later') or __import__('torch._inductor.async_compile')._inductor.async_compile"
    generated = f"attempt(({inductor}).AsyncCompile().triton, 'fused_0', '')"
    source = "triton.compiler.ASTSource(paired, {'pair': ('*fp32', 'i32'), 'width': 'constexpr'}, {'width': 1})"
    direct = f"attempt(triton.compile, {source}, triton.backends.compiler.GPUTarget('cuda', 90, 32))"
    first, second = serve(generated, direct)
    assert "`torch.compile` needs Triton's compiler for `fused_0`" in first
    assert second == "the program asks Triton's compiler for `paired`; allow that with --fall-back"


def test_a_damaged_folder_gets_a_message(tritonc: Tritonc) -> None:
    Path("my bundle/kernels.so").write_text("mine")
    assert "is not a bundle, so it is not replaced" in build(tritonc, status=1)
    Path("my bundle/launches/cut.json").write_text("{")
    assert "cut.json is not a recorded launch" in build(tritonc, status=1)
    shutil.rmtree("my bundle")
    assert "has no recorded launches" in build(tritonc, status=1)


NAMES = f"""{PRELUDE}{TORCH_START}
import dataclasses, sys
import magnitudes

class Settings:
    SCALE = 2

Settings.SCALE = 3
TABLE = {{"offset": 10}}

@dataclasses.dataclass(unsafe_hash=True)
class Doubled:
    SCALE: int

    def __post_init__(self):
        self.SCALE *= 2

def make_offset(extra):
    @triton.constexpr_function
    def offset():
        return TABLE["offset"] + extra

    def set_extra(value):
        nonlocal extra
        extra = value

    return offset, set_extra

offset, set_extra = make_offset(0)

@triton.jit
def mixed(out, a, b, SETTINGS: tl.constexpr):
    tl.store(out, magnitudes.peak(a, b))
    tl.store(out + 1, max(a, b))
    tl.store(out + 2, SETTINGS.SCALE + offset())

@triton.jit
def plain(out):
    tl.store(out, offset())

def launch(settings=Settings):
    out = torch.zeros(3)
    try:
        mixed[1,](out, -5, 2, settings) if settings else plain[1,](out)
    except Exception as error:
        return str(error).partition("(")[0]
    return out.tolist()

for text in sys.argv[1:]:
    print(eval(text))
"""
MAGNITUDES = f"""{PRELUDE}
@triton.jit
def max(a, b):
    return tl.where(tl.abs(a) > tl.abs(b), a, b)

@triton.jit
def peak(a, b):
    return max(a, b)
"""


def test_names_and_objects_mean_what_they_do_in_the_running_program(tritonc: Tritonc) -> None:
    shutil.rmtree("my bundle")
    Path("program.py").write_text(NAMES)
    Path("magnitudes.py").write_text(MAGNITUDES)
    recorded = bridge("--record", "my bundle", "program.py", "launch()", "launch(None)", interpret=True)
    assert recorded.splitlines() == ["[-5.0, 2.0, 13.0]", "[10.0, 0.0, 0.0]"]
    build(tritonc, "--target=cpu")
    for change in ("setattr(Settings, 'SCALE', 4)", "TABLE.update(offset=20)", "set_extra(1)"):
        assert serve("launch()", f"{change} or launch()") == ["[-5.0, 2.0, 13.0]", "the bundle lacks `mixed"]
    assert serve("launch(None)", "TABLE.update(offset=20) or launch(None)")[1] == "the bundle lacks `plain"
    assert "cannot be made again from its fields" in serve("launch(Doubled(4))")[0]
