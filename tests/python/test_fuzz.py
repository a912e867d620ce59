"""The random-kernel runner finds a fault that is put in its way, and shrinks it."""

import sys
from pathlib import Path

from support import ROOT, run


def test_a_planted_fault_is_found_shrunk_and_replayed(tritonc):
    faulty = Path("faulty")
    faulty.write_text(
        f"""#!/bin/sh
[ "$1" = batch ] || exec {tritonc.path} "$@"
while read -r file rest; do
  case "$rest" in *got.npy*) sed -i 's/tl.dot(a_tile, /tl.dot(-a_tile, /' "$file";; esac
  echo "$file $rest"
done | {tritonc.path} batch
"""
    )
    faulty.chmod(0o755)
    fuzz = [sys.executable, ROOT / "tests/random/run.py", "--device=interpreter", "--families=matmul", "--seeds=1"]
    run(*fuzz, "--tritonc", tritonc.path, "--unpack", "whole")

    output = run(*fuzz, "--tritonc", "./faulty", "--shrink", "25", status=1)
    assert "FAIL fuzz-failures/matmul-1-interpreter.tri on interpreter: mismatch: c differs" in output
    shrunk = Path("fuzz-failures/matmul-1-interpreter.tri")
    assert shrunk.stat().st_size < 0.9 * Path("whole/kernel.tri").stat().st_size
    assert "0 passed, 1 failed" in run(*fuzz, "--tritonc", "./faulty", shrunk, status=1)
    assert "1 passed, 0 failed" in run(*fuzz, "--tritonc", tritonc.path, shrunk)


def test_a_run_fails_if_too_many_kernels_are_refused(tritonc):
    # After its first kernel, this refuses each one for the device.
    cramped = Path("cramped")
    cramped.write_text(
        f"""#!/bin/sh
[ "$1" = batch ] || exec {tritonc.path} "$@"
while read -r file rest; do
  case "$rest" in *got.npy*)
    [ -e {Path.cwd()}/seen ] &&
      sed -i '/^def /a\\    tl.static_assert(False, "needs more bytes of shared memory")' "$file"
    touch {Path.cwd()}/seen;;
  esac
  echo "$file $rest"
done | {tritonc.path} batch
"""
    )
    cramped.chmod(0o755)
    fuzz = [sys.executable, ROOT / "tests/random/run.py", "--tritonc=./cramped", "--device=interpreter", "--jobs=1"]
    fuzz += ["--families=lines", "--scale=small", "--seeds=0:3"]
    output = run(*fuzz, status=1)
    assert "1 passed, 0 failed, 2 too large" in output and "--too-large allows 1" in output
    Path("seen").unlink()
    assert "FAIL" not in run(*fuzz, "--too-large=50")
