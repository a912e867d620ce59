"""A kernel that is written at the explicit level is placed, lowered and emulated like any other."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from support import Tritonc, run

KERNEL = (Path(__file__).parent / "explicit/three_partitions.mlir").read_text()
PLACE = ["verify=level=explicit", "allocate-shared", "place-barriers", "verify=level=placed"]
TILES = 5
X = np.arange(TILES * 256, dtype=np.float32)


def emulate(tritonc: Tritonc, kernel: str, chip: str = "sm_90", status: int = 0) -> str:
    opt, emulator = (tritonc.path.with_name(f"tritonc-{tool}") for tool in ("opt", "emulate"))
    Path("relay.mlir").write_text(kernel.replace("sm_90", chip))
    passes = [f"--tilegpu-{name}" for name in (*PLACE, "to-llvm")]
    Path("relay.ll").write_text(run(opt, "relay.mlir", *passes, "-o", "placed.mlir"))
    shape = dict(re.findall(r"(warps|clusterBlocks|sharedBytes) = (\d+)", Path("placed.mlir").read_text()))
    blocks = shape.get("clusterBlocks", 1)
    X.tofile("x")
    np.zeros_like(X).tofile("out")
    launch = [f"--chip={chip}", "--kernel=relay", f"--threads={int(shape['warps']) * 32}"]
    launch += [f"--shared={shape.get('sharedBytes', 0)}", f"--cluster={blocks}", f"--grid={blocks}"]
    return run(emulator, "relay.ll", *launch, f"--arguments=@x,@out,{TILES}", status=status)


@pytest.mark.parametrize("chip", ["sm_90", "sm_100", "sm_120"])
def test_three_partitions_meet_through_mbarriers(tritonc: Tritonc, chip: str) -> None:
    assert emulate(tritonc, KERNEL, chip) == ""
    assert np.array_equal(np.fromfile("out", np.float32), 2 * X + 1)


def test_the_blocks_of_a_cluster_share_a_tile(tritonc: Tritonc) -> None:
    assert emulate(tritonc, (Path(__file__).parent / "explicit/cluster_tile.mlir").read_text()) == ""
    assert np.array_equal(np.fromfile("out", np.float32), np.where(X < 256, 2 * X, 0))


@pytest.mark.parametrize(
    ("deleted", "report"),
    [
        ("mbarrier_wait %inputs_full", "shared-memory race|unwritten shared memory"),
        ("mbarrier_wait %results_empty", "shared-memory race"),
        ("mbarrier_arrive %results_full", "deadlock"),
    ],
)
def test_a_missing_step_is_reported_at_a_line_of_the_ir(tritonc: Tritonc, deleted: str, report: str) -> None:
    broken = "\n".join(line for line in KERNEL.splitlines() if deleted not in line)
    assert re.search(rf"relay\.mlir:\d+:\d+: error: ({report})", emulate(tritonc, broken, status=1))
