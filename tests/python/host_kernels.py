"""Runs a few lines of Triton on a device that needs no GPU."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from support import PRELUDE, Tritonc

TYPES = {"float16": "fp16", "float32": "fp32", "float64": "fp64", "int32": "i32", "int64": "i64", "uint16": "bf16"}
TYPES["uint8"] = "u8"


def write_kernel(body: str, parameters: str) -> str:
    """The body starts on line 8."""
    head = f"{PRELUDE}from triton.language.extra import libdevice\n@triton.jit\ndef kernel({parameters}):\n"
    Path("kernel.tri").write_text(head + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n")
    return "kernel.tri"


@dataclass(frozen=True)
class Launcher:
    tritonc: Tritonc
    device: str

    def __call__(self, body: str, grid: object = 1, status: int = 0, **arguments: NDArray[Any] | int) -> str:
        """Updates the arrays in place, and returns what was printed."""
        signature, flags = [], []
        for name, value in arguments.items():
            if isinstance(value, int):
                signature.append("i32")
                flags += ["--arg", f"{name}={value}"]
            else:
                signature.append(f"*{TYPES[value.dtype.name]}")
                np.save(f"{name}.npy", value)
                flags += ["--arg", f"{name}=@{name}.npy", "--save", f"{name}={name}.npy"]
        source = write_kernel(body, ", ".join(arguments))
        launch = ["--device", self.device, "--debug", "-s", ", ".join(signature), "-g", str(grid), *flags]
        output = self.tritonc("run", source, *launch, status=status)
        for name, value in arguments.items():
            if not isinstance(value, int):
                value[...] = np.load(f"{name}.npy")
        return output
