"""A training step of a gated block with Liger's kernels. It knows nothing of bundles, and prints its times as JSON."""

import json
import statistics
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from liger_kernel.ops.swiglu import LigerSiLUMulFunction

TOKENS, WIDTH, HIDDEN, VOCABULARY = 2048, 1024, 4096, 32000
Operation = Callable[..., torch.Tensor]


@triton.jit  # type: ignore[untyped-decorator]
def add(x, y, out, n, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


def normal(*shape: int) -> torch.Tensor:
    return (torch.randn(shape, device="cuda", dtype=torch.bfloat16) * 0.03).requires_grad_()


def milliseconds(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def launch_microseconds() -> float:
    """The median of batches that are too short to fill the device's queue."""
    x, count, times = torch.zeros(1024, device="cuda"), 200, []
    for _ in range(21):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            add[(1,)](x, x, x, 1024, BLOCK=1024)
        times.append((time.perf_counter() - start) / count * 1e6)
    return statistics.median(times)


def main() -> None:
    torch.manual_seed(0)
    x, scale = normal(TOKENS, WIDTH), normal(WIDTH)
    gate, up, head = normal(WIDTH, HIDDEN), normal(WIDTH, HIDDEN), normal(HIDDEN, VOCABULARY)
    labels = torch.randint(VOCABULARY, (TOKENS,), device="cuda")
    losses = []

    def step(norm: Operation, act: Operation, score: Operation) -> None:
        normed = norm(x, scale + 1, 1e-5)
        losses.append(score(act(normed @ gate, normed @ up) @ head, labels))
        losses[-1].backward()

    def liger_step() -> None:
        step(
            LigerRMSNormFunction.apply,
            LigerSiLUMulFunction.apply,
            lambda logits, wanted: LigerCrossEntropyFunction.apply(logits, wanted, None)[0],
        )

    # PyTorch's own start, such as that of cuBLAS, is no part of the first step.
    functional = torch.nn.functional
    step(
        lambda rows, weight, epsilon: functional.rms_norm(rows, [WIDTH], weight, epsilon),
        lambda a, b: functional.silu(a) * b,
        functional.cross_entropy,
    )
    times = {"first": milliseconds(liger_step), "second": milliseconds(liger_step), "launch": launch_microseconds()}
    print(json.dumps(times | {"loss": losses[-1].item(), "gradient": gate.grad.float().norm().item()}))


if __name__ == "__main__":
    main()
