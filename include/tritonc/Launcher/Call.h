#ifndef TRC_CALL_H
#define TRC_CALL_H

#include "tritonc/Launcher/Arithmetic.h"
#include "tritonc/Launcher/Core.h"
#include "tritonc/Launcher/Tensor.h"

#include <stdarg.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRC_MESSAGE_BYTES 512
#define TRC_WORKSPACE_ALIGNMENT 256

/* One call of a host function, or of its _plan. */
typedef struct {
  const char *name;
  /* Where the thread's last failure is described. */
  char *message;
  tritonc_status status;
  /* Null in a plan, which touches no device. */
  const trc_launch *launch;
  /* A plan tries each target. The first that succeeds describes the results. */
  bool has_plan;
  tritonc_device home;
  const void *workspace;
  /* What the caller gave, or in a plan the most that any target needs. */
  size_t workspace_bytes;
  int64_t carved;
} trc_call;

/* What a signature says of a tensor. An element type is its code times 256, plus its bits. */
typedef struct {
  const char *name;
  const char *text;
  int ndim;
  int type_count;
  const int *types;
} trc_tensor_type;

TRITONC_INLINE void trc_start(trc_call *call, const char *name, char *message) {
  memset(call, 0, sizeof *call);
  call->name = name;
  call->message = message;
}

/* Records the first failure, and gives false. */
static __attribute__((unused, cold, format(printf, 3, 4))) bool
trc_refuse(trc_call *call, tritonc_status status, const char *format, ...) {
  va_list arguments;
  int used;
  if (call->status || call->has_plan)
    return false;
  call->status = status;
  used = snprintf(call->message, TRC_MESSAGE_BYTES / 4, "%s: ", call->name);
  used = (int)trc_min(used, TRC_MESSAGE_BYTES / 4 - 1);
  va_start(arguments, format);
  vsnprintf(call->message + used, (size_t)(TRC_MESSAGE_BYTES - used), format, arguments);
  va_end(arguments);
  return false;
}

TRITONC_INLINE bool trc_passes(trc_call *call, tritonc_status status, const char *what) {
  return !status || trc_refuse(call, status, "%s: %s", what, tritonc_status_string(status));
}

TRITONC_INLINE int trc_type_of(const tritonc_tensor *tensor) {
  return tensor->dtype.lanes == 1 ? tensor->dtype.code * 256 + tensor->dtype.bits : -1;
}

TRITONC_INLINE bool trc_has_elements(const tritonc_tensor *tensor) {
  for (int axis = 0; axis < tensor->ndim; ++axis)
    if (!tensor->shape[axis])
      return false;
  return true;
}

/* Whether two sets of strides reach the same elements. Null stands for the contiguous ones. */
TRITONC_INLINE bool trc_same_strides(int ndim, const int64_t *shape, const int64_t *a,
                                     const int64_t *b) {
  int64_t dense = 1;
  bool is_same = true;
  for (int axis = ndim; axis-- > 0; dense = trc_mul(dense, shape[axis]))
    is_same = is_same && (shape[axis] == 1 || (a ? a[axis] : dense) == (b ? b[axis] : dense));
  return is_same || !dense;
}

/* Pinned and managed memory suit the CPU and any GPU of their vendor. */
TRITONC_INLINE bool trc_is_reachable(const trc_launch *launch, tritonc_device device) {
  const int type = device.device_type, kind = launch->backend->kind;
  const bool is_cuda_shared = type == 3 || type == 13, is_rocm_shared = type == 11;
  if (kind == TRC_CPU)
    return type <= TRITONC_DEVICE_CPU || is_cuda_shared || is_rocm_shared;
  if (type == (kind == TRC_CUDA ? TRITONC_DEVICE_CUDA : TRITONC_DEVICE_ROCM))
    return device.device_id == launch->device;
  return !type || (kind == TRC_CUDA ? is_cuda_shared : is_rocm_shared);
}

/* Checks what a launch needs of a tensor's memory. A plan needs none. */
TRITONC_INLINE bool trc_check_memory(trc_call *call, const char *name, const tritonc_tensor *tensor,
                                     unsigned alignment, int64_t *address) {
  *address = (int64_t)((uintptr_t)tensor->data + tensor->byte_offset);
  if (!call->launch || !trc_has_elements(tensor))
    return true;
  if (!tensor->data)
    return trc_refuse(call, TRITONC_ERROR_NULL, "`%s` has no data", name);
  if (*address & (alignment - 1))
    return trc_refuse(call, TRITONC_ERROR_NOT_DIVISIBLE, "`%s` is not aligned to %u bytes", name,
                      alignment);
  return trc_is_reachable(call->launch, tensor->device) ||
         trc_refuse(call, TRITONC_ERROR_DEVICE,
                    "`%s` is on the device {%d, %d}, which is not the one that the call runs on",
                    name, (int)tensor->device.device_type, (int)tensor->device.device_id);
}

/* Checks all but the sizes, and sets the index of its element type, unless another tensor has. */
TRITONC_INLINE bool trc_check_type(trc_call *call, const trc_tensor_type *type,
                                   const tritonc_tensor *tensor, int64_t *index) {
  int found = 0;
  if (!tensor || (tensor->ndim > 0 && !tensor->shape))
    return trc_refuse(call, TRITONC_ERROR_NULL, "`%s` is null, or its shape is", type->name);
  while (found < type->type_count && type->types[found] != trc_type_of(tensor))
    ++found;
  if (found == type->type_count || (index && *index >= 0 && *index != found))
    return trc_refuse(call, TRITONC_ERROR_DTYPE, "`%s` has the dtype {%d, %d, %d}, but must be %s",
                      type->name, tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes,
                      type->text);
  if (index)
    *index = found;
  return tensor->ndim == type->ndim ||
         trc_refuse(call, TRITONC_ERROR_RANK, "`%s` has %d dimensions, but must be %s", type->name,
                    (int)tensor->ndim, type->text);
}

/* Takes an argument. Without slots for its `strides`, it must be contiguous. */
TRITONC_INLINE bool trc_take(trc_call *call, const trc_tensor_type *type,
                             const tritonc_tensor *tensor, int64_t *index, int64_t *address,
                             int64_t *strides) {
  int64_t dense = 1;
  if (!trc_check_type(call, type, tensor, index))
    return false;
  if (!call->home.device_type)
    call->home = tensor->device;
  for (int axis = type->ndim; axis-- > 0; dense = trc_mul(dense, tensor->shape[axis])) {
    if (tensor->shape[axis] < 0)
      return trc_refuse(call, TRITONC_ERROR_SHAPE, "`%s` has a negative size", type->name);
    if (strides && (strides[axis] = tensor->strides ? tensor->strides[axis] : dense) < 0)
      return trc_refuse(call, TRITONC_ERROR_STRIDE, "`%s` has a negative stride", type->name);
  }
  if (!strides && !trc_same_strides(type->ndim, tensor->shape, tensor->strides, NULL))
    return trc_refuse(call, TRITONC_ERROR_STRIDE, "`%s` must be contiguous", type->name);
  return trc_check_memory(call, type->name, tensor, tensor->dtype.bits / 8U, address);
}

TRITONC_INLINE bool trc_check_size(trc_call *call, const trc_tensor_type *type,
                                   const tritonc_tensor *tensor, int axis, int64_t size) {
  return tensor->shape[axis] == size ||
         trc_refuse(call, TRITONC_ERROR_SHAPE, "dimension %d of `%s` is %lld, but must be %lld: %s",
                    axis, type->name, (long long)tensor->shape[axis], (long long)size, type->text);
}

TRITONC_INLINE bool trc_describes_results(const trc_call *call) {
  return !call->launch && !call->has_plan;
}

/* Describes a result in a plan, and else checks it. `layout` has the sizes and then the strides. */
TRITONC_INLINE bool trc_give(trc_call *call, const char *name, tritonc_tensor *tensor, int element,
                             int ndim, const int64_t *layout, unsigned alignment, bool is_copy,
                             int64_t *address) {
  const trc_tensor_type type = {name, "as its plan says", ndim, 1, &element};
  *address = 0;
  if (call->has_plan || (!tensor && (is_copy || !call->launch)))
    return true;
  if (!call->launch) {
    tensor->device = call->home;
    tensor->ndim = ndim;
    tensor->dtype.code = (uint8_t)(element / 256);
    tensor->dtype.bits = (uint8_t)element;
    tensor->dtype.lanes = 1;
    tensor->byte_offset = 0;
    for (int axis = 0; axis < ndim; ++axis) {
      if (tensor->shape)
        tensor->shape[axis] = layout[axis];
      if (tensor->strides)
        tensor->strides[axis] = layout[ndim + axis];
    }
    return true;
  }
  if (!trc_check_type(call, &type, tensor, NULL))
    return false;
  for (int axis = 0; axis < ndim; ++axis)
    if (!trc_check_size(call, &type, tensor, axis, layout[axis]))
      return false;
  if (!trc_same_strides(ndim, layout, tensor->strides, layout + ndim))
    return trc_refuse(call, TRITONC_ERROR_STRIDE, "`%s` must have the strides of its plan", name);
  return trc_check_memory(call, name, tensor, alignment, address);
}

/* A result that is None has no dimensions, and elements of no bits. */
TRITONC_INLINE void trc_give_none(const trc_call *call, tritonc_tensor *tensor) {
  if (tensor && trc_describes_results(call)) {
    tensor->ndim = 0;
    memset(&tensor->dtype, 0, sizeof tensor->dtype);
  }
}

/* The address of the workspace's next region. */
TRITONC_INLINE int64_t trc_carve(trc_call *call, int64_t bytes) {
  const uint64_t start = (uintptr_t)call->workspace + (uint64_t)call->carved;
  call->carved = trc_add(
      call->carved, trc_mul(trc_cdiv(bytes, TRC_WORKSPACE_ALIGNMENT), TRC_WORKSPACE_ALIGNMENT));
  return (int64_t)start;
}

/* Ends what a plan does. Whether the launches may start. */
TRITONC_INLINE bool trc_is_ready(trc_call *call) {
  const uint64_t needed = (uint64_t)call->carved;
  call->carved = 0;
  if (!call->launch) {
    call->has_plan = true;
    call->status = TRITONC_SUCCESS;
    call->workspace_bytes = needed > call->workspace_bytes ? needed : call->workspace_bytes;
    return false;
  }
  return !needed ||
         (call->workspace && (uintptr_t)call->workspace % TRC_WORKSPACE_ALIGNMENT == 0 &&
          call->workspace_bytes >= needed) ||
         trc_refuse(call, TRITONC_ERROR_WORKSPACE,
                    "`workspace` must have %llu bytes and be aligned to 256, but it has %llu at %p",
                    (unsigned long long)needed, (unsigned long long)call->workspace_bytes,
                    call->workspace);
}

/* Whether a back end, which may be TRC_ANY_GPU, includes another. */
TRITONC_INLINE bool trc_includes(int wanted, int kind) {
  return wanted == TRC_ANY_GPU ? kind != TRC_CPU : kind == wanted;
}

/* Loads the kernels that a host function has for the current device, or unloads them all. */
TRITONC_INLINE tritonc_status trc_load_all(const trc_function *picker,
                                           const trc_function *const *kernels, int kind) {
  trc_launch launch;
  const int image = trc_begin(&launch, picker, kind, NULL);
  tritonc_status status = trc_end(&launch);
  for (; !status && *kernels; ++kernels)
    if ((*kernels)->entries[0].image == image)
      status = trc_load(*kernels, kind);
  return status;
}

TRITONC_INLINE tritonc_status trc_unload_all(const trc_function *picker,
                                             const trc_function *const *kernels, int kind) {
  tritonc_status status = trc_unload(picker, kind);
  for (; *kernels; ++kernels) {
    const tritonc_status unloaded = trc_unload(*kernels, kind);
    status = status ? status : unloaded;
  }
  return status;
}

#ifdef __cplusplus
}
#endif

#endif
