"""One launch of a Triton kernel, in tritonc's terms."""

from __future__ import annotations

import enum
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
import triton
import triton.language as tl
from triton.runtime.jit import KernelParam, mangle_type

from . import ones, scalars
from .constants import CaptureError, identifier, spell
from .snapshot import current_text, is_in_its_file, snapshot, visible_names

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
# What None is to a parameter that is annotated as a pointer.
NULL = torch.empty(0)
# Launch options that change a result and that tritonc lacks, with the values that it stands for.
_FIXED_OPTIONS = {"default_dot_input_precision": "tf32", "enable_reflect_ftz": True, "ir_override": None}

# An object's dictionary and each container count as a level too.
_MAX_WRAPPER_DEPTH = 10
# These lead to the whole program.
_CODE_TYPES = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)


class Ones(enum.Enum):
    """Which integer arguments that are 1 become constants in a signature."""

    NONE = enum.auto()
    """As in a signature of types that is written by hand."""
    NEEDED = enum.auto()
    """Those for which the result may otherwise differ from Triton's."""
    ALL = enum.auto()
    """As in Triton."""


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
    name = f"{identifier(value)}_{len(named)}"
    named[name] = value
    return name


def _scalar(name: str, value: Any, annotated: str) -> Argument:
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise CaptureError(f"the argument {value} does not fit in 64 bits")
    kind = annotated or ("fp32" if isinstance(value, float) else mangle_type(value))
    kind = "i1" if kind == "u1" else kind
    try:
        return Argument(name, kind, scalars.convert(value, kind))
    except (OverflowError, TypeError) as error:
        raise CaptureError(f"`{name}` has the type {kind}, and cannot be {value}: {error}") from error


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


def _gluon_layout(name: str, value: Any, element: str) -> str:
    """What a signature says of a descriptor's shared layout: nothing, if that is the default for its block."""
    if getattr(value, "round_f32_to_tf32", False):
        raise CaptureError(f"`{name}` is a descriptor that rounds to tf32, which tritonc lacks")
    if value.layout == value.layout.get_default_for(list(value.block_shape), tl.str_to_ty(element, None)):
        return ""
    return ", " + spell(value.layout, lambda kind: kind.__name__)


def _window(name: str, value: Any) -> Iterator[Argument]:
    """What a descriptor for im2col passes after its strides."""
    steps = value.element_strides or [1] * len(value.shape)
    parts = ("lower", 1, value.pixel_box_lower_corner), ("upper", 1, value.pixel_box_upper_corner), ("step", 0, steps)
    for part, first, numbers in parts:
        yield from (Argument(f"{name}_{part}{axis}", "i32", number) for axis, number in enumerate(numbers, first))


def _descriptor(name: str, value: Any) -> Parameter:
    base = _pointer(f"{name}_base", value.base)
    shape = [Argument(f"{name}_shape{axis}", "i32", size) for axis, size in enumerate(value.shape)]
    strides = [Argument(f"{name}_stride{axis}", "i64", size) for axis, size in enumerate(value.strides)]
    block = f"{base.type[1:]}{list(value.block_shape)}"
    options = ", nan" if getattr(value, "padding", "zero") == "nan" else ""
    options += _gluon_layout(name, value, base.type[1:]) if hasattr(value, "layout") else ""
    if getattr(value, "mode", "tiled") == "im2col":
        entry = f"tensordesc_im2col<{block}, input_rank={len(shape)}{options}>"
        return Parameter(name, entry, (base, *shape, *strides, *_window(name, value)))
    return Parameter(name, f"tensordesc<{block}{options}>", (base, *shape, *strides))


def _annotated_pointer(name: str, value: Any, annotated: str) -> Argument:
    """The annotation counts, whatever the tensor's own type."""
    if value is not None and not hasattr(value, "data_ptr"):
        raise CaptureError(f"`{name}` is a pointer, so give it a tensor in place of the `{type(value).__name__}`")
    element = re.sub(r"^\*k?", "", annotated)
    tensor = NULL if value is None else _pointer(name, value).value
    return Argument(name, "*i1" if element == "u1" else f"*{element}", tensor)


def _is_one(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value == 1


def _declarations(kernel: Any) -> list[Any]:
    """Triton's own reading of the annotations and of `do_not_specialize`, which its interpreter does not keep."""
    if hasattr(kernel, "params"):
        return list(kernel.params)
    exempt = kernel.kwargs.get("do_not_specialize") or ()
    declared = inspect.signature(kernel.fn).parameters.values()
    return [KernelParam(i, each, i in exempt or each.name in exempt, False) for i, each in enumerate(declared)]


def _ones_that_matter(kernel: Any, values: Mapping[str, Any]) -> set[str]:
    """Of the integers that Triton would make constants if they were 1, those for which that may change the result."""

    def known(declared: Any, value: Any) -> ones.Value:
        if declared.is_constexpr or isinstance(value, tl.constexpr):
            return ones.Kind.ANYTHING if declared.annotation_type else ones.constant(value)
        if declared.annotation_type:
            is_wide = declared.annotation_type.startswith("*") or declared.annotation_type.endswith(("32", "64"))
            return ones.Kind.WIDE if is_wide else ones.Kind.TENSOR
        if isinstance(value, int) and not isinstance(value, bool):
            may_be_constant = not declared.do_not_specialize and -(2**31) <= value < 2**31
            return ones.Integer(1, frozenset([declared.name])) if may_be_constant else ones.Kind.WIDE
        return ones.Kind.WIDE if torch.is_tensor(value) or isinstance(value, float) else ones.Kind.ANYTHING

    arguments = {each.name: known(each, values[each.name]) for each in _declarations(kernel)}
    return ones.parameters_where_one_matters(current_text(kernel), arguments, visible_names(kernel))


@dataclass
class _Reader:
    """Turns the arguments of one launch into parameters, with the types that Triton gives them."""

    has_constant_ones: bool
    named: dict[str, Any] = field(default_factory=dict)

    def read(self, declared: Any, value: Any, one_is_constant: bool) -> Parameter:
        name, annotated = declared.name, declared.annotation_type
        if annotated and not declared.is_constexpr:
            value = value.value if isinstance(value, tl.constexpr) else value
            argument = (_annotated_pointer if annotated.startswith("*") else _scalar)(name, value, annotated)
            return Parameter(name, argument.type, (argument,))
        specializes = not declared.do_not_specialize
        if isinstance(value, tuple):
            # Whether `do_not_specialize` reaches into a tuple depends on the release of Triton.
            one_is_constant = mangle_type((1,), specializes) == ("constexpr",)
        else:
            one_is_constant &= specializes
        return self._read(name, value, declared.is_constexpr, self.has_constant_ones and one_is_constant)

    def _read(self, name: str, value: Any, is_constant: bool, one_is_constant: bool) -> Parameter:
        if type(value).__name__ == "constexpr":
            return self._read(name, value.value, True, True)
        if isinstance(value, tuple):
            return self._read_tuple(name, value, is_constant, one_is_constant)
        if hasattr(value, "block_shape"):
            return _descriptor(name, value)
        if hasattr(value, "data_ptr"):
            argument = _pointer(name, value)
        elif isinstance(value, (int, float)) and not is_constant and not (one_is_constant and _is_one(value)):
            argument = _scalar(name, value, "")
        else:
            return Parameter(name, spell(value, functools.partial(_name_of, self.named)))
        return Parameter(name, argument.type, (argument,))

    def _read_tuple(self, name: str, value: Any, is_constant: bool, one_is_constant: bool) -> Parameter:
        fields = getattr(value, "_fields", None)
        pairs = list(zip(fields or range(len(value)), value, strict=True))
        items = {suffix: self._read(f"{name}_{suffix}", item, is_constant, one_is_constant) for suffix, item in pairs}
        entries = [f"{suffix}={item.entry}" if fields else item.entry for suffix, item in items.items()]
        arguments = tuple(argument for item in items.values() for argument in item.arguments)
        return Parameter(name, f"({', '.join(entries)}{',' * (len(entries) == 1)})", arguments)


def _flags(options: Mapping[str, Any]) -> list[str]:
    """Triton takes what a launch leaves out, or gives as None, from its environment."""
    knobs = triton.knobs
    given = {name: value for name, value in options.items() if value is not None}
    if knobs.language.fp32_default:
        given["default_dot_input_precision"] = knobs.language.fp32_default
    for name, usual in _FIXED_OPTIONS.items():
        if given.get(name, usual) != usual:
            raise CaptureError(f"tritonc has nothing like Triton's {name}={given[name]!r}")
    flags = ["--debug"] if given.get("debug") or knobs.runtime.debug else []
    flags += ["--launch-cooperative-grid"] if given.get("launch_cooperative_grid") else []
    return flags + ([] if given.get("enable_fp_fusion", knobs.language.default_fp_fusion) else ["--no-fp-fusion"])


def describe(
    kernel: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    grid: Any,
    which_ones: Ones = Ones.NEEDED,
    take_snapshot: Callable[[Mapping[str, Any]], str] | None = None,
) -> Launch:
    """`kernel` is Triton's JITFunction or InterpretedFunction. With `take_snapshot`, that always gives the text."""
    declared = inspect.signature(kernel.fn)
    bound = declared.bind(*args, **{key: value for key, value in kwargs.items() if key in declared.parameters})
    bound.apply_defaults()
    values = bound.arguments
    constant_ones = {name for name, value in values.items() if _is_one(value)}
    if constant_ones and which_ones is Ones.NEEDED:
        constant_ones &= _ones_that_matter(kernel, values)
    reader = _Reader(has_constant_ones=which_ones is not Ones.NONE)
    parameters = [reader.read(each, values[each.name], each.name in constant_ones) for each in _declarations(kernel)]
    sides = tuple(int(side) for side in (grid(dict(values)) if callable(grid) else grid))

    flags = _flags({key: value for key, value in kwargs.items() if key not in declared.parameters})
    # Gluon's partitions divide the registers that the block starts with.
    if kwargs.get("maxnreg") and type(kernel).__name__ == "GluonJITFunction":
        flags.append(f"--choice=maxnreg={kwargs['maxnreg']}")
    if (kwargs.get("num_ctas") or 1) > 1:
        flags.append(f"--choice=num_ctas={kwargs['num_ctas']}")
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
