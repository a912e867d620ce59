"""Gluon's conformance cases: the kernels in gluon/, against NumPy, in the emulator."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import BRIDGE_PYTHON, EXAMPLES, ROOT, TORCH_START, Tritonc, bridge

SOURCES = Path(__file__).parent / "gluon"
HOPPER = "emulate:sm_90"
HEADER = "from triton.experimental import gluon\nfrom triton.experimental.gluon import language as gl\n"


def kernels(tritonc: Tritonc, name: str) -> Kernels:
    shutil.copy(SOURCES / "portable.tri", "portable.tri")
    return Kernels(tritonc, (SOURCES / f"{name}.tri").read_text())


def counting(*shape: int, dtype=np.float16) -> np.ndarray:
    return (np.arange(np.prod(shape)) % 2039).reshape(shape).astype(dtype)


def floats(*shape: int) -> np.ndarray:
    return small(*shape, dtype=np.float32)


def assert_same(actual: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_array_equal(actual.ravel(), expected.ravel())


@pytest.mark.parametrize("device", [HOPPER, "emulate:gfx942", "interpreter", "cpu"])
def test_conversions_and_helpers_in_triton(tritonc: Tritonc, device: str) -> None:
    x = floats(32, 64)
    out = kernels(tritonc, "portable").run("converts", device, x=x, out=x)["out"]
    assert_same(out, np.cumsum(x - x.max(1, keepdims=True) + np.arange(64), 0).T)


def test_layouts_follow_from_ops(tritonc: Tritonc) -> None:
    x = floats(32, 64)
    source = kernels(tritonc, "portable")
    out = source.run("infers", HOPPER, x=x, out=x, n=3)["out"]
    assert_same(out, (x + 3 * x.sum(1, keepdims=True)).reshape(32, 32, 2)[:, :, ::-1])
    tritonc(*source.describe("infers", {"x": x, "out": x, "n": 3}), "-t", "sm_90", "--emit=tilegpu", "-o", "ir/")
    text = "".join(path.read_text() for path in Path("ir").glob("*.tilegpu*"))
    assert "lanes [4, 8, 16, 64, 128] warps [32, 256]" in text
    assert "convert_layout" not in text


def test_layouts_cost_an_unrolled_kernel_little(tritonc: Tritonc) -> None:
    x = floats(32, 64)
    assert_same(kernels(tritonc, "portable").run("unrolls", "interpreter", x=x, out=x, STEPS="400")["out"], x + 400)


ROWS, COLUMNS = np.indices((32, 64))
PLACES = {
    "gl.SwizzledSharedLayout(4, 2, 8, [1, 0])": ROWS * 64 + (COLUMNS ^ ROWS // 2 % 8 * 4),
    "gl.SwizzledSharedLayout(1, 1, 1, [0, 1])": COLUMNS * 32 + ROWS,
    "gl.NVMMASharedLayout(64, 16)": COLUMNS // 32 * 1024 + ROWS * 32 + (COLUMNS % 32 ^ ROWS // 2 % 4 * 8),
    # As in Triton, the layout's own `element_bitwidth` counts.
    "gl.NVMMASharedLayout(128, 32)": COLUMNS // 32 * 1024 + ROWS * 32 + (COLUMNS % 32 ^ ROWS % 8 * 4),
    "gl.PaddedSharedLayout.with_identity_for([[64, 2], [256, 8]], [32, 64], [1, 0])": ROWS * 66
    + ROWS // 4 * 8
    + COLUMNS,
    "gl.SharedLinearLayout([[0, 1 << n] for n in range(6)] + [[1 << n, 1 << n] for n in range(5)])": ROWS * 64
    + (COLUMNS ^ ROWS),
}


@pytest.mark.parametrize("layout", PLACES)
def test_shared_layouts_and_views(tritonc: Tritonc, layout: str) -> None:
    source, x = kernels(tritonc, "portable"), counting(3, 32, 64)
    expected = np.full(4096, -1, np.float16)
    expected[PLACES[layout]] = x[0]
    assert_same(
        source.run("lies_in_memory", HOPPER, x=x, out=expected * 0, SHARED=layout, SIZE="4096")["out"], expected
    )
    expected = np.concatenate([x[2, 16:, 32:].T.ravel(), x[2].reshape(128, 16)[5], x[1, :, 12:16].ravel()])
    for device in (HOPPER, "emulate:gfx950"):
        assert_same(source.run("views", device, x=x, out=expected * 0, n=3, SHARED=layout)["out"], expected)


def test_an_aggregate_carries_tiles_and_memory(tritonc: Tritonc) -> None:
    x = floats(32, 32)
    assert_same(kernels(tritonc, "portable").run("aggregates", HOPPER, x=x, out=x, n=3)["out"], 4 * (x + x.T))


def test_assembly_sees_the_order_of_registers(tritonc: Tritonc) -> None:
    x = counting(32, 64)
    assert_same(kernels(tritonc, "nvidia").run("packs", HOPPER, x=x, out=x)["out"], x.reshape(16, 2, 64)[:, ::-1])


@pytest.mark.parametrize(
    ("chip", "by_mbarrier", "n"), [("80", "False", 1600), ("80", "True", 1600), ("90", "True", 77)]
)
def test_asynchronous_copies(tritonc: Tritonc, chip: str, by_mbarrier: str, n: int) -> None:
    source, x = kernels(tritonc, "nvidia"), counting(2048)
    arguments = {"x": x, "out": x, "n": n, "BY_MBARRIER": by_mbarrier}
    assert_same(source.run("copies", f"emulate:sm_{chip}", **arguments)["out"], x * (np.arange(2048) < n))
    assert len(re.findall(r"cp\.async\.ca\.shared\.global .*, 8, ", source.ptx("copies", **arguments))) == 8


def test_a_map_sees_the_order_of_registers(tritonc: Tritonc) -> None:
    x = counting(32, 64, dtype=np.float32)
    out = kernels(tritonc, "portable").run("maps_packs", HOPPER, x=x, out=x)["out"]
    assert_same(out, x[np.arange(32) ^ 1] + ROWS)


def test_memory_is_free_after_the_wait_for_its_own_group(tritonc: Tritonc) -> None:
    x = floats(2, 32, 64)
    assert_same(kernels(tritonc, "nvidia").run("reuses_what_has_landed", HOPPER, x=x, out=x[0])["out"], 2 * x[0] + x[1])


def test_warps_with_copies_skip_a_masked_copy_at_once(tritonc: Tritonc) -> None:
    source, x = kernels(tritonc, "nvidia"), counting(32, 64, dtype=np.float32)
    arguments = {"x": x, "out": x, "m": 21, "n": 45}
    assert_same(source.run("copies_on_some_warps", HOPPER, **arguments)["out"], x * (ROWS < 21) * (COLUMNS < 45))
    assert len(re.findall(r"\tcp\.async\.ca", source.ptx("copies_on_some_warps", **arguments))) == 32


@pytest.mark.parametrize(("dtype", "k_width"), [(np.float16, 2), (np.float16, 8), (np.int8, 4), (np.float32, 1)])
def test_mma_v2(tritonc: Tritonc, dtype: type, k_width: int) -> None:
    source, a, b = kernels(tritonc, "nvidia"), small(32, 64, dtype=dtype), small(64, 32, dtype=dtype)
    out = np.zeros((32, 32), np.int32 if dtype == np.int8 else np.float32)
    arguments = {"a": a, "b": b, "out": out, "K_WIDTH": str(k_width)}
    assert_same(source.run("multiplies", "emulate:sm_80", **arguments)["out"], a.astype(int) @ b.astype(int) + 1)
    ptx = source.ptx("multiplies", **arguments)
    assert "mma.sync" in ptx and "shfl" not in ptx and ".shared" not in ptx


@pytest.mark.parametrize(
    ("swizzle", "from_registers", "transposed", "warps"),
    [(128, 0, 0, 4), (64, 1, 1, 4), (32, 0, 0, 8), (0, 0, 0, 4), (128, 0, 1, 8)],
)
@pytest.mark.parametrize("sums", [np.float32, np.float16])
def test_wgmma_on_slices(
    tritonc: Tritonc, swizzle: int, from_registers: int, transposed: int, warps: int, sums: type
) -> None:
    a, b = small(128, 64), small(64, 64)
    options = {"SWIZZLE": str(swizzle), "FROM_REGISTERS": str(from_registers), "TRANSPOSED": str(transposed)}
    source, out = kernels(tritonc, "nvidia"), small(64, 64, dtype=sums)
    out = source.run("multiplies_in_groups", HOPPER, f"--num-warps={warps}", a=a, b=b, out=out, n=3, **options)["out"]
    assert_same(out, 3 * a[64:, 32:] @ (b.T if transposed else b)[32:])


@pytest.mark.parametrize(("device", "swizzle"), [(HOPPER, "128"), (HOPPER, "0"), ("emulate:sm_120", "32")])
def test_tma(tritonc: Tritonc, device: str, swizzle: str) -> None:
    x = counting(50, 64, dtype=np.float32)
    out = kernels(tritonc, "nvidia").run("moves_boxes", device, x=x, out=x, rows=50, SWIZZLE=swizzle)["out"]
    assert_same(out, np.concatenate([x[1:], np.zeros((1, 64))]) + 1)


@pytest.mark.parametrize("flags", [(), ("--choice=maxnreg=96",)])
def test_workers_in_a_loop(tritonc: Tritonc, flags: tuple[str, ...]) -> None:
    x = floats(2, 128)
    total = x[0].copy()
    for step in range(3):
        total += x[0] * total.max() + x[1] * step
    out = kernels(tritonc, "nvidia").run("specializes", HOPPER, *flags, grid=2, x=x, out=x[0], n=3)["out"]
    assert_same(out, total)


@pytest.mark.parametrize(
    ("fault", "report", "lines"),
    [
        ("wait", "unwritten shared memory", ["tile = memory.load"]),
        ("phase", "deadlock", ["mbarrier.wait"]),
        ("overwrite", "asynchronous operation not awaited", ["memory.store(tile)", "tma.async_store"]),
        ("bytes", "deadlock", ["mbarrier.wait"]),
    ],
)
def test_a_fault_is_reported_at_its_lines(tritonc: Tritonc, fault: str, report: str, lines: list[str]) -> None:
    source, x = kernels(tritonc, "nvidia"), floats(32, 64)
    np.save("x", x)
    words = source.describe("errs", {"x": x, "out": x, "FAULT": repr(fault)})
    output = tritonc("run", *words, "-g1", "-d", HOPPER, "--arg=x=@x.npy", "--arg=out=@x.npy", status=1)
    assert report in output
    text = Path("k.tri").read_text().splitlines()
    named = [text[int(number) - 1].strip() for number in re.findall(r"k\.tri:(\d+):", output)]
    assert all(any(each.startswith(line) for each in named) for line in lines), output


@pytest.mark.parametrize("sums", [np.float32, np.float16])
def test_faults_of_products(tritonc: Tritonc, sums: type) -> None:
    source, arrays = kernels(tritonc, "nvidia"), {"a": small(64, 64), "out": small(64, 64, dtype=sums)}
    for name, array in arrays.items():
        np.save(name, array)

    def report(fault: str, *flags: str) -> str:
        words = source.describe("errs_in_products", arrays | {"FAULT": repr(fault)})
        return tritonc("run", *words, "-g1", "-d", HOPPER, "--arg=a=@a.npy", "--arg=out=@out.npy", *flags, status=1)

    overwrites = r"error: asynchronous operation not awaited: \S+ writes"
    assert re.search(overwrites, report("overwrite"))
    assert "error: asynchronous operation not awaited: this uses the result of a wgmma" in report("early")
    assert "error: unwritten shared memory" in report("unwritten")
    assert re.search(f"(?s)warning: unwritten shared memory.*{overwrites}", report("unwritten", "--allow-unwritten"))


def test_the_example(tritonc: Tritonc) -> None:
    a, b = small(130, 264), small(264, 72)
    for name, array in (("a", a), ("b", b), ("c", np.zeros((130, 72), np.float16))):
        np.save(name, array)
    arguments = [f"--arg={name}_desc=@{name}.npy" for name in "abc"]
    source = EXAMPLES / "gluon_matmul/gluon_matmul.tri"
    tritonc("run", source, "-d", HOPPER, *arguments, "--save=c_desc=c.npy")
    assert_same(np.load("c.npy"), a @ b)
    assert tritonc("check", source) == "3 kernels, 0 with errors\n"
    assert "warning" not in tritonc(source, "-t", "sm_90", "-o", "out/")
    assert "const void *a_desc_base" in Path("out/gluon_matmul.h").read_text()


def test_buffer_accesses(tritonc: Tritonc) -> None:
    x, index = counting(2048, dtype=np.float32), np.arange(2048)
    saved = kernels(tritonc, "amd").run("buffers", "emulate:gfx942", x=x, out=-x, counts=np.zeros(4, np.int32), n=1000)
    assert_same(saved["out"], np.where(index < 16, -x, np.where(index < 1000, x, 7)))
    assert_same(saved["counts"], np.full(4, 512))


@pytest.mark.parametrize(
    ("chip", "layout", "k_width"),
    [
        ("gfx942", "amd.AMDMFMALayout(3, [32, 32, 8], True, [2, 2])", 4),
        ("gfx950", "amd.AMDMFMALayout(4, [16, 16, 32], False, [4, 1])", 8),
        ("gfx1100", "amd.AMDWMMALayout(1, True, [2, 2])", 16),
        ("gfx1201", "amd.AMDWMMALayout(2, False, [[0, 1], [1, 0]])", 8),
        ("gfx1250", "amd.AMDWMMALayout(3, True, [[0, 1], [1, 0]], instr_shape=[16, 16, 32])", 8),
    ],
)
def test_mfma_and_wmma_need_no_conversion(tritonc: Tritonc, chip: str, layout: str, k_width: int) -> None:
    source, a, b = kernels(tritonc, "amd"), small(64, 64), small(32, 128).reshape(64, 64)
    arguments = {"a": a, "b": b, "out": floats(64, 64), "LAYOUT": layout, "K_WIDTH": str(k_width)}
    assert_same(source.run("multiplies", f"emulate:{chip}", **arguments)["out"], a @ b + 1)
    tritonc(*source.describe("multiplies", arguments), "-t", chip, "--emit=tilegpu", "-o", "ir/")
    text = "".join(path.read_text() for path in Path("ir").glob("*.tilegpu*"))
    assert "tilegpu.mma" in text and "convert_layout" not in text


@pytest.mark.parametrize("transposed", ["True", "False"])
def test_scaled_mfma(tritonc: Tritonc, transposed: str) -> None:
    random = np.random.default_rng(0)
    a, b = random.integers(0, 256, (32, 64), np.uint8), random.integers(0, 256, (64, 32), np.uint8)
    scales = random.integers(126, 129, (32, 4), np.uint8)
    values = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()
    left, right = (values[np.stack([x & 15, x >> 4], -1)].reshape(32, 128) for x in (a, b.T))
    arguments = {"a": a, "b": b, "scales": scales, "out": floats(32, 32), "TRANSPOSED": transposed}
    out = kernels(tritonc, "amd").run("multiplies_scaled", "emulate:gfx950", **arguments)["out"]
    left *= np.repeat(2.0 ** (scales - 127.0), 32, 1)
    assert_same(out, left @ right.T * 2)
    out = kernels(tritonc, "amd").run("upcasts", "emulate:gfx950", a=a, scales=scales, out=small(32, 64))["out"]
    assert_same(out, left[:, 64:])


def test_a_builtin_calls_the_semantic(tritonc: Tritonc) -> None:
    a, b = small(64, 64), small(32, 128).reshape(64, 64)
    out = kernels(tritonc, "amd").run("extends_the_language", "emulate:gfx950", a=a, b=b, out=floats(64, 64))["out"]
    assert_same(out, a @ b + 1)


def test_a_host_function_passes_layouts_and_descriptors(tritonc: Tritonc) -> None:
    x = counting(32, 32, dtype=np.float32)
    np.save("x", x)
    tritonc("run", SOURCES / "host.tri", "-n", "doubled", "-d", HOPPER, "--arg=x=@x.npy", "--save=result0=y.npy")
    assert_same(np.load("y.npy"), 2 * x)


def test_a_layout_prints_as_a_table(tritonc: Tritonc) -> None:
    table = "gl.BlockedLayout([1, 2], [16, 2], [1, 1], [1, 0]).format_tensor_view([16, 4])"
    Path("k.py").write_text(f"{HEADER}@gluon.jit\ndef k():\n    gl.static_print({table})\n")
    assert "\n T2:0  T2:1  T3:0  T3:1\n" in tritonc("run", "k.py", "-d", "interpreter", "-g1")


def test_the_manual_finds_its_race(tritonc: Tritonc) -> None:
    section = (ROOT / "docs/gluon.md").read_text().partition("## Finding a race")[2]
    source, session = re.findall(r"(?s)```\w*\n(.*?)```", section)[:2]
    command, *report = session.splitlines()
    Path("double.py").write_text(source)
    np.save("x", floats(32, 32))
    assert tritonc(*command.split()[2:], status=1).splitlines() == report
    Path("double.py").write_text(source.replace("    tile.store(gl.z", "    tma.store_wait(0)\n    tile.store(gl.z"))
    tritonc(*command.split()[2:], "--save=x=y.npy")
    assert_same(np.load("y.npy"), 2 * floats(32, 32))


@pytest.mark.skipif(not BRIDGE_PYTHON.exists(), reason="PyTorch is not installed; tools/test installs it")
def test_the_bridge_passes_layouts_and_descriptors(tritonc: Tritonc) -> None:
    Path("program.py").write_text(f"""{HEADER}{TORCH_START}
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

@gluon.jit
def fill(out, LAYOUT: gl.constexpr):
    memory = gl.allocate_shared_memory(gl.float32, [32, 32], out.layout, gl.full([32, 32], 3, gl.float32, LAYOUT))
    fence_async_shared()
    tma.async_copy_shared_to_global(out, [0, 0], memory)
    tma.store_wait(0)

x = torch.zeros(40, 32)
layout = gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])
built = fill[(1,)](TensorDescriptor.from_tensor(x, [32, 32], gl.NVMMASharedLayout(128, 32)), layout, maxnreg=64)
print("sum", x.sum().item(), "cp.async.bulk.tensor" in built.asm["ptx"])
""")
    assert "sum 3072.0 True" in bridge("--tritonc", tritonc.path, "--replace", "--device", HOPPER, "program.py")
