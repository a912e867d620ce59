"""The editor's side of the Language Server Protocol."""

from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path
from typing import Any


def position_of(text: str, marked: str) -> dict[str, int]:
    """Where `|` stands in the first occurrence of `marked`."""
    before = text[: text.index(marked.replace("|", "", 1)) + marked.index("|")]
    lines = re.split(r"\r\n|\r|\n", before)
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


class Editor:
    def __init__(self, tritonc: Path, *options: str) -> None:
        self.process = subprocess.Popen([tritonc, "lsp", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.texts: dict[str, str] = {}
        self.count = 0
        self.capabilities = self.request("initialize", {"capabilities": {}})["capabilities"]

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        header = self.process.stdout.readline()
        assert header.startswith(b"Content-Length: "), f"the server ended with {self.process.wait()}"
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(int(header.split()[1])))

    def request(self, method: str, parameters: Any = None) -> Any:
        """The result, or else the error."""
        self.count += 1
        self.send({"id": self.count, "method": method, "params": parameters})
        while (message := self.receive()).get("id") != self.count:
            pass
        return message.get("result", message.get("error"))

    def type(self, uri: str, text: str) -> None:
        self.count += 1
        document = {"uri": uri, "version": self.count}
        if uri in self.texts:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send({"method": "textDocument/didChange", "params": change})
        else:
            opened = {"textDocument": {**document, "languageId": "python", "text": text}}
            self.send({"method": "textDocument/didOpen", "params": opened})
        self.texts[uri] = text

    def await_diagnostics(self, uri: str, version: int | None = None) -> Any:
        while True:
            published = self.receive().get("params", {})
            if published.get("uri") == uri and version in (None, published.get("version")):
                return published["diagnostics"]

    def check(self, uri: str, text: str) -> Any:
        self.type(uri, text)
        return self.await_diagnostics(uri, self.count)

    def ask(self, method: str, uri: str, marked: str) -> Any:
        place = {"textDocument": {"uri": uri}, "position": position_of(self.texts[uri], marked)}
        return self.request(f"textDocument/{method}", place)

    def leave(self) -> int:
        self.request("shutdown")
        self.send({"method": "exit"})
        self.process.communicate(timeout=60)
        return self.process.returncode
