"""Calls host functions through their generated C, built for the CPU, with NumPy's arrays as tensors."""

from __future__ import annotations

import ctypes
import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from support import Tritonc, run

IMPORTS = "import functools\nimport math\n\nimport torch\nimport triton\nimport triton.language as tl\n\n"
CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
SCALARS = {
    "bool": ctypes.c_bool,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "const char *": lambda text: ctypes.c_char_p(text.encode()),
}
NUMBERS = {"integer": ctypes.c_int64, "float": ctypes.c_double, "bool": ctypes.c_bool}


class Tensor(ctypes.Structure):
    """DLPack's DLTensor."""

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


def describe(array: np.ndarray) -> Tensor:
    shape = (ctypes.c_int64 * 16)(*array.shape)
    strides = (ctypes.c_int64 * 16)(*[stride // array.itemsize for stride in array.strides])
    code = CODES[array.dtype.kind]
    return Tensor(array.ctypes.data, (1, 0), array.ndim, code, 8 * array.itemsize, 1, shape, strides, 0)


def allocate(tensor: Tensor) -> np.ndarray | None:
    """Gives a planned result its memory, filled with a value that no test expects."""
    if not tensor.bits:
        return None
    kind = next(kind for kind, code in CODES.items() if code == tensor.code)
    shape, size = tensor.shape[: tensor.ndim], tensor.bits // 8
    memory = np.full(int(np.prod(shape)) * size, 0x55, np.uint8).view(f"{kind}{size}")
    tensor.data = memory.ctypes.data
    return np.lib.stride_tricks.as_strided(memory, shape, [stride * size for stride in tensor.strides[: tensor.ndim]])


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def write_source(source: str, config: dict[str, Any] | None = None, stem: str = "f") -> Path:
    if config is not None:
        Path(f"{stem}.json").write_text(json.dumps(config))
    Path(f"{stem}.py").write_text(IMPORTS + textwrap.dedent(source))
    return Path(f"{stem}.py")


class Library:
    def __init__(self, tritonc: Tritonc, source: Path, *flags: str) -> None:
        self.output = tritonc(source, "--target=cpu", "--split", "--tune=never", *flags)
        stem = source.stem
        strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
        run("cc", *strict, "-shared", "-fPIC", f"{stem}.c", f"{stem}.cpu.o", "-ldl", "-lm", "-o", f"lib{stem}.so")
        self.library = ctypes.CDLL(str(Path(f"lib{stem}.so").resolve()))
        self.manifest = json.loads(Path(f"{stem}.manifest.json").read_text())
        self.functions = {function["name"]: function for function in self.manifest["host_functions"]}
        self.workspace_bytes = 0

    def check(self, name: str, status: int) -> None:
        explain = self.library[f"{name}_error"]
        explain.restype = ctypes.c_char_p
        if status:
            raise RefusedError(status, explain().decode())

    def __call__(self, name: str, *values: Any, before_call: Any = None) -> list[Any]:
        """Plans, allocates and calls. `before_call` may spoil the results or the workspace."""
        function = self.functions[name]
        arguments = [
            SCALARS[parameter["c_type"]](value)
            if parameter["c_type"] in SCALARS
            else value if value is None else ctypes.byref(value if isinstance(value, Tensor) else describe(value))
            for parameter, value in zip(function["parameters"], values, strict=True)
        ]  # fmt: skip
        kinds = [kind for kind in function["results"] if kind]
        results = [describe(np.empty(0)) if kind == "tensor" else NUMBERS[kind]() for kind in kinds]
        pointers = [ctypes.byref(result) for result in results]
        size = ctypes.c_size_t()
        self.check(name, self.library[f"{name}_plan"](*arguments, *pointers, ctypes.byref(size)))
        arrays = [allocate(result) if isinstance(result, Tensor) else result.value for result in results]
        self.workspace_bytes = size.value
        memory = np.full(size.value + 512, 0x55, np.uint8)
        start = -memory.ctypes.data % 256
        workspace = ctypes.c_void_p(memory.ctypes.data + start)
        if before_call:
            before_call(results, workspace, size)
        self.check(name, self.library[name](None, *arguments, *pointers, workspace, size))
        assert (memory[start + self.workspace_bytes :] == 0x55).all()
        return arrays

    def list_cases(self, name: str) -> list[dict[str, Any]]:
        return [case for case in self.functions[name]["programs"][0]["cases"] if "steps" in case]


def run_function(tritonc: Tritonc, source: Path, name: str, results: int, *flags: str, **arguments: Any) -> list[Any]:
    """`tritonc run`, by default on the interpreter."""
    for key, value in arguments.items():
        if isinstance(value, np.ndarray):
            np.save(f"{key}.npy", value)
        flags += (f"--arg={key}={f'@{key}.npy' if isinstance(value, np.ndarray) else value}",)
    flags += tuple(f"--save=result{number}=result{number}.npy" for number in range(results))
    device = [] if any(flag.startswith("--device") for flag in flags) else ["--device=interpreter"]
    tritonc("run", source, "-n", name, *device, *flags)
    return [np.load(f"result{number}.npy") for number in range(results)]
