"""What the workloads of the set `core` need of each package."""

from sources import Package

LAYERS = "model_executor/layers/"

VLLM_STUBS = {
    "logger.py": """
        class Silent:
            def __getattr__(self, name): return lambda *args, **kwargs: None

        def init_logger(name): return Silent()
    """,
    "platforms/__init__.py": """
        import torch

        class H100:
            device_type = "cuda"
            dispatch_key = "CUDA"
            is_cuda = is_cuda_alike = is_arch_support_pdl = supports_fp8 = lambda *_, **__: True
            is_rocm = is_xpu = is_cpu = is_fp8_fnuz = is_integrated_gpu = lambda *_, **__: False
            def fp8_dtype(self): return torch.float8_e4m3fn
            def get_device_name(self, *_, **__): return "NVIDIA H100 80GB HBM3"
            def get_device_capability(self, *_, **__): return (9, 0)
            def num_compute_units(self, *_, **__): return 132
            def has_device_capability(self, least, *_, **__): return least <= (90 if type(least) is int else (9, 0))
            def is_device_capability(self, exact, *_, **__): return exact in (90, (9, 0))
            def is_device_capability_family(self, member, *_, **__): return member // 10 == 9

        current_platform = H100()
    """,
    "triton_utils/__init__.py": """
        import triton
        from triton import language as tl
        from triton.language.extra import libdevice as tldevice
        from .tensor_descriptor import tensor_descriptor_compatible, use_tensor_descriptor

        HAS_TRITON = True
    """,
    "utils/deep_gemm.py": "def is_deep_gemm_e8m0_used(): return False",
    "utils/mem_utils.py": "def get_max_shared_memory_bytes(*_, **__): return 232448",
    "utils/platform_utils.py": """
        def get_device_name_as_file_name(*_, **__): return "NVIDIA_H100_80GB_HBM3"
        def num_compute_units(*_, **__): return 132
    """,
    "utils/torch_utils.py": """
        import torch

        def direct_register_custom_op(*_, **__): pass
        def async_tensor_h2d(data, dtype=None, device=None): return torch.tensor(data, dtype=dtype).to(device)
    """,
    "v1/kv_cache_interface.py": """
        from enum import IntEnum, unique

        def is_quantized_kv_cache(name): return name.startswith("fp8")
    """,
    "model_executor/warmup/jit_warmup_triton_helper.py": """
        def triton_kernel_dispatcher_with_warmup(*, kernel=None, **_):
            def decorate(plan):
                def launch(*args, **kwargs):
                    grid, arguments = plan(*args, **kwargs)
                    return kernel[grid](**arguments)
                return launch
            return decorate
    """,
    LAYERS + "fused_moe/__init__.py": "def get_config(): return None",
    LAYERS + "fused_moe/utils.py": """
        import functools
        from vllm.platforms import current_platform

        moe_use_td_hw_supported = resolve_moe_use_td = lambda: False
        def warn_if_moe_use_td_ineffective(*_, **__): pass
    """,
    # In place of a CUDA op: sorts the tokens by expert, and pads each expert's share to whole blocks.
    LAYERS + "fused_moe/moe_align_block_size.py": """
        import torch

        def moe_align_block_size(chosen, block, experts, *_, **__):
            flat = chosen.flatten().cpu().long()
            count = flat.numel()
            size = count + experts * (block - 1)
            if count < experts:
                size = min(count * block, size)
            tokens = torch.full((size,), count, dtype=torch.int32)
            owners = torch.full((-(-size // block),), -1, dtype=torch.int32)
            at = 0
            for expert in range(experts):
                mine = (flat == expert).nonzero().flatten()
                blocks = -(-len(mine) // block)
                tokens[at : at + len(mine)] = mine
                owners[at // block : at // block + blocks] = expert
                at += blocks * block
            return tuple(t.to(chosen.device) for t in (tokens, owners, torch.tensor([at], dtype=torch.int32)))
    """,
    LAYERS + "quantization/utils/quant_utils.py": """
        import torch

        FP8_DTYPE = torch.float8_e4m3fn
        def get_fp8_min_max(): return -448.0, 448.0
    """,
}  # fmt: skip


def vllm() -> Package:
    package = Package("vllm", "vllm==0.36.0")
    package.keep("", "envs.py", "utils/math_utils.py")
    package.keep("triton_utils/", "allocation.py", "tensor_descriptor.py")
    package.keep(
        "v1/attention/ops/",
        "triton_attention_helpers.py",
        "triton_decode_attention.py",
        "triton_merge_attn_states.py",
        "triton_prefill_attention.py",
        "triton_reshape_and_cache_flash.py",
        "triton_unified_attention.py",
    )
    package.keep("lora/ops/triton_ops/", "kernel_utils.py", "lora_expand_op.py", "lora_shrink_op.py", "utils.py")
    package.keep("model_executor/kernels/linear/mixed_precision/", "triton_w4a16.py")
    package.keep(LAYERS + "fused_moe/", "fused_moe.py", "configs/*H100*")
    package.keep(LAYERS + "mamba/ops/", "causal_conv1d.py", "mamba_ssm.py", "ssd_*.py", "triton_helpers.py")
    package.keep(LAYERS + "mamba/ops/configs/", "*/*H100*")
    package.keep(LAYERS + "quantization/", "awq_triton.py", "compressed_tensors/triton_scaled_mm.py")
    package.keep(LAYERS + "quantization/utils/", "fp8_utils.py", "configs/*H100*")
    package.keep(LAYERS + "rotary_embedding/", "mrope.py")
    package.stub_all(VLLM_STUBS)
    package.cut("triton_utils/__init__.py", "LOG2E", "LOGE2")
    package.cut("v1/attention/backends/utils.py", "PAD_SLOT_ID", "NULL_BLOCK_ID")
    package.cut("v1/kv_cache_interface.py", "KVQuantMode")
    package.cut(LAYERS + "fused_moe/utils.py", "enable_swap_ab")
    return package


def flash_linear_attention() -> Package:
    package = Package("fla", "fla-core==0.6.2")
    package.keep("", "__init__.py", "backends.py", "utils/**", "modules/norm/l2norm.py")
    package.keep("ops/", "common/**", "cp/**", "utils/**", "delta_rule/**", "gated_delta_rule/**", "gla/**")
    return package


def liger() -> Package:
    package = Package("liger_kernel", "liger-kernel==0.8.7")
    package.keep("", "utils.py")
    package.keep("ops/", "cross_entropy.py", "rms_norm.py", "rope.py", "swiglu.py", "utils.py")
    return package


RECIPES = (vllm, flash_linear_attention, liger)
