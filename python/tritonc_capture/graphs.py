"""Adds Dynamo's guards on sizes to the file that Inductor writes, whose code is right only where they hold."""

from __future__ import annotations

import importlib
import re
from typing import Any

# The lines of `call` that name a dynamic size, as in `s27 = arg1_1`.
_BINDING = re.compile(r"(?m)^( +)(s\d+) = \w+(?:\[\d+\])?\n")


def _list_guards(shapes: Any, names: set[str]) -> list[str] | None:
    """Conditions in Python on the symbols `names`. None if Dynamo's cannot be put in those terms."""
    printer = importlib.import_module("torch.utils._sympy.printers").PythonPrinter()
    traced = shapes.backed_var_to_val if hasattr(shapes, "backed_var_to_val") else shapes.var_to_val
    own = {symbol for symbol in traced if symbol.name in names}
    if len(own) != len(names):
        return None
    # A symbol that the file lacks follows from its own, or else keeps the value that it was traced with.
    fixed = {symbol: value for symbol, value in traced.items() if symbol not in own}
    others = {symbol: shapes.replace(symbol).xreplace(fixed) for symbol in fixed}
    texts = []
    for symbol in traced:
        limits = shapes.var_to_range[symbol]
        if (size := symbol.xreplace(others)).free_symbols:
            value = printer.doprint(size)
            texts += [f"{value} >= {limits.lower}"] if limits.lower.is_Integer else []
            texts += [f"{value} <= {limits.upper}"] if limits.upper.is_Integer else []
        if symbol in own and (replacement := shapes.replace(symbol).xreplace(others)) != symbol:
            texts.append(f"{symbol} == {printer.doprint(replacement)}")
    for condition in (guard.expr.xreplace(others) for guard in shapes.guards):
        if not condition.free_symbols <= own:
            return None
        if condition.free_symbols:
            texts.append(printer.doprint(condition))
    return list(dict.fromkeys(texts))


class Graph:
    def __init__(self, source: str) -> None:
        """Call it from `GraphLowering.save_output_code`, while Dynamo's context is the graph's."""
        self._source = source
        context = importlib.import_module("torch._guards").TracingContext.try_get()
        self._shapes = context and context.fake_mode and context.fake_mode.shape_env

    def add_guards(self) -> str:
        """The source with an `assert` for each guard. Dynamo has them all only once the compilation has ended."""
        start = re.search(r"(?m)^ *def call\(", self._source)
        bindings = list(_BINDING.finditer(self._source, start.end())) if start else []
        guards = _list_guards(self._shapes, {each[2] for each in bindings}) if bindings and self._shapes else None
        if guards is None:
            return self._source
        last = bindings[-1]
        checks = "".join(
            f"{last[1]}assert {guard}, {f'Dynamo compiled this graph for {guard}'!r}\n" for guard in guards
        )
        return f"{self._source[: last.end()]}{checks}{self._source[last.end() :]}\nguards_are_checked = True\n"
