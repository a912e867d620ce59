from __future__ import annotations

import importlib.util
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
LAUNCHER = ROOT / "tests/launcher"
PRELUDE = "import triton\nimport triton.language as tl\n\n\n"

# What tools/test sets up, unless this Python has PyTorch itself.
BRIDGE_PYTHON = Path(sys.executable) if importlib.util.find_spec("torch") else ROOT / "build/bridge/bin/python"
# Debian 12 has PyTorch 1.13, where a method that Triton needs still has its earlier name.
TORCH_START = """
import torch
if not hasattr(torch.Tensor, "untyped_storage"):
    torch.Tensor.untyped_storage = torch.Tensor._storage
"""


def run(*command: str | Path, status: int = 0, cwd: Path | None = None, timeout: int = 300) -> str:
    """Runs a command, checks its exit status and returns all that it printed."""
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=timeout)
    output = done.stdout.decode(errors="replace")
    assert done.returncode == status, output
    return output


@dataclass(frozen=True)
class Tritonc:
    path: Path

    def __call__(self, *arguments: str | Path, status: int = 0, cwd: Path | None = None) -> str:
        return run(self.path, *arguments, status=status, cwd=cwd)


def require(*programs: str) -> str:
    """The first of these programs that is installed. With none, the test is skipped."""
    for program in programs:
        if path := shutil.which(program):
            return path
    pytest.skip(f"{programs[0]} is not installed")


def copy_example(name: str, folder: Path = Path()) -> Path:
    """Copies an example's kernel and config, and returns the kernel's new path."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(EXAMPLES / name / f"{name}.json", folder)
    return Path(shutil.copy(EXAMPLES / name / f"{name}.tri", folder))


def matmul_flags(m: int = 128, n: int = 256, k: int = 64) -> list[str]:
    """Builds the matmul example with these tiles, for aligned row-major matrices only."""
    signature = "*fp16:16, *fp16:16, None, *fp16:16, i32:16, i32:16, i32:16, i32:16, 1, i32:16, 1, i32:16, 1"
    return [
        str(EXAMPLES / "matmul/matmul.tri"),
        f"--signature={signature}, False, False, {m}, {n}, {k}, 8",
        "--grid=cdiv(M, BLOCK_M) * cdiv(N, BLOCK_N)",
        "--num-warps=8",
    ]


def build_mock_driver(folder: Path, *flags: str, compiler: str = "cc") -> Path:
    """Builds the mock under the names of both drivers, and returns the library."""
    library = folder / "libcuda.so.1"
    run(
        compiler,
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        *flags,
        LAUNCHER / "mock_driver.c",
        "-lzstd",
        "-o",
        library,
    )
    (folder / "libamdhip64.so.7").symlink_to(library)
    return library


def bridge(*arguments: str | Path, status: int = 0, interpret: bool = False, python: Path = BRIDGE_PYTHON) -> str:
    """Runs `tritonc_capture`. With `interpret`, Triton's interpreter stands in for a GPU."""
    settings = [f"TRITON_INTERPRET={interpret:d}", f"PYTHONPATH={ROOT / 'python'}", "PYTHONDONTWRITEBYTECODE=1"]
    return run("env", *settings, python, "-m", "tritonc_capture", *arguments, status=status)
