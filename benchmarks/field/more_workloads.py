"""The workloads of the set `more`: eight further packages, for training, low-bit formats and PyTorch's operators."""

from functools import partial

from harness import Workload, workload

torchao = partial(workload, "torchao")
gemlite = partial(workload, "gemlite")
unsloth = partial(workload, "unsloth")
mamba = partial(workload, "mamba")
sglang = partial(workload, "sglang")
flag_gems = partial(workload, "flag_gems")
bitsandbytes = partial(workload, "bitsandbytes")
sageattention = partial(workload, "sageattention")

# Those that take longest to compile come first.
WORKLOADS: dict[str, Workload] = {
    "mamba_ssd_train": mamba("mamba2_train"),
    "mamba_siso_train": mamba("mamba3_train"),
    "unsloth_large_head_attn_train": unsloth("large_head_attention_train"),
    "torchao_blockwise_fp8_train": torchao("blockwise_fp8_train"),
    "flaggems_vision": flag_gems("vision"),
    "flaggems_products": flag_gems("products"),
    "flaggems_reductions": flag_gems("reductions"),
    "unsloth_moe_train": unsloth("moe_train"),
    "torchao_hqq_int4": torchao("hqq_int4"),
    "torchao_moe_fp8_scales": torchao("moe_fp8_scales"),
    "gemlite_int4_decode": gemlite("int4", rows=[1, 16]),
    "gemlite_int4_prefill": gemlite("int4", rows=[4096]),
    "gemlite_fp8_dynamic": gemlite("fp8_dynamic", rows=[16, 4096]),
    "sglang_lightning_attn": sglang("lightning_attention"),
    "sglang_extend_attn": sglang("extend_attention"),
    "sglang_decode_attn": sglang("decode_attention"),
    "sglang_sparse_mla_prefill": sglang("sparse_mla_prefill"),
    "sglang_gated_delta_decode": sglang("gated_delta_decode"),
    "sageattention_video": sageattention("attention", shape=(2, 30, 8866, 64), causal=False),
    "sageattention_causal": sageattention("attention", shape=(1, 32, 8192, 128), causal=True),
    "mamba_norms_train": mamba("norms_train"),
    "unsloth_gemma_train": unsloth("gemma_train"),
    "torchao_int8_mm": torchao("int8_mm"),
    "bitsandbytes_nf4": bitsandbytes("nf4"),
    "bitsandbytes_adam_8bit": bitsandbytes("adam_8bit"),
}
