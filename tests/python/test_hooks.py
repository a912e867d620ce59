"""`where`, `early_config_prune`, `pre_hook` and heuristics decide what a launch does."""

from __future__ import annotations

import json
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from cpu_library import SIZE_NOT_BUILT, CpuLibrary, write_project
from support import Tritonc, require, run

ROW_SUM = """
@triton.autotune(
    [triton.Config({{"BLOCK": b}}, num_warps=w) for b, w in [(16, 1), (16, 2), (16, 4), (64, 4), (256, 4)]],
    key=["n"], prune_configs_by={{"early_config_prune": {prune}, "perf_model": torch.guess, "top_k": 1}})
@triton.jit
def k(x: "*fp32", out: "*fp32", n: tl.int32, BLOCK: tl.constexpr, WIDE: tl.constexpr = False):
    i = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(x + i, mask=i < n, other=0.0)))
    tl.store(out + 1, BLOCK)
"""
FITS = 'lambda configs, args, **kw: [c for c in configs if c.kwargs["BLOCK"] >= args["n"]]'
PROBLEMS = [{"n": [8, 50], "x": {"size": "n", "fill": 1}, "out": {"size": 2, "tolerance": 10}}]
ONES = np.ones(1000, np.float32)


def write_row_sum(prune: str = FITS, helpers: str = "", **entry: Any) -> None:
    write_project("import torch\n" + helpers + ROW_SUM.format(prune=prune), {"k": {"grid": 1, **entry}})


def blocks(call: CpuLibrary, sizes: list[int], *others: Any) -> list[int | None]:
    """The block that each launch takes, after checking its sum."""
    taken: list[int | None] = []
    for n in sizes:
        out = np.zeros(2, np.float32)
        status = call("k", ONES, out, n, *others)
        assert (status, out[0]) in [(0, n), (SIZE_NOT_BUILT, 0)]
        taken.append(None if status else int(out[1]))
    return taken


def store_winners(winners: list[str], rejected: list[list[str]]) -> None:
    stored = json.loads(Path("k.tuned.json").read_text())
    stored["entries"][0]["target"] = "cpu"
    for problem, winner, losers in zip(stored["entries"][0]["problems"], winners, rejected, strict=True):
        problem["timings"] = [{"config": f"{winner} num_stages=3", "microseconds": 1}]
        problem["rejected"] = [{"config": f"{loser} num_stages=3", "reason": "it differs"} for loser in losers]
    Path("k.tuned.json").write_text(json.dumps(stored))


@pytest.mark.parametrize(
    ("prune", "entry"),
    [
        (FITS, {}),
        ('lambda cs, args, n, **kw: list(filter(lambda c: not n > c.kwargs["BLOCK"], cs))', {}),
        ("None", {"where": "BLOCK >= n"}),
        ("lambda cs, args, **kw: torch.pick(cs)", {"where": "n / BLOCK <= 1"}),
        (FITS, {"configs": [{"BLOCK": [16, 64, 256]}]}),
    ],
)
def test_an_untuned_launch_takes_the_first_config_allowed(tritonc: Tritonc, prune: str, entry: dict[str, Any]) -> None:
    write_row_sum(prune, **entry)
    assert blocks(CpuLibrary(tritonc), [1, 16, 17, 64, 65, 256, 257]) == [16, 16, 64, 64, 256, 256, None]
    assert len(json.loads(Path("k.manifest.json").read_text())["functions"][0]["cases"]) == 3


def test_pruning_may_be_passed_in_a_dict_and_read_an_outer_heuristic(tritonc: Tritonc) -> None:
    source = ROW_SUM.replace("prune_configs_by={{", "**dict(prune_configs_by={{").replace("1}})\n", "1}}))\n")
    source = source.replace("torch.guess", "None").format(
        prune='lambda cs, args, WIDE, **kw: [c for c in cs if c.kwargs["BLOCK"] > 64 * WIDE]'
    )
    write_project('@triton.heuristics({"WIDE": lambda a: a["n"] > 16})' + source, {"k": {"grid": 1}})
    assert blocks(CpuLibrary(tritonc), [16, 17]) == [16, 256]


def test_pruning_holds_for_run_and_for_a_forced_or_a_fixed_config(tritonc: Tritonc) -> None:
    write_row_sum()
    np.save("x.npy", ONES)
    command = ["run", "k.py", "-d", "interpreter", "--arg=x=@x.npy", "--arg=out=@x.npy", "--save=out=out.npy"]
    tritonc(*command, "--arg=n=200")
    assert np.load("out.npy")[0] == 200
    assert "no config allows these arguments" in tritonc(*command, "--arg=n=300", status=1)
    call = CpuLibrary(tritonc)
    assert call.library.k_force_config(0) == 0 and call("k", ONES, np.zeros(2, np.float32), 17) == -10
    assert blocks(CpuLibrary(tritonc, "-g1", "-s", "*fp32, *fp32, i32, 32, False"), [32, 33]) == [32, None]
    write_row_sum(constants={"BLOCK": [16, 32]})
    assert blocks(CpuLibrary(tritonc), [32, 33], 32) == [32, None]


def test_pruning_may_change_make_and_fall_back_on_configs(tritonc: Tritonc) -> None:
    prune = """
def prune(configs, args, **kwargs):
    if kwargs["WIDE"]:
        return [triton.Config({"BLOCK": min(max(triton.next_power_of_2(args["n"]), 128), 512)})]
    for config in configs:
        config.kwargs["BLOCK"] *= 2
    return [c for c in configs if c.kwargs["BLOCK"] == 32 >= args["n"]] or configs[-1:]
"""
    write_row_sum("prune", prune, constants={"WIDE": [False, True]})
    call = CpuLibrary(tritonc)
    assert blocks(call, [32, 33, 300], False) == [32, 512, 512]
    assert blocks(call, [32, 129, 300], True) == [128, 256, 512]


def test_a_pruned_config_is_not_compared_and_wins_no_other_launch(tritonc: Tritonc) -> None:
    write_row_sum(problems=PROBLEMS)
    output = tritonc("tune", "k.py", "--device=interpreter")
    assert re.search(r"n=8 +[\d.]+ +5 +0 .*\n *n=50 +[\d.]+ +2 +0 ", output), output
    store_winners(["BLOCK=16 num_warps=2", "BLOCK=64 num_warps=4"], [[], []])
    call = CpuLibrary(tritonc)
    assert call.messages == ""
    assert blocks(call, [8, 16, 17, 64, 65, 257]) == [16, 16, 64, 64, 256, None]


def test_a_config_that_went_wrong_serves_only_what_it_won(tritonc: Tritonc) -> None:
    write_row_sum(problems=PROBLEMS)
    tritonc("tune", "k.py", "--device=interpreter")
    store_winners(["BLOCK=64 num_warps=4", "BLOCK=256 num_warps=4"], [[], ["BLOCK=64 num_warps=4"]])
    assert blocks(CpuLibrary(tritonc), [7, 8, 9, 50]) == [256, 64, 256, 256]


def test_wrong_configs_do_not_outvote_the_right_one(tritonc: Tritonc) -> None:
    problems = [{"n": 50, "x": {"size": "n", "fill": 1}, "out": 2}]
    write_row_sum("None", configs=[{"BLOCK": 16, "WIDE": [0, 1, 2]}, {"BLOCK": 64}], problems=problems)
    assert "say with `where` which are right" in tritonc("tune", "k.py", "--device=interpreter", status=1)
    assert not Path("k.tuned.json").exists()


SPELLED = """
CONFIGS = [triton.Config({{"BLOCK": b}}) for b in (16, 64)]
PRUNE = {{"early_config_prune": {fits}}}
{before}
@triton.jit
def k(x: "*fp32", out: "*fp32", n: tl.int32, BLOCK: tl.constexpr = 8):
    i = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(x + i, mask=i < n, other=0.0)))
    tl.store(out + 1, BLOCK)
{after}
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from triton import autotune as tune\n@tune(CONFIGS, [], PRUNE)", ""),
        ("tuned = triton.autotune(CONFIGS, [], PRUNE)\n@tuned", ""),
        ("@triton.autotune(**dict(configs=CONFIGS, key=[], prune_configs_by=PRUNE))", ""),
        ("def autotune(configs): return triton.autotune(configs, [], PRUNE)\n@autotune(CONFIGS)", ""),
        ("def my_autotune(configs): return triton.autotune(configs[1:], [], PRUNE)\n@my_autotune([0] + CONFIGS)", ""),
        ("def sized(): return triton.heuristics({'BLOCK': lambda a: 16 if a['n'] <= 16 else 64})\n@sized()", ""),
        (
            "from host import Tuner\ndef my_autotune(configs, **more): return lambda f: Tuner(f, configs, **more)\n"
            "@my_autotune(CONFIGS, prune_configs_by=PRUNE)",
            "",
        ),
        ("from collections import OrderedDict\n@triton.autotune(CONFIGS, [], OrderedDict(PRUNE))", ""),
        ("", "k = triton.autotune(*[CONFIGS, [], PRUNE])(k)"),
        ("@triton.autotune(CONFIGS[:1], [], PRUNE)", "k.configs = CONFIGS"),
    ],
)
def test_decorators_count_however_they_are_spelled(tritonc: Tritonc, before: str, after: str) -> None:
    write_project(SPELLED.format(fits=FITS, before=before, after=after), {"k": {"grid": 1}})
    assert blocks(CpuLibrary(tritonc), [16, 17]) == [16, 64]


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("def my_autotune(configs): return host.Tuner(configs[1:])\n@my_autotune(CONFIGS)", "may change its arguments"),
        (
            "def my_autotune(configs): return host.Tuner(configs, prune_configs_by=PRUNE)\n@my_autotune(CONFIGS)",
            "may change its arguments",
        ),
        ("def heuristics(values): return host.wrap(values)\n@heuristics({'BLOCK': len})", "may change its arguments"),
        ("MORE = dict(prune_configs_by=PRUNE) if host.yes else {}\n@triton.autotune(CONFIGS, [], **MORE)", "-D MORE="),
        ("@triton.autotune(CONFIGS, [], **host.options())", "decides which configs are right"),
        ("from host import MORE\n@triton.autotune(CONFIGS, [], **MORE)", "decides which configs are right"),
        ("MORE = host.options()\n@triton.autotune(CONFIGS, [], **MORE)", "-D MORE="),
        ("MORE = {host.key: 1} if host.yes else {}\n@triton.autotune(CONFIGS, [], **MORE)", "-D MORE="),
        ("MORE = {'rep': host.n}\nMORE['prune_configs_by'] = PRUNE\n@triton.autotune(CONFIGS, [], **MORE)", "decides"),
        ("MORE = {'rep': host.n}\nhost.add(MORE)\n@triton.autotune(CONFIGS, [], **MORE)", "-D MORE="),
        ("MORE = {'prune_configs_by': host.f}\n@triton.autotune(CONFIGS, [], **MORE)", "decides which configs"),
    ],
)
def test_what_the_host_does_to_a_decorator_is_not_guessed(tritonc: Tritonc, before: str, message: str) -> None:
    write_project(SPELLED.format(fits=FITS, before="import host\n" + before, after=""), {"k": {"grid": 1}})
    assert message in tritonc("k.py", "-t", "cpu", status=1)


@pytest.mark.parametrize(
    "options",
    [
        "CACHE = {'cache_results': True} if host.yes else {}",
        "CACHE = {'cache_results': host.yes}\nif host.yes: CACHE['do_bench'] = host.bench()",
        "if host.yes: CACHE = dict(cache_results=True)\nelse: CACHE = {}",
    ],
)
def test_unknown_options_without_a_hook_do_no_harm(tritonc: Tritonc, options: str) -> None:
    before = f"import host\n{options}\n@triton.autotune(CONFIGS, [], **CACHE)"
    write_project(SPELLED.format(fits=FITS, before=before, after=""), {"k": {"grid": 1}})
    assert blocks(CpuLibrary(tritonc), [16]) == [16]


def test_targets_share_only_the_configs_that_each_allows(tritonc: Tritonc) -> None:
    write_row_sum("lambda configs, args, **kw: configs[3:] if tl.target_info.is_cuda() else configs")
    assert "other configs or hooks for sm_80 than for cpu" in tritonc("k.py", "-t", "cpu,sm_80", status=1)
    tritonc("k.py", "-t", "sm_80,cpu")


TOTAL = """
def hook(args):
    if args["count"] is not None:
        args["count"].fill_({value})
    args["out"].zero_()


@triton.autotune([triton.Config({{"SPLIT": 4}}, pre_hook=hook), triton.Config({{"SPLIT": 1}})], key=["n"])
@triton.jit
def k(x: "*fp32", out: "*fp32", count: "*{type}", n: tl.int32, SPLIT: tl.constexpr):
    i = tl.program_id(0) * (64 // SPLIT) + tl.arange(0, 64 // SPLIT)
    total = tl.sum(tl.load(x + i, mask=i < n, other=0.0))
    if SPLIT == 1:
        tl.store(out, total)
    else:
        tl.atomic_add(out, total)
"""
BUFFERS = {"out": 1, "count": "n // 16"}


def write_total(type: str = "i32", value: str = "7", **entry: Any) -> None:
    write_project(TOTAL.format(type=type, value=value), {"k": {"grid": "SPLIT if n else 0", **entry}})


@pytest.mark.parametrize(
    ("type", "dtype", "value"), [("fp32", "f4", "-float('inf')"), ("fp16", "f2", "0.1"), ("i64", "i8", "-1")]
)
def test_a_pre_hook_fills(tritonc: Tritonc, type: str, dtype: str, value: str) -> None:
    write_total(type, value, buffers=BUFFERS)
    call = CpuLibrary(tritonc)
    out, count = np.full(2, 5, np.float32), np.full(4, 5, dtype)
    assert call("k", ONES, out, count, 50) == call("k", ONES, out, None, 50) == 0
    assert out.tolist() == [50, 5] and np.array_equal(count, np.array([eval(value)] * 3 + [5], dtype))
    assert call("k", ONES, out, count, 0) == 0 and out.tolist() == [0, 5]
    manifest = json.loads(Path("k.manifest.json").read_text())
    assert manifest["format_version"] == 2 and not manifest["functions"][0]["parameters"][2]["read_only"]


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
def test_a_gpu_fills_before_it_launches(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch, target: str) -> None:
    write_total(buffers=BUFFERS)
    tritonc("k.py", "--target", target, "--tune=never")
    Path("main.c").write_text("""
        #include <stdio.h>
        #include "k.h"
        int main(void) {
          float out[2] = {5, 5};
          int32_t count[3] = {5, 5, 5};
          int status = k(0, out, out, count, 32);
          printf("%d: %g %g %d %d %d\\n", status, out[0], out[1], count[0], count[1], count[2]);
        }""")
    run(require("cc"), "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c", "-ldl", "-pthread")
    monkeypatch.setenv("MOCK_DEVICES", target)
    assert re.fullmatch(r"launch .*\n0: 0 5 7 7 5\n", run("./a.out"))


def test_a_pre_hook_holds_for_run_and_tune(tritonc: Tritonc) -> None:
    problem = {"n": 50, "x": "n", "out": {"size": 1, "fill": 9}, "count": None}
    write_total(buffers=BUFFERS, problems=[problem])
    np.save("x.npy", ONES)
    np.save("count.npy", np.zeros(3, np.int32))
    command = ["run", "k.py", "-d", "interpreter", "--tune=never", "--arg=x=@x.npy", "--arg=out=@x.npy"]
    tritonc(*command, "--arg=count=@count.npy", "--arg=n=40", "--save=out=out.npy", "--save=count=count.npy")
    assert np.load("out.npy")[0] == 40 and np.load("count.npy").tolist() == [7, 7, 0]
    assert "fills 16 bytes of `count`" in tritonc(*command, "--arg=count=@count.npy", "--arg=n=64", status=1)
    assert re.search(r"count=None +[\d.]+ +2 +0 ", tritonc("tune", "k.py", "--device=interpreter"))


def test_a_config_whose_hook_cannot_run_is_dropped(tritonc: Tritonc) -> None:
    write_total()
    call = CpuLibrary(tritonc)
    assert "without 1 of its 2 configs" in call.messages and '"buffers": {"out"' in call.messages
    out = np.full(1, 5, np.float32)
    assert call("k", ONES, out, None, 50) == 0 and out[0] == 50
    for entry in [{"constants": {"SPLIT": 4}}, {"configs": [{"SPLIT": 2}]}]:
        write_total(**entry)
        assert re.search(r"k.py:\d+:\d+: error: a `pre_hook` fills", tritonc("k.py", "-t", "cpu", status=1))
    write_total(configs=[{"SPLIT": 2}], pre_hook=False)
    assert CpuLibrary(tritonc)("k", ONES, out, None, 50) == 0 and out[0] == 100


def test_a_pre_hook_sets_the_block_of_a_descriptor(tritonc: Tritonc) -> None:
    source = """
from triton.tools.tensor_descriptor import TensorDescriptor


def hook(args):
    if isinstance(args["d"], TensorDescriptor):
        args["d"].block_shape = [args["BLOCK"] * args["SCALE"]]


@triton.autotune([triton.Config({"BLOCK": 8}, pre_hook=hook)], key=[])
@triton.jit
def k(d, SCALE: tl.constexpr, BLOCK: tl.constexpr):
    d.store([0], tl.full([BLOCK * SCALE], 1, tl.float32))
"""
    write_project(source, {"k": {"signature": "tensordesc<fp32[4]>", "constants": {"SCALE": [1, 2]}, "grid": 1}})
    call, data = CpuLibrary(tritonc), np.zeros(32, np.float32)
    assert call("k", data, 32, 1, 1) == 0 and data.sum() == 8
    assert call("k", data, 32, 1, 2) == 0 and data.sum() == 16


def test_the_hooks_of_the_autotuner_run_only_for_tuning(tritonc: Tritonc) -> None:
    source = """
@triton.autotune([triton.Config({}, num_warps=w) for w in (1, 2)], key=[], reset_to_zero=["a"], post_hook=print,
                 pre_hook=lambda args, reset_only=False: args["b"].zero_())
@triton.jit
def k(a: "*fp32", b: "*fp32"):
    tl.device_assert(tl.atomic_add(a, 1) == tl.atomic_add(b, 1))
"""
    write_project(source, {"k": {"grid": 1, "problems": [{"a": 1, "b": 1}]}})
    assert "warning" not in tritonc("tune", "k.py", "--device=cpu", "--debug")
    a, b = np.ones(1, np.float32), np.ones(1, np.float32)
    assert CpuLibrary(tritonc)("k", a, b) == 0 and a[0] == b[0] == 2


def test_a_null_pointer_is_none(tritonc: Tritonc) -> None:
    source = """
def has(name):
    return lambda args: args.get(name) is not None


@triton.heuristics({"HAS_A": has("a"), "LACKS_B": lambda args: args["b"] == None})
@triton.jit
def k(out: "*fp32", a: "*fp32", b: "*fp32", HAS_A: tl.constexpr, LACKS_B: tl.constexpr):
    total = tl.load(a) if HAS_A else 0.0
    if b is not None:
        total += 2 * tl.load(b)
    tl.store(out, total + 4 * LACKS_B)
"""
    write_project(source, {"k": {"grid": 1}})
    call, out = CpuLibrary(tritonc), np.zeros(1, np.float32)
    for a, b, total in [(ONES, ONES, 3), (None, ONES, 2), (ONES, None, 5), (None, None, 4)]:
        assert call("k", out, a, b) == 0 and out[0] == total


def test_heuristics_set_launch_options_and_win_over_configs(tritonc: Tritonc) -> None:
    source = """
@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=1, maxnreg=40)], key=[])
@triton.heuristics({
    "BLOCK": lambda a: min(a["BLOCK"], 32 if a["n"] < 100 else 128),
    "num_warps": lambda a: a["BLOCK"] // 16,
    "num_stages": lambda a: a["num_warps"] + 1,
})
@triton.jit
def k(out: "*i32", n: tl.int32, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), n)
"""
    write_project(source, {"k": {"grid": 1}})

    def build(*flags: str) -> list[tuple[int, int, int]]:
        assert tritonc("k.py", "--target=sm_80", "--tune=never", *flags) == ""
        cases = json.loads(Path("k.manifest.json").read_text())["functions"][0]["cases"]
        return [(case["constants"]["BLOCK"], case["num_warps"], case["num_stages"]) for case in cases]

    assert build("--emit=ptx") == [(32, 2, 3), (64, 4, 5)]
    assert {".maxnreg 40" in path.read_text() for path in Path().glob("*.ptx")} == {True}
    assert build("--num-warps=8") == [(32, 8, 9), (64, 8, 9)]


def test_a_heuristic_does_not_use_lost_digits_and_sees_arguments_in_order(tritonc: Tritonc) -> None:
    source = """
@triton.heuristics({"ODD": lambda args: list(args.values())[1] ** 3 % 2})
@triton.jit
def k(out: "*fp32", n: tl.int32, a: tl.int32, ODD: tl.constexpr):
    tl.store(out, ODD)
"""
    write_project(source, {"k": {"grid": 1}})
    call, out = CpuLibrary(tritonc), np.zeros(1, np.float32)
    assert call("k", out, 3, 2) == 0 and out[0] == 1
    assert call("k", out, 2**20, 1) == 0 and out[0] == 0
    assert call("k", out, 2**30, 1) == SIZE_NOT_BUILT


@pytest.mark.parametrize(
    "test",
    [
        "n * n * 4 > n * m * 4",
        "n * n * 4 == n * m * 4",
        "n * n * 4 + -4 * m * n > 0",
        "-(n * n * 4) < -(n * m * 4)",
        "max(n * n * 4, 1) - 1 > max(n * m * 4, 1) - 1",
        "n * n * 4 > 1.5e19",
        "n * n * 4 * 0.5 > 7.7e18",
        "(n * n * 4).bit_length() > 63",
        "triton.cdiv(n * n * 4, 2**40) > 2**23",
    ],
)
def test_integers_that_have_saturated_are_not_compared(tritonc: Tritonc, test: str) -> None:
    source = f"""
@triton.heuristics({{"K": lambda a: (lambda n, m: {test})(a["n"], a["m"]), "BIG": lambda a: a["n"] ** 3 > 100}})
@triton.jit
def k(out: "*i32", n: tl.int32, m: tl.int32, K: tl.constexpr, BIG: tl.constexpr):
    tl.store(out, K + 2 * BIG)
"""
    write_project(source, {"k": {"grid": 1}})
    call, out = CpuLibrary(tritonc), np.zeros(1, np.int32)
    triton = SimpleNamespace(cdiv=lambda a, b: -(-a // b))
    for n, m in [(3, 2), (2**30, 2**30), (2**30, 5)]:
        assert call("k", out, n, m) == 0 and out[0] == eval(test, {"n": n, "m": m, "triton": triton}) + 2 * (n > 4)
    assert call("k", out, 2_000_000_000, 1_900_000_000) == SIZE_NOT_BUILT


def test_a_block_of_one_serves_an_empty_problem(tritonc: Tritonc) -> None:
    source = """
@triton.heuristics({"BLOCK": lambda a: min(triton.next_power_of_2(a["n"]), 8)})
@triton.jit
def k(out: "*i32", n: tl.int32, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), BLOCK)
"""
    write_project(source, {"k": {"grid": "cdiv(n, BLOCK)"}})
    call, out = CpuLibrary(tritonc), np.zeros(8, np.int32)
    assert call.messages == ""
    assert [(call("k", out, n), out[0]) for n in (0, 1, 3, 100)] == [(0, 0), (0, 1), (0, 4), (0, 8)]


def test_grid_arguments_follow_the_parameters(tritonc: Tritonc) -> None:
    source = '@triton.jit\ndef k(out: "*i32", FLAG: tl.constexpr, n: tl.int32):\n'
    source += "    tl.store(out, tl.num_programs(0) * 100 + n + FLAG)\n"
    entry = {"constants": {"FLAG": [2, 4]}, "grid_arguments": {"batch": "i64"}, "grid": "batch * FLAG"}
    write_project(source, {"k": entry | {"problems": [{"out": 1, "n": 1, "batch": 2}]}})
    out = np.zeros(1, np.int32)
    assert CpuLibrary(tritonc)("k", out, 4, 1, 3) == 0 and out[0] == 1205
    assert "int32_t FLAG, int32_t n, int64_t batch)" in " ".join(Path("k.h").read_text().split())
    np.save("out.npy", out)
    arguments = ["out=@out.npy", "FLAG=2", "n=5", "batch=7"]
    for device in ("interpreter", "emulate:sm_90"):
        tritonc("run", "k.py", "-d", device, *(f"--arg={text}" for text in arguments), "--save=out=out.npy")
        assert np.load("out.npy")[0] == 1407
    tritonc("bench", "k.py", "--device=interpreter")
