"""How a header stores GPU code: compressed, and once for variants that are the same."""

from __future__ import annotations

import json
import re
import struct
from pathlib import Path

import pytest
from support import PRELUDE, Tritonc, require, run

LARGE = f"""{PRELUDE}@triton.jit
def k(x: "*fp32"):
    i = tl.arange(0, 1024)
    value = tl.load(x + i)
    for step in tl.static_range(700):
        value = value * value + step
    tl.store(x + i, value)
"""


def embedded(header: str) -> bytes:
    lines = re.findall(r"^TRITONC_WORDS\((0.*)\)$", Path(header).read_text(), re.M)
    return b"".join(struct.pack("<Q", int(word, 0)) for line in lines for word in line.split(","))


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx942"])
def test_the_driver_loads_compressed_code(tritonc: Tritonc, target: str, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("k.tri").write_text(LARGE)
    tritonc("k.tri", "-t", target, "-g1", "--no-compress", "-o", "raw")
    tritonc("k.tri", "-t", target, "-g1")
    assert 2 * len(embedded("k.h")) < len(embedded("raw.h"))
    Path("app.c").write_text('#include "k.h"\nint main(void) { return k(0, 0); }\n')
    run("cc", "app.c", "-ldl", "-pthread")
    monkeypatch.setenv("MOCK_DEVICES", target)
    assert run("./a.out").startswith("launch k_v0 ")


def test_clangs_bundler_reads_the_code_object_back(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(LARGE)
    tritonc("k.tri", "-tgfx942")
    bundle = embedded("k.h")
    Path("bundle").write_bytes(bundle[: struct.unpack_from("<I", bundle, 8)[0]])
    bundler = require("clang-offload-bundler-22", "/usr/lib/llvm-22/bin/clang-offload-bundler")
    device = "hipv4-amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"
    run(bundler, "--unbundle", "--type=o", f"--targets={device}", "--input=bundle", "--output=back")
    assert Path("back").read_bytes() == Path("k.gfx942.hsaco").read_bytes()


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_identical_variants_share_their_code(tritonc: Tritonc, target: str) -> None:
    body = "tl.store(out, 1 if MODE < 2 else 2)"
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32", MODE: tl.constexpr):\n    {body}\n')
    Path("k.json").write_text('{"k": {"constants": {"MODE": [0, 1, 2]}}}')
    report = tritonc("k.tri", "-t", target, "--report")
    cases = json.loads(Path("k.manifest.json").read_text())["functions"][0]["cases"]
    first, second, third = ({entry["symbol"] for entry in case["entry_points"]} for case in cases)
    assert first == second and not first & third
    assert b"k_case1" not in embedded("k.h") and all(name.encode() in embedded("k.h") for name in first | third)
    assert report.count("registers") == sum(len(case["entry_points"]) for case in cases)
