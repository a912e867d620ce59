"""A launch sees a decorated kernel as its module has left it."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from cpu_library import SIZE_NOT_BUILT, CpuLibrary, write_project
from host_support import run_function, write_source
from support import Tritonc

SOURCE = """
import torch, host
def zero(a): a["out"].zero_()
def prune(configs, a, **_): return [c for c in configs if c.kwargs["B"] >= a["n"]]
def model(B, n, **_): return B if B >= n else 1e9
def blocks(*sizes): return [triton.Config({{"B": b}}) for b in sizes]
{decorators}
@triton.jit
def k(out, n, B: tl.constexpr):
    tl.atomic_add(out, B)
{edits}
def f(n: int):
    out = torch.full((1,), 1000.0, device="cuda")
    k[(1,)](out, n)
    return out
"""
TUNED = '@triton.autotune(blocks(16, 64, 256), ["n"])'
PICKED = '@triton.heuristics({"B": lambda a: 16})'
BOTH = '@triton.heuristics({"num_warps": lambda a: 2})|' + TUNED
ENTRY = {"signature": {"out": "*fp32", "n": "i32"}, "grid": 1, "buffers": {"out": 1}}
RUN = ["run", "f.py", "-dinterpreter", "--arg=n=50"]
KERNEL = ["-nk", "--arg=out=@out.npy", "--save=out=out.npy"]


def write_module(decorators: str, edits: str) -> None:
    source = SOURCE.format(decorators=decorators, edits=edits).replace("|", "\n")
    write_source(source, {"k": ENTRY, "f": {}})
    np.save("out.npy", np.full(1, 1000, np.float32))


@pytest.mark.parametrize(
    ("decorators", "edits", "expected"),
    [
        (TUNED, "k.configs.pop(0)", 1064),
        (TUNED, "k.configs = k.configs[2:]", 1256),
        (TUNED, 'k.configs[0].kwargs["B"] = 32', 1032),
        (TUNED, "for c in k.configs: c.pre_hook = zero", 16),
        (TUNED, "k.early_config_prune = prune", 1064),
        (TUNED, "k.perf_model, k.configs_top_k = model, 1", 1064),
        (TUNED, "def drop(kernel): del kernel.configs[:2]|drop(k)", 1256),
        (TUNED, "host.log(len(k.configs), k.fn.arg_names)", 1016),
        (TUNED, "k.fn.add_pre_run_hook(lambda *args, **_: args[0].fill_(3))", 19),
        ("def drop(kernel):| kernel.configs.pop(0)| return kernel|@drop|" + TUNED, "", 1064),
        (BOTH, "k.fn.configs = blocks(8)", 1008),
        (BOTH, "k.configs = blocks(8)", 1016),
        (PICKED, 'k.values["B"] = lambda a: 32', 1032),
        (PICKED, 'k.values = {"B": lambda a: 8}', 1008),
        (PICKED + '|@triton.heuristics({"num_warps": lambda a: 2})', 'k.fn.values["B"] = lambda a: 4', 1004),
        (PICKED, "k.fn.add_pre_run_hook(lambda out, n, B, **_: out.fill_(B))", 32),
        (TUNED[:-1] + ', {"perf_model": model, "top_k": 1})', "", 1064),
        (TUNED[:-1] + ', {"perf_model": lambda B, **_: -B, "top_k": 0.5})', "", 1256),
        (TUNED[:-1] + ', {"perf_model": lambda **_: host.time(), "top_k": 1, "early_config_prune": prune})', "", 1064),
    ],
)
def test_an_edit_counts(tritonc: Tritonc, decorators: str, edits: str, expected: int) -> None:
    write_module(decorators, edits)
    tritonc(*RUN, *KERNEL)
    assert np.load("out.npy") == expected
    assert run_function(tritonc, Path("f.py"), "f", 1, n=50)[0] == expected


@pytest.mark.parametrize(
    ("decorators", "edits"),
    [
        (TUNED, "k.configs.pop(host.index)"),
        (TUNED, "host.sort(k.configs)"),
        (TUNED, "if host.yes: k.configs = blocks(8)"),
        (TUNED, "k.early_config_prune = host.prune"),
        (TUNED, "def drop(kernel): kernel.configs.pop(host.index)|drop(k)"),
        (TUNED, "for kernel in (host.kernel, k): kernel.configs.pop(0)"),
        (TUNED, "k.run = lambda *args, **kwargs: None"),
        ("@host.wrap|" + TUNED, "k.configs = blocks(8)"),
        (BOTH, "if host.yes: k.fn.configs.pop(0)"),
        (PICKED, 'k.values["B"] = host.pick'),
        (PICKED, "k.fn.add_pre_run_hook(host.hook)"),
        (PICKED, "if host.yes: k.fn.add_pre_run_hook(print)"),
        (PICKED, "k.fn.pre_run_hooks.append(print)"),
    ],
)
def test_an_edit_that_only_the_host_knows_is_an_error(tritonc: Tritonc, decorators: str, edits: str) -> None:
    write_module(decorators, edits)
    assert "f.py:" in tritonc(*RUN, *KERNEL, status=1)
    assert "f.py:" in tritonc(*RUN, "-nf", status=1)


def test_a_model_picks_at_each_launch(tritonc: Tritonc) -> None:
    decorator = TUNED[:-1] + ', {"perf_model": model, "top_k": 1})'
    write_project(SOURCE.format(decorators=decorator, edits=""), {"k": ENTRY})
    call = CpuLibrary(tritonc)
    for n, block in [(16, 16), (17, 64), (65, 256), (257, 16)]:
        out = np.zeros(1, np.float32)
        assert call("k", out, n) == 0 and out == block


def test_a_caller_must_pass_what_a_heuristic_gives(tritonc: Tritonc) -> None:
    source = """
@triton.heuristics({"half": lambda a: a["n"] // 2, "share": lambda a: 1 / a["n"]})
@triton.jit
def k(out, n, half, share):
    tl.store(out, half + share)
"""
    write_project(source, {"k": {"grid": 1, "signature": "*fp32, i32, i32, fp32"}})
    call, out = CpuLibrary(tritonc), np.zeros(1, np.float32)
    assert call("k", out, 8, 4, 0.125) == 0 and out == 4.125
    assert call("k", out, 7, 3, 1 / 7) == 0
    assert call("k", out, 8, 0, 0.125) == call("k", out, 8, 4, 0.126) == SIZE_NOT_BUILT
    assert CpuLibrary(tritonc, "--no-hooks")("k", out, 8, 0, 0.5) == 0 and out == 0.5
