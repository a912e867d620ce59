"""Runs a kernel on NumPy arrays, for the tests that compare results."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from support import PRELUDE, Tritonc

TYPES = {"float16": "fp16", "float32": "fp32", "int8": "i8", "uint8": "u8", "int32": "i32", "int64": "i64"}


@dataclass
class Alias:
    """A pointer into the array of another argument."""

    of: str
    offset: int = 0

    def __str__(self) -> str:
        return f"{self.of}+{self.offset}"


class Kernels:
    """The kernels of one source. In a call, an array is a pointer, an int an i32, and a string a constant."""

    def __init__(self, tritonc: Tritonc, source: str) -> None:
        self.tritonc = tritonc
        self.report = ""
        Path("k.tri").write_text(PRELUDE + source)

    def describe(self, name: str, arguments: dict) -> list[str]:
        def entry(value) -> str:
            if isinstance(value, Alias):
                value = arguments[value.of]
            if isinstance(value, np.ndarray):
                return f"*{TYPES[value.dtype.name]}:16"
            return value if isinstance(value, str) else "i32"

        return ["k.tri", "-n", name, "-s", ",".join(map(entry, arguments.values()))]

    def run(self, name: str, device: str, *flags: str, grid: int = 1, **arguments) -> dict[str, np.ndarray]:
        """Gives each array as the kernel left it, and keeps what was printed in `report`."""
        words = ["run", *self.describe(name, arguments), f"-g{grid}", f"--device={device}", "--report", *flags]
        arrays = [key for key, value in arguments.items() if isinstance(value, np.ndarray)]
        for key, value in arguments.items():
            if key in arrays:
                np.save(key, value)
                words += [f"--arg={key}=@{key}.npy", f"--save={key}={key}.npy"]
            elif not isinstance(value, str):
                words.append(f"--arg={key}={value}")
        self.report = self.tritonc(*words)
        assert "warning" not in self.report, self.report
        return {key: np.load(f"{key}.npy") for key in arrays}

    def ptx(self, name: str, *flags: str, **arguments) -> str:
        """Of the first variant for sm_90."""
        self.report = self.tritonc(*self.describe(name, arguments), "-t", "sm_90", "--emit=ptx", "--report", *flags)
        return Path("k.sm_90.ptx").read_text().split(".entry")[1]


def small(*shape: int, dtype=np.float16) -> np.ndarray:
    """Whole numbers whose sums are exact in any order."""
    return np.random.default_rng(sum(shape)).integers(-2, 3, shape).astype(dtype)
