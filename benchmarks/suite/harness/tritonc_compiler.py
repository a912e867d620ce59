"""tritonc as a Compiler, by the user's route: command line, generated header, C compiler."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .compiler import Kernel, Parameter, Request

_SCALARS: dict[str, tuple[str, Any]] = {
    "i32": ("int32_t", ctypes.c_int32),
    "i64": ("int64_t", ctypes.c_int64),
    "fp32": ("float", ctypes.c_float),
}
# A child's peak starts at the size of its parent, so the parent has to be small.
_PEAK_PROBE = (
    "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class TritoncCompiler:
    name = "tritonc"

    def __init__(self, executable: Path, flags: Sequence[str] = ()) -> None:
        self._executable = executable.resolve()
        self._flags = list(flags)

    def compile(self, request: Request) -> Kernel:
        library = self._build(request)
        passed = [(i, p) for i, p in enumerate(request.parameters) if p.type != "constexpr"]
        types: list[Any] = [ctypes.c_void_p, *[ctypes.c_uint32] * 3, *(_c_type(p)[1] for _, p in passed)]

        def launch(grid: tuple[int, int, int], values: Sequence[Any]) -> None:
            import torch

            stub = _open(library).launch
            stub.argtypes = types
            arguments = [values[i].data_ptr() if _is_pointer(p) else values[i] for i, p in passed]
            if status := stub(torch.cuda.current_stream().cuda_stream, *grid, *arguments):
                raise RuntimeError(f"the stub of {request.kernel} returned {status}")

        return launch

    def overheads(self, requests: Mapping[str, Request]) -> dict[str, Any]:
        seconds, peaks = {}, {}
        for name, request in requests.items():
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                _check(self._command(request, Path(folder)))
                seconds[name] = time.perf_counter() - start
            peaks[name] = self.peak_bytes(request)
        return {"installed_bytes": self._executable.stat().st_size, "process_s": seconds, "peak_bytes": peaks}

    def peak_bytes(self, request: Request) -> int:
        """The most memory that tritonc, or a tool that it starts, holds during a compilation."""
        with tempfile.TemporaryDirectory() as folder:
            probe = [sys.executable, "-S", "-c", _PEAK_PROBE, *self._command(request, Path(folder))]
            return int(subprocess.check_output(probe)) << 10

    def _command(self, request: Request, folder: Path) -> list[str]:
        signature = ", ".join(map(_signature_entry, request.parameters))
        command = [str(self._executable), str(request.source), "--target=sm_90", "--no-cache"]
        command += ["--kernel-name", request.kernel, "--signature", signature]
        command += ["--num-warps", str(request.num_warps), "--num-stages", str(request.num_stages)]
        return [*command, *self._flags, "--out-name", "kernel", "--out-path", str(folder / "kernel")]

    def _build(self, request: Request) -> Path:
        """Returns a shared library whose `launch` calls the stub. Processes share the cache."""
        inputs = (request, request.source.read_text(), self._flags, self._executable.stat().st_mtime_ns)
        cache = Path(tempfile.gettempdir()) / "tritonc-suite"
        library = cache / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()}.so"
        if not library.exists():
            cache.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                _check(self._command(request, Path(folder)))
                source, built = Path(folder, "launch.c"), Path(folder, "launch.so")
                source.write_text(_wrapper(request))
                flags = ["-O2", "-shared", "-fPIC", "-ldl", "-pthread"]
                _check(["cc", str(source), "-o", str(built), *flags])
                os.replace(built, library)
        return library


@functools.cache
def _open(library: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(library))


def _check(command: Sequence[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")


def _is_pointer(parameter: Parameter) -> bool:
    return parameter.type.startswith("*")


def _c_type(parameter: Parameter) -> tuple[str, Any]:
    return ("void *", ctypes.c_void_p) if _is_pointer(parameter) else _SCALARS[parameter.type]


def _signature_entry(parameter: Parameter) -> str:
    if parameter.type == "constexpr":
        return repr(parameter.value)
    return parameter.type + (":16" if parameter.divisible_by_16 else "")


def _wrapper(request: Request) -> str:
    passed = [p for p in request.parameters if p.type != "constexpr"]
    declared = "".join(f", {_c_type(p)[0]} a{i}" for i, p in enumerate(passed))
    forwarded = "".join(f", a{i}" for i in range(len(passed)))
    return (
        '#include <stdint.h>\n#include "kernel.h"\n'
        f"int launch(void *stream, uint32_t x, uint32_t y, uint32_t z{declared}) {{\n"
        f"  return kernel_grid(stream, x, y, z{forwarded});\n}}\n"
    )
