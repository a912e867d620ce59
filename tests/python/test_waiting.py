"""Programs that wait for each other run on every device, and the emulator says when a hand-over is too weak."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc

EMULATORS = ["emulate:sm_90", "emulate:gfx942"]
RING = """@triton.jit
def ring(data, flags, out):
    me, i = tl.program_id(0), tl.arange(0, 256)
    tl.store(data + me * 256 + i, me + i)
    {signal}
    while {behind}:
        pass
    tl.store(out + me * 256 + i, tl.load(data + (me + 1) % 4 * 256 + i, volatile={volatile}))
"""
SIGNAL = "tl.atomic_xchg(flags + me, 1)"
NEXT = "flags + (me + 1) % 4"


def run_ring(tritonc: Tritonc, device: str, signal: str, behind: str, volatile: bool = False, status: int = 0) -> str:
    Path("ring.tri").write_text(PRELUDE + RING.format(signal=signal, behind=behind, volatile=volatile))
    np.save("zeros.npy", np.zeros((4, 256), np.int32))
    arrays = [f"--arg={name}=@zeros.npy" for name in ("data", "flags", "out")]
    launch = ["-s", "*i32,*i32,*i32", "-g", "4", "--launch-cooperative-grid", "-d", device]
    output = tritonc("run", "ring.tri", *launch, *arrays, "--save=out=out.npy", status=status)
    if status == 0:
        assert np.array_equal(np.load("out.npy"), np.add.outer([1, 2, 3, 0], np.arange(256)))
    return output


@pytest.mark.parametrize("device", ["interpreter", "cpu", *EMULATORS])
@pytest.mark.parametrize(
    ("signal", "behind", "volatile"),
    [
        (SIGNAL, f"tl.atomic_add({NEXT}, 0) + tl.atomic_load(flags + (me + 2) % 4) < 2", False),
        (SIGNAL, "tl.sum(tl.atomic_or(flags + tl.arange(0, 512) % 4, 0)) < 512", False),
        (SIGNAL, f"(tl.atomic_add(flags + 9, 1) < 0) | (tl.atomic_load({NEXT}) == 0)", False),
        (SIGNAL, f"tl.load({NEXT}, volatile=True) + tl.load(flags + (me + 2) % 4, volatile=True) < 2", True),
        ("tl.debug_barrier(); tl.store(flags + me, 1)", f"tl.load({NEXT}, volatile=True) == 0", True),
    ],
    ids=["two flags", "a tile", "counted tries", "volatile", "a plain store"],
)
def test_a_polling_loop_ends(tritonc: Tritonc, device: str, signal: str, behind: str, volatile: bool) -> None:
    assert run_ring(tritonc, device, signal, behind, volatile) == ""


@pytest.mark.parametrize("device", EMULATORS)
@pytest.mark.parametrize(
    ("release", "acquire", "lack"),
    [("scope='cta'", "", "no release"), ("", "scope='cta'", "no acquire")],
)
def test_a_weak_hand_over_is_a_warning(tritonc: Tritonc, device: str, release: str, acquire: str, lack: str) -> None:
    signal, behind = f"tl.atomic_xchg(flags + me, 1, {release})", f"tl.atomic_load({NEXT}, {acquire}) == 0"
    output = run_ring(tritonc, device, signal, behind)
    assert re.match(rf"ring.tri:12:\d+: warning: weak hand-over: .*\nring.tri:8:5: note: .*{lack}", output)


@pytest.mark.parametrize("device", ["interpreter", *EMULATORS])
def test_a_wait_for_flags_that_nothing_sets_is_a_deadlock(tritonc: Tritonc, device: str) -> None:
    behind = "tl.load(flags + 8, volatile=True) + tl.load(flags + 9, volatile=True) == 0"
    assert "error: deadlock" in run_ring(tritonc, device, SIGNAL, behind, status=1)


@pytest.mark.parametrize("device", EMULATORS)
@pytest.mark.parametrize(("value", "races"), [("i", False), ("i + tl.program_id(0)", True)])
def test_programs_that_store_different_values_race(tritonc: Tritonc, device: str, value: str, races: bool) -> None:
    Path("k.tri").write_text(
        PRELUDE + f"@triton.jit\ndef k(p):\n    i = tl.arange(0, 64)\n    tl.store(p + i, {value})\n"
    )
    np.save("p.npy", np.zeros(64, np.int32))
    output = tritonc("run", "k.tri", "-s", "*i32", "-g", "2", "--arg=p=@p.npy", "-d", device)
    assert ("warning: global-memory race" in output) == races
