"""The wheel, in an environment of its own. TRITONC_WHEEL names one that is built already."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, run

README = (ROOT / "README.md").read_text()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    pip = folder / "environment/bin/pip"
    run(sys.executable, "-m", "venv", folder / "environment")
    if "TRITONC_WHEEL" not in os.environ:
        run(pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}", cwd=folder, timeout=3600)
    wheel = Path(os.environ.get("TRITONC_WHEEL") or next(folder.glob("tritonc-*.whl")))
    assert wheel.stat().st_size < 40_000_000
    run(pip, "install", f"{wheel.resolve()}[nvidia]")
    return folder / "environment"


@pytest.fixture(autouse=True)
def activated(prefix: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{prefix}/bin:/usr/bin:/bin")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_the_wheel_has_the_kernel_library(prefix: Path) -> None:
    def sources(folder: Path) -> set[Path]:
        return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix in (".py", ".tri", ".json")}

    assert sources(prefix / "share/tritonc/kernels") == sources(ROOT / "kernels")
    Path("mine.py").write_text("""from tritonc.kernels import rms_norm

def normalize(x: "tensor<fp32[rows, 4]>", weight: "tensor<fp32[4]>"):
    return rms_norm(x, weight)
""")
    Path("app.c").write_text("""#include "mine.h"
#include "greedy.h"
int main(void) {
  float values[] = {-3, -3, -3, -3}, weights[] = {7, 7, 7, 7}, normalized[4];
  int64_t shape[] = {1, 4};
  tritonc_tensor x = {values, {0, 0}, 2, {TRITONC_FLOAT, 32, 1}, shape}, weight = x, y = x;
  weight.data = weights, weight.ndim = 1, weight.shape = shape + 1, y.data = normalized;
  return greedy_load() || normalize(0, &x, &weight, &y, 0, 0) ? 99 : (int)(0.5f - normalized[3]);
}
""")
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.22)
project(app C)
find_package(tritonc REQUIRED)
tritonc_add_library(kernels SOURCES mine.py KERNELS greedy TARGETS cpu)
add_executable(app app.c)
target_link_libraries(app PRIVATE kernels)
""")
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
    run("build/app", status=7)


def test_the_wheel_compiles_and_runs_the_readmes_kernel(prefix: Path, mock_folder: Path) -> None:
    Path("add.py").write_text(re.findall(r"```python\n(.*?)```", README, re.S)[0])
    Path("app.c").write_text("""#include "add.h"
int main(void) {
  float values[] = {2, 3, 0};
  int64_t size = 1;
  tritonc_tensor x = {values, {0, 0}, 1, {TRITONC_FLOAT, 32, 1}, &size}, y = x, out = x;
  y.data = values + 1, out.data = values + 2;
  return add(0, &x, &y, &out, 0, 0) ? 99 : (int)values[2];
}
""")
    library = re.findall(r"```cmake\n(.*?)```", README, re.S)[0].replace("sm_90 gfx942", "cpu")
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(app C)\nadd_executable(app app.c)\n{library}"
    )
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
    run("build/app", status=5)

    command = ["tritonc", "add.py", "--target=sm_90", "--no-cache"]
    run(*command)
    run("cc", "app.c", "-ldl", "-pthread")
    assert "launch " in run("env", f"LD_LIBRARY_PATH={mock_folder}", "MOCK_DEVICES=sm_90", "MOCK_LOG=1", "./a.out")
    # It was the extra's assembler that ran, and not one of this machine's.
    [assembler] = prefix.glob("lib/*/site-packages/nvidia/cu13/bin/ptxas")
    kept = assembler.rename("ptxas")
    shutil.copy("/bin/false", assembler)
    assert "ptxas" in run(*command, status=1)
    kept.replace(assembler)


def test_the_wheel_has_the_scripts_and_the_notices(prefix: Path) -> None:
    assert "--bundle" in run("python", "-m", "tritonc_capture", "--help")
    assert (prefix / "share/tritonc/bazel/defs.bzl").exists() and "SHARDS" in run("tritonc-slurm-tune", "--help")
    [notices] = prefix.glob("lib/*/site-packages/tritonc-*.dist-info/licenses/THIRD-PARTY-NOTICES.txt")
    assert all(name in notices.read_text() for name in ("LLVM", "CLI11", "zstd", "zlib", "fmt", "json", "libstdc++"))
