"""Compiles the recorded launches of a bundle into one shared library. It needs no GPU, PyTorch or Triton.

The library has a function `launch_KEY` for each variant, which takes its arguments packed into one string of bytes:
that is the cheapest call that ctypes can make. It also holds its own index, so that the two cannot disagree.
"""

from __future__ import annotations

import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .records import FORMAT, LIBRARY_NAME, BundleError, Variant, packed_type, read_records

_MARK = "tritonc_bundle_index"


def _run(command: Sequence[str], folder: Path) -> None:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise BundleError(f"cannot run `{command[0]}`: {error.strerror}") from error
    if done.returncode:
        raise BundleError(done.stderr.strip() or f"`{command[0]}` ended with the status {done.returncode}")


def _c_compiler() -> list[str]:
    return [*shlex.split(os.environ.get("CC", "cc")), "-O1", "-fPIC", "-DTRITONC_OPENMP"]


def _launch_function(variant: Variant, targets: Sequence[str]) -> str:
    name = f"kernel_{variant.key}"
    is_mixed = "cpu" in targets and len(targets) > 1
    function = f"(p->on_cpu ? {name}_cpu_grid : {name}_gpu_grid)" if is_mixed else f"{name}_grid"
    fields = "".join(f" {packed_type(kind)[1]} a{i};" for i, kind in enumerate(variant.types))
    arguments = "".join(f", p->a{i}" for i in range(len(variant.types)))
    return f"""#include "{name}.h"
struct __attribute__((packed)) arguments {{ bool on_cpu; void *stream; uint32_t x, y, z;{fields} }};
const char *launch_{variant.key}(const struct arguments *p) {{
  tritonc_status status = {function}(p->stream, p->x, p->y, p->z{arguments});
  return status ? tritonc_status_string(status) : NULL;
}}
"""


def _compile(command: Sequence[str], targets: Sequence[str], scratch: Path, variant: Variant) -> None:
    name = f"kernel_{variant.key}"
    (scratch / f"{name}.py").write_text(variant.source, encoding="utf-8")
    words = [f"{name}.py", f"--kernel-name={variant.kernel}", f"--out-name={name}", f"--target={','.join(targets)}"]
    words += [f"--signature={variant.signature}"] if variant.signature else []
    # Triton's autotuner and heuristics still run in Python, hooks and all.
    _run([command[0], *words, "--config=none", "--tune=never", "--no-hooks", *variant.flags, *command[1:]], scratch)
    (scratch / f"{name}.launch.c").write_text(_launch_function(variant, targets))
    _run([*_c_compiler(), "-c", f"{name}.launch.c"], scratch)


def _link(scratch: Path, index: dict[str, Any], library: Path) -> None:
    text = ",".join(map(str, json.dumps(index).encode()))
    (scratch / "index.c").write_text(f"const char {_MARK}[] = {{{text}, 0}};\n")
    on_cpu = "cpu" in index["targets"]
    suffixes = ["launch.o", "cpu.o"] if on_cpu else ["launch.o"]
    (scratch / "objects").write_text("".join(f"kernel_{key}.{end}\n" for key in index["sizes"] for end in suffixes))
    libraries = ["-ldl", "-pthread", *(["-lm", "-lgomp"] if on_cpu else [])]
    _run([*_c_compiler(), "-shared", "index.c", "@objects", "-o", LIBRARY_NAME, *libraries], scratch)
    # A process that has the earlier library loaded keeps it.
    os.replace(scratch / LIBRARY_NAME, library)


def build(folder: Path, command: Sequence[str], targets: Sequence[str]) -> bool:
    """`command` is tritonc and its further options. What compiles is bundled; returns whether all did."""
    records = read_records(folder)
    if not records:
        raise BundleError(f"{folder} has no recorded launches; run the program with --record first")
    library = folder / LIBRARY_NAME
    if library.exists() and _MARK.encode() not in library.read_bytes():
        raise BundleError(f"{library} is not a bundle, so it is not replaced")
    targets = sorted(set(targets or (record.target for record in records)))
    choices = list(dict.fromkeys(record.variants for record in records))

    with (
        tempfile.TemporaryDirectory(prefix=".build-", dir=folder) as scratch,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        compile_variant = functools.partial(_compile, command, targets, Path(scratch))

        def find_error(variant: Variant) -> str | None:
            try:
                compile_variant(variant)
            except BundleError as error:
                return str(error)
            return None

        errors: dict[Variant, str | None] = {}
        for attempt in (0, 1):
            open_choices = [each for each in choices if all(errors.get(v) for v in each[:attempt])]
            pending = list({v for each in open_choices for v in each[attempt : attempt + 1]} - errors.keys())
            errors |= zip(pending, pool.map(find_error, pending), strict=True)

        sizes: dict[str, list[tuple[int, ...]]] = {}
        failed = {}
        for record in records:
            if built := [variant for variant in record.variants if errors.get(variant, "") is None]:
                sizes.setdefault(built[0].key, []).append(record.sizes)
            else:
                failed[record.variants[0]] = errors[record.variants[0]]
        if sizes:
            _link(Path(scratch), {"format": FORMAT, "targets": targets, "sizes": sizes}, library)

    for variant, error in failed.items():
        print(f"failed {variant.kernel}({variant.signature})\n{textwrap.indent(error or '', ' ' * 7)}", file=sys.stderr)
    print(f"{len(sizes)} variants for {', '.join(targets)} in {library}, {len(failed)} failed", file=sys.stderr)
    return not failed
