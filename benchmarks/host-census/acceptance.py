#!/usr/bin/env python3
"""Runs published launchers under Triton and as host functions, and compares every result and argument.

`prepare DIR` downloads the packages: whole for tritonc, and with stubs for Python. `run DIR TRITONC` needs `torch` and
a GPU, or with `--compile-only` no GPU.
"""

from __future__ import annotations

import argparse
import importlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "benchmarks/field"), str(ROOT / "python")]

import core_packages  # noqa: E402
import more_packages  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
from launchers import LAUNCHERS, Arguments, Launcher  # noqa: E402
from sources import write_files  # noqa: E402
from tritonc_capture.host import HostCapture  # noqa: E402

TOKENS = (23, 61)
# As shares of a tensor's largest value. Integers must be equal.
TOLERANCES = {torch.float16: 0.02, torch.float32: 0.005}


def prepare(folder: Path) -> None:
    vllm, fla, liger = (recipe() for recipe in core_packages.RECIPES)
    sglang, mamba = more_packages.sglang(), more_packages.mamba()
    vllm.keep("", "model_executor/layers/quantization/utils/int8_utils.py", "v1/attention/ops/prefix_prefill.py")
    fla.keep("", "modules/norm/layernorm.py")
    mamba.keep("", "ops/triton/selective_state_update.py")
    sglang.keep("kernels/ops/", "quantization/int8_kernel.py", "kvcache/cache_move.py")
    sglang.stub("srt/utils/__init__.py", "is_cpu = is_xpu = is_hip")
    sglang.stub("kernels/ops/quantization/per_token_group_quant.py", "per_token_group_quant = None")
    pool = "srt/mem_cache/memory_pool.py"
    sglang.stub(pool, "import torch, triton\nfrom sglang.kernels.ops.kvcache.cache_move import *")
    sglang.cut(pool, "_set_kv_buffer_prefix_valid_impl")
    for package in vllm, fla, liger, sglang, mamba:
        package.write(folder / "stubbed")
        sources = {path: text for path, text in package.release.items() if path.endswith(".py")}
        write_files(folder / "whole" / package.name, sources)


def make_arguments(launcher: Launcher, tokens: int) -> Arguments:
    torch.manual_seed(tokens)
    return launcher.make(tokens)


def write_config(launcher: Launcher, folder: Path) -> Path:
    """The bridge writes it, from calls of a function that has the launcher's name and only the given parameters."""
    calls = [make_arguments(launcher, tokens) for tokens in TOKENS]
    scope: dict[str, Any] = {}
    exec(f"def {launcher.name}({', '.join(calls[0])}): pass", scope)
    capture = HostCapture([launcher.name])
    capture.install()
    for arguments in calls:
        scope[launcher.name](**arguments)
    capture.write(folder)
    return folder / f"{launcher.name}.json"


def flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from flatten(item)
    else:
        yield value


def call_python(launcher: Launcher, arguments: Arguments) -> dict[str, torch.Tensor]:
    """The arguments after the call, and the results under tritonc's names."""
    moved = {name: value.cuda() if torch.is_tensor(value) else value for name, value in arguments.items()}
    returned = getattr(importlib.import_module(launcher.module), launcher.name)(**moved)
    values = moved | {f"result{number}": value for number, value in enumerate(flatten(returned))}
    return {name: value.cpu() for name, value in values.items() if torch.is_tensor(value)}


def measure_error(got: torch.Tensor, expected: torch.Tensor) -> float:
    """As a share of the tolerance."""
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return float("inf")
    if not got.is_floating_point():
        return 0.0 if torch.equal(got, expected) else float("inf")
    error = (got.double() - expected.double()).abs().max() / expected.double().abs().max()
    return float(error.nan_to_num(float("inf"))) / TOLERANCES[got.dtype]


def compare(launcher: Launcher, tokens: int, command: list[str], folder: Path) -> tuple[float, str]:
    arguments = make_arguments(launcher, tokens)
    expected = call_python(launcher, arguments)
    options = [f"--arg={name}={value}" for name, value in arguments.items() if isinstance(value, float)]
    for name, value in arguments.items():
        if torch.is_tensor(value):
            np.save(folder / f"{name}.npy", value.numpy())
            options.append(f"--arg={name}=@{name}.npy")
    options += [f"--save={name}={name}.npy" for name in expected]
    subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True, text=True, timeout=120)
    got = {name: torch.from_numpy(np.load(folder / f"{name}.npy")) for name in expected}
    return max((measure_error(got[name], value), name) for name, value in expected.items())


def judge(options: argparse.Namespace, number: int) -> tuple[bool, str]:
    launcher = LAUNCHERS[number]
    sys.path.insert(0, str(options.folder / "stubbed"))
    source = options.folder / "whole" / (launcher.module.replace(".", "/") + ".py")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = [str(source), f"--config={write_config(launcher, folder)}", f"-I{options.folder / 'whole'}"]
        try:
            if options.compile_only or launcher.may_refuse:
                command = [options.tritonc, *words, "--target=sm_90", "--tune=never", f"--out-path={folder / 'out'}"]
                subprocess.run(command, check=True, capture_output=True, text=True)
                return True, "compiles"
            command = [options.tritonc, "run", *words, f"--device={options.device}"]
            error, tensor = max(compare(launcher, tokens, command, folder) for tokens in TOKENS)
            return error <= 1, f"{error:.2f} of the tolerance, in {tensor}"
        except subprocess.CalledProcessError as failure:
            located = re.search(r"\w+\.py:\d+:\d+: error: .*", failure.stderr)
            return bool(located and launcher.may_refuse), located[0] if located else failure.stderr
        except Exception as failure:
            return False, repr(failure)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("prepare", "run"))
    parser.add_argument("folder", metavar="DIR", type=lambda text: Path(text).resolve())
    parser.add_argument("tritonc", nargs="?", type=lambda text: str(Path(text).resolve()), default="build/bin/tritonc")
    parser.add_argument("--device", default="cuda", help="for `tritonc run`; default: %(default)s")
    parser.add_argument("--compile-only", action="store_true")
    options = parser.parse_args()
    if options.action == "prepare":
        prepare(options.folder)
        return 0
    failed = False
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        verdicts = pool.map(partial(judge, options), range(len(LAUNCHERS)))
        for launcher, (is_right, text) in zip(LAUNCHERS, verdicts, strict=True):
            package = launcher.module.partition(".")[0]
            print(f"{'ok' if is_right else 'FAILED':6} {package} {launcher.name}: {text}", flush=True)
            failed |= not is_right
    return failed


if __name__ == "__main__":
    sys.exit(main())
