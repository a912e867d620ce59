"""The wheel, in an environment of its own. TRITONC_WHEEL names one that is built already."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path

from support import ROOT, run

README = (ROOT / "README.md").read_text()


def test_the_wheel_compiles_and_runs_the_readmes_kernel(tmp_path: Path, mock_folder: Path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "venv", "environment")
    prefix = tmp_path / "environment"
    if "TRITONC_WHEEL" not in os.environ:
        run(prefix / "bin/pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}", timeout=3600)
    wheel = Path(os.environ.get("TRITONC_WHEEL") or next(Path().glob("tritonc-*.whl")))
    assert wheel.stat().st_size < 40_000_000
    run(prefix / "bin/pip", "install", f"{wheel.resolve()}[nvidia]")
    monkeypatch.setenv("PATH", f"{prefix}/bin:/usr/bin:/bin")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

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
    shutil.copy("/bin/false", assembler)
    assert "ptxas" in run(*command, status=1)

    assert "--bundle" in run("python", "-m", "tritonc_capture", "--help")
    assert (prefix / "share/tritonc/bazel/defs.bzl").exists() and "SHARDS" in run("tritonc-slurm-tune", "--help")
    [notices] = prefix.glob("lib/*/site-packages/tritonc-*.dist-info/licenses/THIRD-PARTY-NOTICES.txt")
    assert all(name in notices.read_text() for name in ("LLVM", "CLI11", "zstd", "zlib", "fmt", "json", "libstdc++"))
