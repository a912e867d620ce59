"""What the workloads of the set `more` need of each package."""

from sources import Package, read_source_release

UNSLOTH_STUBS = {
    "__init__.py": 'DEVICE_TYPE = "cuda"',
    "device_type.py": "def cuda_visible_capabilities(): return [(9, 0)]",
    "kernels/rope_embedding.py": "def _eviction_hints_ok(device): return True",
    "kernels/utils.py": """
        import torch
        import triton.language as tl
        from triton import next_power_of_2
        from triton.language.extra import libdevice

        MAX_FUSED_SIZE = 65536
        triton_tanh = libdevice.tanh
        triton_cast = tl.cast
        def is_cdna(): return False
        def torch_gpu_device(device): return torch.cuda.device(device)
    """,
}

SGLANG_STUBS = {
    "kernels/arch/__init__.py": """
        def current_arch():
            from ._cuda import CudaArch
            return CudaArch()
    """,
    "kernels/jit/utils/__init__.py": "def is_arch_support_pdl(): return True",
    "srt/utils/__init__.py": """
        def is_cuda(): return True
        def is_sm90_supported(): return True
        def is_hip(): return False
        def is_gfx95_supported(): return False
        def is_gfx1250_supported(): return False
        def get_device_sm(): return 90
        def get_device_core_count(*_, **__): return 132
    """,
}

FLAG_GEMS_STUBS = {
    "__init__.py": """
        import os

        os.environ["GEMS_VENDOR"] = "nvidia"
    """,
    # The package's own two decorators keep compiled kernels and tuned configs in a database.
    "utils/__init__.py": """
        import triton
        from .shape_utils import broadcastable_to, dim_compress
        from .triton_driver_helper import get_device_properties
        from .triton_lang_helper import tl_extra_shim

        def libentry(): return lambda kernel: kernel
        def libtuner(configs, key, **_): return triton.autotune(configs, key)
    """,
}


def torchao() -> Package:
    package = Package("torchao", "torchao==0.18.0")
    package.keep("prototype/", "blockwise_fp8_training/kernels.py", "quantized_training/int8_mm.py")
    package.keep("prototype/hqq/", "kernels.py", "mixed_mm.py")
    package.keep("prototype/moe_training/kernels/", "float8_rowwise.py", "jagged_float8_scales.py")
    package.stub("float8/config.py", "from torch import float8_e4m3fn as e4m3_dtype")
    return package


def gemlite() -> Package:
    package = Package("gemlite", "gemlite==0.6.0.post2", read_source_release)
    package.keep("", "*.py", "triton_kernels/*.py", "configs/h100.json")
    return package


def unsloth() -> Package:
    package = Package("unsloth", "unsloth==2026.10.9")
    package.keep("kernels/", "cross_entropy_loss.py", "geglu.py", "large_head_attention.py")
    package.keep("kernels/moe/grouped_gemm/", "interface.py", "kernels/*.py")
    package.stub_all(UNSLOTH_STUBS)
    package.cut("kernels/utils.py", "calculate_settings")
    # Imported for patching models and for printing tables, which no launch does.
    package.stand_in("pandas.py", "DataFrame = None")
    package.stand_in("transformers/models/llama/modeling_llama.py", "logger = None")
    package.stand_in("unsloth_zoo/loss_utils.py", "patch_loss_functions = post_patch_loss_function = None")
    package.stand_in("unsloth_zoo/utils.py", "from packaging.version import Version")
    return package


def mamba() -> Package:
    package = Package("mamba_ssm", "mamba-ssm==2.3.2.post1", read_source_release)
    package.keep("utils/", "determinism.py", "torch.py")
    package.keep("ops/triton/", "k_activations.py", "layer_norm.py", "layernorm_gated.py", "softplus.py", "ssd_*.py")
    package.keep("ops/triton/mamba3/", "angle_dt.py", "mamba3_siso_bwd.py", "mamba3_siso_combined.py")
    package.keep("ops/triton/mamba3/", "mamba3_siso_fwd.py", "utils.py")
    return package


def sglang() -> Package:
    package = Package("sglang", "sglang==1.0.1")
    package.keep("", "srt/environ.py", "kernels/arch/base.py", "kernels/arch/_cuda.py")
    package.keep(
        "kernels/ops/attention/",
        "decode_attention.py",
        "dsa/triton_sparse_mla_prefill.py",
        "extend_attention.py",
        "linear/fused_sigmoid_gating_recurrent.py",
        "linear/lightning_attn.py",
        "score_mod.py",
    )
    package.stub_all(SGLANG_STUBS)
    return package


def flag_gems() -> Package:
    package = Package("flag_gems", "flag-gems==5.0.2")
    package.keep("runtime/", "*.py", "backend/*.py", "backend/_nvidia/*", "backend/_nvidia/hopper/*")
    package.keep("utils/", "codegen_config_utils.py", "device_info.py", "limits.py", "shape_utils.py", "triton_*.py")
    package.keep("ops/", "addmm.py", "argmax.py", "bmm.py", "conv2d.py", "cumsum.py", "groupnorm.py", "layernorm.py")
    package.keep("ops/", "max_pool2d_with_indices.py", "mv.py", "softmax.py")
    package.stub_all(FLAG_GEMS_STUBS)
    return package


def bitsandbytes() -> Package:
    package = Package("bitsandbytes", "bitsandbytes==0.51.0")
    package.keep("backends/triton/", "kernels_*.py")
    return package


def sageattention() -> Package:
    package = Package("sageattention", "sageattention==1.0.6")
    package.keep("", "*.py")
    return package


RECIPES = (torchao, gemlite, unsloth, mamba, sglang, flag_gems, bitsandbytes, sageattention)
