"""Finds the integer parameters for which it matters that Triton makes a constant of the value 1.

A constant adopts the type of a tile (`uint8_tile + n` wraps), computes as in Python, and can be told from a tensor. But
in `offsets < n` or `row * stride` it is just an i32, so one build can serve 1 and every other value.

This reads the kernel's own text. A parameter matters unless each of its uses is one of a few that are known not to.
"""

from __future__ import annotations

import ast
import enum
import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import triton.language as tl


class Kind(enum.IntEnum):
    """What is sure about a value. Each kind implies those before it."""

    ANYTHING = 0
    TENSOR = 1
    WIDE = 2
    """A tensor with which an i32 and an integer constant promote alike: not bf16, fp8, or an integer under 32 bits."""


@dataclass(frozen=True)
class Integer:
    """An i32, or if all the parameters that it is made of are 1, perhaps the constant `value`."""

    value: int
    parameters: frozenset[str] = frozenset()


Value = Kind | Integer

_FOLDS: dict[Any, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    "cdiv": lambda a, b: (a + b - 1) // b,
    "min": min,
    "max": max,
}
_WIDE_TYPES = ("tl.int32", "tl.int64", "tl.uint32", "tl.uint64", "tl.float32", "tl.float64")
_RESULTS = {
    **dict.fromkeys(("tl.arange", "tl.program_id", "tl.num_programs"), Kind.WIDE),
    **dict.fromkeys(("tl.load", "tl.sum", "tl.dot", "tl.where", "tl.full", "tl.zeros"), Kind.TENSOR),
}
# These convert each integer, in a tuple or not, to a type of their own.
_CONVERTING = ("tl.make_block_ptr", "tl.advance")


def constant(value: Any) -> Value:
    value = value.value if isinstance(value, tl.constexpr) else value
    return Integer(value) if type(value) is int and -(2**31) <= value < 2**31 else Kind.ANYTHING


def _assigned(value: Value) -> Kind:
    """An assignment makes an i32 of an integer constant."""
    return Kind.WIDE if isinstance(value, Integer) else value


class _Reader:
    def __init__(self, body: list[ast.stmt], arguments: Mapping[str, Value], outer: Mapping[str, Any]) -> None:
        self._body, self._outer = body, outer
        self.found: set[str] = set()
        nodes = (node for statement in body for node in ast.walk(statement))
        stored = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
        # A variable has the least kind of all that it is ever given. Reading lowers these until they stay.
        self._names = {name: constant(outer[name]) if name in outer else Kind.WIDE for name in stored} | dict(arguments)
        for name in stored:
            self._names[name] = self._escape(self._names[name])

    def read(self) -> None:
        before = None
        while before != self._names:
            before = dict(self._names)
            for statement in self._body:
                self._visit(statement)

    def _escape(self, value: Value) -> Kind:
        """For a use that may tell a constant from an i32."""
        if isinstance(value, Integer):
            self.found |= value.parameters
            return Kind.ANYTHING
        return value

    def _escape_all(self, values: Iterable[Value]) -> Kind:
        for value in values:
            self._escape(value)
        return Kind.ANYTHING

    def _store(self, name: str, kind: Kind) -> None:
        self._names[name] = min(_assigned(self._names[name]), kind)

    def _builtin(self, node: ast.AST | None) -> str:
        """`tl.NAME` or the name of a Python built-in, if the node is one."""
        match node:
            case ast.Attribute(ast.Name(base), name) if base not in self._names and self._outer.get(base) is tl:
                return f"tl.{name}"
            case ast.Name(name) if name not in self._names and name not in self._outer:
                return name
        return ""

    def _visit(self, node: ast.AST) -> Value:
        match node:
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name, ast.Load()):
                return self._names[name] if name in self._names else constant(self._outer.get(name))
            case ast.Name(name):
                self._store(name, Kind.ANYTHING)
            case ast.Assign([ast.Name(name)], value):
                self._store(name, _assigned(self._visit(value)))
            case ast.AugAssign(ast.Name(name), op, value):
                self._store(name, _assigned(self._combine(type(op), self._names[name], self._visit(value))))
            case ast.For(ast.Name(name), ast.Call(callee) as call) if self._builtin(callee) in ("range", "tl.range"):
                self._store(name, self._visit_range(call))
                self._escape_all(map(self._visit, node.body + node.orelse))
            case ast.BinOp(left, op, right):
                return self._combine(type(op), self._visit(left), self._visit(right))
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() | ast.Eq() | ast.NotEq()], [right]):
                return min(_assigned(self._combine(ast.Compare, self._visit(left), self._visit(right))), Kind.TENSOR)
            case ast.Subscript(value, index):
                self._escape(self._visit(index))
                return self._escape(self._visit(value))
            case ast.Call():
                return self._visit_call(node)
            case _:
                self._escape_all(map(self._visit, ast.iter_child_nodes(node)))
        return Kind.ANYTHING

    def _visit_range(self, call: ast.Call) -> Kind:
        """Returns the kind of the counter, whose type is that of the widest bound."""
        bounds = [self._visit(bound) for bound in call.args]
        self._escape_all(map(self._visit, call.keywords))
        # Only a constant step may count down.
        self._escape_all(step for step in bounds[2:] if not (isinstance(step, Integer) and step.value > 0))
        return max([Kind.TENSOR, *map(_assigned, bounds)])

    def _visit_call(self, call: ast.Call) -> Value:
        name = self._builtin(call.func)
        match call:
            case ast.Call(ast.Attribute(value, "to"), [kind], []) if self._builtin(kind) in _WIDE_TYPES:
                return Kind.ANYTHING if self._visit(value) is Kind.ANYTHING else Kind.WIDE
            case ast.Call(ast.Attribute(value, "to"), [kind], []):
                self._escape(self._visit(kind))
                return min(self._escape(self._visit(value)), Kind.TENSOR)
            case ast.Call(_, [value, kind], []) if name == "tl.cast" and self._builtin(kind) in _WIDE_TYPES:
                self._visit(value)
                return Kind.WIDE
        operands = [*call.args, *(keyword.value for keyword in call.keywords)]
        if name in _CONVERTING:
            for operand in operands:
                for item in operand.elts if isinstance(operand, ast.Tuple | ast.List) else [operand]:
                    self._visit(item)
            return Kind.ANYTHING
        values = [self._visit(operand) for operand in operands]
        if name in ("tl.cdiv", "min", "max") and len(call.args) == len(values) == 2:
            return self._combine(name.removeprefix("tl."), *values)
        self._escape_all([*values, self._visit(call.func)])
        return _RESULTS.get(name, Kind.ANYTHING)

    def _combine(self, op: Any, left: Value, right: Value) -> Value:
        if isinstance(left, Integer) and isinstance(right, Integer):
            # Python and an i32 agree on these, which neither overflow nor round down from below zero.
            if op in _FOLDS and left.value >= 0 and right.value > 0 and left.value + right.value < 2**31:
                result = _FOLDS[op](left.value, right.value)
                if result < 2**31:
                    return Integer(result, left.parameters | right.parameters)
            return self._escape_all((left, right))
        kinds = [value for value in (left, right) if isinstance(value, Kind)]
        # An unsigned tensor takes a negative constant in its own way.
        is_plain = all(value.value >= 0 for value in (left, right) if isinstance(value, Integer))
        if is_plain and max(kinds) is Kind.WIDE and left is not Kind.ANYTHING and op is not ast.MatMult:
            return Kind.WIDE
        # A quotient is fp32 or wider either way.
        if is_plain and op is ast.Div and left is Kind.TENSOR:
            return Kind.TENSOR
        self._escape_all((left, right))
        return Kind.TENSOR if min(kinds) >= Kind.TENSOR else Kind.ANYTHING


@functools.cache
def _parse(text: str) -> list[ast.stmt]:
    definition = ast.parse(text).body[0]
    assert isinstance(definition, ast.FunctionDef)
    return definition.body


def parameters_where_one_matters(text: str, arguments: Mapping[str, Value], outer: Mapping[str, Any]) -> set[str]:
    """`text` defines the kernel, and `outer` has the other names that it sees."""
    reader = _Reader(_parse(text), arguments, outer)
    reader.read()
    return reader.found
