"""Lists the messages that tritonc's source can give, as patterns that their output matches."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STRING = r'"(?:[^"\\\n]|\\.)*"'
TOKEN = re.compile(rf"""//.*|'(?:[^'\\]|\\.)'|R"\((?s:.*?)\)"|(?:{STRING}\s*)+|[\w:]+|\S""")
FIELD = re.compile(r"\{[^{} ]*\}|\{\{|\}\}|%[dus]")
REPORTERS = {"fail", "failAt", "throwError", "makeError", "raise", "deferError", "reject", "error", "warning", "warn"}
REPORTERS |= {"llvm::createStringError", "Severity::Error"}


@dataclass(frozen=True)
class Message:
    where: str
    pieces: tuple[str, ...]
    """The fixed parts of the text, in order."""

    def __str__(self) -> str:
        return f"{self.where}: {'...'.join(self.pieces)}"

    def is_in(self, output: str) -> bool:
        return re.search(".*".join(map(re.escape, self.pieces)), output) is not None


def _read_literals(tokens: list[re.Match[str]]) -> Iterator[str]:
    """The strings up to the closing bracket, but not the names of parameters, nor the arms of `?:`."""
    depth = 0
    for before, token in itertools.pairwise(tokens):
        depth += (token[0] in "({[") - (token[0] in ")}]")
        if depth < 0 or token[0] == ";":
            return
        if token[0].startswith('"') and before[0] not in "?:" and " " in token[0].strip():
            yield "".join(ast.literal_eval(part) for part in re.findall(STRING, token[0]))


def _read_cpp(text: str) -> Iterator[tuple[int, list[str]]]:
    tokens = list(TOKEN.finditer(text))
    for index, token in enumerate(tokens[:-1]):
        if token[0] in REPORTERS and tokens[index + 1][0] in "(,":
            literals = list(_read_literals(tokens[index + 1 : index + 200]))
            yield text.count("\n", 0, token.start()) + 1, FIELD.split(max(literals, key=len, default=""))


def _read_prelude(text: str) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            parts = getattr(node.exc.args[0], "values", node.exc.args)
            yield node.lineno, [str(part.value) for part in parts if isinstance(part, ast.Constant)]


def list_messages(folder: Path) -> Iterator[Message]:
    for pattern, read in (("*.cpp", _read_cpp), ("*.h", _read_cpp), ("*.tri", _read_prelude)):
        for path in sorted(folder.rglob(pattern)):
            for line, pieces in read(path.read_text()):
                if re.search(r"\w\w", "".join(pieces)):
                    yield Message(f"{path.name}:{line}", tuple(piece for piece in pieces if piece))
