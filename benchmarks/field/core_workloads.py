"""The workloads of the set `core`: serving with vLLM, linear attention, Liger and torch.compile."""

from functools import partial

from harness import Workload, workload

vllm = partial(workload, "vllm")
fla = partial(workload, "fla")
liger = partial(workload, "liger")
inductor = partial(workload, "inductor")

MIXTRAL_TP4 = {"experts": 8, "top": 2, "hidden": 4096, "inner": 3584}
DEEPSEEK_TP16 = {"experts": 256, "top": 8, "hidden": 7168, "inner": 128}
QWEN3_30B = {"experts": 128, "top": 8, "hidden": 2048, "inner": 768}

WORKLOADS: dict[str, Workload] = {
    "vllm_unified_attn_prefill": vllm(
        "unified_attention", q_lens=[2048, 1024, 700, 324], kv_lens=[2048, 3072, 700, 4420]
    ),
    "vllm_unified_attn_decode": vllm("unified_attention_decode", batch=64, span=(1024, 3072)),
    "vllm_unified_attn_decode_split_fp8kv": vllm("unified_attention_decode", batch=8, span=(8192, 16384), fp8=True),
    "vllm_unified_attn_mixed_window_sinks": vllm(
        "unified_attention", q_lens=[1] * 48 + [2000], kv_lens=[1500 + 31 * i for i in range(48)] + [4000], gpt_oss=True
    ),
    "vllm_mla_decode": vllm("mla_decode"),
    "vllm_vit_attn": vllm("vit_attention"),
    "vllm_small_ops": vllm("small_ops"),
    "vllm_moe_bf16_prefill": vllm("fused_moe", tokens=4096, **MIXTRAL_TP4),
    "vllm_moe_bf16_decode": vllm("fused_moe", tokens=32, **MIXTRAL_TP4),
    "vllm_moe_fp8_block_prefill": vllm("fused_moe", tokens=2048, kind="fp8_w8a8", **DEEPSEEK_TP16),
    "vllm_moe_fp8_block_decode": vllm("fused_moe", tokens=64, kind="fp8_w8a8", **DEEPSEEK_TP16),
    "vllm_moe_int4_prefill": vllm("fused_moe", tokens=2048, kind="int4_w4a16", **QWEN3_30B),
    "vllm_block_fp8_mm_prefill": vllm("block_fp8_mm", m=4096),
    "vllm_block_fp8_mm_decode": vllm("block_fp8_mm", m=64),
    "vllm_scaled_mm_int8_prefill": vllm("scaled_mm_int8", m=4096),
    "vllm_scaled_mm_int8_decode": vllm("scaled_mm_int8", m=32),
    "vllm_awq_gptq_decode": vllm("awq_gptq"),
    "vllm_lora_prefill": vllm("lora", tokens=4096),
    "vllm_lora_decode": vllm("lora", tokens=64),
    "vllm_mamba2_prefill": vllm("mamba2_prefill"),
    "vllm_mamba2_decode": vllm("mamba2_decode"),
    "fla_gated_delta_prefill": fla("gated_delta_prefill"),
    "fla_delta_rule_train": fla("delta_rule_train"),
    "fla_gla_train": fla("gla_train"),
    "liger_llama_train": liger("llama_train"),
    "inductor_llama_block_train": inductor("llama_block_train"),
    "inductor_loss_adamw": inductor("loss_adamw"),
    "inductor_flex_causal_train": inductor("flex_train", length=4096, window=None),
    "inductor_flex_window_softcap_train": inductor("flex_train", length=8192, window=1024),
    "inductor_templates_mm_bmm_conv": inductor("templates"),
}
