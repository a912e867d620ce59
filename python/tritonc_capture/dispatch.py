"""The path of `kernel[grid](...)` to a bundle's function, which must cost a few microseconds.

Each kernel gets a function with its own parameters, written as text so that it has no loops. It makes a key from the
types and constants, and looks up what an earlier launch with that key resolved to. For `add(x, n, BLOCK: constexpr)`:

    def launch(grid, x, n, BLOCK, **options):
        call = calls[type_of(x), type_of(n), constant(BLOCK), *options.items()]
        call(grid, x, n, BLOCK)

    def call(grid, x, n, BLOCK):
        function(pack(on_cpu, stream(), *grid, x.data_ptr(), n))

The real names of its own variables start with `_tc_`.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import triton.language as tl

from .constants import is_constexpr
from .launch import NULL, Argument, Launch
from .records import BundleError, packed_type
from .scalars import CONVERSIONS
from .snapshot import Use

# Integers are of four kinds: 1, which Triton makes a constant, and then i32, i64 and u64.
_TYPE_KEY = (
    "({0}.dtype, {0}.is_cuda) if _tc_isinstance({0}, _tc_Tensor) else "
    "({0} != 1 and (-2147483648 <= {0} < 2147483648 or ({0} >> 63,))) if _tc_type({0}) is _tc_int else _tc_type({0})"
)
_CONSTANT_KEY = "{0} if _tc_type({0}) is _tc_int else _tc_freeze({0})"


@dataclass(frozen=True)
class Call:
    function: Callable[..., None] | None
    """It takes the grid and then each parameter. None stands for Triton."""
    is_reusable: bool
    """It suits any launch with the same types and constants."""


def _freeze(value: Any) -> Any:
    """Tells apart the constants that Python finds equal: 1, 1.0 and True, or 0.0 and -0.0."""
    kind = type(value)
    if kind is bool or kind is str or value is None:
        return kind, value
    if kind is tl.constexpr:
        return _freeze(value.value)
    if kind is tuple or kind is list:
        return tuple, *map(_freeze, value)
    if kind is int or kind is float or kind is tl.dtype:
        return kind, repr(value)
    return NotImplemented


def _is_known(frozen: Any) -> bool:
    return frozen is not NotImplemented and (type(frozen) is not tuple or all(map(_is_known, frozen)))


def _has_whole_key(parameter: inspect.Parameter, value: Any) -> bool:
    if is_constexpr(parameter.annotation):
        return _is_known(_freeze(value))
    return isinstance(value, torch.Tensor) or value is None or type(value) in (bool, int, float)


def _passed(place: str, argument: Argument) -> str:
    if argument.is_pointer:
        return "0" if argument.value is NULL else f"{place}.data_ptr()"
    return f"to_{argument.type}({place})" if argument.type in CONVERSIONS else place


def bind(function: Any, launch: Launch, on_cpu: bool) -> Call:
    """Wraps a function of the library, for the launch and for others like it."""
    function.restype = ctypes.c_char_p
    arguments = launch.arguments
    scope = {
        "function": function,
        "pack": struct.Struct("=?QIII" + "".join(packed_type(argument.type)[0] for argument in arguments)).pack,
        "fail": functools.partial(_fail, launch.name),
        **{f"to_{kind}": convert for kind, convert in CONVERSIONS.items()},
    }
    stream = "0"
    if not on_cpu:
        scope |= {"stream": torch._C._cuda_getCurrentRawStream, "device": torch._C._cuda_getDevice}
        stream = "stream(device())"
    # A tuple or a descriptor was taken apart for this launch alone.
    is_flat = all(p.arguments[0].name == p.name for p in launch.parameters if p.arguments)
    is_flat = is_flat and all(a.value.is_cuda != on_cpu for a in launch.tensors if a.value is not NULL)
    if is_flat:
        places = [(f"a{i}", p.arguments[0]) for i, p in enumerate(launch.parameters) if p.arguments]
    else:
        scope["values"] = [argument.value for argument in arguments]
        places = [(f"values[{i}]", argument) for i, argument in enumerate(arguments)]
    values = "".join(f", {_passed(place, argument)}" for place, argument in places)
    text = f"""def call(grid, {", ".join(f"a{i}" for i in range(len(launch.parameters)))}):
    x, y, z = (*grid, 1, 1)[:3]
    if failure := function(pack({on_cpu}, {stream}, x, y, z{values})):
        fail(failure)
"""
    exec(text, scope)
    return Call(scope["call"], is_reusable=is_flat)


def _fail(name: str, failure: bytes) -> None:
    raise BundleError(f"the launch of `{name}` failed: {failure.decode()}")


class Dispatcher:
    def __init__(
        self, resolve: Callable[[Any, Mapping[str, Any]], tuple[Call, list[Use]]], run_triton: Callable[..., Any]
    ) -> None:
        """`resolve` takes a kernel with its arguments and options by name."""
        self._resolve = resolve
        self._run_triton = run_triton
        self._tables: list[dict[Any, Any]] = []

        def at_grid(kernel: Any, grid: Any) -> Any:
            try:
                launch = kernel._tritonc_launch
            except AttributeError:
                launch = kernel._tritonc_launch = self._write_launch(kernel)
            return functools.partial(launch, grid)

        # A plain function, so that it can be the kernels' `__getitem__`.
        self.at_grid = at_grid

    def forget(self) -> None:
        for table in self._tables:
            table.clear()

    def _write_launch(self, kernel: Any) -> Any:
        declared = inspect.signature(kernel.fn).parameters
        table: dict[Any, Any] = {}
        self._tables.append(table)

        def miss(key: Any, arguments: dict[str, Any], options: dict[str, Any]) -> Any:
            call, uses = self._resolve(kernel, arguments | options)
            entry = call.function, [use.holds for use in uses if use.may_change]
            is_whole = all(_has_whole_key(declared[name], value) for name, value in arguments.items())
            if call.is_reusable and is_whole and all(_is_known(_freeze(value)) for value in options.values()):
                table[key] = entry
            return call.function

        scope = {"table": table, "miss": miss, "freeze": _freeze, "Tensor": torch.Tensor, "kernel": kernel}
        scope |= {"triton": self._run_triton, "type": type, "int": int, "isinstance": isinstance, "callable": callable}
        scope |= {f"default_{name}": parameter.default for name, parameter in declared.items()}
        scope = {f"_tc_{name}": value for name, value in scope.items()}
        header = inspect.Signature(
            [p.replace(annotation=p.empty, default=_spell_default(p)) for p in declared.values()]
        )
        keys = "".join(
            f"{(_CONSTANT_KEY if is_constexpr(p.annotation) else _TYPE_KEY).format(p.name)}, "
            for p in declared.values()
        )
        by_name = "{" + ", ".join(f"{name!r}: {name}" for name in declared) + "}"
        text = f"""def launch(_tc_grid, {str(header)[1:-1]}{", " * bool(declared)}**_tc_options):
    _tc_key = ({keys}*_tc_options.items(),)
    try:
        _tc_call, _tc_checks = _tc_table[_tc_key]
        for _tc_holds in _tc_checks:
            if not _tc_holds():
                raise KeyError
    except (KeyError, TypeError):
        _tc_call = False
    if _tc_call is False:
        _tc_call = _tc_miss(_tc_key, {by_name}, _tc_options)
    if _tc_call is None:
        return _tc_triton(_tc_kernel, grid=_tc_grid, warmup=False, **{by_name}, **_tc_options)
    for _tc_hook in _tc_kernel.pre_run_hooks:
        _tc_hook(**{by_name}, **_tc_options)
    _tc_call(_tc_grid({by_name}) if _tc_callable(_tc_grid) else _tc_grid, {", ".join(declared)})
"""
        exec(text, scope)
        launch = scope["launch"]
        launch.__qualname__ = kernel.fn.__qualname__
        return launch


class _Text(str):
    __repr__ = str.__str__


def _spell_default(parameter: inspect.Parameter) -> Any:
    return parameter.empty if parameter.default is parameter.empty else _Text(f"_tc_default_{parameter.name}")
