"""Atomics order what their `sem` says, and a program's own accesses keep their order through any argument."""

import re

import numpy as np
import pytest
from kernel_runs import Alias, Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def square():
    return tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]


@triton.jit
def product(a, b, steps):
    total = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        total += tl.dot(tl.load(a + step * 4096 + square()), tl.load(b + step * 4096 + square()))
    return total


@triton.jit
def notify(flags, data, out, SEM: tl.constexpr, COUNT: tl.constexpr, READS: tl.constexpr):
    tl.atomic_add(flags if COUNT == 0 else flags + tl.arange(0, COUNT), 1, sem=SEM)
    tl.store(out + tl.arange(0, 128), tl.load((flags if READS else data) + tl.arange(0, 128)))


@triton.jit
def publish(a, b, c, flags, steps, SEM: tl.constexpr):
    tl.store(c + square(), product(a, b, steps))
    tl.atomic_xchg(flags + tl.arange(0, 4), 1, sem=SEM)


@triton.jit
def hand_over(a, b, c, flags, steps, USES: tl.constexpr):
    me = tl.program_id(0)
    if me == 0:
        if USES:
            while tl.sum(tl.atomic_add(flags + tl.arange(0, 2), 0, sem="acquire")) < 2:
                pass
        else:
            while tl.sum(tl.atomic_add(flags + tl.arange(0, 2), 0, sem="relaxed")) < 2:
                pass
            tl.atomic_add(flags + tl.arange(0, 2), 0, sem="acquire")
        tl.store(c + square(), product(a, b, steps))
    else:
        tl.store(a + (me - 1) * 4096 + square(), me)
        tl.atomic_xchg(flags + me - 1, 1, sem="release")


@triton.jit
def meet(count, x, out, WIDTH: tl.constexpr):
    for turn in range(2):
        tl.atomic_add(count + turn, 1)
        if WIDTH:
            while tl.min(tl.load(count + turn + 0 * tl.arange(0, WIDTH), volatile=True)) < tl.num_programs(0):
                tl.debug_barrier()
        else:
            while tl.load(count + turn, volatile=True) < tl.num_programs(0):
                tl.debug_barrier()
    tl.store(out + tl.program_id(0), tl.sum(tl.load(x + tl.arange(0, 1024))))


@triton.jit
def await_flag(flag, same, data, out, CACHE: tl.constexpr, WIDTH: tl.constexpr, FENCE: tl.constexpr):
    i = tl.arange(0, 128)
    if tl.program_id(0) == 1:
        tl.store(data + i, 42)
        tl.atomic_xchg(flag, 1)
    else:
        while tl.max(tl.load(same + tl.arange(0, WIDTH), cache_modifier=CACHE, volatile=not CACHE)) == 0:
            pass
        if FENCE:
            tl.inline_asm_elementwise(FENCE + "; mov.b32 $0, 0;", "=r", [], tl.int32, is_pure=False, pack=1)
        else:
            tl.atomic_add(flag, 0)
        tl.store(out + i, tl.load(data + i))


@triton.jit
def onto(pointer, target):
    chunks = (target.to(tl.int64) - pointer.to(tl.int64)) // 16
    return pointer + chunks * (128 // pointer.dtype.element_ty.primitive_bitwidth)


@triton.jit
def accumulate(a, b, c, alias, steps):
    alias = onto(alias, c)
    for step in range(steps):
        part = tl.dot(tl.load(a + step * 4096 + square()), tl.load(b + step * 4096 + square()))
        tl.store(alias + square(), tl.load(c + square()) + part)


@triton.jit
def read_back(a, b, c, alias, out, steps, WHOLE: tl.constexpr):
    tl.store(onto(alias, c) + square(), product(a, b, steps))
    if WHOLE:
        tl.store(out + square(), tl.trans(tl.load(c + square())))
    else:
        tl.store(out + tl.arange(0, 64), tl.load(c + 4032 + tl.arange(0, 64)))


@triton.jit
def two_phases(a, b, c, alias, out, steps):
    tl.store(onto(alias, c) + square(), product(a, b, steps).to(tl.float16))
    tl.store(out + square(), product(c, b, steps - 1))


@triton.jit
def rescale(a, b, scales, c, steps):
    for step in range(steps):
        part = tl.dot(tl.load(a + step * 4096 + square()), tl.load(b + step * 4096 + square()))
        part *= tl.load(scales + step * 64 + tl.arange(0, 64))[None, :]
        tl.store(c + step * 4096 + square(), part)


@triton.jit
def iterate(x, y, w, layers, steps):
    for layer in range(layers):
        tl.store(y + square(), product(x, w, steps).to(tl.float16))


@triton.jit
def clamped_rows(a, b, c, rows, steps):
    for tile in range(tl.program_id(0), tl.cdiv(rows, 64), tl.num_programs(0)):
        row, column = tile * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
        total = tl.zeros((64, 64), tl.float32)
        for step in range(steps):
            left = tl.load(a + tl.where(row < rows, row, 0) * 128 + step * 64 + column)
            total += tl.dot(left, tl.load(b + step * 4096 + square()))
        tl.store(c + row * 64 + column, total, mask=row < rows)


@triton.jit
def growing_steps(a, b, c, steps):
    left, right, total = a + square(), b + square(), tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        total += tl.dot(tl.load(tl.multiple_of(left, [16, 16])), tl.load(tl.multiple_of(right, [16, 16])))
        left += 4096 * (step + 1)
        right += 4096
    tl.store(c + square(), total)


@triton.jit
def copy_then_multiply(a, b, x, y, out, steps):
    for step in range(steps):
        tl.store(y + step * 4096 + square(), tl.load(a + step * 4096 + square()))
    tl.store(out + square(), product(x + 64, b, steps))


@triton.jit
def set_diagonal(a, b, x, y, steps):
    tl.store(x + 64 + square(), product(a, b, steps))
    tl.store(y + square(), 7.0, mask=square() % 65 == 0)


@triton.jit
def two_products(a, b, x, y, steps, STRIDE: tl.constexpr):
    place = tl.arange(0, 64)[:, None] * STRIDE + tl.arange(0, 64)[None, :]
    total = product(a, b, steps)
    tl.store(x + place, total)
    tl.store(y + place, -total)


@triton.jit
def alternate(a, b, c, rounds, steps):
    for turn in range(rounds):
        tl.store(c + turn % 2 * 4096 + square(), product(a, b, steps) * turn)


@triton.jit
def add_then(x, sums, out, SEM: tl.constexpr, TAKES: tl.constexpr):
    rows = tl.arange(0, 64)
    tl.atomic_add(sums + rows, tl.sum(tl.load(x + square()), 1), sem=SEM)
    if TAKES:
        tl.store(out + rows, tl.atomic_xchg(sums + rows, 0, sem="relaxed"))
    else:
        tl.atomic_min(sums + rows, 3, sem="relaxed")
"""
GPUS = ["emulate:sm_80", "emulate:sm_90", "emulate:gfx942"]
FLAGS, WORDS = np.zeros(128, np.int32), np.zeros(1024, np.int32)
A, B, C = small(2, 64, 64), small(2, 64, 64)[::-1].copy(), np.zeros((64, 64), np.float32)
PRODUCT = (A.astype(np.float32) @ B).sum(0)


@pytest.fixture
def kernels(tritonc: Tritonc) -> Kernels:
    return Kernels(tritonc, SOURCE)


@pytest.mark.parametrize("count", [0, 4, 1024])
@pytest.mark.parametrize(
    ("sem", "reads", "acquires"),
    [("'acquire'", False, True), ("'acq_rel'", False, True), ("None", True, True), ("None", False, False)],
)
def test_an_unused_acquire_stays_if_asked_for(kernels: Kernels, count: int, sem: str, reads: bool, acquires: bool):
    ptx = kernels.ptx("notify", flags=WORDS, data=WORDS, out=WORDS, SEM=sem, COUNT=str(count), READS=str(reads))
    ordered = r"atom\.(acquire|acq_rel)\.gpu|atom\.relaxed[^$]*fence\.acq_rel\.gpu"
    assert bool(re.search(rf"({ordered})[^$]*bar(rier)?\.sync[^$]*ld\.global", ptx.replace("$", ""))) == acquires
    assert ("red." in ptx) != acquires


@pytest.mark.parametrize(("sem", "uses_tma"), [("'release'", False), ("None", False), ("'relaxed'", True)])
def test_no_tma_store_is_in_flight_at_a_release(kernels: Kernels, sem: str, uses_tma: bool) -> None:
    ptx = kernels.ptx("publish", a=A, b=B, c=C, flags=FLAGS, steps=2, SEM=sem)
    assert "global.mbarrier" in ptx and ("global.shared::cta.bulk_group" in ptx) == uses_tma


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("uses", ["True", "False"])
def test_no_load_runs_ahead_of_an_acquire(kernels: Kernels, device: str, uses: str) -> None:
    arguments = {"a": 0 * A, "b": B, "c": C, "flags": FLAGS, "steps": 2, "USES": uses}
    c = kernels.run("hand_over", device, "--launch-cooperative-grid", grid=3, **arguments)["c"]
    np.testing.assert_array_equal(c, np.tile(B[0].sum(0) + 2 * B[1].sum(0), (64, 1)))


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize(("width", "seed"), [("0", 0), ("0", 1), ("2", 2), ("32", 3)])
def test_all_warps_leave_a_volatile_poll_together(kernels: Kernels, device: str, width: str, seed: int) -> None:
    flags = ["--launch-cooperative-grid", f"--seed={seed}"]
    out = kernels.run("meet", device, *flags, grid=4, count=FLAGS, x=WORDS + 1, out=FLAGS[:4], WIDTH=width)["out"]
    assert list(out) == [1024] * 4


def await_flag(kernels: Kernels, device: str, cache: str, width: str, fence: str) -> np.ndarray:
    arrays = {"flag": FLAGS, "same": Alias("flag"), "data": WORDS, "out": WORDS}
    flags = ["--launch-cooperative-grid"]
    return kernels.run("await_flag", device, *flags, grid=2, **arrays, CACHE=cache, WIDTH=width, FENCE=fence)["out"]


@pytest.mark.parametrize("device", ["interpreter", *GPUS])
@pytest.mark.parametrize(("cache", "width"), [("''", "1"), ("'.cv'", "1"), ("'.cv'", "4")])
def test_a_flag_is_polled_through_another_argument(kernels: Kernels, device: str, cache: str, width: str) -> None:
    assert (await_flag(kernels, device, cache, width, "''")[:128] == 42).all()


@pytest.mark.parametrize("fence", ["'fence.acq_rel.gpu'", "'fence.sc.sys'", "'membar.gl'"])
def test_a_fence_in_assembly_covers_every_warp(kernels: Kernels, fence: str) -> None:
    assert (await_flag(kernels, "emulate:sm_90", "''", "1", fence)[:128] == 42).all()


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("stages", [1, 3])
def test_a_sum_grows_in_place_through_two_arguments(kernels: Kernels, device: str, stages: int) -> None:
    c = kernels.run("accumulate", device, f"--num-stages={stages}", a=A, b=B, c=C, alias=C, steps=2)["c"]
    np.testing.assert_array_equal(c, PRODUCT)


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("whole", [False, True])
def test_a_result_is_read_back_through_another_argument(kernels: Kernels, device: str, whole: bool) -> None:
    out = kernels.run("read_back", device, a=A, b=B, c=C, alias=C, out=C, steps=2, WHOLE=str(whole))["out"]
    np.testing.assert_array_equal(out if whole else out[0], PRODUCT.T if whole else PRODUCT[63])


@pytest.mark.parametrize("device", GPUS)
def test_a_later_loop_multiplies_what_an_earlier_one_stored(kernels: Kernels, device: str) -> None:
    halves = C.astype(np.float16)
    out = kernels.run("two_phases", device, a=A, b=B, c=halves, alias=halves, out=C, steps=2)["out"]
    np.testing.assert_array_equal(out, PRODUCT @ B[0])


def test_a_load_that_is_no_operand_passes_stores_under_a_guard(kernels: Kernels) -> None:
    arguments = {"a": A, "b": B, "scales": small(2, 64, dtype=np.float32), "c": np.stack([C, C]), "steps": 2}
    c = kernels.run("rescale", "emulate:sm_90", **arguments)["c"]
    np.testing.assert_array_equal(c, A.astype(np.float32) @ B * arguments["scales"][:, None])
    assert kernels.report.count("does this load") == 2
    kernels.ptx("rescale", **arguments)
    guarded, general = kernels.report.split("rescale_v1")
    assert "(steps * 256 + scales <= c || steps * 16384 + c <= scales)" in guarded
    assert "it follows a store that may be to the same bytes" in general


@pytest.mark.parametrize("device", GPUS)
def test_an_outer_loop_works_in_place_through_two_arguments(kernels: Kernels, device: str) -> None:
    twice = 2 * np.eye(64, dtype=np.float16)
    x = kernels.run("iterate", device, x=A[0], y=Alias("x"), w=twice, layers=3, steps=1)["x"]
    np.testing.assert_array_equal(x, 8 * A[0])


def test_loads_pass_an_earlier_tiles_store_to_another_array(kernels: Kernels) -> None:
    y = kernels.run("iterate", "emulate:sm_90", x=A, y=0 * A[0], w=B, layers=2, steps=2)["y"]
    np.testing.assert_array_equal(y, PRODUCT)
    assert "TMA does this load" in kernels.report and "cannot run ahead" not in kernels.report


@pytest.mark.parametrize("seed", range(4))
def test_a_shifted_argument_is_the_same_array(kernels: Kernels, seed: int) -> None:
    run = {"a": A, "b": B, "x": np.zeros(64 + A.size, np.float16), "y": Alias("x", 64)}
    out = kernels.run("copy_then_multiply", "emulate:sm_90", f"--seed={seed}", **run, out=C, steps=2)["out"]
    np.testing.assert_array_equal(out, PRODUCT)
    run["x"] = np.zeros(64 + C.size, np.float32)
    x = kernels.run("set_diagonal", "emulate:sm_90", f"--seed={seed}", **run, steps=2)["x"]
    np.testing.assert_array_equal(x[64:].reshape(64, 64), np.where(np.eye(64), 7, PRODUCT))


def test_tma_stores_to_interleaved_views(kernels: Kernels) -> None:
    run = {"a": A, "b": B, "x": np.hstack([C, C]), "y": Alias("x", 64), "steps": 2, "STRIDE": "128"}
    x = kernels.run("two_products", "emulate:sm_90", **run)["x"]
    np.testing.assert_array_equal(x, np.hstack([PRODUCT, -PRODUCT]))
    assert kernels.report.count("TMA does this store") == 2


def test_the_last_tma_store_to_a_place_stays(kernels: Kernels) -> None:
    c = kernels.run("alternate", "emulate:sm_90", a=A, b=B, c=np.stack([C, C]), rounds=4, steps=2)["c"]
    np.testing.assert_array_equal(c, [2 * PRODUCT, 3 * PRODUCT])
    assert "TMA does this store" in kernels.report


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("sem", ["'relaxed'", "'release'"])
@pytest.mark.parametrize("takes", [False, True])
def test_atomics_that_do_not_commute_keep_their_order(kernels: Kernels, device: str, sem: str, takes: bool) -> None:
    x = np.ones((64, 64), np.int32)
    got = kernels.run("add_then", device, x=x, sums=FLAGS[:64], out=FLAGS[:64], SEM=sem, TAKES=str(takes))
    assert (set(got["sums"]), set(got["out"])) == (({0}, {64}) if takes else ({3}, {0}))


def test_a_loop_over_tiles_with_clamped_rows_keeps_tma(kernels: Kernels) -> None:
    a = small(100, 128)
    c = kernels.run("clamped_rows", "emulate:sm_90", a=a, b=B, c=np.zeros((100, 64), np.float32), rows=100, steps=2)
    np.testing.assert_array_equal(c["c"], a.astype(np.float32) @ B.reshape(128, 64))
    assert kernels.report.count("TMA does this") == 3


@pytest.mark.parametrize("device", GPUS)
def test_loads_run_ahead_on_carried_pointers(kernels: Kernels, device: str) -> None:
    a, b = small(4, 64, 64), small(3, 64, 64)
    c = kernels.run("growing_steps", device, "--choice=roles=0", a=a, b=b, c=C, steps=3)["c"]
    np.testing.assert_array_equal(c, (a[[0, 1, 3]].astype(np.float32) @ b).sum(0))
    assert ("2 iterations ahead" in kernels.report) == ("sm_" in device)
