"""Plants misspellings in the kernels of Python packages, and counts those that `tritonc check` reports.

Each file is changed in place and then restored, so give it a scratch copy.
"""

from __future__ import annotations

import argparse
import ast
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path


def list_sites(function: ast.FunctionDef) -> Iterator[tuple[int, int]]:
    """The line and the column at which each name that is read, member and keyword ends."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    annotations = {part for node in nodes if isinstance(node, ast.AnnAssign) for part in ast.walk(node.annotation)}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg:
            yield node.lineno, node.col_offset + len(node.arg)
        elif isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load) and node not in annotations:
            yield node.end_lineno or 0, node.end_col_offset or 0


def plant(tritonc: str, path: Path, chance: random.Random) -> Iterator[tuple[str, bool]]:
    """Misspells one word in each kernel of a file. Gives the line, and whether it was reported."""
    original = path.read_bytes()
    lines = original.splitlines(keepends=True)
    planted = []
    for node in ast.walk(ast.parse(original)):
        if isinstance(node, ast.FunctionDef) and any("triton.jit" in ast.unparse(d) for d in node.decorator_list):
            sites = list(list_sites(node))
            for line, column in chance.sample(sites, min(1, len(sites))):
                lines[line - 1] = lines[line - 1][:column] + b"j" + lines[line - 1][column:]
                planted.append(line)
    try:
        path.write_bytes(b"".join(lines))
        errors = subprocess.run([tritonc, "check", path], capture_output=True, text=True, check=False).stderr
    finally:
        path.write_bytes(original)
    for line in planted:
        yield f"{path}:{line}: {lines[line - 1].decode().strip()}", f"{path.name}:{line}:" in errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc")
    parser.add_argument("packages", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=200, help="stop after the file that reaches this many")
    options = parser.parse_args()
    chance = random.Random(0)
    paths = [
        path for root in options.packages for path in sorted(root.rglob("*.py")) if b"triton.jit" in path.read_bytes()
    ]
    chance.shuffle(paths)
    results: list[tuple[str, bool]] = []
    while paths and len(results) < options.count:
        results += plant(options.tritonc, paths.pop(), chance)
    missed = [where for where, is_reported in results if not is_reported]
    print(*missed, f"{len(results) - len(missed)} of {len(results)} reported", sep="\n")
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
