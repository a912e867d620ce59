"""Builds a launch with tritonc, and runs it."""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from .constants import CaptureError
from .launch import Argument, Launch, extent, find_global
from .snapshot import SNAPSHOT_NAME

_C_TYPES: dict[str, tuple[str, Any]] = {
    "i1": ("bool", ctypes.c_bool),
    **{f"i{bits}": (f"int{bits}_t", getattr(ctypes, f"c_int{bits}")) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}_t", getattr(ctypes, f"c_uint{bits}")) for bits in (8, 16, 32, 64)},
    "fp64": ("double", ctypes.c_double),
}


def _c_type(argument: Argument) -> tuple[str, Any]:
    return (
        ("void *", ctypes.c_void_p) if argument.is_pointer else _C_TYPES.get(argument.type, ("float", ctypes.c_float))
    )


def native_target(launch: Launch) -> str:
    devices = [tensor.value.device for tensor in launch.tensors if tensor.value.is_cuda]
    if not devices and (launch.tensors or not torch.cuda.is_available()):
        return "cpu"
    for tensor in launch.tensors:
        if tensor.value.numel() and not tensor.value.is_cuda and not tensor.value.is_pinned():
            raise CaptureError(f"`{tensor.name}` is in the host's memory, which the GPU cannot reach")
    chip = torch.cuda.get_device_properties(devices[0] if devices else None)
    return str(chip.gcnArchName.split(":")[0]) if torch.version.hip else f"sm_{chip.major}{chip.minor}"


def _wrapper(arguments: Sequence[Argument]) -> str:
    declared = "".join(f", {_c_type(argument)[0]} a{i}" for i, argument in enumerate(arguments))
    passed = "".join(f", a{i}" for i in range(len(arguments)))
    return (
        '#include <stdbool.h>\n#include <stdint.h>\n#include "kernel.h"\n'
        f"const char *launch(void *stream, uint32_t x, uint32_t y, uint32_t z{declared}) {{\n"
        f"  tritonc_status status = kernel_grid(stream, x, y, z{passed});\n"
        "  return status ? tritonc_status_string(status) : 0;\n}\n"
    )


class Runner:
    """Launches through the generated header, as a C program would, or with `device`, through `tritonc run`."""

    def __init__(self, executable: str, device: str | None, flags: Sequence[str]) -> None:
        self._executable = executable
        self._device = device
        self._flags = list(flags)
        self._scratch = tempfile.TemporaryDirectory(prefix="tritonc-capture-")
        self._stubs: dict[tuple[Any, ...], Any] = {}
        self.defines: dict[tuple[Any, ...], dict[str, str]] = {}
        """For each specialization, the names that tritonc asked to be given with `-D`."""

    def compiles(self, launch: Launch) -> bool:
        return not isinstance(self._stub(launch, native_target(launch)), str)

    def build(self, launch: Launch, target: str) -> Any:
        """The C function for a target, which need not be this machine's."""
        stub = self._stub(launch, target)
        if isinstance(stub, str):
            raise CaptureError(stub)
        return stub

    def run(self, launch: Launch) -> None:
        if self._device:
            self._run_on_files(launch, self._device)
            return
        target = native_target(launch)
        stub = self.build(launch, target)
        stream = None if target == "cpu" else torch.cuda.current_stream().cuda_stream
        values = [a.value.data_ptr() if a.is_pointer else a.value for a in launch.arguments]
        if failure := stub(stream, *launch.grid, *values):
            raise CaptureError(f"the launch failed: {failure.decode()}")

    def assembly(self, launch: Launch, kind: str) -> str:
        """The `ptx` or `amdgcn` of all variants."""
        device = self._device or ""
        target = device.partition(":")[2] or native_target(launch)
        if kind != {"sm_": "ptx", "gfx": "amdgcn"}.get(target[:3]):
            raise KeyError(f"tritonc's build for {target} has no `{kind}`")
        with tempfile.TemporaryDirectory(dir=self._scratch.name) as name:
            options = [f"--target={target}", "--tune=never", f"--emit={kind}", f"--out-path={name}/kernel"]
            self._invoke(launch, Path(name), [], options)
            return Path(name, f"kernel.{target}.{kind}").read_text(encoding="utf-8")

    def _stub(self, launch: Launch, target: str) -> Any:
        """The C function, or the errors that its build ended with."""
        key = (launch.specialization, target)
        if key not in self._stubs:
            try:
                self._stubs[key] = self._build(launch, target)
            except CaptureError as error:
                self._stubs[key] = str(error)
        return self._stubs[key]

    def _invoke(self, launch: Launch, folder: Path, command: Sequence[str], options: Sequence[str]) -> None:
        source = launch.source
        if launch.text is not None:
            source = folder / SNAPSHOT_NAME.format(launch.name)
            source.write_text(launch.text, encoding="utf-8")
        words = [self._executable, *command, str(source), "--kernel-name", launch.name, "--config=none"]
        words += [f"--signature={launch.signature}"] if launch.parameters else []
        # Triton's autotuner has run its hooks by now.
        words += [f"--num-warps={launch.num_warps}", f"--num-stages={launch.num_stages}", "--no-hooks"]
        words += [f"-I{root or '.'}" for root in (str(launch.source.parent), *sys.path) if os.path.isdir(root or ".")]
        words += [*launch.flags, *self._flags, *options]
        defines = self.defines.setdefault(launch.specialization, {})
        while True:
            given = [f"-D{key}={value}" for key, value in defines.items()]
            done = subprocess.run([*words, *given], capture_output=True, text=True, check=False)
            if done.returncode == 0:
                return
            if not _add_defines(launch, done.stderr, defines):
                raise CaptureError(done.stderr.strip() or f"tritonc ended with the status {done.returncode}")

    def _build(self, launch: Launch, target: str) -> Any:
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        self._invoke(
            launch,
            folder,
            [],
            [f"--target={target}", "--tune=never", "--out-name=kernel", f"--out-path={folder / 'kernel'}"],
        )
        (folder / "launch.c").write_text(_wrapper(launch.arguments))
        objects = ["kernel.cpu.o", "-lm"] if target == "cpu" else []
        command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "launch.c", *objects]
        command += ["-o", "launch.so", "-ldl", "-pthread"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise CaptureError(done.stderr.strip())
        stub = ctypes.CDLL(str(folder / "launch.so")).launch
        stub.argtypes = [ctypes.c_void_p, *[ctypes.c_uint32] * 3, *(_c_type(a)[1] for a in launch.arguments)]
        stub.restype = ctypes.c_char_p
        return stub

    def _run_on_files(self, launch: Launch, device: str) -> None:
        import numpy

        with tempfile.TemporaryDirectory(dir=self._scratch.name) as name:
            folder = Path(name)
            options = [f"--device={device}", "--grid=" + ",".join(map(str, launch.grid))]
            options += [f"--arg={a.name}={a.value}" for a in launch.arguments if not a.is_pointer]
            owners, aliases = _share_storages(launch.tensors)
            options += [f"--arg={alias}" for alias in aliases]
            for tensor in owners:
                file = folder / f"{tensor.name}.npy"
                numpy.save(file, _flat_bits(tensor.value).cpu().numpy().view(_numpy_type(tensor)))
                options += [f"--arg={tensor.name}=@{file}", f"--save={tensor.name}={file}"]
            self._invoke(launch, folder, ["run"], options)
            for tensor in owners:
                after = numpy.load(folder / f"{tensor.name}.npy").view(f"i{tensor.value.element_size()}")
                _flat_bits(tensor.value).copy_(torch.from_numpy(after))


def _share_storages(tensors: Sequence[Argument]) -> tuple[list[Argument], list[str]]:
    """The tensors that get an array, which is the lowest of each storage, and `NAME=OWNER+N` for the others."""
    owners: dict[object, Argument] = {}
    aliases = []
    for tensor in sorted(tensors, key=lambda each: (each.value.data_ptr(), each.value.element_size())):
        storage = tensor.value.untyped_storage().data_ptr() if extent(tensor.value) else tensor.name
        owner = owners.setdefault(storage, tensor)
        elements, rest = divmod(tensor.value.data_ptr() - owner.value.data_ptr(), owner.value.element_size())
        if rest:
            raise CaptureError(f"`{tensor.name}` starts inside an element of `{owner.name}`; --device cannot pass it")
        if owner is not tensor:
            aliases.append(f"{tensor.name}={owner.name}+{elements}")
    return list(owners.values()), aliases


def _add_defines(launch: Launch, errors: str, defines: dict[str, str]) -> bool:
    """Answers the errors that ask for `-D` from the running program. Returns whether that added any."""
    count = len(defines)
    files = {getattr(module, "__dict__", {}).get("__file__"): module for module in list(sys.modules.values())}
    # A function cannot be given by value, but the notes name the conditions that chose it.
    for path, name in re.findall(r"^(.*?):\d+:\d+: (?:error|note): .*`-D (\w+)=VALUE`", errors, re.MULTILINE):
        if name not in defines and (value := find_global(launch, name, files.get(path))) is not None:
            defines[name] = value
    return len(defines) > count


def _flat_bits(tensor: Any) -> Any:
    """The memory from a tensor's first element to the end of its storage, as integers."""
    size = tensor.element_size()
    count = tensor.untyped_storage().nbytes() // size - tensor.storage_offset() if extent(tensor) else 0
    integers = torch.empty(0, dtype=getattr(torch, f"int{8 * size}"), device=tensor.device)
    return integers.set_(tensor.untyped_storage(), tensor.storage_offset(), (count,))


def _numpy_type(tensor: Argument) -> str:
    element, size = tensor.type[1:], tensor.value.element_size()
    if element == "i1":
        return "bool"
    return f"{'f' if element in ('fp16', 'fp32', 'fp64') else 'i' if element.startswith('i') else 'u'}{size}"
