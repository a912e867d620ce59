"""The cases of the suite, built by the functions in families/."""

import random

from families.attention import attention_backward, attention_forward, paged_decode
from families.elementwise import dropout, rope, swiglu, transpose, vector_add
from families.products import conv2d, matmul, matmul_descriptor, matmul_fp8, matmul_w4a16
from families.reductions import cross_entropy, cumsum, layernorm_backward, layernorm_forward, rmsnorm_residual, softmax
from families.tensors import BF16, FP16, FP32

ATTENTION_SHAPES = [(4, 16, 4096, 128), (1, 16, 16384, 128), (4, 32, 4096, 64), (1, 32, 16384, 64)]

CASES = [
    vector_add(64 << 20, FP32),
    swiglu(8192, 14336, BF16),
    rope(16384, 32, 128, BF16),
    dropout(64 << 20, BF16),
    transpose(8192, 8192, FP16),
    softmax(16384, 4096, FP16),
    softmax(32768, 1000, FP32),
    softmax(2048, 32768, BF16),
    layernorm_forward(16384, 4096, FP16),
    layernorm_forward(32768, 768, BF16),
    layernorm_backward(16384, 4096, FP16),
    rmsnorm_residual(16384, 5120, BF16),
    cross_entropy(4096, 128256, BF16),
    cumsum(8192, 8192),
    *(matmul(size, size, size, dtype) for dtype in (FP16, BF16) for size in (1024, 4096, 8192)),
    matmul(16, 8192, 8192, FP16),
    matmul(16, 8192, 8192, BF16),
    matmul(4096, 4096, 4096, FP16, epilogue=True),
    matmul_descriptor(4096, FP16),
    matmul_descriptor(8192, BF16),
    matmul_fp8(4096),
    matmul_fp8(8192),
    matmul_w4a16(16, 8192, 8192, BF16),
    matmul_w4a16(4096, 4096, 4096, BF16),
    conv2d(64, 56, 128, 128, 1, FP16),
    conv2d(128, 28, 256, 512, 2, FP16),
    *(attention_forward(shape, causal, BF16) for shape in ATTENTION_SHAPES for causal in (False, True)),
    attention_backward((4, 16, 4096, 128), True, BF16),
    attention_backward((4, 16, 4096, 128), False, BF16),
    attention_backward((4, 32, 4096, 64), True, BF16),
    paged_decode("64x4096", [4096] * 64, 4, BF16),
    paged_decode("16_ragged", random.Random(0).choices(range(512, 16384), k=16), 16, BF16),
]

# Sizes and addresses that 16 bytes do not divide. They are run and averaged apart from CASES.
ODD_SHAPES = [
    vector_add(64 << 20, FP16, skip=1),
    swiglu(8191, 14335, BF16),
    transpose(8191, 8191, FP16),
    softmax(16384, 4095, FP16),
    softmax(32768, 1001, FP32),
    layernorm_forward(32768, 1000, BF16),
    layernorm_forward(16384, 4095, FP16),
    cross_entropy(4096, 50257, BF16),
]
