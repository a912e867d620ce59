"""Calls host functions through their generated C, on PyTorch's tensors."""

import ctypes
import json
import subprocess
from pathlib import Path
from typing import Any

import torch

# DLPack's code and bits.
TYPES = {
    (0, 8): torch.int8,
    (0, 32): torch.int32,
    (1, 8): torch.uint8,
    (2, 16): torch.float16,
    (2, 32): torch.float32,
    (4, 16): torch.bfloat16,
    (10, 8): getattr(torch, "float8_e4m3fn", None),
}
CODES = {dtype: code for code, dtype in TYPES.items()}
SCALARS: dict[str, Any] = {"bool": ctypes.c_bool, "int32_t": ctypes.c_int32, "float": ctypes.c_float}
SCALARS["const char *"] = lambda text: ctypes.c_char_p(text.encode())


class View(ctypes.Structure):
    """A `tritonc_tensor`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def describe(x: torch.Tensor) -> View:
    axes = ctypes.c_int64 * 8
    return View(x.data_ptr(), (0, 0), x.dim(), *CODES[x.dtype], 1, axes(*x.shape), axes(*x.stride()), 0)


def build(tritonc: Path, source: Path, prefix: Path, *flags: str) -> None:
    command = [str(tritonc), str(source), "--split", "--tune=never", f"--out-path={prefix}", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    objects = [f"{prefix}.cpu.o"] if "--target=cpu" in flags else []
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", f"{prefix}.c", *objects, "-lm", "-o", f"{prefix}.so"], check=True)


class Library:
    """What `build` made."""

    def __init__(self, prefix: Path) -> None:
        self.library = ctypes.CDLL(f"{prefix}.so")
        manifest = json.loads(Path(f"{prefix}.manifest.json").read_text())
        self.functions = {function["name"]: function for function in manifest["host_functions"]}

    def check(self, name: str, status: int) -> None:
        explain = self.library[f"{name}_error"]
        explain.restype = ctypes.c_char_p
        if status:
            raise RuntimeError(explain().decode())

    def __call__(self, name: str, *values: Any) -> Any:
        function, device = self.functions[name], values[0].device
        arguments = [
            SCALARS[parameter["c_type"]](value)
            if parameter["c_type"] in SCALARS
            else None if value is None else ctypes.byref(describe(value))
            for parameter, value in zip(function["parameters"], values, strict=True)
        ]  # fmt: skip
        views, size = [describe(torch.empty(0)) for _ in function["results"]], ctypes.c_size_t()
        arguments += map(ctypes.byref, views)
        self.check(name, self.library[f"{name}_plan"](*arguments, ctypes.byref(size)))
        results = [torch.empty(v.shape[: v.ndim], dtype=TYPES[v.code, v.bits], device=device) for v in views]
        for view, result in zip(views, results, strict=True):
            view.data = result.data_ptr()
        workspace = torch.empty(size.value + 256, dtype=torch.uint8, device=device)
        start = ctypes.c_void_p(-(-workspace.data_ptr() // 256) * 256)
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream if workspace.is_cuda else 0)
        self.check(name, self.library[name](stream, *arguments, start, size))
        return results[0] if len(results) == 1 else results
