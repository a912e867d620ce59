#!/usr/bin/env python3
"""Times examples/llm against PyTorch, on random weights.

On a GPU the model has Llama-3.2-1B's shape, and PyTorch is compiled and captured in a graph. On the CPU it has
SmolLM2-135M's, and PyTorch is eager. Both sides hand each step's tokens to the host.
"""

import argparse
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from baseline import SHAPES, Config, make_step, make_weights, write_checkpoint
from torch import Tensor

PROMPT, STEPS = 224, 64
# The batch, and the tokens of each sequence in a step.
CASES = {"decode, batch 1": (1, 1), "decode, batch 64": (64, 1), "prefill, 2048 tokens": (1, 2048)}


def median_time(work: Callable[[], object], times: int, clock: Callable[[], float] = time.perf_counter) -> float:
    """In milliseconds."""
    samples = []
    for _ in range(times):
        start = clock()
        work()
        samples.append(1e3 * (clock() - start))
    return statistics.median(samples)


def run_engine(engine: Path, folder: Path, batch: int, length: int, steps: int, repeats: int, *flags: str) -> str:
    prompts = "".join(" ".join(map(str, row)) + "\n" for row in torch.randint(30000, (batch, length)).tolist())
    command = [str(engine), str(folder), f"--new-tokens={steps}", f"--repeat={repeats}", "--ignore-end", *flags]
    return subprocess.run(command, input=prompts, stdout=subprocess.PIPE, text=True, check=True).stdout


def time_engine(engine: Path, folder: Path, batch: int, new: int, *flags: str) -> float:
    output = run_engine(engine, folder, batch, *((PROMPT, STEPS, 2) if new == 1 else (new, 1, 21)), *flags)
    times = re.findall(r"step ([\d.]+)" if new == 1 else r"took ([\d.]+)", output)
    return statistics.median(map(float, times[1:]))


def engine_processor_time(engine: Path, folder: Path, *flags: str) -> float:
    """Of one step: what a run with steps takes beyond one with only the prefill."""

    def total(steps: int) -> float:
        used = lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])  # noqa: E731
        return median_time(lambda: run_engine(engine, folder, 1, PROMPT, 1 + steps, 3, *flags), 3, used)

    return (total(STEPS) - total(0)) / (3 * STEPS)


def compare_on_cpu(engine: Path, folder: Path, config: Config, weights: dict[str, Tensor], is_busy: bool) -> None:
    for dtype, flags in ((torch.bfloat16, []), (torch.float32, ["--fp32"])):
        step = prepare_pytorch(config, {key: x.to(dtype) for key, x in weights.items()}, 1, 1)
        ours = engine_processor_time(engine, folder, *flags) if is_busy else time_engine(engine, folder, 1, 1, *flags)
        report(f"decode, {dtype}", ours, median_time(step, STEPS, time.process_time if is_busy else time.perf_counter))


def prepare_pytorch(config: Config, weights: dict[str, Tensor], batch: int, new: int) -> Callable[[], object]:
    """The cache is as long as the engine's is in its median step."""
    step = make_step(config, weights, batch, new, PROMPT + STEPS // 2 if new == 1 else new)
    if not step().is_cuda:
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tokens = step()
    return lambda keep=step: (graph.replay(), tokens.cpu())  # type: ignore[misc]


def copy_bandwidth() -> float:
    """The bytes that a copy reads and writes in a millisecond."""
    source, target = torch.empty(2, 1 << 31, dtype=torch.uint8, device="cuda")
    return float(2 * len(source) / median_time(lambda: (target.copy_(source), torch.cuda.synchronize()), 15))


def report(name: str, ours: float, theirs: float) -> None:
    print(f"{name:22} tritonc {ours:8.3f} ms   PyTorch {theirs:8.3f} ms   {theirs / ours:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", type=Path, help="the program llm, or llm_cpu")
    parser.add_argument("--processor-time", action="store_true", help="for one thread of a CPU that others use too")
    options = parser.parse_args()
    engine = options.engine
    on_cpu = engine.name.endswith("_cpu")
    config = SHAPES["smollm2-135m" if on_cpu else "llama-3.2-1b"]
    weights = make_weights(config, "cpu" if on_cpu else "cuda")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_checkpoint(folder, config, weights)
        device = f"{torch.get_num_threads()} threads" if on_cpu else torch.cuda.get_device_name()
        print(f"PyTorch {torch.__version__}, {device}")
        if on_cpu:
            compare_on_cpu(engine, folder, config, weights, options.processor_time)
            return
        for case, sizes in CASES.items():
            theirs = prepare_pytorch(config, weights, *sizes)
            ours = time_engine(engine, folder, *sizes)
            report(case, ours, median_time(theirs, 21))
            if sizes == (1, 1):
                rate, copy = sum(2 * x.numel() for x in weights.values()) / ours, copy_bandwidth()
                print(f"{'':22} weights at {rate / 1e6:.0f} GB/s, {rate / copy:.0%} of a copy's {copy / 1e6:.0f} GB/s")


if __name__ == "__main__":
    main()
