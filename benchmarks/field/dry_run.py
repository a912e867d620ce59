#!/usr/bin/env python3
"""Prints the workloads' launches with no GPU, and may compile them for an H100. No kernel runs.

A kernel that autotunes takes its first config. The workloads of torch.compile need a GPU, and are left out.
"""

from __future__ import annotations

import argparse
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

os.environ["FIELD_DRY"] = "1"

import workloads


class Compiler:
    """Stands in for each launch."""

    def __init__(self, tritonc: str | None, uses_triton: bool) -> None:
        from tritonc_capture.runner import Runner

        self._runner = Runner(tritonc, None, []) if tritonc else None
        self._uses_triton = uses_triton

    def handle(self, function: Callable[..., Any], describe: Callable[..., Any], run_triton: Callable[[], Any]) -> None:
        from tritonc_capture.launch import Ones

        launch = describe(Ones.NONE)
        print(f"  {function.__name__}: grid {launch.grid}, {launch.num_warps} warps, {launch.num_stages} stages")
        if self._uses_triton:
            run_triton()
        if self._runner:
            self._runner.build(launch, "sm_90")


def install(compiler: Compiler) -> None:
    import mock_gpu
    from triton.runtime.jit import JITFunction
    from tritonc_capture import hooks

    # Triton compiles for a warm-up, and launches nothing.
    run = JITFunction.run
    JITFunction.run = lambda *args, **kwargs: run(*args, **(kwargs | {"warmup": True}))
    hooks.install(compiler, first_config=True)
    mock_gpu.install()


def passes(name: str) -> bool:
    print(name, flush=True)
    try:
        workloads.WORKLOADS[name]()
    except Exception:
        traceback.print_exc(limit=-6)
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    workloads.add_options(parser)
    parser.add_argument("--tritonc", metavar="FILE", help="compile each launch with this executable, with no hints")
    parser.add_argument("--triton", action="store_true", help="compile each launch with Triton")
    options = parser.parse_args()
    names = [name for name in workloads.choose(parser, options) if not name.startswith("inductor_")]
    workloads.use_sources(options.sources)
    install(Compiler(options.tritonc, options.triton))
    if failed := [name for name in names if not passes(name)]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
