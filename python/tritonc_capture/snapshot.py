"""Writes a module for a kernel that its own file does not define as it now is.

Such a kernel was generated or patched, closes over the variables of a function, or is handed functions. The module has
the kernel's current text, and binds each name in it to what the running program has: a constant is spelled out, what a
module defines is imported, and other functions are copied in the same way. All copies share one scope, so a name that
two of them use for different things is changed.

A *whole* snapshot imports only Triton and the standard library, and copies all else. It can be compiled on another
machine, and any edit that matters to the kernel changes its text.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import inspect
import sys
import textwrap
import types
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton
import triton.language as tl

from .constants import CaptureError, identifier, is_constexpr, is_triton_module, spell

# The suffix keeps the file from standing in for a module that it imports.
SNAPSHOT_NAME = "{}.snapshot.py"


def _plain(function: Any) -> Any:
    """The Python function under Triton's decorators."""
    while not isinstance(function, type) and hasattr(function, "fn"):
        function = function.fn
    return function


def _original_text(function: Any) -> str:
    # Triton read this as the function was defined, and the file may have changed since.
    if lines := getattr(function, "raw_src", None):
        return textwrap.dedent("".join(lines))
    try:
        return textwrap.dedent(inspect.getsource(_plain(function)))
    except (OSError, TypeError) as error:
        raise CaptureError(f"cannot find the source of `{function!r}`") from error


def is_patched(function: Any) -> bool:
    text = getattr(function, "src", None)
    return text is not None and "".join(text.split()) not in "".join("".join(function.raw_src).split())


def current_text(function: Any) -> str:
    return str(function.src) if is_patched(function) else _original_text(function)


def is_in_its_file(function: Any) -> bool:
    """Whether the top level of a file, or a class there, defines the function as it is."""
    plain = _plain(function)
    return "<" not in plain.__qualname__ and Path(plain.__code__.co_filename).is_file() and not is_patched(function)


def _is_built_in(module: str) -> bool:
    """Whether tritonc needs no file for a module."""
    return is_triton_module(module) or module.partition(".")[0] in sys.stdlib_module_names


def _home(value: Any) -> str | None:
    """The module that a function or a class can be imported from."""
    plain = _plain(value)
    name = getattr(plain, "__module__", None) or ""
    if _is_built_in(name):
        return name
    module = sys.modules.get(name)
    if getattr(module, plain.__name__, None) is not value or is_patched(value):
        return None
    file = Path(getattr(module, "__file__", None) or "")
    name = file.stem if name == "__main__" else name
    return name if file.suffix == ".py" and all(part.isidentifier() for part in name.split(".")) else None


class _Closure(Mapping[str, Any]):
    """A live view of the variables that a function closes over."""

    def __init__(self, function: Any) -> None:
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))

    def __getitem__(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents
        except ValueError as error:  # The cell has no value yet.
            raise KeyError(name) from error

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._cells if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def visible_names(function: Any) -> Mapping[str, Any]:
    plain = _plain(function)
    if isinstance(plain, type):
        # A class that a function has made also sees what its methods close over.
        methods = [_plain(member) for member in vars(plain).values()] if "<locals>" in plain.__qualname__ else []
        closed = [
            _Closure(each)
            for each in methods
            if getattr(each, "__module__", "") == plain.__module__ and inspect.isfunction(each)
        ]
        return ChainMap(*map(dict, closed), vars(sys.modules[plain.__module__]))
    return {**plain.__globals__, **_Closure(plain)}


@dataclass(frozen=True, eq=False)
class Use:
    """The value that a module's variable had when a snapshot was taken."""

    scope: Mapping[str, Any]
    name: str
    value: Any
    contents: str | None
    """Of a container, which can change in place."""

    @property
    def may_change(self) -> bool:
        return not isinstance(self.value, types.ModuleType) or not _is_built_in(self.value.__name__)

    def holds(self) -> bool:
        return self.scope.get(self.name) is self.value and (self.contents is None or self.contents == repr(self.value))


class _Module:
    def __init__(self, is_whole: bool = False) -> None:
        self._is_whole = is_whole
        self.uses: dict[tuple[int, str], Use] = {}
        self.statements = ["import triton", "import triton.language as tl"]
        self._bound: dict[str, Any] = {"triton": triton, "tl": tl}

    def add_kernel(self, kernel: Any, arguments: Mapping[str, Any]) -> None:
        """The command line has these names, so they are taken before any other."""
        self._bound |= {kernel.fn.__name__: kernel, **arguments}
        for name, value in arguments.items():
            self.statements.append(self._define(name, value))
        self.statements.append(self._copy(kernel.fn.__name__, kernel))

    def text(self) -> str:
        return "\n".join(self.statements).replace("\n" * 5, "\n" * 3).strip() + "\n"

    def _use(self, scope: Mapping[str, Any], name: str) -> None:
        if name in scope:
            value = scope[name]
            contents = repr(value) if isinstance(value, (dict, list, set)) else None
            self.uses[id(scope), name] = Use(scope, name, value, contents)

    def _bind(self, name: str, value: Any) -> str:
        """Returns the name that the value got."""
        while name in self._bound or hasattr(builtins, name):
            if name in self._bound and self._bound[name] is value:
                return name
            name += "_"
        self._bound[name] = value
        self.statements.append(self._define(name, value))
        return name

    def _spell(self, value: Any) -> str:
        return spell(value, lambda item: self._bind(identifier(item), item))

    def _define(self, name: str, value: Any) -> str:
        if isinstance(value, types.ModuleType):
            if self._is_whole and not _is_built_in(value.__name__):
                raise CaptureError(f"the module `{value.__name__}` is used as a value")
            if not all(part.isidentifier() for part in value.__name__.split(".")):
                return f"import importlib\n{name} = importlib.import_module({value.__name__!r})"
            return f"import {value.__name__} as {name}"
        if type(value).__name__ == "constexpr" or not (callable(value) and hasattr(value, "__name__")):
            return f"{name} = {self._spell(value)}"
        if (home := _home(value)) and (_is_built_in(home) or not self._is_whole):
            return f"from {home} import {value.__name__}" + (f" as {name}" if name != value.__name__ else "")
        if hasattr(value, "_fields"):
            return f"import collections\n{name} = collections.namedtuple({value.__name__!r}, {value._fields!r})"
        return self._copy(name, value)

    def _copy(self, name: str, value: Any) -> str:
        text = current_text(value)
        try:
            definition = ast.parse(text).body[0]
        except SyntaxError as error:
            raise CaptureError(f"cannot read the source of `{value!r}`: {error}") from error
        if isinstance(definition, ast.ClassDef):
            self._bind_free_names(definition, value)
        elif isinstance(definition, ast.FunctionDef):
            self._rewrite_function(definition, value)
        else:
            raise CaptureError(f"`{value!r}` is not made by `def` or `class`")
        definition.name = name
        updates = self._set_attributes(name, value) if isinstance(value, type) else ""
        return f"\n\n{ast.unparse(definition)}{updates}\n\n"

    def _set_attributes(self, name: str, owner: type) -> str:
        """The program may have changed a class's data since its definition ran."""
        text, attributes = "", vars(owner)
        for key, value in attributes.items() if not issubclass(owner, enum.Enum) else ():
            is_data = type(value).__name__ == "constexpr" or not (callable(value) or hasattr(value, "__get__"))
            # `hash_attrs` is where Triton lists an aggregate's methods.
            if is_data and not key.startswith("__") and key != "hash_attrs":
                self._use(attributes, key)
                with contextlib.suppress(CaptureError):
                    text += f"\n{name}.{key} = {self._spell(value)}"
        return text

    def _rewrite_function(self, definition: ast.FunctionDef, function: Any) -> None:
        """Decorators, annotations and defaults were evaluated in a scope that may be gone, so their values count."""
        declared = inspect.signature(_plain(function)).parameters
        header = definition.args
        definition.decorator_list, definition.returns = [], None
        header.defaults, header.kw_defaults = [], [None] * len(header.kwonlyargs)
        parameters = [node for node in ast.walk(header) if isinstance(node, ast.arg)]
        for parameter in parameters:
            parameter.annotation = None
        self._bind_free_names(definition, function)

        for parameter in filter(lambda each: each.arg in declared, parameters):
            if is_constexpr(declared[parameter.arg].annotation):
                parameter.annotation = ast.Name("tl.constexpr")
            if (default := declared[parameter.arg].default) is not inspect.Parameter.empty:
                if parameter in header.kwonlyargs:
                    header.kw_defaults[header.kwonlyargs.index(parameter)] = ast.Name(self._spell(default))
                else:
                    header.defaults.append(ast.Name(self._spell(default)))
        if isinstance(function, triton.runtime.KernelInterface):
            decorator = "triton.jit(debug=True)" if getattr(function, "debug", False) else "triton.jit"
            definition.decorator_list = [ast.Name(decorator)]

    def _bind_free_names(self, definition: ast.AST, owner: Any) -> None:
        visible = visible_names(owner)
        scope = getattr(_plain(owner), "__globals__", visible)
        closure: Mapping[str, Any] = {} if isinstance(owner, type) else _Closure(_plain(owner))
        nodes = list(ast.walk(definition))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {node.id for node in names if not isinstance(node.ctx, ast.Load)}
        if self._is_whole:
            self._bind_members(definition, {name: visible[name] for name in visible.keys() - local})
        for node in names:
            if node.id in visible and node.id not in local:
                self._use(closure if node.id in closure else scope, node.id)
                # What cannot be written stays undefined, which matters only if a branch that is compiled reads it.
                with contextlib.suppress(CaptureError):
                    node.id = self._bind(node.id, visible[node.id])
            elif node.id not in local and node.id in self._bound and hasattr(builtins, node.id):
                # The kernel has taken this built-in's name.
                node.id = self._bind(node.id, getattr(builtins, node.id))

    def _bind_members(self, definition: ast.AST, visible: Mapping[str, Any]) -> None:
        """Turns `utils.helper` into a name for a copy of `helper`, where `utils` is a module of the program."""

        def evaluate(node: ast.AST) -> Any:
            """What a name or a member of one of the program's modules stands for; else `node`."""
            if isinstance(node, ast.Name):
                return visible.get(node.id, node)
            if isinstance(node, ast.Attribute):
                module = evaluate(node.value)
                if isinstance(module, types.ModuleType) and not _is_built_in(module.__name__):
                    self._use(vars(module), node.attr)
                    return getattr(module, node.attr, node)
            return node

        def replace(node: Any) -> Any:
            if isinstance(node, ast.Attribute) and (value := evaluate(node)) is not node:
                with contextlib.suppress(CaptureError):
                    return ast.Name(self._bind(f"_{ast.unparse(node).replace('.', '_')}", value))
            if isinstance(node, ast.AST):
                for field, child in ast.iter_fields(node):
                    setattr(node, field, replace(child))
            return list(map(replace, node)) if isinstance(node, list) else node

        replace(definition)


def whole_snapshot(kernel: Any, arguments: Mapping[str, Any]) -> tuple[str, list[Use]]:
    module = _Module(is_whole=True)
    module.add_kernel(kernel, arguments)
    return module.text(), list(module.uses.values())


# An entry holds its objects, so that their ids stay theirs.
_snapshots: dict[tuple[Any, ...], tuple[str, Any]] = {}


def snapshot(kernel: Any, arguments: Mapping[str, Any]) -> str:
    """`arguments` are the functions and classes that the kernel's signature names."""
    key = (id(kernel), getattr(kernel, "src", None), *((name, id(value)) for name, value in arguments.items()))
    if key not in _snapshots:
        module = _Module()
        module.add_kernel(kernel, arguments)
        _snapshots[key] = module.text(), (kernel, arguments)
    return _snapshots[key][0]
