"""Reduces a released package to its kernel files, unmodified, and stubs for whatever else they import."""

from __future__ import annotations

import ast
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

# The same wheel on every host. Only Python and data files are taken from it.
ONE_WHEEL = (
    "--only-binary=:all:",
    "--python-version=3.12",
    "--platform=manylinux_2_24_x86_64",
    "--platform=manylinux_2_28_x86_64",
    "--platform=manylinux_2_34_x86_64",
)
WANTED = (".py", ".json", ".yaml", "/LICENSE", "/NOTICE")
STUB_HEADER = "# Written by prepare.py: not the package's own file.\n"
MARKER = "PREPARED_FROM"
MISSING_MODULE = '''\
"""Placeholders that can be imported and subclassed, but raise when called or tested."""


class Missing(type):
    def __getattr__(cls, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return missing(f"{cls.__name__}.{name}")

    def __call__(cls, *args, **kwargs):
        raise NotImplementedError(f"{cls.__name__} is a stub")

    __bool__ = __call__


def missing(name):
    return Missing(name, (), {})
'''


@contextlib.contextmanager
def download(requirement: str, *options: str, env: dict[str, str] | None = None) -> Iterator[Path]:
    """Fetches the archive of one pinned release, and deletes it afterwards."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run([*command, *options, f"--dest={folder}", requirement], env=env).returncode:
            sys.exit(f"pip could not download {requirement}")
        (archive,) = Path(folder).iterdir()
        yield archive


def read_wheel(requirement: str) -> dict[str, bytes]:
    """The sources, data files and licence of a release, by path."""
    with download(requirement, *ONE_WHEEL) as archive, zipfile.ZipFile(archive) as wheel:
        return {path: wheel.read(path) for path in wheel.namelist() if path.endswith(WANTED)}


def read_source_release(requirement: str) -> dict[str, bytes]:
    """The same for a release that has no wheel. pip runs its setup.py for the version, and that may import torch."""
    env = os.environ | {"MAMBA_SKIP_CUDA_BUILD": "TRUE"}
    with download(requirement, "--no-build-isolation", env=env) as archive, tarfile.open(archive) as tar:
        files = {each.name: tar.extractfile(each) for each in tar if each.name.endswith(WANTED)}
        return {name.partition("/")[2]: file.read() for name, file in files.items() if file}


def bound_names(statement: ast.stmt) -> list[str]:
    """The names that a top-level statement defines."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name for alias in aliases]
    return []


def with_header(stubs: dict[str, str]) -> dict[str, bytes]:
    return {path: (STUB_HEADER + text).encode() for path, text in stubs.items()}


def write_files(root: Path, files: dict[str, bytes]) -> None:
    """Each folder below `root` that holds Python becomes a package."""
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
        if path.endswith(".py"):
            for folder in Path(path).parents[:-1]:
                (root / folder / "__init__.py").touch()


class Package:
    """The part of one release that the workloads need. Paths are relative to the package's folder."""

    def __init__(self, name: str, requirement: str, read: Callable[[str], dict[str, bytes]] = read_wheel) -> None:
        self.name, self.requirement = name, requirement
        self.release: dict[str, bytes] = {}
        self.kept: dict[str, bytes] = {}
        self.stubs: dict[str, str] = {}
        self.stand_ins: dict[str, str] = {"field_missing.py": MISSING_MODULE}
        for path, content in read(requirement).items():
            if path.startswith(f"{name}/"):
                self.release[path.removeprefix(f"{name}/")] = content
            elif notice := re.fullmatch(r"(?:[^/]+\.dist-info/(?:licenses/)?)?(LICENSE|NOTICE)", path):
                self.kept[notice[1]] = content

    def keep(self, folder: str, *patterns: str) -> None:
        """Takes files as they are. In a pattern, `*` stays within a folder and `**` does not."""
        for pattern in patterns:
            expression = re.escape(folder + pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
            found = {path: content for path, content in self.release.items() if re.fullmatch(expression, path)}
            if not found:
                raise FileNotFoundError(f"{self.requirement} has no {folder}{pattern}")
            self.kept |= found

    def stub(self, path: str, text: str) -> None:
        """Appends our own code to the stub at `path`."""
        self.stubs[path] = self.stubs.get(path, "") + textwrap.dedent(text).strip("\n") + "\n"

    def stub_all(self, texts: dict[str, str]) -> None:
        for path, text in texts.items():
            self.stub(path, text)

    def stand_in(self, path: str, text: str) -> None:
        """Stands in for a module of another package. This path is relative to the folder of all packages."""
        self.stand_ins[path] = text + "\n"

    def cut(self, path: str, *names: str) -> None:
        """Appends to the stub at `path` these definitions from the release's file of that path."""
        statements = ast.parse(self.release[path]).body
        for name in names:
            (definition,) = (statement for statement in statements if name in bound_names(statement))
            self.stub(path, ast.unparse(definition))

    def write(self, site: Path) -> None:
        """Writes the package under `site`, replacing only what an earlier run put there."""
        root = site / self.name
        if (root / MARKER).exists():
            shutil.rmtree(root)
        elif root.exists():
            sys.exit(f"{root} exists, and prepare.py did not write it")
        root.mkdir(parents=True)
        (root / MARKER).write_text(self.requirement + "\n")
        (root / "__init__.py").touch()
        self._add_placeholders()
        write_files(root, with_header(self.stubs) | self.kept)
        write_files(site, with_header(self.stand_ins))

    def _imports(self) -> Iterator[tuple[list[str], str | None]]:
        """Each (module, name) that a kept file imports at top level from this package."""
        for path, content in self.kept.items():
            for statement in ast.parse(content).body if path.endswith(".py") else []:
                modules: list[tuple[list[str], str | None]]
                if isinstance(statement, ast.Import):
                    modules = [(alias.name.split("."), None) for alias in statement.names]
                elif isinstance(statement, ast.ImportFrom):
                    base = [self.name, *path.split("/")][: -statement.level] if statement.level else []
                    module = base + (statement.module.split(".") if statement.module else [])
                    modules = [(module, alias.name) for alias in statement.names]
                else:
                    continue
                yield from ((module[1:], name) for module, name in modules if module[0] == self.name)

    def _file(self, module: list[str]) -> str:
        plain = "/".join(module) + ".py"
        return plain if plain in self.release else "/".join([*module, "__init__.py"])

    def _add_placeholders(self) -> None:
        """Defines every imported name that neither a kept file nor a stub does."""
        for module, name in self._imports():
            path = self._file(module)
            if path in self.kept:
                continue
            text = self.stubs.setdefault(path, "")
            if name is None or self._file([*module, name]) in self.kept | self.stubs:
                continue
            defined = {bound for statement in ast.parse(text).body for bound in bound_names(statement)}
            if name not in defined:
                if "missing" not in defined:
                    self.stub(path, "from field_missing import missing")
                self.stub(path, f'{name} = missing("{name}")')
