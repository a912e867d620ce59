"""Guesses a launcher's signature from its source, and corrects the guess from tritonc's errors."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

SIZE = 64
DTYPES = {
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "int32": "i32",
    "int64": "i64",
    "long": "i64",
    "int16": "i16",
    "int8": "i8",
    "uint8": "u8",
    "bool": "i1",
    "float8_e4m3fn": "fp8e4nv",
}
INDEX_NAME = re.compile(r"idx|ind(ex|ices|ptr)|ids?$|seq_?lens?|lens$|table|slot|mapping|offsets|_loc|positions|count")
FLOAT_NAME = re.compile(r"eps|scale$|alpha|beta$|temperature|softcap|threshold|smoothing")
INTEGER_NAME = re.compile(r"^(n|num|max)_|(^|_)(size|dim|len|rank|index|stride|rows|heads|top_?k|warps)$|^[A-Z_]+$")
FLAG_NAME = re.compile(r"^(is|has|use|return|compute|needs?|enable|store)_|^in_?place$|^causal$|^reverse$")
TENSOR_MEMBERS = {"shape", "stride", "size", "dtype", "device", "numel", "view", "reshape", "contiguous", "ndim", "dim"}
NOT_GIVEN = TENSOR_MEMBERS | {"T", "data", "is_cuda", "itemsize", "requires_grad", "saved_tensors", "needs_input_grad"}
NOT_GIVEN |= {"is_floating_point", "is_cpu", "nbytes", "mT", "type", "index"}


@dataclass(frozen=True)
class Tensor:
    dtype: str
    rank: int


@dataclass(frozen=True)
class Guess:
    """A `Tensor` or a config file's constant for each parameter."""

    parameters: dict[str, Any]
    has_equal_sizes: bool = False
    """Every size is 64, but for a first one that all tensors share. Otherwise each is a symbol of its own."""
    pinned: dict[str, int] = field(default_factory=dict)

    def changed(self, **parameters: Any) -> Guess:
        return replace(self, parameters=self.parameters | parameters)

    def to_entry(self, function: str) -> dict[str, Any]:
        signature, names = {}, set()
        for name, tensor in self.parameters.items():
            if not isinstance(tensor, Tensor):
                signature[name] = repr(tensor) if isinstance(tensor, str | tuple) else tensor
                continue
            sizes = [re.sub(r"\W", "_", f"{name}_{axis}") for axis in range(tensor.rank)]
            if self.has_equal_sizes:
                sizes = [str(SIZE) if axis or tensor.rank == 1 else "n" for axis in range(tensor.rank)]
            names.update(sizes)
            signature[name] = f"tensor<{tensor.dtype}[{', '.join(sizes)}]>"
        listed = {name: [value] for name, value in self.pinned.items() if name in names}
        return {"function": function, "signature": signature, "sizes": listed}


def _is_member(node: ast.AST, name: str, *members: str) -> bool:
    """Whether it is `name.member` or `name.member()`."""
    node = node.func if isinstance(node, ast.Call) and not node.args else node
    return isinstance(node, ast.Attribute) and node.attr in members and ast.unparse(node.value) == name


def _integer(node: ast.AST) -> int | None:
    text = ast.unparse(node)
    return int(text) if re.fullmatch(r"-?\d+", text) else None


def _guess_rank(function: ast.FunctionDef, name: str) -> int:
    least = 0
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=value):
                parts = value.elts if isinstance(value, ast.Tuple) else [ast.Starred(value)]
                spread = [part.value for part in parts if isinstance(part, ast.Starred)]
                is_exact = len(spread) == 1 and not any(isinstance(each, ast.Starred) for each in names)
                if is_exact and _is_member(spread[0], name, "shape", "size", "stride"):
                    return len(names) - len(parts) + 1
            case ast.Assert(test=test):
                for part in ast.walk(test):
                    if isinstance(part, ast.Compare) and isinstance(part.ops[0], ast.Eq):
                        last = part.comparators[-1]
                        if _is_member(part.left, name, "ndim", "dim") and (rank := _integer(last)) is not None:
                            return rank
                        if _is_member(part.left, name, "shape") and isinstance(last, ast.Tuple):
                            return len(last.elts)
            case ast.Subscript(value=owner, slice=index) | ast.Call(func=owner, args=[index]):
                if _is_member(owner, name, "shape", "size", "stride") and (axis := _integer(index)) is not None:
                    least = max(least, axis + 1 if axis >= 0 else -axis)
    return least if INDEX_NAME.search(name) and least else 1 if INDEX_NAME.search(name) else max(least, 2)


def _guess_parameter(function: ast.FunctionDef, parameter: ast.arg) -> Any:
    path, name = parameter.arg, parameter.arg.rpartition(".")[2]
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    is_used_as_tensor = any(_is_member(node, path, *TENSOR_MEMBERS) for node in ast.walk(function))
    if "Tensor" not in annotation and not is_used_as_tensor:
        if "dtype" in annotation or name.endswith("dtype"):
            return "auto" if annotation == "str" else "torch.bfloat16"
        if annotation.startswith(("tuple[int", "list[int")):
            return (SIZE, SIZE)
        for kind, pattern, value in (
            ("bool", FLAG_NAME, False),
            ("float", FLOAT_NAME, 0.5),
            ("int", INTEGER_NAME, SIZE),
        ):
            if annotation.startswith(kind) or (not annotation and pattern.search(name)):
                return value
        if annotation.startswith(("str", "Literal")):
            return "auto"
    return Tensor("i32" if INDEX_NAME.search(name) else "bf16", _guess_rank(function, path))


def _guess_attributes(function: ast.FunctionDef, owner: str) -> dict[str, Any]:
    """What the function reads of a parameter that is no tensor."""
    nodes = list(ast.walk(function))
    found: dict[str, Any] = {}
    for node in nodes:
        if not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load):
            continue
        path = ast.unparse(node)
        root, *parts = path.split(".")
        is_called = any(isinstance(each, ast.Call) and each.func is node for each in nodes)
        if root == owner and not is_called and all(map(str.isidentifier, parts)) and not NOT_GIVEN & set(parts):
            found[path] = _guess_parameter(function, ast.arg(path))
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=value) if _is_member(value, owner, "saved_tensors"):
                for index, name in enumerate(names):
                    found[f"{owner}.saved_tensors[{index}]"] = _guess_parameter(function, ast.arg(ast.unparse(name)))
            case ast.Assign(targets=[ast.Name(id=alias)], value=value) if ast.unparse(value) in found:
                found[ast.unparse(value)] = _guess_parameter(function, ast.arg(alias))
    return {path: value for path, value in found.items() if not any(each.startswith(path + ".") for each in found)}


def guess(function: ast.FunctionDef) -> list[Guess]:
    """Parameters with defaults keep them."""
    arguments = function.args
    positional = arguments.posonlyargs + arguments.args
    required = positional[: len(positional) - len(arguments.defaults)]
    required += [each for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default]
    parameters: dict[str, Any] = {}
    for each in required:
        attributes = _guess_attributes(function, each.arg)
        is_object = attributes or each.arg in ("self", "cls", "ctx")
        parameters |= attributes if is_object else {each.arg: _guess_parameter(function, each)}
    return [Guess(parameters, has_equal_sizes=True), Guess(parameters)]


def correct(function: ast.FunctionDef, wrong: Guess, error: str, statements: str) -> Iterator[Guess]:
    """Other guesses, which differ in something that the error or its statements mention."""
    if size := re.search(r"`(\w+)` (?:decides a constant|as text)|most depend on `(\w+)`", error):
        for number in (SIZE, 1, 4, 128, 512):
            yield replace(wrong, pinned=wrong.pinned | {size[1] or size[2]: number})
        return
    words = set(re.findall(r"\w+", statements)) | set(re.findall(r"\w+\.\w+", statements))
    # A variable stands for what was last assigned to it.
    for node in reversed([node for node in ast.walk(function) if isinstance(node, ast.Assign)]):
        if ast.unparse(node.targets[0]) in words and not isinstance(node.value, ast.Call | ast.BinOp):
            words |= set(re.findall(r"\w+(?:\.\w+)?", ast.unparse(node.value)))
    if "waits for the device" in error:
        for name, value in wrong.parameters.items():
            if isinstance(value, Tensor) and (name in words or "[" in name):
                yield from (wrong.changed(**{name: other}) for other in (None, SIZE))
        return
    dtypes = {DTYPES[word] for word in words & DTYPES.keys()} or ({"fp32", "i32", "i64"} if "dtype" in words else set())
    numbers = {int(word) for word in words if word.isdigit()} | {1, 2, 4, 16, 128, 512}
    tensors = {name: value for name, value in wrong.parameters.items() if isinstance(value, Tensor)}
    mentioned = {name: value for name, value in tensors.items() if name in words} or tensors
    for dtype in sorted(dtypes):
        yield wrong.changed(**{name: replace(value, dtype=dtype) for name, value in mentioned.items()})
    for rank in range(1, 6):
        yield wrong.changed(**{name: replace(value, rank=rank) for name, value in mentioned.items()})
    attributes = [ast.arg(name) for name in wrong.parameters if "." in name]
    for parameter in function.args.args + function.args.kwonlyargs + attributes:
        name = parameter.arg
        value = wrong.parameters.get(name)
        is_object = name in ("self", "cls", "ctx") or any(each.arg.startswith(name + ".") for each in attributes)
        if name not in words or is_object:
            continue
        if isinstance(value, Tensor):
            others: list[Any] = [replace(value, rank=rank) for rank in range(6)]
            others += [replace(value, dtype=dtype) for dtype in sorted(dtypes)] + [SIZE, None]
        elif isinstance(value, str):
            others = [*re.findall(r"""["']([\w.]+)["']""", ast.unparse(function))[:12], "torch.float32"]
        elif isinstance(value, bool):
            others = [not value]
        else:
            others = [*sorted(numbers), None, _guess_parameter(function, parameter)]
        yield from (wrong.changed(**{name: other}) for other in others if other != value)
    for name in wrong.pinned:
        yield from (replace(wrong, pinned=wrong.pinned | {name: number}) for number in sorted(numbers))
