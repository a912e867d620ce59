"""A program, `tritonc run` and `tritonc bench` tell which variant a launch takes, and why no earlier one."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import LAUNCHER, PRELUDE, Tritonc, require, run
from test_devices import describe_product

pytestmark = pytest.mark.usefixtures("mock_driver")

SOURCE = f"""{PRELUDE}import torch

@triton.jit
def gather(source: "*fp32", out: "*fp32", n: tl.int32, step: tl.int32):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + i, tl.load(source + i * step, mask=i < n), mask=i < n)

def thin_out(x: "tensor<fp32[n]>"):
    out = torch.empty_like(x)
    gather[(1,)](x, out, 1024, x.numel() // 1024)
    return out
"""
GATHER = ["k.tri", "-n", "gather", "--grid=cdiv(n, 1024)"]
SHOW = """#include <stdio.h>
static void show(tritonc_status status, const tritonc_variant *variant) {
  printf("= %d %s %d %s\\n", status, variant->target ? variant->target : "-", variant->config,
         variant->symbol ? variant->symbol : "-");
  if (variant->label)
    printf("variant: %s\\n", variant->label);
  for (int i = 0; i < variant->skipped_count; ++i)
    printf("skipped `%s`, which needs %s\\n", variant->skipped[i].label, variant->skipped[i].needs);
}
#define ASK(kernel, ...) (show(kernel##_which_variant(&variant, 0, __VA_ARGS__), &variant), \\
                          printf("launch: %d\\n", kernel(0, __VA_ARGS__)))
"""


def write_program(header: str, *calls: str) -> None:
    body = "".join(f"  ASK({call});\n" if "(" not in call.split(",")[0] else f"  {call};\n" for call in calls)
    Path("app.c").write_text(f'#include "{header}"\n{SHOW}int main(void) {{\n  tritonc_variant variant;\n{body}}}\n')


def answers(output: str) -> list[str]:
    """What the program printed for each question. Each must agree with the launch that follows it."""
    parts = re.split(r"(?m)^= ", output)[1:]
    for part in parts:
        status, _, _, symbol = part.split()[:4]
        assert f"launch: {status}\n" in part
        assert re.findall(r"(?m)^launch (\w+) grid", part) == ([] if symbol == "-" else [symbol]), part
    return parts


def explanation(text: str) -> list[str]:
    return re.findall(r"(?m)^ *((?:variant:|skipped) .*)", text)


@pytest.mark.parametrize(("compiler", "split"), [("cc", False), ("cc", True), ("c++", False), ("c++", True)])
def test_the_answer_is_what_a_launch_takes(tritonc: Tritonc, compiler: str, split: bool) -> None:
    Path("k.tri").write_text(SOURCE)
    tritonc(*GATHER, "-t", "sm_80,sm_90", *["--split"] * split)
    cases = [(256, 4096, 1), (256, 4096, 2), (260, 4096, 1), (256, 0, 1)]
    write_program("k.h", *(f"gather, (float *){at}, (float *)65536, {n}, {step}" for at, n, step in cases))
    if split:
        run("cc", "-shared", "-fPIC", "k.c", "-o", "k.so", "-ldl", "-pthread")
    run(require(compiler), "-Wall", "-Werror", "app.c", *["./k.so"] * split, "-ldl", "-pthread")
    best, strided, unaligned, empty = answers(run("./a.out"))
    assert best.startswith("0 sm_90 0 gather_v0\n") and len(explanation(best)) == 1
    assert explanation(strided)[1].endswith("which needs step == 1")
    assert explanation(unaligned)[1].endswith("which needs source % 16 == 0")
    assert empty.startswith("0 - 0 -\n")

    np.save("x", np.zeros(8192, np.float32))
    arguments = ["--arg=source=@x.npy", "--arg=out=@x.npy", "--arg=n=4096", "--arg=step=2"]
    assert explanation(tritonc("run", *GATHER, "-demulate:sm_90", *arguments, "--report")) == explanation(strided)


def test_the_answer_follows_cases_configs_and_statuses(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    tritonc(LAUNCHER / "kernels.tri", "-t", "sm_90,gfx942", "--tune=never", "-o", ".")
    write_program(
        "kernels.h",
        'listed, (int32_t *)256, true, "gelu", 10',
        'listed, (int32_t *)256, true, "gelu", 20',
        'listed, (int32_t *)256, true, "gelu", 100',
        'listed, (int32_t *)256, true, "tanh", 10',
        "promised, (float *)260, (float *)256, 16, 1",
        "staged, (int32_t *)256, 8, (void *)4096, 512",
        "staged, (int32_t *)256, 8, (void *)4096, 8",
        "increment_grid, 1, 70000, 1, (int32_t *)256, 16",
        "increment_force_config(0)",
        "increment, (int32_t *)256, 4096",
    )
    run("cc", "app.c", "-ldl", "-pthread")
    for target in ("sm_90", "gfx942"):
        monkeypatch.setenv("MOCK_DEVICES", target)
        heads = [part.split()[:4] for part in answers(run("./a.out"))]
        assert [int(head[0]) for head in heads] == [0, 0, -9, -8, -6, 0, -11, -5, 0]
        assert heads[0][1] == target and heads[0][3] != heads[1][3]
    monkeypatch.setenv("MOCK_DEVICES", "")
    assert [int(part.split()[0]) for part in answers(run("./a.out"))] == [-3, -3, -9, -8, -6, -3, -11, -5, -3]


def test_a_variant_may_need_more_shared_memory(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    tritonc(*describe_product(64, 128), "-tsm_80")
    write_program("product.h", "product, (void *)256, (void *)256, (float *)256, 4")
    run("cc", "app.c", "-ldl", "-pthread")
    for device, is_small in (("sm_80", False), ("sm_86", True)):
        monkeypatch.setenv("MOCK_DEVICES", device)
        [answer] = answers(run("./a.out"))
        assert ("which needs more shared memory" in answer) == is_small


@pytest.mark.parametrize("split", [False, True])
def test_a_program_that_does_not_ask_has_none_of_it(tritonc: Tritonc, split: bool) -> None:
    Path("k.tri").write_text(SOURCE)
    tritonc(*GATHER, "-t", "sm_90", *["--split"] * split)
    Path("app.c").write_text('#include "k.h"\nint main(void) { return gather(0, 0, 0, 0, 1); }\n')
    run("cc", "-O0", "app.c", *["k.c"] * split, "-ldl", "-pthread")
    program = Path("a.out").read_bytes()
    assert b"step == 1" in Path("k.h").read_bytes()
    assert b"step == 1" not in program and b"_variant" not in program and (b"_probe" in program) == split


def test_run_answers_for_the_launches_of_a_host_function(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(SOURCE)
    np.save("x", np.zeros(5000, np.float32))
    report = tritonc("run", "k.tri", "-n", "thin_out", "-dcuda:sm_90", "--arg=x=@x.npy", "--report")
    assert re.search(r"gather on \(1, 1, 1\): .*\n  skipped `.*`, which needs step == 1\n", report), report


def test_builds_for_listed_problems_are_among_the_skipped(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(SOURCE)
    buffers = {"source": {"size": 8192}, "out": {"size": 4096}}
    problems = [{"n": 4096, "step": step, **buffers} for step in (1, 2)]
    Path("k.json").write_text(json.dumps({"gather": {"grid": "cdiv(n, 1024)", "problems": problems}}))
    output = tritonc("bench", "k.tri", "-dcuda:sm_90", "--json=out.json")
    assert output.count(" takes `") == 1 and explanation(output) == ["skipped `specialized`, which needs step == 1"]
    dense, strided = json.loads(Path("out.json").read_text())["results"]
    assert dense["skipped"] == [] and strided["skipped"] == [{"variant": "specialized", "needs": "step == 1"}]

    tritonc("k.tri", "-t", "sm_90", "--tune=never")
    write_program("k.h", *(f"gather, (float *)256, (float *)256, {n}, 1" for n in (4096, 4092)))
    run("cc", "app.c", "-ldl", "-pthread")
    listed, other = map(explanation, answers(run("./a.out")))
    assert len(listed) == 1 and other[1:] == ["skipped `specialized`, which needs n % 16 == 0"] * 2
    arguments = ["--arg=source=None", "--arg=out=None", "--arg=n=4092", "--arg=step=1"]
    assert explanation(tritonc("run", "k.tri", "-n", "gather", "-dcuda:sm_90", *arguments, "--report")) == other


def test_bench_names_the_guard_that_fails(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(SOURCE)
    # Only the first four get a build of their own.
    sizes = [(4096, 2), (4096, 16), (4094, 2), (4094, 16), (4093, 3)]
    problems = [{"n": n, "step": step, "source": 65536, "out": 4096} for n, step in sizes]
    Path("k.json").write_text(json.dumps({"gather": {"grid": "cdiv(n, 1024)", "problems": problems}}))
    lines = explanation(tritonc("bench", "k.tri", "-dcuda:sm_90"))
    assert any(line.endswith("needs step == 1") and "specialized" not in line for line in lines), lines
