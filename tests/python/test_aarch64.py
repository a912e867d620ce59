"""Code for AArch64 hosts. tests/conformance/qemu.py checks the results of many more kernels."""

from __future__ import annotations

import re
from pathlib import Path

import pytest
from support import LAUNCHER, PRELUDE, Tritonc, matmul_flags, require, run

TARGET = "--target=aarch64-linux-gnu"
SOURCE = f"""{PRELUDE}@triton.jit
def product(a, b, out):
    tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + tile, tl.dot(tl.load(a + tile), tl.load(b + tile)))

@triton.jit
def halves(a, b, out):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(a + i) * tl.load(b + i))
"""


def run_program(*inputs: str | Path) -> str:
    run(require("clang-22"), TARGET, "-fuse-ld=lld", "-Wall", "-Werror", *inputs, "-ldl", "-pthread", "-o", "app")
    return run(require("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "./app")


@pytest.mark.parametrize(
    ("kernel", "signature", "instruction"),
    [
        ("product", "*fp32,*fp32,*fp32", r"fmla\s+v\d+\.4s, v\d+\.4s, v\d+\.s\["),
        ("product", "*i8,*i8,*i32", r"sdot\s+v\d+\.4s"),
        ("halves", "*fp16,*fp16,*fp16", r"fmul\s+v\d+\.8h"),
    ],
)
def test_vector_instructions(tritonc: Tritonc, kernel: str, signature: str, instruction: str) -> None:
    Path("k.tri").write_text(SOURCE)
    tritonc("k.tri", "-n", kernel, "-s", signature, "-taarch64")
    assert re.search(instruction, run(require("llvm-objdump-22"), "-d", "k.aarch64.o"))


def test_a_header_runs_a_grid_on_threads(tritonc: Tritonc) -> None:
    body = "tl.atomic_add(out, tl.program_id(0) + libdevice.cbrt(x).to(tl.int32))"
    imports = "from triton.language.extra import libdevice\n"
    Path("k.tri").write_text(f'{imports}{PRELUDE}@triton.jit\ndef k(out: "*i32", x: "fp64"):\n    {body}\n')
    tritonc("k.tri", "-taarch64", "-g100")
    Path("app.c").write_text("""#include "k.h"
#include <stdio.h>
int main(void) {
  int32_t out = 0, status = k(0, &out, 28.0);
  printf("%d %d", status, out);
}
""")
    assert run_program("app.c", "k.aarch64.o", "-DTRITONC_OPENMP", "-lgomp") == f"0 {sum(range(100)) + 300}"


def test_a_gpu_header_launches_from_an_aarch64_host(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    """The recording driver checks the tensor maps and the parameters that it gets."""
    tritonc(*matmul_flags(64, 64, 32), "-tsm_110", "--choice=roles=1", "--no-compress")
    # The cross toolchain has no zstd, which the mock needs only for AMD's bundles and for compressed cubins.
    Path("zstd.h").write_text("#define ZSTD_MAGICNUMBER 0xFD2FB528\n#define ZSTD_decompress(...) 0u\n")
    run(
        require("clang-22"),
        TARGET,
        "-fuse-ld=lld",
        "-shared",
        "-fPIC",
        "-I.",
        LAUNCHER / "mock_driver.c",
        "-olibcuda.so.1",
    )
    Path("app.c").write_text("""#include "matmul.h"
int main(void) { return matmul(0, (void *)256, (void *)65536, (void *)131072, 128, 128, 64, 64, 128, 128); }
""")
    for name, value in {"LD_LIBRARY_PATH": ".", "MOCK_DEVICES": "sm_110", "MOCK_LOG": "1"}.items():
        monkeypatch.setenv(name, value)
    assert "launch matmul_v0" in run_program("app.c")
