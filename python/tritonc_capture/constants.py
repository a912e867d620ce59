"""Compile-time values as Python text."""

from __future__ import annotations

import dataclasses
import enum
import math
import re
from collections.abc import Callable
from typing import Any

# tritonc has one kind of type, so PyTorch's are written as Triton's.
_TORCH_TYPES = {
    "torch.bool": "tl.int1",
    **{f"torch.{kind}{bits}": f"tl.{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"torch.{name}": f"tl.{name}" for name in ("bfloat16", "float16", "float32", "float64")},
    "torch.float8_e4m3fn": "tl.float8e4nv",
    "torch.float8_e4m3fnuz": "tl.float8e4b8",
    "torch.float8_e5m2": "tl.float8e5",
    "torch.float8_e5m2fnuz": "tl.float8e5b16",
}


class CaptureError(Exception):
    """tritonc cannot take this launch, or got it wrong."""


def is_triton_module(name: str) -> bool:
    return name.partition(".")[0] == "triton"


def is_constexpr(annotation: Any) -> bool:
    return "constexpr" in str(annotation)


def identifier(value: Any) -> str:
    """For a function or a class, whose own name may be `<lambda>` or any text that its program has set."""
    return re.sub(r"\W", "_", str(value.__name__).strip("<>"))


def spell(value: Any, name_of: Callable[[Any], str]) -> str:
    """`name_of` gives the name by which the text refers to a function or a class."""
    if type(value).__name__ == "constexpr":
        return spell(value.value, name_of)
    if isinstance(value, (tuple, list)) or type(value).__name__ == "tuple":
        constructor = name_of(type(value)) if hasattr(value, "_fields") else ""
        return constructor + "(" + "".join(f"{spell(item, name_of)}, " for item in value) + ")"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(key, name_of)}: {spell(item, name_of)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    if isinstance(value, str):
        return str.__repr__(value)
    if callable(value) and hasattr(value, "__name__"):
        return name_of(value)
    if isinstance(value, enum.Enum) and not isinstance(value, int):
        return f"{name_of(type(value))}.{value.name}"
    if hasattr(value, "data_ptr"):
        raise CaptureError("a tensor cannot be a constant")
    if hasattr(value, "__index__"):
        return repr(int(value))
    if hasattr(value, "element_ty"):
        return f"tl.pointer_type({spell(value.element_ty, name_of)})"
    if hasattr(value, "codegen_name"):
        return f"tl.{value.codegen_name()}"
    if type(value).__name__ == "dtype" and str(value) in _TORCH_TYPES:
        return _TORCH_TYPES[str(value)]
    if dataclasses.is_dataclass(value):
        return _spell_dataclass(value, name_of)
    raise CaptureError(f"a constant of the type `{type(value).__name__}` cannot be written in a signature")


def _spell_dataclass(value: Any, name_of: Callable[[Any], str]) -> str:
    fields = dataclasses.fields(value)
    given = {field.name: getattr(value, field.name) for field in fields if field.init}
    # The text calls the class, so `__post_init__` runs once more.
    again = type(value)(**given)
    if any(repr(getattr(again, field.name, None)) != repr(getattr(value, field.name, None)) for field in fields):
        raise CaptureError(f"a `{type(value).__name__}` cannot be made again from its fields")
    return f"{name_of(type(value))}({', '.join(f'{key}={spell(item, name_of)}' for key, item in given.items())})"
