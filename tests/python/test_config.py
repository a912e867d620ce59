"""How annotations, the config file and flags combine, and what is said about a wrong config."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pytest
from support import PRELUDE, Tritonc

KERNEL = f"""{PRELUDE}@triton.jit
def k(x_ptr: "*fp16", y_ptr, n, BLOCK: tl.constexpr = 32):
    tl.store(y_ptr + tl.arange(0, BLOCK), tl.load(x_ptr + n))
"""
TYPED = '"signature": {"y_ptr": "*fp32", "n": "i32"}'


def build(tritonc: Tritonc, config: str, *flags: str) -> list[dict[str, Any]]:
    Path("k.tri").write_text(KERNEL)
    Path("k.json").write_bytes(config.encode())
    tritonc("k.tri", "--target=sm_80", "--tune=never", *flags)
    return list(json.loads(Path("k.manifest.json").read_text())["functions"])


def types(function: dict[str, Any]) -> list[str]:
    return [parameter["type"] for parameter in function["parameters"]]


def test_priorities(tritonc: Tritonc) -> None:
    assert types(build(tritonc, f'{{"k": {{{TYPED}}}}}')[0]) == ["*fp16", "*fp32", "i32"]
    config = '{"k": {"signature": {"y_ptr": "*fp64", "*_ptr": "*bf16", "*": "i64"}, "num_warps": 2}}'
    assert types(build(tritonc, config)[0]) == ["*bf16", "*fp64", "i64"]
    [function] = build(tritonc, config, "--config=k.json", "-s", "*i8, *i16, 5, 64")
    assert types(function) == ["*i8", "*i16"]
    assert function["cases"][0]["constants"] == {"BLOCK": 64, "n": 5} and function["cases"][0]["num_warps"] == 2
    assert build(tritonc, config, "-s", "*i8, *i16, 5, 64")[0]["cases"][0]["num_warps"] == 4


def test_several_functions_of_one_kernel(tritonc: Tritonc) -> None:
    config = json.dumps({name: {"kernel": "k", "signature": f"*{name}, *{name}, i32"} for name in ("fp16", "fp32")})
    assert [function["name"] for function in build(tritonc, config, "--prefix=k_")] == ["k_fp16", "k_fp32"]
    assert [function["name"] for function in build(tritonc, config, "-n", "fp32")] == ["fp32"]


def test_where_prunes_the_configs(tritonc: Tritonc) -> None:
    space = '"configs": [{"BLOCK": [32, 64, 128], "num_warps": [1, 2]}], "where": "BLOCK * num_warps >= 128"'
    [case] = build(tritonc, f'{{"k": {{{TYPED}, {space}}}}}')[0]["cases"]
    assert (case["constants"]["BLOCK"], case["num_warps"]) == (64, 2)


def test_a_file_as_people_save_it(tritonc: Tritonc) -> None:
    clean = build(tritonc, f'{{"k": {{{TYPED}, "grid": ["n", 2]}}}}')
    assert build(tritonc, f'\ufeff// é\r\n{{\t"k": {{{TYPED}, /* */ "grid": ["\\u006e", 2,],}},\r\n}}') == clean


@pytest.mark.parametrize(
    ("members", "culprit", "words"),
    [
        ('"gird": "n"', "gird", "did you mean `grid`"),
        ('"constants": {"BLOK": 4}', "BLOK", "did you mean `BLOCK`"),
        ('"constants": {"BLOCK": []}', "[]", "cannot be empty"),
        ('"constants": {"BLOCK": True}', "True", "JSON spells"),
        ('"constants": {"BLOCK": {"among": [4]}}', '{"among', "needs both"),
        ('"grid": "cdiv(n, BLOKC)"', "BLOKC", "BLOKC"),
        ('"grid": "1, 2, 3, 4"', "1, 2", "one to three sides"),
        ('"grid": "n", "grid": 1', 'grid": 1', "appears twice"),
        ('"grid": "n" "key": []', '"key', "expected `,`"),
        ('"num_warps": "4"', '"4"', "must be an integer"),
        ('"kernel": "kk"', "kk", "no kernel named `kk`"),
        ('"launch_pdl": 1', "1", "true or false"),
        ('"workspace": {"n": 4}', 'n"', "only a pointer"),
        ('"configs": [{"BLOCK": 32}], "where": "BLOCK > 32"', "BLOCK >", "no config"),
    ],
)
def test_a_mistake_is_located(tritonc: Tritonc, members: str, culprit: str, words: str) -> None:
    Path("k.tri").write_text(KERNEL)
    Path("k.json").write_text(f'{{"k": {{{TYPED},\n{members}}}}}')
    message = tritonc("k.tri", "--target=sm_80", status=1)
    assert message.startswith(f"k.json:2:{members.index(culprit) + 1}: error: ") and words in message


def test_the_suggested_entry_can_be_pasted(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(KERNEL)
    message = tritonc("k.tri", "--target=sm_80", status=1)
    assert "no type or value for `y_ptr`, `n`" in message
    assert types(build(tritonc, message[message.index("{\n") :])[0]) == ["*fp16", "*fp32", "i32"]


def test_limits(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(KERNEL)
    Path("k.json").write_text("[" * 100_000)
    assert "limit of 200 levels" in tritonc("k.tri", "--target=sm_80", status=1)
    Path("k.json").write_text(json.dumps({"k": {"configs": [{"BLOCK": [*range(200)], "n": [*range(200)]}]}}))
    assert "limit of 20,000 configs" in tritonc("k.tri", "--target=sm_80", status=1)


def test_a_decorator_may_ask_for_the_target_and_set_choices(tritonc: Tritonc) -> None:
    decorator = """def configs():
    if triton.runtime.driver.active.get_current_target().backend == "cuda":
        return [triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 512})]
    return [triton.Config({"BLOCK": 128, "waves_per_eu": 2}), triton.Config({"BLOCK": 512})]


@triton.autotune(configs=configs(), key=[])
@triton.jit"""
    Path("k.tri").write_text(KERNEL.replace("@triton.jit", decorator))
    Path("k.json").write_text(f'{{"k": {{{TYPED}}}}}')
    for target, config in (("sm_80", "BLOCK=64 {}"), ("gfx942", "BLOCK=128 {} waves_per_eu=2")):
        assert "ignored" not in tritonc("k.tri", "--target", target, "--tune=never")
        assert f'"{config.format("num_warps=4 num_stages=3")}"' in Path("k.h").read_text()
