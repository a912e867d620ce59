"""Writes what was launched as tritonc config files, one for each kernel."""

from __future__ import annotations

import ast
import json
import math
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .launch import Argument, Launch, extent
from .snapshot import SNAPSHOT_NAME

_MAX_PROBLEMS = 16


def _json_constant(text: str) -> Any:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text if re.fullmatch(r"tl\.\w+", text) else {"python": text}
    is_plain = value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
    return value if is_plain else {"python": text}


def _json_argument(argument: Argument) -> Any:
    value = argument.value
    if not argument.is_pointer:
        return value if math.isfinite(value) else f"float('{value}')"
    buffer: dict[str, Any] = {"size": extent(value)}
    # Integers are often indices, so random data has to stay within their range.
    if argument.type in ("*i32", "*i64") and value.numel():
        low, high = int(value.min()), int(value.max())
        if low > -(2**31) and high < 2**31:
            buffer["range"] = [low, high + 1]
    return buffer


class KernelConfig:
    """One entry for each specialization of a kernel, with the sizes that it was launched with."""

    def __init__(self, source: Path, text: str | None) -> None:
        self._source = source
        self._text = text
        self._entries: dict[tuple[Any, ...], dict[str, Any]] = {}

    def add(self, launch: Launch) -> None:
        entry = self._entries.setdefault(
            launch.specialization,
            {
                "kernel": launch.name,
                "signature": {p.name: p.entry for p in launch.parameters if not p.is_constant},
                "constants": {p.name: _json_constant(p.entry) for p in launch.parameters if p.is_constant},
                "configs": [{"num_warps": launch.num_warps, "num_stages": launch.num_stages}],
                "problems": [],
            },
        )
        if len(entry["problems"]) < _MAX_PROBLEMS:
            entry["problems"].append(
                {a.name: _json_argument(a) for a in launch.arguments} | {"grid": list(launch.grid)}
            )

    def _import_roots(self) -> set[Path]:
        """The folders with the program's modules that the snapshot imports."""
        packages = set(re.findall(r"^(?:from|import) (\w+)", self._text or "", re.MULTILINE))
        packages -= {"triton", *sys.stdlib_module_names}
        roots = [Path(root).resolve() for root in (str(self._source.parent), *sys.path)]
        return {
            root for root in roots for name in packages if (root / name).is_dir() or (root / f"{name}.py").is_file()
        }

    def write(self, path: Path, defines: Mapping[tuple[Any, ...], Mapping[str, str]]) -> None:
        flags = {f"-D{name}={value}" for key in self._entries for name, value in defines.get(key, {}).items()}
        source = str(self._source)
        if self._text:
            source = SNAPSHOT_NAME.format(path.stem)
            path.with_name(source).write_text(self._text, encoding="utf-8")
            flags |= {f"-I{root}" for root in self._import_roots()}
        command = shlex.join(["tritonc", source, "--config", path.name, *sorted(flags)])
        names = [path.stem + (f"_{number + 1}" if number else "") for number in range(len(self._entries))]
        document = dict(zip(names, self._entries.values(), strict=True))
        path.write_text(f"// {command}\n{json.dumps(document, indent=2)}\n")
