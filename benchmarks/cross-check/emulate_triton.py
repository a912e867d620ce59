"""Runs a PyTorch program with no GPU: Triton compiles each launch for an NVIDIA chip, and the emulator runs its IR.

With `--tritonc`, tritonc compiles the launches instead. Needs `torch` and Triton 3.9.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import triton
from older_llvm import respell
from triton.runtime.jit import JITFunction

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "benchmarks/field"), str(ROOT / "python")]

import mock_gpu  # noqa: E402

# As Triton's metadata numbers the elements of tensor maps.
ELEMENTS = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32", "f64", "bf16"]
SWIZZLES = [0, 32, 64, 128]
EMULATED_MULTIPROCESSORS = 4


def sides(numbers: Any) -> str:
    return "x".join(str(number) for number in reversed(numbers))


class Launch:
    """The arguments of `tritonc-emulate`, with a file for each tensor."""

    def __init__(self, folder: Path, maps: list[dict[str, Any]]) -> None:
        self._folder, self._maps = folder, iter(maps)
        self._memory: dict[Path, torch.Tensor] = {}

    def _file(self, tensor: torch.Tensor) -> Path:
        whole = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())
        path = self._folder / str(tensor.data_ptr())
        self._memory[path] = whole[tensor.data_ptr() - whole.data_ptr() :]
        self._memory[path].numpy().tofile(path)
        return path

    def _tensor_map(self, descriptor: Any) -> str:
        facts, shape = next(self._maps), list(descriptor.shape)
        shape[-1] *= 2 if facts["fp4_padded"] else 1
        fields = [
            f"map@{self._file(descriptor.base)}",
            f"type={'e2m1' if facts['fp4_padded'] else ELEMENTS[facts['elem_type']]}",
            f"extents={sides(shape)}",
            f"box={sides(facts['block_size'])}",
            f"swizzle={SWIZZLES[facts['swizzle']]}",
            f"fill={descriptor.padding}",
        ]
        if strides := [stride * facts["elem_size"] for stride in descriptor.strides[:-1]]:
            fields.append(f"strides={sides(strides)}")
        if facts.get("is_im2col"):
            steps = (descriptor.element_strides or [1] * len(shape))[1:-1]
            windows = zip(steps, descriptor.pixel_box_upper_corner, descriptor.pixel_box_lower_corner, strict=True)
            fields += [f"window={sides(window)}" for window in reversed(list(windows))]
        return ";".join(fields)

    def words(self, value: Any, kind: Any) -> Iterator[str]:
        if isinstance(kind, tuple):
            for item, item_kind in zip(value, kind, strict=True):
                yield from self.words(item, item_kind)
        elif kind.startswith("tensordesc"):
            yield from (self._tensor_map(value), *map(str, [*value.shape, *value.strides]))
        elif kind.startswith("*"):
            yield f"@{self._file(value)}"
        elif kind != "constexpr":
            yield str(np.float32(value).view(np.uint32) if kind == "fp32" else int(value))

    def read_back(self) -> None:
        for path, memory in self._memory.items():
            memory.numpy()[:] = np.fromfile(path, np.uint8)


def use_emulator(emulator: Path, chip: str) -> None:
    compile_only = JITFunction.run

    def run(self: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        compiled = compile_only(self, *args, grid=grid, warmup=True, **kwargs)
        if warmup:
            return compiled
        values, facts = dict(zip(self.arg_names, args, strict=False)) | kwargs, compiled.metadata
        first, *others = grid(values) if callable(grid) else grid
        with tempfile.TemporaryDirectory() as folder:
            launch, code = Launch(Path(folder), facts.tensordesc_meta or []), Path(folder, "kernel.ll")
            code.write_text(respell(compiled.asm["llir"], chip))
            kinds = compiled.src.signature
            words = [word for name, kind in kinds.items() for word in launch.words(values.get(name), kind)]
            # Triton adds two pointers to scratch memory. A kernel that uses one gets a report.
            options = {
                "chip": chip,
                "kernel": facts.name,
                "threads": facts.num_warps * 32,
                "shared": facts.shared,
                "cluster": facts.num_ctas,
                "grid": ",".join(map(str, [first * facts.num_ctas, *others])),
                "arguments": ",".join([*words, "0", "0"]),
            }
            subprocess.run([emulator, code, *(f"--{key}={value}" for key, value in options.items())], check=True)
            launch.read_back()
        return compiled

    JITFunction.run = run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tritonc", action="store_true", help="compile with tritonc, through the bridge")
    parser.add_argument("--chip", default="sm_100", help="default: %(default)s")
    parser.add_argument("programs", type=Path, help="the folder with tritonc and tritonc-emulate")
    parser.add_argument("module", nargs=argparse.REMAINDER, help="what to run, such as `pytest FILE`")
    options = parser.parse_args()
    mock_gpu.install(int(options.chip.removeprefix("sm_")), EMULATED_MULTIPROCESSORS)
    # A program may make a handle for its benchmarks.
    triton._C.libtriton.nvidia.cublas.CublasLt = mock_gpu.returns(None)
    if options.tritonc:
        flags = ["--replace", f"--tritonc={options.programs / 'tritonc'}", f"--device=emulate:{options.chip}"]
        sys.argv = ["tritonc_capture", *flags, "--first-config", "-m", *options.module]
    else:
        use_emulator(options.programs.resolve() / "tritonc-emulate", options.chip)
        sys.argv = options.module
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
