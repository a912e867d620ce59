"""What the interpreter reports. The conformance cases cover what it computes."""

import numpy as np
import pytest
from host_kernels import Launcher


@pytest.fixture
def launch(tritonc):
    return Launcher(tritonc, "interpreter")


def integers(count):
    return np.zeros(count, np.int32)


@pytest.mark.parametrize(
    ("access", "noun"),
    [("tl.load({})", "load"), ("tl.store({}, 1)", "store"), ("tl.atomic_add({}, 1)", "atomic update")],
)
def test_an_access_past_the_end_is_located(launch, access, noun):
    body = f"""
        i = tl.program_id(1) * 8 + tl.arange(0, 2)[:, None] * 4 + tl.arange(0, 4)[None, :]
        {access.format("x + i")}
    """
    output = launch(body, "1,2", 1, other=integers(99), x=integers(14))
    assert "kernel.tri:9:5: error: " in output
    assert f"out-of-bounds {noun} of element 14 of `x`, which has 14, in program (0, 1, 0) at index [1, 2]" in output


def test_a_negative_index_and_a_misaligned_address(launch):
    assert "element -1 of `x`" in launch("tl.load(x - 1)", status=1, x=integers(4))
    body = "tl.load((x.to(tl.pointer_type(tl.int8)) + 2).to(tl.pointer_type(tl.int32)))"
    assert "misaligned load of byte 2 of `x`" in launch(body, status=1, x=integers(4))


@pytest.mark.parametrize("counts", ["pass", "spins += 1"])
def test_a_program_may_wait_for_a_later_one(launch, counts):
    body = f"""
        me = tl.program_id(0)
        spins = 0
        while tl.atomic_add(turn, 0) != 3 - me:
            {counts}
        tl.store(order + 3 - me, me + 0 * spins)
        tl.atomic_add(turn, 1)
    """
    order = integers(4)
    launch(body, 4, turn=integers(1), order=order)
    assert order.tolist() == [3, 2, 1, 0]


def test_a_lock_that_is_never_released_is_a_deadlock(launch):
    output = launch("while tl.atomic_cas(lock, 0, 1) == 1:\n    pass", 3, 1, lock=integers(1))
    assert "kernel.tri:8:5: error: deadlock" in output


@pytest.mark.parametrize(
    ("hint", "holds"),
    [
        ("tl.multiple_of(i + 16, 16)", True),
        ("tl.multiple_of(i + 4, 16)", False),
        ("tl.max_contiguous(i % 4, 4)", True),
        ("tl.max_contiguous(i % 4, 8)", False),
        ("tl.max_constancy(i // 4, 4)", True),
        ("tl.max_constancy(i // 4, 8)", False),
    ],
)
def test_a_broken_hint_warns_once(launch, hint, holds):
    output = launch(f"i = tl.arange(0, 8)\ntl.store(x + i, {hint})", 2, x=integers(8))
    assert output.count("warning: the promise of") == (not holds)


def test_packed_assembly(launch):
    body = """
        i = tl.arange(0, 4)
        y = tl.inline_asm_elementwise("prmt.b32 $0, $1, 0, 0x1032;", "=r,r", [tl.load(x + i)], tl.float16, True, 2)
        tl.store(x + i, y)
    """
    x = np.arange(4, dtype=np.float16)
    launch(body, x=x)
    assert x.tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("device", ["interpreter", "cpu"])
def test_prints_and_assertions(tritonc, device):
    body = """
        v = tl.load(x + tl.arange(0, 2))
        tl.device_print("v", v)
        tl.device_print("100%", v.to(tl.int32), hex=True)
        tl.device_print("", tl.program_id(0), 7)
    """
    assert Launcher(tritonc, device)(body, x=np.array([1.5, -2], np.float16)).splitlines() == [
        "pid (0, 0, 0) idx (0) v: 1.500000",
        "pid (0, 0, 0) idx (1) v: -2.000000",
        "pid (0, 0, 0) idx (0) 100%: 0x00000001",
        "pid (0, 0, 0) idx (1) 100%: 0xfffffffe",
        "pid (0, 0, 0) idx (): (operand 0) 0",
        "pid (0, 0, 0) idx (): (operand 1) 7",
    ]
    body = 'tl.device_assert(tl.program_id(0) * 4 + tl.arange(0, 4) < n, "too far")'
    output = Launcher(tritonc, device)(body, 2, 1, n=6)
    assert "kernel.tri:8:5: error: assertion failed: too far, in program (1, 0, 0) at index [2]" in output
