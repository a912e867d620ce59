"""Calls a kernel and a host function on JAX's arrays, under `jit`."""

import jax
import jax.numpy as jnp
import jax_tvm_ffi
import numpy as np
import tvm_ffi

kernels = tvm_ffi.load_module("./kernels.so")
jax_tvm_ffi.register_ffi_target("vector_add", kernels.vector_add, ["args", "rets", "attrs.n"], "cpu")
jax_tvm_ffi.register_ffi_target("rms_norm", kernels.rms_norm, ["args", "attrs.eps", "rets"], "cpu")
random = np.random.default_rng(0)


def normal(*shape: int) -> jax.Array:
    return jnp.asarray(random.standard_normal(shape, np.float32))


def vector_add(x: jax.Array, y: jax.Array) -> jax.Array:
    return jax.ffi.ffi_call("vector_add", jax.ShapeDtypeStruct(x.shape, x.dtype))(x, y, n=len(x))


x, y = normal(5000), normal(5000)
np.testing.assert_array_equal(jax.jit(vector_add)(x, y), x + y)
print("vector_add: right")

x, weight, bias = normal(8, 1000), normal(1000), normal(1000)
size = kernels.rms_norm_workspace_size(x, weight, bias, 1e-6)
outputs = jax.ShapeDtypeStruct(x.shape, x.dtype), jax.ShapeDtypeStruct((size,), jnp.uint8)
normalized, _ = jax.jit(lambda *arrays: jax.ffi.ffi_call("rms_norm", outputs)(*arrays, eps=1e-6))(x, weight, bias)
expected = x * jax.lax.rsqrt(jnp.square(x).mean(1, keepdims=True) + 1e-6) * weight + bias
np.testing.assert_allclose(normalized, expected, rtol=1e-5, atol=1e-5)
print("rms_norm: right")
