"""What the tests of the AMD targets share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from support import PRELUDE, Tritonc

CHIPS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx1250"]


def write_kernel(parameters: str, body: str) -> None:
    lines = "".join(f"    {line.strip()}\n" for line in body.strip().splitlines())
    imports = "from triton.language.extra import libdevice\n"
    Path("kernel.tri").write_text(f"{imports}{PRELUDE}@triton.jit\ndef kernel({parameters}):\n{lines}")


def launch(
    tritonc: Tritonc, device: str, signature: str, *flags: str, warps: int = 1, **arrays: NDArray[Any]
) -> NDArray[Any]:
    """Runs one program of the kernel, and returns what it leaves in `out`."""
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    arguments = [*(f"--arg={name}=@{name}.npy" for name in arrays), "--save=out=out.npy", *flags]
    tritonc("run", "kernel.tri", "-s", signature, "-g", "1", "-w", str(warps), "-d", device, *arguments)
    return np.load("out.npy")


def assembly(tritonc: Tritonc, chip: str, signature: str, *flags: str, warps: int = 1) -> str:
    tritonc("kernel.tri", "-s", signature, "-w", str(warps), "-t", chip, "--emit=amdgcn", *flags)
    return Path(f"kernel.{chip}.amdgcn").read_text()
