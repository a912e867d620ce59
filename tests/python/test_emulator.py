"""The emulator's reports: on the compiler's own code with synchronization deleted, and on the manual's kernels."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, Tritonc, run

SIDE, DEPTH = 64, 256
SIGNATURE = "*fp16:16,*fp16:16,*fp16:16,*fp16:16,i32:16,i32:16,i32:16,i32:16,1,i32:16,1,i32:16,1,0,0,64,64,32,8"


@pytest.mark.parametrize(
    ("chip", "deleted", "report"),
    [
        ("sm_80", "barrier.cta.sync", "asynchronous operation not awaited|unwritten shared memory"),
        ("sm_80", "cp.async.wait_group", "asynchronous operation not awaited"),
        ("sm_90", "wgmma.fence", "missing wgmma.fence"),
        ("sm_90", "wgmma.commit_group", "asynchronous operation not awaited"),
        ("gfx942", "s.barrier", "shared-memory race|unwritten shared memory"),
        ("gfx1100", r"fence .* release", "missing fence"),
    ],
)
def test_deleted_synchronization_is_reported(tritonc: Tritonc, chip: str, deleted: str, report: str) -> None:
    kernel = ["--config=none", "-n", "matmul", "-s", SIGNATURE, "-g", "1", "--choice=roles=0", "--line-info"]
    tritonc(ROOT / "benchmarks/suite/kernels/matmul.tri", *kernel, "-t", chip, "-o", "out", "--emit=llvm,tilegpu")
    stage = min(Path().glob("*.llvm"))
    shape = re.search(r"launch<.*?>", stage.with_suffix(".tilegpu").read_text())[0]
    attributes = dict(re.findall(r"(\w+) = (\d+)", shape))
    threads = int(attributes["warps"]) * (64 if chip == "gfx942" else 32)
    generator = np.random.default_rng(0)
    a, b = (generator.integers(-2, 3, shape).astype(np.float16) for shape in [(SIDE, DEPTH), (DEPTH, SIDE)])
    for name, array in {"a": a, "b": b, "c": np.zeros((SIDE, SIDE), np.float16)}.items():
        array.tofile(name)

    def emulate(status: int) -> str:
        launch = [f"--threads={threads}", f"--shared={attributes['sharedBytes']}"]
        launch += [f"--chip={chip}", f"--kernel={stage.suffixes[-2][1:]}"]
        arguments = f"--arguments=@a,@b,0,@c,{SIDE},{SIDE},{DEPTH},{DEPTH},{SIDE},{SIDE}"
        return run(tritonc.path.with_name("tritonc-emulate"), stage, *launch, arguments, status=status)

    assert emulate(status=0) == ""
    assert np.array_equal(np.fromfile("c", np.float16).reshape(SIDE, SIDE), a @ b)
    stage.write_text(re.sub(rf"^  .*{deleted}.*$", "", stage.read_text(), flags=re.MULTILINE))
    assert re.search(rf"matmul\.tri:\d+:\d+: error: ({report})", emulate(status=1))


def test_the_manuals_race_is_reported_and_its_barrier_mends_it(tritonc: Tritonc) -> None:
    manual = (ROOT / "docs/debugging.md").read_text()
    [racy] = [code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "def smooth" in code]
    x = np.arange(128, dtype=np.float32)
    np.save("x.npy", x)
    command = ["run", "smooth.tri", "-s", "*fp32,*fp32,*fp32,128", "-g", "1", "--device=emulate:sm_90"]
    command += [f"--arg={name}=@x.npy" for name in ("x", "squares", "out")]

    Path("smooth.tri").write_text(racy)
    assert re.match(r"smooth.tri:10:13: warning: global-memory race: .*\nsmooth.tri:9:5: note: ", tritonc(*command))
    Path("smooth.tri").write_text(racy.replace("    right =", "    tl.debug_barrier()\n    right ="))
    assert tritonc(*command, "--save=out=out.npy") == ""
    assert np.array_equal(np.load("out.npy"), x * x + np.roll(x * x, -1))
