"""Makes PyTorch and Triton see a GPU, by default an H100, while every tensor stays on the CPU."""

import contextlib
from types import SimpleNamespace
from typing import Any

import torch
import triton
from torch.overrides import TorchFunctionMode
from triton.backends.compiler import GPUTarget

NAME, SHARED_BYTES = "NVIDIA H100 80GB HBM3", 232448


class FakeGpu(str):
    """A tensor's device. A launcher that asks finds a GPU, and PyTorch reads the text, which names the CPU."""

    type = "cuda"
    index: Any = 0


class ToCpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def moved(value: Any) -> Any:
            is_gpu = isinstance(value, str | torch.device) and str(value).startswith("cuda")
            return "cpu" if is_gpu and function is not torch.device else value

        return function(*map(moved, args), **{key: moved(value) for key, value in (kwargs or {}).items()})


def returns(value: object) -> Any:
    return lambda *args, **kwargs: value


def install(capability: int = 90, sms: int = 132) -> None:
    major, minor = divmod(capability, 10)
    limits = {"max_shared_mem": SHARED_BYTES, "multiprocessor_count": sms, "max_num_regs": 65536, "warpSize": 32}
    driver = SimpleNamespace(
        utils=SimpleNamespace(get_device_properties=returns(limits)),
        get_current_target=returns(GPUTarget("cuda", capability, 32)),
        get_current_device=returns(0),
        get_current_stream=returns(0),
        get_active_torch_device=returns(torch.device("cpu")),
    )
    triton.runtime.driver.set_active(driver)
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "current_device": 0,
        "current_stream": None,
        "default_stream": None,
        "device_count": 1,
        "get_device_capability": (major, minor),
        "get_device_name": NAME,
        "get_device_properties": SimpleNamespace(name=NAME, major=major, minor=minor, multi_processor_count=sms),
        "manual_seed_all": None,
        "synchronize": None,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, returns(answer))
    torch.cuda.device = torch.accelerator.device_index = contextlib.nullcontext
    torch.Tensor.is_cuda = property(returns(True))
    torch.Tensor.device = property(returns(FakeGpu("cpu")))
    ToCpu().__enter__()
