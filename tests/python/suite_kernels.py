"""One signature for each kernel of the suite, with tiles that fit every chip, and one with an H100's."""

from support import ROOT, Tritonc

KERNELS = ROOT / "benchmarks/suite/kernels"
H, F, INDEX, N = "*fp16:16,", "*fp32:16,", "*i32:16,", "i32:16,"
SUITE = {
    "attention_backward:attention_delta": f"{H * 2}{F}64,64",
    "attention_backward:attention_dkdv": f"{H * 4}{F * 2}{H * 2}{N}fp32,1,64,32,64",
    "attention_backward:attention_dq": f"{H * 4}{F * 2}{H}{N}fp32,1,64,64,32",
    "attention_forward": f"{H * 4}{F}{N}fp32,1,64,64,32",
    "conv2d": f"{H * 3}{N * 7}3,1,1,64,64,32",
    "cross_entropy": f"{H}{INDEX}{F}{N * 2}1024",
    "cumsum": f"{F * 2}{N * 2}1024",
    "dropout": f"{H * 2}{N}fp32,i32,1024",
    "layernorm:layernorm_forward": f"{H * 4}{F * 2}{N * 2}fp32,1024",
    "layernorm:layernorm_backward_dx": f"{H * 3}{F * 2}{H}{N * 2}1024",
    "matmul": f"{H * 4}{N * 4}1,{N}1,{N}1,1,1,64,64,32,8",
    "matmul_descriptor": f"{H * 3}{N * 3}64,64,32,8,1",
    "matmul_fp8": f"{'*fp8e4nv:16,' * 2}{F * 2}{H}{N * 3}64,64,64,8",
    "matmul_w4a16": f"{H}*u8:16,{H * 3}{N * 3}128,16,64",
    "paged_decode": f"{H * 3}{INDEX * 2}{F * 2}{N * 2}fp32,4,64,16,4,32",
    "paged_decode:paged_decode_merge": f"{F * 2}{H}64,4",
    "rmsnorm_residual": f"{H * 5}{N * 2}fp32,1024",
    "rope": f"{H}{INDEX}{F * 2}{H}{N * 3}64,8",
    "softmax": f"{H * 2}{N * 3}1,1024",
    "swiglu": f"{H * 3}{N}1024",
    "transpose": f"{H * 2}{N * 2}64,64",
    "vector_add": f"{F * 3}{N}1024",
}
# The signature, warps and stages of the largest config that wins on an H100, for the kernels that share memory.
B = "*bf16:16,"
AT_H100_CONFIG = {
    "attention_backward:attention_dkdv": (f"{B * 4}{F * 2}{B * 2}{N}fp32,0,128,64,64", 4, 2),
    "matmul_fp8": (f"{'*fp8e4nv:16,' * 2}{F * 2}{B}{N * 3}128,256,128,8", 8, 4),
    "attention_forward": (f"{B * 4}{F}{N}fp32,0,128,128,128", 8, 3),
    "conv2d": (f"{H * 3}{N * 7}3,1,1,128,128,64", 8, 3),
    "matmul": (f"{H * 4}{N * 4}1,{N}1,{N}1,1,1,128,256,32,8", 8, 5),
    "softmax": (f"{B * 2}{N * 3}1,32768", 32, 3),
    "attention_backward:attention_dq": (f"{B * 4}{F * 2}{B}{N}fp32,0,128,128,64", 8, 3),
    "matmul_descriptor": (f"{H * 3}{N * 3}128,256,64,8,1", 8, 3),
    "matmul_w4a16": (f"{B}*u8:16,{B * 3}{N * 3}128,128,128", 8, 2),
    "paged_decode": (f"{B * 3}{INDEX * 2}{F * 2}{N * 2}fp32,4,128,16,4,128", 4, 2),
    "transpose": (f"{H * 2}{N * 2}128,128", 16, 3),
    "cross_entropy": (f"{B}{INDEX}{F}{N * 2}32768", 32, 3),
}


def compile_suite_kernel(tritonc: Tritonc, name: str, chip: str, *flags: str) -> str:
    source = KERNELS / f"{name.split(':')[0]}.tri"
    kernel = ["--config", "none", "-n", name.split(":")[-1], "-s", SUITE[name], "-g", "1"]
    return tritonc(source, *kernel, "-t", chip, "-o", "out", "--report", *flags)
