"""Calls a kernel and a host function on PyTorch's tensors, with no Triton installed. The argument is the device."""

import sys

import torch
import tvm_ffi

device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
kernels = tvm_ffi.load_module("./kernels.so")

x, y = torch.randn(2, 5000, device=device)
total = torch.empty_like(x)
kernels.vector_add(x, y, total, len(x))
assert torch.equal(total, x + y)
print("vector_add: right")

x, weight = torch.randn(8, 1000, device=device), torch.randn(1000, device=device)
normalized = torch.from_dlpack(kernels.rms_norm(x, weight, None, 1e-6))
torch.testing.assert_close(normalized, x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-6) * weight)
print("rms_norm: right")
