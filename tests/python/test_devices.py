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
    assert "no variant fits later chips" in tritonc(*describe_product(32, 1024), "-tsm_80", "--report")
    Path("app.c").write_text(PRODUCT_APP)
    run("cc", "app.c", "-ldl", "-pthread")
    monkeypatch.setenv("MOCK_DEVICES", "sm_80")
    assert shared_bytes(run("./a.out")) > SMALL
    monkeypatch.setenv("MOCK_DEVICES", "sm_89")
    assert run("./a.out") == "the device has too little shared memory for the kernel's tiles\n" * 2
    pointers = ["--arg=a=None", "--arg=b=None", "--arg=c=None", "--arg=steps=4"]
    assert "bytes of shared memory" in tritonc("run", "product.tri", "-dcuda:sm_80", *pointers, status=1)


def list_fatbin(fatbin: bytes) -> list[tuple[str, int]]:
    """The kind and the chip of each part."""
    parts, offset = [], 16
    while offset < len(fatbin):
        kind, _, header_bytes, code_bytes, chip = struct.unpack_from("<HHIQ12xI", fatbin, offset)
        parts.append(("ptx" if kind == 1 else "cubin", chip))
        offset += header_bytes + code_bytes
    return parts


def pick_as_the_driver(parts: list[tuple[str, int]], device: int) -> int | None:
    cubins = [chip for kind, chip in parts if kind == "cubin" and (chip == device or 80 <= chip < device < 90)]
    return max(cubins or [chip for kind, chip in parts if kind == "ptx" and chip <= device], default=None)


@pytest.mark.parametrize("targets", ["sm_80,sm_120", "sm_100,sm_80,sm_90", "sm_89,sm_80,sm_86", "sm_86,sm_100"])
def test_the_driver_picks_the_target_that_the_manifest_does(tritonc: Tritonc, targets: str) -> None:
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32"):\n    tl.store(out, 1)\n')
    tritonc("k.tri", "-t", targets)
    listed = json.loads(Path("k.manifest.json").read_text())["targets"]
    chips = {int(target["name"][3:]): target["runs_on_later_devices"] for target in listed}
    parts = list_fatbin(Path("k.fatbin").read_bytes())
    for device in (80, 86, 89, 90, 100, 103, 120, 121):
        fitting = [chip for chip, is_portable in chips.items() if chip == device or (is_portable and chip < device)]
        assert pick_as_the_driver(parts, device) == max(fitting, default=None)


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
