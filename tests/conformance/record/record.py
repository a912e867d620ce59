#!/usr/bin/env python3
"""Records conformance cases with Triton 3.6 on an H100, and checks each against its NumPy reference.

Writes <group>.json and <group>.npz to --output. A case that fails a check is reported and left out.
"""

from __future__ import annotations

import argparse
import ast
import fnmatch
import hashlib
import inspect
import json
import multiprocessing
import os
import runpy
import sys
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

from define import Buffer, Definition, Literal, Scalar, encode
from run import Array, compare, decode

GUARD_BYTES = 4096
MAX_SHARED_BYTES = 227 * 1024


@dataclass
class Launch:
    """A case with its arguments worked out: all that the result depends on."""

    source: Path
    kernel: str
    grid: tuple[int, ...]
    num_warps: int
    num_stages: int
    signature: dict[str, str]
    values: dict[str, Any]  # Run-time parameters only.
    outputs: list[str]

    def type_of(self, name: str) -> str:
        return self.signature[name].removesuffix(":16")

    def element_type(self, name: str) -> str:
        return self.type_of(name).removeprefix("*")

    def cache_file(self, directory: Path) -> Path:
        code = [ast.unparse(node) for node in reachable(self.source, self.kernel)]
        digest = hashlib.sha256(repr((code, self.grid, self.num_warps, self.num_stages, self.signature)).encode())
        for value in self.values.values():
            digest.update(repr(np.shape(value)).encode() + np.asarray(value).tobytes())
        return directory / f"{digest.hexdigest()[:24]}.npz"


@cache
def top_level(source: Path) -> dict[str, Any]:
    """A .tri file's functions and globals, by name."""
    nodes: dict[str, Any] = {}
    for node in ast.parse(source.read_text()).body:
        if isinstance(node, ast.FunctionDef):
            nodes[node.name] = node
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            nodes[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node
    return nodes


def reachable(source: Path, kernel: str) -> list[ast.AST]:
    nodes, names = top_level(source), [kernel]
    for name in names:
        used = {node.id for node in ast.walk(nodes[name]) if isinstance(node, ast.Name)}
        names.extend(sorted(used & nodes.keys() - set(names)))
    return [nodes[name] for name in names]


def prepare(source: Path, case: Definition) -> Launch:
    launch = Launch(source, case.kernel, case.grid, case.num_warps, case.num_stages, {}, {}, [])
    parameters = top_level(source)[case.kernel].args.args
    if odd := {parameter.arg for parameter in parameters} ^ case.arguments.keys():
        raise ValueError(f"missing or unknown arguments: {sorted(odd)}")
    for parameter in parameters:
        name, value = parameter.arg, case.arguments[parameter.arg]
        if isinstance(value, Literal):
            launch.signature[name] = value.text
        elif value is None or (parameter.annotation and ast.unparse(parameter.annotation) == "tl.constexpr"):
            launch.signature[name] = repr(value)
        elif isinstance(value, Buffer):
            rng = np.random.default_rng(zlib.crc32(f"{case.name}.{name}".encode()))
            launch.signature[name] = f"*{value.dtype}" + ":16" * value.hinted
            launch.values[name] = np.ascontiguousarray(value.fill(rng))
            if value.is_output:
                launch.outputs.append(name)
        elif isinstance(value, Scalar):
            launch.signature[name], launch.values[name] = value.type, value.value
        elif isinstance(value, float):
            launch.signature[name], launch.values[name] = "fp32", value
        else:
            entry = "i1" if isinstance(value, bool) else "i32" + ":16" * (value % 16 == 0)
            launch.signature[name], launch.values[name] = entry, int(value)
    return launch


@cache
def import_kernels(source: Path) -> ModuleType:
    module = sys.modules[f"{source.stem}_kernels"] = ModuleType(f"{source.stem}_kernels")
    module.__file__ = str(source)
    SourceFileLoader(module.__name__, str(source)).exec_module(module)
    return module


def compile_kernel(launch: Launch) -> Any:
    """Compiles with exactly the signature's specialization, bypassing the JIT's own guesses."""
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    if not triton.__version__.startswith("3.6."):
        raise RuntimeError(f"found Triton {triton.__version__}, not 3.6")
    types, constants, hints = {}, {}, {}
    for position, (name, entry) in enumerate(launch.signature.items()):
        if name in launch.values:
            types[name] = launch.type_of(name)
            if entry.endswith(":16"):
                hints[(position,)] = [["tt.divisibility", 16]]
        else:
            types[name] = "constexpr"
            constants[name] = getattr(tl, entry[3:]) if entry.startswith("tl.") else ast.literal_eval(entry)
    function = getattr(import_kernels(launch.source), launch.kernel)
    compiled = triton.compile(
        triton.compiler.ASTSource(function, types, constants, hints),
        target=GPUTarget("cuda", 90, 32),
        options={"num_warps": launch.num_warps, "num_stages": launch.num_stages},
    )
    if compiled.metadata.shared > MAX_SHARED_BYTES:
        raise RuntimeError(f"needs {compiled.metadata.shared} bytes of shared memory")
    return compiled


def run_once(launch: Launch, compiled: Any, guard: int) -> dict[str, Array]:
    """Launches with every buffer between two bands of `guard` bytes, and returns the outputs."""
    import torch
    import triton

    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.uint8, device="cuda"))
    band = np.full(GUARD_BYTES, guard, np.uint8)
    arrays = {name: value for name, value in launch.values.items() if isinstance(value, np.ndarray)}
    memory = {
        name: torch.from_numpy(np.concatenate([band, array.reshape(-1).view(np.uint8), band])).cuda()
        for name, array in arrays.items()
    }
    arguments = [memory[name][GUARD_BYTES:] if name in memory else launch.values.get(name) for name in launch.signature]
    compiled[launch.grid](*arguments)
    torch.cuda.synchronize()
    results = {}
    for name, array in arrays.items():
        before, data, after = np.split(memory[name].cpu().numpy(), [GUARD_BYTES, -GUARD_BYTES])
        if (before != guard).any() or (after != guard).any():
            raise RuntimeError(f"wrote outside {name}")
        if name in launch.outputs:
            results[name] = data.view(array.dtype).reshape(array.shape)
        elif data.tobytes() != array.tobytes():
            raise RuntimeError(f"changed {name}, which is not an output")
    return results


def process(launch: Launch, destination: Path | None) -> str | None:
    """Compiles and, given a destination, runs. Returns what went wrong, if anything."""
    try:
        compiled = compile_kernel(launch)
        if destination is not None:
            first, *others = (run_once(launch, compiled, guard) for guard in (0x00, 0xFF, 0x5A))
            if any(other[name].tobytes() != first[name].tobytes() for other in others for name in first):
                raise RuntimeError("results vary between runs: a race, or a read out of bounds")
            np.savez_compressed(destination, allow_pickle=False, **first)
    except Exception as error:
        while error.__cause__ is not None and isinstance(error.__cause__, Exception):
            error = error.__cause__
        return f"{type(error).__name__}: {str(error)[-400:]}"
    return None


def process_all(work: dict[str, tuple[Launch, Path | None]], jobs: int) -> dict[str, str]:
    """Returns the errors by case. A fault spoils its process, so failed cases are retried in fresh ones."""
    errors: dict[str, str] = {}
    for tasks_per_process in (None, 1):
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(jobs, context, max_tasks_per_child=tasks_per_process) as pool:
            futures = {label: pool.submit(process, *task) for label, task in work.items()}
            outcomes = {label: future.exception() or future.result() for label, future in futures.items()}
        errors = {label: str(outcome) for label, outcome in outcomes.items() if outcome}
        work = {label: work[label] for label in errors}
    return errors


def reference_outputs(reference: Callable[..., Any], case: Definition, launch: Launch) -> dict[str, Array]:
    inputs = {}
    for name, parameter in inspect.signature(reference).parameters.items():
        if parameter.default is parameter.empty:
            value = launch.values.get(name, case.arguments[name])
            if isinstance(value, np.ndarray):
                value = decode(value, launch.element_type(name)).copy()
            inputs[name] = float(np.float32(value)) if launch.signature[name] == "fp32" else value
    with np.errstate(all="ignore"):
        returned = reference(**inputs)
    outputs = {}
    for name, value in zip(launch.outputs, returned if isinstance(returned, tuple) else (returned,), strict=True):
        dtype, result = launch.element_type(name), launch.values[name].copy()
        data = np.stack([encode(row, dtype) for row in value]) if isinstance(value, list) else encode(value, dtype)
        if data.size == result.size:
            result = data.reshape(result.shape)
        else:
            result[tuple(slice(extent) for extent in data.shape)] = data
        outputs[name] = result
    return outputs


def cross_check(case: Definition, launch: Launch, wanted: dict[str, Array], recorded: dict[str, Array]) -> str | None:
    """The reference must pass as a compiler's result would, and untouched outputs must not."""
    for name in launch.outputs:
        if difference := compare(wanted[name], recorded[name], launch.element_type(name), *case.tolerance):
            return f"the reference for {name} {difference}"
    if not any(compare(launch.values[n], recorded[n], launch.element_type(n), *case.tolerance) for n in launch.outputs):
        return "would pass without running the kernel"
    return None


def describe(case: Definition, launch: Launch, recorded: dict[str, Array], arrays: dict[str, Array]) -> dict[str, Any]:
    """Returns the case's JSON entry, and adds its data to `arrays`."""
    args, outputs = [], []
    for name, value in launch.values.items():
        if isinstance(value, np.ndarray):
            arrays[f"{case.name}.{name}"] = value
            args.append({"name": name, "type": launch.type_of(name), "array": f"{case.name}.{name}"})
        else:
            args.append({"name": name, "type": launch.type_of(name), "value": value})
    for name in launch.outputs:
        arrays[f"{case.name}.{name}.expected"] = recorded[name]
        outputs.append({"name": name, "type": launch.element_type(name), "array": f"{case.name}.{name}.expected"})
    return {
        "name": case.name,
        "kernel": case.kernel,
        "signature": ", ".join(launch.signature.values()),
        "grid": list(case.grid),
        "num_warps": case.num_warps,
        "num_stages": case.num_stages,
        "args": args,
        "outputs": outputs,
        "rtol": case.tolerance[0],
        "atol": case.tolerance[1],
    }


def format_entry(entry: dict[str, Any]) -> str:
    """JSON with one line per field, argument and output."""
    fields = []
    for key, value in entry.items():
        text = json.dumps(value)
        if key in ("args", "outputs"):
            text = "[\n" + ",\n".join(f"      {json.dumps(item)}" for item in value) + "\n    ]"
        fields.append(f'    "{key}": {text}')
    return "  {\n" + ",\n".join(fields) + "\n  }"


def record(options: argparse.Namespace, results: Path) -> dict[str, str]:
    """Returns the errors by case."""
    errors: dict[str, str] = {}
    groups: dict[str, dict[str, tuple[Definition, Launch, dict[str, Array]]]] = {}
    work: dict[str, tuple[Launch, Path | None]] = {}
    for path in sorted((options.cases / "record" / "cases").glob("*.py")):
        if not fnmatch.fnmatchcase(path.stem, options.group):
            continue
        for case in runpy.run_path(str(path))["case"].definitions.values():
            label = f"{path.stem}/{case.name}"
            try:
                launch = prepare(options.cases.resolve() / f"{path.stem}.tri", case)
                wanted = reference_outputs(case.reference, case, launch)
            except Exception as error:
                errors[label] = f"bad definition: {type(error).__name__}: {error}"
                continue
            groups.setdefault(path.stem, {})[label] = case, launch, wanted
            if options.compile_only or not launch.cache_file(results).exists():
                work[label] = launch, None if options.compile_only else launch.cache_file(results)
    errors |= process_all(work, options.jobs)

    for group, cases in groups.items():
        entries: list[str] = []
        arrays: dict[str, Array] = {}
        for label, (case, launch, wanted) in cases.items():
            if label in errors or options.compile_only:
                continue
            with np.load(launch.cache_file(results)) as file:
                recorded = dict(file)
            if problem := cross_check(case, launch, wanted, recorded):
                errors[label] = problem
            else:
                entries.append(format_entry(describe(case, launch, recorded, arrays)))
        if entries:
            options.output.mkdir(parents=True, exist_ok=True)
            (options.output / f"{group}.json").write_text("[\n" + ",\n".join(entries) + "\n]\n")
            np.savez_compressed(options.output / f"{group}.npz", allow_pickle=False, **arrays)
        print(f"{group}: {len(cases.keys() - errors.keys())} cases")
    return errors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--output", type=Path, metavar="DIR", help="where to write the recordings")
    mode.add_argument("--compile-only", action="store_true", help="only compile and run the references; needs no GPU")
    here = Path(__file__).resolve().parent.parent
    parser.add_argument("--cases", type=Path, default=here, metavar="DIR", help="holds *.tri and record/cases/*.py")
    parser.add_argument("--group", default="*", metavar="GLOB", help="the groups to record")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keeps GPU results; cases found there need no GPU")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = options.cache or Path(scratch)
        results.mkdir(parents=True, exist_ok=True)
        errors = record(options, results)
    for label, error in errors.items():
        print(f"FAIL {label}: {error}")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
