"""One launch of a Triton kernel, in tritonc's terms."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

ELEMENT_TYPES = {
    "bool": "i1",
    "int1": "i1",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e4m3fnuz": "fp8e4b8",
    "float8_e5m2": "fp8e5",
    "float8_e5m2fnuz": "fp8e5b16",
}


class CaptureError(Exception):
    """tritonc cannot take this launch, or got it wrong."""


@dataclass(frozen=True)
class Argument:
    """A run-time argument of the C function: a tensor or a number."""

    name: str
    type: str
    value: Any

    @property
    def is_pointer(self) -> bool:
        return self.type.startswith("*")


@dataclass(frozen=True)
class Parameter:
    name: str
    entry: str
    """The signature's entry: a type, or a constant in Python's syntax."""
    arguments: tuple[Argument, ...] = ()
    """None for a constant, and several for a descriptor or a tuple."""

    @property
    def is_constant(self) -> bool:
        """Whether the entry is a Python expression, which a tuple with named items is not."""
        return not self.arguments and not re.search(r"\(\w+=", self.entry)


@dataclass(frozen=True)
class Launch:
    function: Callable[..., Any]
    text: str | None
    """The kernel's source, if the program changed it after defining the kernel."""
    parameters: tuple[Parameter, ...]
    grid: tuple[int, ...]
    num_warps: int
    num_stages: int
    flags: tuple[str, ...]

    @property
    def name(self) -> str:
        """With the functions and classes that it is defined in."""
        return self.function.__qualname__.replace(".<locals>", "")

    @property
    def source(self) -> Path:
        return Path(self.function.__code__.co_filename)

    @property
    def signature(self) -> str:
        return ", ".join(parameter.entry for parameter in self.parameters)

    @property
    def arguments(self) -> list[Argument]:
        return [argument for parameter in self.parameters for argument in parameter.arguments]

    @property
    def tensors(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.is_pointer]

    @property
    def specialization(self) -> tuple[Any, ...]:
        """Launches that agree in this share a build."""
        cells = tuple(id(cell) for cell in self.function.__closure__ or ())
        return self.source, self.name, cells, self.text, self.signature, self.num_warps, self.num_stages, self.flags

    @property
    def problem(self) -> tuple[Any, ...]:
        """Launches of a specialization that agree in this differ only in their data."""
        return self.grid, tuple(extent(a.value) if a.is_pointer else a.value for a in self.arguments)

    def with_tensors(self, convert: Callable[[Any], Any]) -> Launch:
        def converted(arguments: Sequence[Argument]) -> Iterator[Argument]:
            return (replace(a, value=convert(a.value)) if a.is_pointer else a for a in arguments)

        return replace(
            self, parameters=tuple(replace(p, arguments=tuple(converted(p.arguments))) for p in self.parameters)
        )


def extent(tensor: Any) -> int:
    """The number of elements from a tensor's first to its last."""
    if tensor.numel() == 0:
        return 0
    return int(1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)))


def _element_type(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return ELEMENT_TYPES.get(name, name)


def _constant(value: Any) -> str:
    if type(value).__name__ == "constexpr":
        return _constant(value.value)
    if isinstance(value, (tuple, list)):
        return "(" + "".join(f"{_constant(item)}, " for item in value) + ")"
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    if isinstance(value, str):
        return str.__repr__(value)
    if hasattr(value, "__index__"):
        return repr(int(value))
    if hasattr(value, "codegen_name"):
        return f"tl.{value.codegen_name()}"
    if hasattr(value, "__name__"):
        module = getattr(value, "__module__", "")
        prefix = "" if not module.startswith("triton.") else "tl.extra.libdevice." if "libdevice" in module else "tl."
        return prefix + str(value.__name__)
    raise CaptureError(f"a constant of the type `{type(value).__name__}` cannot be written in a signature")


def _scalar_type(value: Any, annotation: Any) -> str:
    named = re.fullmatch(r"(?:tl\.|triton\.language\.)?(\w+)", str(annotation))
    annotated = _element_type(named[1]) if named else ""
    if re.fullmatch(r"[iu]\d+|fp(16|32|64)|bf16", annotated):
        return annotated
    if isinstance(value, bool):
        return "i1"
    if isinstance(value, float):
        return "fp32"
    return "i32" if -(2**31) <= value < 2**31 else "i64" if value < 2**63 else "u64"


def _unwrap(name: str, wrapper: Any) -> Any:
    """Triton takes any object with `data_ptr` and `dtype`. Its memory belongs to a tensor that it holds."""
    address = wrapper.data_ptr()
    for held in filter(torch.is_tensor, getattr(wrapper, "__dict__", {}).values()):
        if held.data_ptr() == address:
            return held
        storage, size = held.untyped_storage(), held.element_size()
        offset = address - storage.data_ptr()
        if 0 <= offset < storage.nbytes() and offset % size == 0:
            return held.new_empty(0).set_(storage, offset // size, ((storage.nbytes() - offset) // size,))
    raise CaptureError(f"`{name}` is a `{type(wrapper).__name__}`, which holds no tensor with its memory")


def _pointer(name: str, value: Any) -> Argument:
    return Argument(name, "*" + _element_type(value.dtype), value if torch.is_tensor(value) else _unwrap(name, value))


def _tuple(name: str, value: Any, annotation: Any) -> Parameter:
    fields = getattr(value, "_fields", None)
    suffixes = fields or range(len(value))
    items = [_parameter(f"{name}_{suffix}", item, annotation) for suffix, item in zip(suffixes, value, strict=True)]
    entries = [f"{suffix}={item.entry}" if fields else item.entry for suffix, item in zip(suffixes, items, strict=True)]
    arguments = tuple(argument for item in items for argument in item.arguments)
    return Parameter(name, f"({', '.join(entries)}{',' * (len(entries) == 1)})", arguments)


def _parameter(name: str, value: Any, annotation: Any) -> Parameter:
    if type(value).__name__ == "constexpr":
        return _parameter(name, value.value, "constexpr")
    if isinstance(value, tuple):
        return _tuple(name, value, annotation)
    if hasattr(value, "block_shape"):
        base = _pointer(f"{name}_base", value.base)
        shape = [Argument(f"{name}_shape{axis}", "i32", size) for axis, size in enumerate(value.shape)]
        strides = [Argument(f"{name}_stride{axis}", "i64", size) for axis, size in enumerate(value.strides)]
        padding = ", nan" if getattr(value, "padding", "zero") == "nan" else ""
        entry = f"tensordesc<{base.type[1:]}{list(value.block_shape)}{padding}>"
        return Parameter(name, entry, (base, *shape, *strides))
    if hasattr(value, "data_ptr"):
        argument = _pointer(name, value)
    elif isinstance(value, (int, float)) and "constexpr" not in str(annotation):
        argument = Argument(name, _scalar_type(value, annotation), value)
    else:
        return Parameter(name, _constant(value))
    return Parameter(name, argument.type, (argument,))


def describe(kernel: Any, args: Sequence[Any], kwargs: Mapping[str, Any], grid: Any) -> Launch:
    """`kernel` is Triton's JITFunction or InterpretedFunction."""
    declared = inspect.signature(kernel.fn)
    bound = declared.bind(*args, **{key: value for key, value in kwargs.items() if key in declared.parameters})
    bound.apply_defaults()
    parameters = [
        _parameter(name, value, declared.parameters[name].annotation) for name, value in bound.arguments.items()
    ]
    sides = tuple(int(side) for side in (grid(dict(bound.arguments)) if callable(grid) else grid))

    flags = [f"--{option.replace('_', '-')}" for option in ("debug", "launch_cooperative_grid") if kwargs.get(option)]
    flags += [] if kwargs.get("enable_fp_fusion", True) else ["--no-fp-fusion"]
    text = getattr(kernel, "src", None)
    if text is not None and "".join(text.split()) in "".join("".join(getattr(kernel, "raw_src", [text])).split()):
        text = None
    return Launch(
        function=kernel.fn,
        text=text,
        parameters=tuple(parameters),
        grid=(*sides, 1, 1)[:3],
        num_warps=kwargs.get("num_warps") or 4,
        num_stages=3 if kwargs.get("num_stages") is None else kwargs["num_stages"],
        flags=tuple(flags),
    )


def find_global(launch: Launch, name: str, module: Any) -> str | None:
    """The value that the running program gave a name which tritonc cannot evaluate, for `-D`."""
    function = launch.function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    scope = vars(module) if module else function.__globals__
    try:
        text = _constant(cells[name].cell_contents if name in cells else scope[name])
    except (KeyError, CaptureError):
        return None
    is_function = text.isidentifier() and text not in ("None", "True", "False")
    return None if is_function else text
