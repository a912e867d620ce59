"""Builds a file for the CPU, and calls its stubs."""

from __future__ import annotations

import ctypes
import json
from pathlib import Path
from typing import Any

import numpy as np
from support import PRELUDE, Tritonc, require, run

GRID = -5
SIZE_NOT_BUILT = -9


def write_project(source: str, config: dict[str, Any]) -> None:
    Path("k.py").write_text(PRELUDE + source)
    Path("k.json").write_text(json.dumps(config))


class CpuLibrary:
    """The functions of k.py. An array is passed as its address, None as null and a float as fp32."""

    def __init__(self, tritonc: Tritonc, *flags: str, optimization: str = "-O0") -> None:
        self.messages = tritonc("k.py", "--target=cpu", "--tune=never", "--split", *flags)
        # The loader would hand out an earlier library of the same path.
        path = Path(f"k{len(list(Path().glob('*.so')))}.so").resolve()
        run(require("cc"), optimization, "-shared", "-fPIC", "k.c", "k.cpu.o", "-ldl", "-pthread", "-o", path)
        self.library = ctypes.CDLL(str(path))

    def __call__(self, name: str, *arguments: Any) -> int:
        def convert(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return ctypes.c_void_p(value.ctypes.data)
            return ctypes.c_float(value) if isinstance(value, float) else ctypes.c_int64(value or 0)

        return int(getattr(self.library, name)(None, *map(convert, arguments)))
