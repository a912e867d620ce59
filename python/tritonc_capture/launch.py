"""One launch of a Triton kernel, in tritonc's terms."""

from __future__ import annotations

import functools
import gc
import inspect
import re
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
import triton.language as tl

from .constants import CaptureError, is_constexpr, spell
from .snapshot import is_in_its_file, snapshot, visible_names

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
_PYTHON_TYPES = {"int": "i32", "float": "fp32"}

# An object's dictionary and each container count as a level too.
_MAX_WRAPPER_DEPTH = 10
# These lead to the whole program.
_CODE_TYPES = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)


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
    """A module to compile in place of the kernel's file, if that does not have all that the launch needs."""
    parameters: tuple[Parameter, ...]
    grid: tuple[int, ...]
    num_warps: int
    num_stages: int
    flags: tuple[str, ...]

    @property
    def name(self) -> str:
        """In a file, with the classes that it is defined in."""
        return self.function.__name__ if self.text else self.function.__qualname__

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
        return self.source, self.name, self.text, self.signature, self.num_warps, self.num_stages, self.flags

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


def _name_of(named: dict[str, Any], value: Any) -> str:
    """How a signature refers to a function or a class. Those that need a definition are added to `named`."""
    name = str(value.__name__)
    if getattr(tl, name, None) is value:
        return f"tl.{name}"
    name = f"{name.strip('<>')}_{len(named)}"
    named[name] = value
    return name


def _scalar_type(value: Any, annotation: Any) -> str:
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise CaptureError(f"the argument {value} does not fit in 64 bits")
    named = re.fullmatch(r"(?:tl\.|triton\.language\.)?(\w+)", str(getattr(annotation, "__name__", annotation)))
    annotated = _PYTHON_TYPES.get(named[1], _element_type(named[1])) if named else ""
    if re.fullmatch(r"[iu]\d+|fp(16|32|64)|bf16", annotated):
        return annotated
    if isinstance(value, bool):
        return "i1"
    if isinstance(value, float):
        return "fp32"
    return "i32" if -(2**31) <= value < 2**31 else "i64" if value < 2**63 else "u64"


def _held_tensors(wrapper: Any) -> Iterator[Any]:
    """The tensors among an object's attributes and items, and among theirs, nearest first."""
    level = [wrapper]
    for _ in range(_MAX_WRAPPER_DEPTH):
        level = [held for held in gc.get_referents(*level) if not isinstance(held, _CODE_TYPES)]
        yield from filter(torch.is_tensor, level)


def _unwrap(name: str, wrapper: Any) -> Any:
    """Triton takes any object with `data_ptr` and `dtype`. Its memory belongs to a tensor that it holds."""
    address = wrapper.data_ptr()
    for held in _held_tensors(wrapper):
        if held.data_ptr() == address:
            return held
        storage, size = held.untyped_storage(), held.element_size()
        offset = address - storage.data_ptr()
        if 0 <= offset < storage.nbytes() and offset % size == 0:
            return held.new_empty(0).set_(storage, offset // size, ((storage.nbytes() - offset) // size,))
    raise CaptureError(f"`{name}` is a `{type(wrapper).__name__}`, which holds no tensor with its memory")


def _pointer(name: str, value: Any) -> Argument:
    return Argument(name, "*" + _element_type(value.dtype), value if torch.is_tensor(value) else _unwrap(name, value))


def _descriptor(name: str, value: Any) -> Parameter:
    base = _pointer(f"{name}_base", value.base)
    shape = [Argument(f"{name}_shape{axis}", "i32", size) for axis, size in enumerate(value.shape)]
    strides = [Argument(f"{name}_stride{axis}", "i64", size) for axis, size in enumerate(value.strides)]
    padding = ", nan" if getattr(value, "padding", "zero") == "nan" else ""
    entry = f"tensordesc<{base.type[1:]}{list(value.block_shape)}{padding}>"
    return Parameter(name, entry, (base, *shape, *strides))


@dataclass
class _Reader:
    """Turns the arguments of one launch into parameters."""

    ones_are_constants: bool
    named: dict[str, Any] = field(default_factory=dict)

    def read(self, name: str, value: Any, annotation: Any) -> Parameter:
        if type(value).__name__ == "constexpr":
            return self.read(name, value.value, "constexpr")
        if isinstance(value, tuple):
            return self._read_tuple(name, value, annotation)
        if hasattr(value, "block_shape"):
            return _descriptor(name, value)
        is_one = type(value) is int and value == 1
        is_constant = is_constexpr(annotation) or (is_one and self.ones_are_constants)
        if hasattr(value, "data_ptr"):
            argument = _pointer(name, value)
        elif isinstance(value, (int, float)) and not is_constant:
            argument = Argument(name, _scalar_type(value, annotation), value)
        else:
            return Parameter(name, spell(value, functools.partial(_name_of, self.named)))
        return Parameter(name, argument.type, (argument,))

    def _read_tuple(self, name: str, value: Any, annotation: Any) -> Parameter:
        fields = getattr(value, "_fields", None)
        pairs = list(zip(fields or range(len(value)), value, strict=True))
        items = {suffix: self.read(f"{name}_{suffix}", item, annotation) for suffix, item in pairs}
        entries = [f"{suffix}={item.entry}" if fields else item.entry for suffix, item in items.items()]
        arguments = tuple(argument for item in items.values() for argument in item.arguments)
        return Parameter(name, f"({', '.join(entries)}{',' * (len(entries) == 1)})", arguments)


def describe(
    kernel: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    grid: Any,
    ones_are_constants: bool = False,
    take_snapshot: Callable[[Mapping[str, Any]], str] | None = None,
) -> Launch:
    """`kernel` is Triton's JITFunction or InterpretedFunction. With `take_snapshot`, that always gives the text."""
    declared = inspect.signature(kernel.fn)
    bound = declared.bind(*args, **{key: value for key, value in kwargs.items() if key in declared.parameters})
    bound.apply_defaults()
    reader = _Reader(ones_are_constants)
    parameters = [
        reader.read(name, value, declared.parameters[name].annotation) for name, value in bound.arguments.items()
    ]
    sides = tuple(int(side) for side in (grid(dict(bound.arguments)) if callable(grid) else grid))

    flags = [f"--{option.replace('_', '-')}" for option in ("debug", "launch_cooperative_grid") if kwargs.get(option)]
    flags += [] if kwargs.get("enable_fp_fusion", True) else ["--no-fp-fusion"]
    if take_snapshot:
        text: str | None = take_snapshot(reader.named)
    else:
        text = None if is_in_its_file(kernel) and not reader.named else snapshot(kernel, reader.named)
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
    scope = vars(module) if module else visible_names(launch.function)
    named: dict[str, Any] = {}
    try:
        text = spell(scope[name], functools.partial(_name_of, named))
    except (KeyError, CaptureError):
        return None
    return None if named else text
