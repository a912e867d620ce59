"""Code that meets another chip than the one that it was built for, or another process."""

from __future__ import annotations

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc, require, run

SMALL = 99 << 10
PRODUCT = f"""{PRELUDE}@triton.jit
def product(a: "*fp16:16", b: "*fp16:16", c: "*fp32:16", steps: tl.int32, SIDE: tl.constexpr, DEPTH: tl.constexpr):
    side, depth = tl.arange(0, SIDE), tl.arange(0, DEPTH)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for step in range(steps):
        left = tl.load(a + step * SIDE * DEPTH + side[:, None] * DEPTH + depth)
        total = tl.dot(left, tl.load(b + step * SIDE * DEPTH + depth[:, None] * SIDE + side), total)
    tl.store(c + side[:, None] * SIDE + side, total)
"""
PRODUCT_APP = """#include "product.h"
#include <stdio.h>
int main(void) {
  puts(tritonc_status_string(product_load()));
  puts(tritonc_status_string(product(0, (void *)256, (void *)256, (float *)256, 4)));
}
"""


def describe_product(side: int, depth: int) -> list[str]:
    Path("product.tri").write_text(PRODUCT)
    Path("product.json").write_text(json.dumps({"product": {"constants": {"SIDE": side, "DEPTH": depth}, "grid": 1}}))
    return ["product.tri", "--num-stages=4"]


def shared_bytes(output: str) -> int:
    [found] = re.findall(r"(?m)^shared (\d+)", output)
    return int(found)


@pytest.fixture
def logged_driver(mock_driver: None, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MOCK_SHARED", "1")


@pytest.mark.usefixtures("logged_driver")
def test_a_launch_takes_a_variant_that_fits_the_device(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    flags = describe_product(64, 128)
    tritonc(*flags, "-tsm_80")
    Path("app.c").write_text(PRODUCT_APP)
    run("cc", "app.c", "-ldl", "-pthread")
    pointers = ["--arg=a=None", "--arg=b=None", "--arg=c=None", "--arg=steps=4"]
    for device, is_small in {"sm_80": False, "sm_86": True, "sm_89": True, "sm_90": False, "sm_120": True}.items():
        monkeypatch.setenv("MOCK_DEVICES", device)
        output = run("./a.out")
        assert output.count("success") == 2 and (shared_bytes(output) <= SMALL) == is_small
        assert shared_bytes(tritonc("run", *flags, "-dcuda:sm_80", *pointers)) == shared_bytes(output)


def test_the_smaller_variant_is_right(tritonc: Tritonc) -> None:
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, shape).astype(np.float16) for shape in ((5, 64, 128), (5, 128, 64)))
    for name, array in (("a", a), ("b", b), ("c", np.zeros((64, 64), np.float32))):
        np.save(name, array)
    arguments = [*(f"--arg={name}=@{name}.npy" for name in "abc"), "--arg=steps=5", "--save=c=c.npy"]
    report = tritonc("run", *describe_product(64, 128), "-demulate:sm_80", *arguments, "--variant=1", "--report")
    assert "within 99 KiB" in report
    assert np.array_equal(np.load("c.npy"), (a.astype(np.float32) @ b.astype(np.float32)).sum(0))


@pytest.mark.usefixtures("logged_driver")
def test_tiles_that_cannot_fit_give_a_status(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    flags = describe_product(32, 32)
    bins = "    tl.store(c + tl.arange(0, 32768), tl.histogram(side, 32768))\n"
    Path("product.tri").write_text(PRODUCT + bins)
    assert "no variant fits later chips" in tritonc(*flags, "-w32", "-tsm_80", "--report")
    Path("app.c").write_text(PRODUCT_APP)
    run("cc", "app.c", "-ldl", "-pthread")
    monkeypatch.setenv("MOCK_DEVICES", "sm_80")
    assert shared_bytes(run("./a.out")) > SMALL
    monkeypatch.setenv("MOCK_DEVICES", "sm_89")
    assert run("./a.out") == "the device has too little shared memory for the kernel's tiles\n" * 2
    pointers = ["--arg=a=None", "--arg=b=None", "--arg=c=None", "--arg=steps=4"]
    assert "bytes of shared memory" in tritonc("run", "product.tri", "-w32", "-dcuda:sm_80", *pointers, status=1)


def list_fatbin(fatbin: bytes) -> list[tuple[str, int]]:
    """The kind and the chip of each part. A cubin for one chip alone is `specific`."""
    parts, offset = [], 16
    while offset < len(fatbin):
        kind, _, header_bytes, code_bytes, chip, flags = struct.unpack_from("<HHIQ12xI8xQ", fatbin, offset)
        parts.append(("ptx" if kind == 1 else "specific" if flags & 1 << 20 else "cubin", chip))
        offset += header_bytes + code_bytes
    return parts


def pick_as_the_driver(parts: list[tuple[str, int]], device: int) -> int | None:
    def runs(kind: str, chip: int) -> bool:
        return chip == device or (kind == "cubin" and chip != 87 and chip // 10 == device // 10 and chip < device)

    cubins = [chip for kind, chip in parts if kind != "ptx" and runs(kind, chip)]
    return max(cubins or [chip for kind, chip in parts if kind == "ptx" and chip <= device], default=None)


def write_kernel_with(instruction: str) -> None:
    assembly = f'tl.inline_asm_elementwise("{instruction} mov.b32 $0, 1;", "=r", [], tl.int32, False, 1)'
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32"):\n    tl.store(out, {assembly})\n')


# ptxas takes these for a whole family, and for one chip alone.
OF_FAMILY = "{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, 1.0, 1.0; }"
OF_HOPPER = "wgmma.fence.sync.aligned;"


@pytest.mark.parametrize(
    ("targets", "instruction"),
    [
        ("sm_80,sm_120", ""),
        ("sm_100,sm_80,sm_90", ""),
        ("sm_89,sm_80,sm_86", ""),
        ("sm_86,sm_100", ""),
        ("sm_75,sm_80,sm_87,sm_103", ""),
        ("sm_90,sm_110", ""),
        ("sm_90", OF_HOPPER),
    ],
)
def test_the_driver_picks_the_target_that_the_manifest_does(tritonc: Tritonc, targets: str, instruction: str) -> None:
    write_kernel_with(instruction)
    tritonc("k.tri", "-t", targets)
    check_fatbin_against_manifest("k")


def check_fatbin_against_manifest(stem: str) -> None:
    listed = json.loads(Path(f"{stem}.manifest.json").read_text())["targets"]
    chips = {int(target["name"][3:]): target["runs_on_later_devices"] for target in listed}
    parts = list_fatbin(Path(f"{stem}.fatbin").read_bytes())
    for device in (75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121, 130):
        fitting = [chip for chip, is_portable in chips.items() if chip == device or (is_portable and chip < device)]
        assert pick_as_the_driver(parts, device) == max(fitting, default=None)


def test_a_fatbin_keeps_a_familys_code_from_devices_that_the_manifest_gives_to_another(tritonc: Tritonc) -> None:
    tritonc(*describe_product(128, 32), "-w8", "-tsm_89,sm_120", "--choice=roles=1", "--emit=ptx")
    assert ".target sm_120f" in Path("product.sm_120.ptx").read_text()
    check_fatbin_against_manifest("product")


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize(
    ("targets", "instruction", "picks"),
    [
        ("sm_75,sm_87,sm_103,sm_121", "", {75: 75, 86: 75, 87: 87, 89: 75, 103: 103, 120: 103, 121: 121, 130: 121}),
        ("sm_87", "", {86: None, 87: 87, 110: 87}),
        ("sm_90", "", {89: None, 90: 90, 120: 90}),
        ("sm_90", OF_HOPPER, {90: 90, 100: None}),
        ("sm_80,sm_90,sm_110", "", {90: 90, 100: 80, 110: 110, 120: 110}),
        ("sm_100,sm_120", OF_FAMILY, {100: 100, 103: 100, 110: None, 121: 120, 130: None}),
    ],
)
def test_a_header_picks_the_newest_code_that_can_run(
    tritonc: Tritonc, targets: str, instruction: str, picks: dict[int, int | None], monkeypatch: pytest.MonkeyPatch
) -> None:
    """Each target's image is told apart by its grid."""
    write_kernel_with(instruction)
    wrapper = 'def f(out: "tensor<i32[1]>"):\n    k[(tl.target_info.current_target().arch,)](out)\n'
    Path("k.tri").write_text(Path("k.tri").read_text().replace(': "*i32"', "") + wrapper)
    tritonc("k.tri", "-nf", "-t", targets)
    Path("app.c").write_text("""#include "k.h"
int main(void) {
  int64_t one = 1;
  tritonc_tensor out = {(void *)256, {2, 0}, 1, {0, 32, 1}, &one};
  return f(0, &out, 0, 0) == TRITONC_ERROR_UNSUPPORTED_DEVICE;
}
""")
    run("cc", "app.c", "-ldl", "-pthread", "-lm")
    for device, target in picks.items():
        monkeypatch.setenv("MOCK_DEVICES", f"sm_{device}")
        assert re.findall(r"grid (\d+)", run("./a.out", status=target is None)) == ([str(target)] if target else [])


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize(
    ("devices", "targets"),
    [
        ("sm_121", "sm_121"),
        ("sm_90,sm_70,sm_75,sm_90", "sm_90 sm_75"),
        ("sm_88,sm_107,sm_130", "sm_86 sm_103 sm_89"),
        ("gfx1036,gfx1151,gfx1200", "gfx1151 gfx1200"),
    ],
)
def test_native_is_every_attached_gpu(
    tritonc: Tritonc, devices: str, targets: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32"):\n    tl.store(out, 1)\n')
    monkeypatch.setenv("MOCK_DEVICES", devices)
    tritonc("k.tri", "-tnative")
    assert [each["name"] for each in json.loads(Path("k.manifest.json").read_text())["targets"]] == targets.split()


FORKING_APP = """#include "k.h"
#include <sys/wait.h>
#include <unistd.h>

static int launch(void) {
  int32_t out[64] = {0}, sum = 0;
  if (k(0, out))
    return 1;
  for (int i = 0; i < 64; ++i)
    sum += out[i];
  return sum != 64 * 63 / 2;
}

static int launch_in_child(int depth) {
  int status = 0;
  if (fork() == 0) {
    alarm(20);
    _exit(launch() || launch() || (depth && launch_in_child(depth - 1)));
  }
  wait(&status);
  return status != 0;
}

int main(int argc, char **argv) {
  int threads = 0;
  if (argv[1][0] == 'o') {
#pragma omp parallel reduction(+ : threads)
    ++threads;
  }
  return (argv[1][0] == 'l' && launch()) || launch_in_child(1) || launch();
}
"""


@pytest.mark.parametrize("before_the_fork", ["launch", "own use of OpenMP", "nothing"])
def test_a_cpu_launch_after_fork(tritonc: Tritonc, before_the_fork: str, monkeypatch: pytest.MonkeyPatch) -> None:
    body = "tl.store(out + tl.program_id(0), tl.program_id(0))"
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32"):\n    {body}\n')
    tritonc("k.tri", "-tcpu", "-g64")
    Path("app.c").write_text(FORKING_APP)
    run(require("gcc"), "-fopenmp", "-Wl,--gc-sections", "app.c", "k.cpu.o", "-ldl", "-pthread")
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    run("./a.out", before_the_fork)


def test_a_library_that_is_loaded_after_fork(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32"):\n    tl.atomic_add(out, 1)\n')
    tritonc("k.tri", "-tcpu", "-g64", "--split")
    Path("app.c").write_text("""#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
  int count = 0, status = 0;
#pragma omp parallel reduction(+ : status)
  ++status;
  if (fork() == 0) {
    alarm(20);
    ((int (*)(void *, int *))dlsym(dlopen("./k.so", RTLD_NOW), "k"))(0, &count);
    _exit(count);
  }
  wait(&status);
  return WEXITSTATUS(status);
}
""")
    run(require("gcc"), "-fopenmp", "-shared", "-fPIC", "k.c", "k.cpu.o", "-o", "k.so")
    run("gcc", "-fopenmp", "app.c", "-ldl")
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    run("./a.out", status=64)
