#ifndef TRC_FFI_H
#define TRC_FFI_H

#include "tritonc/Launcher/Status.h"
#include "tritonc/Launcher/Tensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What is needed of TVM-FFI's stable C interface, and of DLPack. */
enum {
  TRC_ANY_NONE = 0,
  TRC_ANY_INT = 1,
  TRC_ANY_BOOL = 2,
  TRC_ANY_FLOAT = 3,
  TRC_ANY_DLTENSOR = 7,
  TRC_ANY_RAW_STRING = 8,
  TRC_ANY_SMALL_STRING = 11,
  TRC_ANY_STRING = 65,
  TRC_ANY_TENSOR = 70,
  TRC_OBJECT_HEADER_BYTES = 24,
  TRC_DEVICE_CUDA_HOST = 3,
  TRC_DEVICE_ROCM_HOST = 11,
  TRC_DEVICE_CUDA_MANAGED = 13
};

typedef struct {
  int32_t type;
  uint32_t length;
  union {
    int64_t integer;
    double real;
    void *pointer;
    char bytes[8];
  } as;
} trc_any;

typedef struct {
  const char *data;
  size_t size;
} trc_byte_array;

typedef struct trc_managed_tensor {
  tritonc_tensor tensor;
  void *context;
  void (*deleter)(struct trc_managed_tensor *);
} trc_managed_tensor;

void TVMFFIErrorSetRaisedFromCStr(const char *kind, const char *message);
void *TVMFFIEnvGetStream(int32_t device_type, int32_t device_id);
int TVMFFIEnvTensorAlloc(tritonc_tensor *prototype, void **object);
int TVMFFITensorFromDLPack(trc_managed_tensor *from, int32_t alignment, int32_t is_contiguous,
                           void **object);
int TVMFFIFunctionGetGlobal(const trc_byte_array *name, void **function);
int TVMFFIFunctionCall(void *function, trc_any *arguments, int32_t count, trc_any *result);
int TVMFFIObjectDecRef(void *object);

#ifdef _WIN32
#define TRC_FFI_EXPORT __declspec(dllexport)
#else
#define TRC_FFI_EXPORT __attribute__((visibility("default")))
#endif

/* The generated file sets this to what its results need. */
#ifndef TRC_FFI_MAX_RANK
#define TRC_FFI_MAX_RANK 1
#endif

/* One call. After a failure has been raised, each step does nothing. */
typedef struct {
  const char *name;
  const trc_any *arguments;
  /* The caller passes the results and the workspace, from this argument on; or else 0. */
  const trc_any *destinations;
  bool has_failed;
  /* Of the tensors. Its type is 0 if there are none. */
  tritonc_device device;
  tritonc_stream stream;
  /* Not 0 if trc_ffi_enter changed the thread's device. */
  int restore;
  void *workspace;
  size_t workspace_bytes;
  void *workspace_object;
} trc_ffi_call;

/* One value that a host function returns. */
typedef struct {
  trc_any any;
  bool flag;
  tritonc_tensor tensor;
  int64_t layout[2][TRC_FFI_MAX_RANK];
} trc_ffi_result;

/* Raises a Python exception of this kind, and gives false. */
static __attribute__((unused, cold, format(printf, 3, 4))) bool
trc_ffi_raise(trc_ffi_call *call, const char *kind, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (!call->has_failed)
    TVMFFIErrorSetRaisedFromCStr(kind, message);
  call->has_failed = true;
  return false;
}

/* `message` is a host function's own account of a failure, or null. */
TRITONC_INLINE bool trc_ffi_check(trc_ffi_call *call, tritonc_status status, const char *message) {
  const bool blames_arguments = status <= TRITONC_ERROR_GRID &&
                                (status >= TRITONC_ERROR_WORKSPACE || status <= TRITONC_ERROR_NULL);
  const char *kind = blames_arguments ? "ValueError" : "RuntimeError";
  return !status ||
         (message ? trc_ffi_raise(call, kind, "%s", message)
                  : trc_ffi_raise(call, kind, "%s: %s", call->name, tritonc_status_string(status)));
}

TRITONC_INLINE tritonc_tensor *trc_ffi_as_tensor(const trc_any *any) {
  if (any->type == TRC_ANY_TENSOR)
    return (tritonc_tensor *)(void *)((char *)any->as.pointer + TRC_OBJECT_HEADER_BYTES);
  return any->type == TRC_ANY_DLTENSOR ? (tritonc_tensor *)any->as.pointer : NULL;
}

/* Finds the one device of the tensors. Pinned memory goes with any. */
TRITONC_INLINE void trc_ffi_find_device(trc_ffi_call *call, int count) {
  for (int i = 0; i < count; ++i) {
    const tritonc_tensor *tensor = trc_ffi_as_tensor(&call->arguments[i]);
    if (!tensor)
      continue;
    tritonc_device device = tensor->device;
    if (device.device_type == TRC_DEVICE_CUDA_HOST || device.device_type == TRC_DEVICE_ROCM_HOST)
      continue;
    if (device.device_type == TRC_DEVICE_CUDA_MANAGED)
      device.device_type = TRITONC_DEVICE_CUDA;
    if (call->device.device_type && memcmp(&call->device, &device, sizeof device) != 0)
      trc_ffi_raise(call, "ValueError", "%s: its tensors are on different devices", call->name);
    call->device = device;
  }
}

/* The function takes `inputs` arguments, and then either all of its `destinations` or none. */
TRITONC_INLINE void trc_ffi_start(trc_ffi_call *call, const char *name, const trc_any *arguments,
                                  int count, int inputs, int destinations, const char *usage) {
  memset(call, 0, sizeof *call);
  call->name = name;
  call->arguments = arguments;
  call->destinations = count > inputs ? arguments + inputs : NULL;
  if (count == inputs || count == inputs + destinations)
    trc_ffi_find_device(call, count);
  else
    trc_ffi_raise(call, "TypeError", "%s takes (%s), but got %d arguments", name, usage, count);
}

TRITONC_INLINE const trc_any *trc_ffi_get(const trc_ffi_call *call, int index) {
  static const trc_any none = {TRC_ANY_NONE, 0, {0}};
  return call->has_failed ? &none : &call->arguments[index];
}

TRITONC_INLINE void trc_ffi_reject(trc_ffi_call *call, const char *name, const char *wanted) {
  trc_ffi_raise(call, "TypeError", "%s: `%s` must be %s", call->name, name, wanted);
}

TRITONC_INLINE int64_t trc_ffi_integer(trc_ffi_call *call, int index, const char *name, int64_t low,
                                       int64_t high) {
  const trc_any *any = trc_ffi_get(call, index);
  if (any->type != TRC_ANY_INT && any->type != TRC_ANY_BOOL)
    trc_ffi_reject(call, name, "an integer");
  else if (any->as.integer < low || any->as.integer > high)
    trc_ffi_raise(call, "ValueError", "%s: `%s` is %lld, but must be from %lld to %lld", call->name,
                  name, (long long)any->as.integer, (long long)low, (long long)high);
  return any->as.integer;
}

TRITONC_INLINE double trc_ffi_real(trc_ffi_call *call, int index, const char *name) {
  const trc_any *any = trc_ffi_get(call, index);
  if (any->type == TRC_ANY_FLOAT)
    return any->as.real;
  if (any->type != TRC_ANY_INT && any->type != TRC_ANY_BOOL)
    trc_ffi_reject(call, name, "a number");
  return (double)any->as.integer;
}

/* A listed constant, as the C function spells it. */
TRITONC_INLINE const char *trc_ffi_text(trc_ffi_call *call, int index, const char *name) {
  const trc_any *any = trc_ffi_get(call, index);
  if (any->type == TRC_ANY_SMALL_STRING)
    return any->as.bytes;
  if (any->type == TRC_ANY_RAW_STRING)
    return (const char *)any->as.pointer;
  if (any->type == TRC_ANY_STRING)
    return ((trc_byte_array *)(void *)((char *)any->as.pointer + TRC_OBJECT_HEADER_BYTES))->data;
  if (any->type != TRC_ANY_NONE)
    trc_ffi_reject(call, name, "a string");
  return "None";
}

TRITONC_INLINE tritonc_tensor *trc_ffi_tensor(trc_ffi_call *call, int index, const char *name,
                                              bool may_be_none) {
  const trc_any *any = trc_ffi_get(call, index);
  tritonc_tensor *tensor = trc_ffi_as_tensor(any);
  if (!tensor && !(may_be_none && any->type == TRC_ANY_NONE))
    trc_ffi_reject(call, name, may_be_none ? "a tensor or None" : "a tensor");
  return tensor;
}

TRITONC_INLINE void *trc_ffi_address(const tritonc_tensor *tensor) {
  return tensor ? (void *)((uintptr_t)tensor->data + tensor->byte_offset) : NULL;
}

/* `element` is DLPack's code times 256, plus the bits. */
TRITONC_INLINE void *trc_ffi_pointer(trc_ffi_call *call, int index, const char *name,
                                     bool may_be_none, int element, const char *wanted) {
  const tritonc_tensor *tensor = trc_ffi_tensor(call, index, name, may_be_none);
  if (tensor &&
      (tensor->dtype.lanes != 1 || tensor->dtype.code * 256 + tensor->dtype.bits != element))
    trc_ffi_reject(call, name, wanted);
  return trc_ffi_address(tensor);
}

/* A function of the driver that the caller's tensors came from. It is sought once. */
TRITONC_INLINE bool trc_ffi_find(void **known, bool is_cuda, const char *name, void *function) {
  void *address = __atomic_load_n(known, __ATOMIC_RELAXED);
  if (!address) {
    tritonc_find_loaded(is_cuda ? TRITONC_CUDA_LIBRARY : TRITONC_HIP_6_LIBRARY, name, &address);
    if (!is_cuda)
      tritonc_find_loaded(TRITONC_HIP_7_LIBRARY, name, &address);
    __atomic_store_n(known, address, __ATOMIC_RELAXED);
  }
  memcpy(function, &address, sizeof address);
  return address != NULL;
}
#define TRC_FFI_DRIVER(status, is_cuda, name, parameters, arguments)                               \
  do {                                                                                             \
    static void *known;                                                                            \
    int(*function) parameters;                                                                     \
    (status) = trc_ffi_find(&known, is_cuda, #name, &function) ? function arguments                \
                                                               : TRITONC_ERROR_NO_DRIVER;          \
  } while (0)

/* A default stream does not say which device it is of, so that must be the current one. */
TRITONC_INLINE tritonc_status trc_ffi_select_device(trc_ffi_call *call) {
  const int wanted = call->device.device_id;
  int status, current = -1;
  if (call->device.device_type == TRITONC_DEVICE_ROCM) {
    TRC_FFI_DRIVER(status, false, hipGetDevice, (int *), (&current));
    if (!status && current != wanted) {
      TRC_FFI_DRIVER(status, false, hipSetDevice, (int), (wanted));
      call->restore = status ? 0 : current + 1;
    }
    return status > 0 ? TRITONC_HIP_ERROR_BASE + status : status;
  }
  TRC_FFI_DRIVER(status, true, cuCtxGetDevice, (int *), (&current));
  if (!status && current == wanted)
    return status;
  void *context = NULL;
  TRC_FFI_DRIVER(status, true, cuDevicePrimaryCtxRetain, (void **, int), (&context, wanted));
  if (!status)
    TRC_FFI_DRIVER(status, true, cuCtxPushCurrent_v2, (void *), (context));
  call->restore = !status;
  return status;
}

TRITONC_INLINE tritonc_status trc_ffi_restore_device(const trc_ffi_call *call) {
  int status;
  void *popped;
  if (call->device.device_type == TRITONC_DEVICE_ROCM) {
    TRC_FFI_DRIVER(status, false, hipSetDevice, (int), (call->restore - 1));
    return status > 0 ? TRITONC_HIP_ERROR_BASE + status : status;
  }
  TRC_FFI_DRIVER(status, true, cuCtxPopCurrent_v2, (void **), (&popped));
  if (!status)
    TRC_FFI_DRIVER(status, true, cuDevicePrimaryCtxRelease_v2, (int), (call->device.device_id));
  return status;
}

/* `built` has a bit for each type of device that there is code for. With no tensor to go by, the
 * call runs on `usual`, on the thread's current device. */
TRITONC_INLINE bool trc_ffi_enter(trc_ffi_call *call, unsigned built, int usual) {
  const int type = call->device.device_type;
  if (call->has_failed)
    return false;
  if (!type) {
    call->device.device_type = usual;
    return true;
  }
  if (type < 0 || type > TRITONC_DEVICE_ROCM || !(built >> type & 1))
    return trc_ffi_raise(call, "ValueError", "%s: its tensors are on %s, which no --target names",
                         call->name,
                         type == TRITONC_DEVICE_CPU    ? "the CPU"
                         : type == TRITONC_DEVICE_CUDA ? "a CUDA device"
                         : type == TRITONC_DEVICE_ROCM ? "a ROCm device"
                                                       : "a kind of device");
  if (type == TRITONC_DEVICE_CPU)
    return true;
  call->stream = TVMFFIEnvGetStream(type, call->device.device_id);
  return trc_ffi_check(call, trc_ffi_select_device(call), NULL);
}

enum { TRC_FFI_ALIGNMENT = 256 };

static __attribute__((unused)) void trc_ffi_free(trc_managed_tensor *managed) {
  if (managed->context)
    TVMFFIObjectDecRef(managed->context);
  free(managed);
}

/* Gives a tensor its data, and returns an object that owns it. A GPU's memory comes from the
 * caller's framework, which orders its reuse with the stream. */
TRITONC_INLINE void *trc_ffi_allocate(trc_ffi_call *call, tritonc_tensor *tensor) {
  const bool is_cpu = call->device.device_type == TRITONC_DEVICE_CPU;
  const size_t axes_bytes = (size_t)tensor->ndim * sizeof(int64_t);
  int64_t bytes = tensor->dtype.bits / 8;
  bool overflows = false;
  for (int axis = 0; axis < tensor->ndim; ++axis)
    overflows |= __builtin_mul_overflow(bytes, tensor->shape[axis], &bytes);
  const size_t head = sizeof(trc_managed_tensor) + 2 * axes_bytes;
  trc_managed_tensor *managed =
      overflows
          ? NULL
          : (trc_managed_tensor *)malloc(head + (is_cpu ? (size_t)bytes + TRC_FFI_ALIGNMENT : 0));
  if (!managed) {
    trc_ffi_raise(call, "MemoryError", "%s: out of host memory", call->name);
    return NULL;
  }
  managed->context = NULL;
  managed->deleter = trc_ffi_free;
  tensor->device = call->device;
  if (is_cpu) {
    tensor->data = (void *)((((uintptr_t)managed + head) | (TRC_FFI_ALIGNMENT - 1)) + 1);
  } else {
    tritonc_tensor flat = {NULL, call->device, 1, {TRITONC_UINT, 8, 1}, &bytes, NULL, 0};
    trc_any owner = {TRC_ANY_TENSOR, 0, {0}};
    call->has_failed = TVMFFIEnvTensorAlloc(&flat, &owner.as.pointer) != 0;
    managed->context = call->has_failed ? NULL : owner.as.pointer;
    tensor->data = call->has_failed ? NULL : trc_ffi_address(trc_ffi_as_tensor(&owner));
  }
  managed->tensor = *tensor;
  managed->tensor.shape = (int64_t *)memcpy(managed + 1, tensor->shape, axes_bytes);
  managed->tensor.strides =
      (int64_t *)memcpy(managed->tensor.shape + tensor->ndim, tensor->strides, axes_bytes);
  void *object = NULL;
  if (call->has_failed || TVMFFITensorFromDLPack(managed, 0, 0, &object)) {
    call->has_failed = true;
    trc_ffi_free(managed);
  }
  return object;
}

/* Takes the workspace from the caller's argument number `index`, or else allocates it. */
TRITONC_INLINE bool trc_ffi_place_workspace(trc_ffi_call *call, int index, size_t bytes) {
  if (call->destinations) {
    const tritonc_tensor *given = trc_ffi_tensor(call, index, "workspace", true);
    if (given &&
        (given->ndim != 1 || (given->strides && given->strides[0] != 1 && given->shape[0] > 1)))
      trc_ffi_reject(call, "workspace", "a contiguous tensor of one dimension");
    else if (given)
      call->workspace_bytes = (size_t)given->shape[0] * given->dtype.bits / 8;
    call->workspace = trc_ffi_address(given);
  } else if (bytes && !call->has_failed) {
    int64_t size = (int64_t)bytes, stride = 1;
    tritonc_tensor tensor = {NULL, call->device, 1, {TRITONC_UINT, 8, 1}, &size, &stride, 0};
    call->workspace_object = trc_ffi_allocate(call, &tensor);
    call->workspace = tensor.data;
    call->workspace_bytes = bytes;
  }
  return !call->has_failed;
}

TRITONC_INLINE void trc_ffi_expect(trc_ffi_result *result, int type) {
  memset(result, 0, sizeof *result);
  result->any.type = type;
  result->tensor.shape = result->layout[0];
  result->tensor.strides = result->layout[1];
}

/* Takes the planned results from the caller's arguments, from `index` on, or else allocates them.
 */
TRITONC_INLINE bool trc_ffi_place(trc_ffi_call *call, int index, trc_ffi_result *results, int count,
                                  size_t workspace_bytes) {
  for (trc_ffi_result *result = results; result < results + count; ++result) {
    if (result->any.type != TRC_ANY_TENSOR || call->has_failed)
      continue;
    const bool is_none = !result->tensor.dtype.bits;
    const tritonc_tensor *given =
        call->destinations ? trc_ffi_tensor(call, index++, "each result", is_none) : NULL;
    if (given)
      result->tensor = *given;
    else if (is_none)
      result->any.type = TRC_ANY_NONE;
    else if (!call->has_failed)
      result->any.as.pointer = trc_ffi_allocate(call, &result->tensor);
  }
  if (!trc_ffi_place_workspace(call, index, workspace_bytes))
    return false;
  const size_t gap = (0 - (uintptr_t)call->workspace) % TRC_FFI_ALIGNMENT;
  if (gap <= call->workspace_bytes) {
    call->workspace = (void *)((uintptr_t)call->workspace + gap);
    call->workspace_bytes -= gap;
  }
  return true;
}

/* A caller such as JAX cannot ask for a host function's alignment, so it leaves room for a gap. */
TRITONC_INLINE size_t trc_ffi_with_gap(size_t workspace_bytes) {
  return workspace_bytes ? workspace_bytes + TRC_FFI_ALIGNMENT - 1 : 0;
}

/* One value is returned as it is, and several as an array. */
TRITONC_INLINE void trc_ffi_return(trc_ffi_call *call, trc_ffi_result *results, trc_any *values,
                                   int count, trc_any *returned) {
  for (int i = 0; i < count; ++i) {
    values[i] = results[i].any;
    if (values[i].type == TRC_ANY_BOOL)
      values[i].as.integer = results[i].flag;
  }
  const bool returns = !call->has_failed && !call->destinations;
  if (returns && count == 1) {
    *returned = values[0];
    return;
  }
  if (returns && count) {
    const trc_byte_array name = {"ffi.Array", strlen("ffi.Array")};
    void *function = NULL;
    call->has_failed = TVMFFIFunctionGetGlobal(&name, &function) ||
                       TVMFFIFunctionCall(function, values, count, returned);
    TVMFFIObjectDecRef(function);
  }
  for (int i = 0; i < count; ++i)
    if (values[i].type == TRC_ANY_TENSOR && values[i].as.pointer)
      TVMFFIObjectDecRef(values[i].as.pointer);
}

TRITONC_INLINE void trc_ffi_return_size(size_t size, trc_any *returned) {
  const trc_any any = {TRC_ANY_INT, 0, {(int64_t)size}};
  *returned = any;
}

TRITONC_INLINE int trc_ffi_end(trc_ffi_call *call) {
  if (call->workspace_object)
    TVMFFIObjectDecRef(call->workspace_object);
  if (call->restore)
    trc_ffi_check(call, trc_ffi_restore_device(call), NULL);
  return call->has_failed ? -1 : 0;
}

#ifdef __cplusplus
}
#endif

#endif
