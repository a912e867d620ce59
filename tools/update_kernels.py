#!/usr/bin/env python3
"""Rewrites the reference in docs/kernels.md from the docstrings in kernels/."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/kernels.md"
MARK = "<!-- tools/update_kernels.py writes the rest. -->\n"
MODULES = ("dense", "quantized", "quantizers", "experts", "attention", "norms", "rotary", "activations", "tokens")


def describe(module: str, exported: list[str]) -> str:
    tree = ast.parse((ROOT / f"kernels/{module}.tri").read_text())
    summary = (ast.get_docstring(tree) or "").split("\n\n")[0]
    text = f"\n## `{module}`\n\n{summary}\n"
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name in exported:
            exported.remove(node.name)
            signature = f"{node.name}({ast.unparse(node.args)})"
            text += f"\n### `{node.name}`\n\n```python\n{signature}\n```\n\n{ast.get_docstring(node)}\n"
    return text


def main() -> None:
    exported = ast.literal_eval((ROOT / "kernels/__init__.py").read_text().partition("__all__ = ")[2])
    text = PAGE.read_text().partition(MARK)[0] + MARK + "".join(describe(module, exported) for module in MODULES)
    assert not exported, f"no module defines {exported}"
    Path(sys.argv[1] if len(sys.argv) > 1 else PAGE).write_text(text)


if __name__ == "__main__":
    main()
