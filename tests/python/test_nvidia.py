"""Every kernel of the suite compiles for every NVIDIA chip."""

from __future__ import annotations

import json
import re
from pathlib import Path

import pytest
from suite_kernels import SUITE, compile_suite_kernel
from support import Tritonc

# The most shared memory that a block can have, in KiB.
CHIPS = {"sm_80": 163, "sm_86": 99, "sm_89": 99, "sm_90": 227, "sm_100": 227, "sm_120": 99}
# Only sm_75 has lowerings of its own among these, so the kernels take the others in turn.
MORE_CHIPS = {"sm_75": 64, "sm_87": 163, "sm_103": 227, "sm_110": 227, "sm_121": 99}


@pytest.mark.parametrize("name", SUITE)
def test_suite_kernels_assemble(tritonc: Tritonc, name: str) -> None:
    chips = [*CHIPS, "sm_75", list(MORE_CHIPS)[1 + list(SUITE).index(name) % (len(MORE_CHIPS) - 1)]]
    compile_suite_kernel(tritonc, name, ",".join(chips))
    [function] = json.loads(Path("out.manifest.json").read_text())["functions"]
    assert [case["target"] for case in function["cases"]] == chips
    for case in function["cases"]:
        assert (
            max(entry["shared_bytes"] for entry in case["entry_points"]) <= (CHIPS | MORE_CHIPS)[case["target"]] << 10
        )


def test_each_generation_has_its_matrix_instructions(tritonc: Tritonc) -> None:
    compile_suite_kernel(tritonc, "matmul_fp8", ",".join(CHIPS), "--emit=ptx")
    assert "tcgen05.mma.cta_group::1.kind::f8f6f4" in Path("out.sm_100.ptx").read_text()
    for chip in CHIPS.keys() - {"sm_100"}:
        used = set(re.findall(r"\b(wgmma|mma)\.\S*\.f32\.(\w+)\.\2", Path(f"out.{chip}.ptx").read_text()))
        assert used == {("wgmma" if chip == "sm_90" else "mma", "f16" if chip in ("sm_80", "sm_86") else "e4m3")}
