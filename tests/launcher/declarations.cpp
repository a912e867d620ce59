// Compiles only if the launcher's own declarations agree with the vendor's header: cuda.h, or with
// CHECK_HIP, hip_runtime_api.h.

#ifdef CHECK_HIP
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#else
#include <cuda.h>
#endif

#include "GpuDriver.h"
#include "tritonc/Launcher/Cuda.h"
#include "tritonc/Launcher/Hip.h"

#include <string_view>
#include <type_traits>

template <typename T>
concept IsComplete = requires { sizeof(T); };

template <typename Ours, typename Theirs>
constexpr bool passesAlike() {
  using A = std::remove_pointer_t<Ours>;
  using B = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> && IsComplete<A> &&
                IsComplete<B>)
    return passesAlike<A, B>();
  else
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <typename... Ours, typename Result, typename... Theirs>
constexpr bool callsAlike(int (*)(Ours...), Result (*)(Theirs...)) {
  return sizeof(Result) == sizeof(int) && (passesAlike<Ours, Theirs>() && ...);
}

#define SPELLING(symbol) #symbol
#define SAME_CALL(symbol, parameters)                                                              \
  static_assert(callsAlike(static_cast<int(*) parameters>(nullptr), &symbol));
// A name that the header redirects to a later version is the wrong one to look up.
#define SAME_FUNCTION(field, symbol, parameters)                                                   \
  SAME_CALL(symbol, parameters) static_assert(std::string_view(#symbol) == SPELLING(symbol));
#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))

#ifdef CHECK_HIP
#define SAME_DEVICE_CALL(field, cuda, hip, parameters) SAME_CALL(hip, parameters)
TRC_HIP_API(SAME_FUNCTION)
SAME(TRC_HIP_ERROR_NO_DEVICE, hipErrorNoDevice);
SAME(TRC_HIP_ERROR_INVALID_DEVICE, hipErrorInvalidDevice);
SAME(TRC_HIP_DEVICE_MULTIPROCESSORS, hipDeviceAttributeMultiprocessorCount);
SAME(TRC_HIP_CAPTURE_RELAXED, hipStreamCaptureModeRelaxed);
SAME(offsetof(trc_hip_properties, architecture), offsetof(hipDeviceProp_t, gcnArchName));
SAME(sizeof(trc_hip_properties::architecture), sizeof(hipDeviceProp_t::gcnArchName));
SAME(alignof(trc_hip_properties), alignof(hipDeviceProp_t));
SAME(tritonc::hipAttributes.clockKilohertz, hipDeviceAttributeClockRate);
SAME(tritonc::hipAttributes.memoryKilohertz, hipDeviceAttributeMemoryClockRate);
SAME(tritonc::hipAttributes.memoryBusBits, hipDeviceAttributeMemoryBusWidth);
SAME(tritonc::hipAttributes.cacheBytes, hipDeviceAttributeL2CacheSize);
#else
#define SAME_DEVICE_CALL(field, cuda, hip, parameters) SAME_CALL(cuda, parameters)
TRC_CUDA_API(SAME_FUNCTION)
TRC_CUDA_CAPTURE_API(SAME_FUNCTION)
SAME(TRC_CU_DEVICE_SHARED_BYTES, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(TRC_CU_ERROR_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME(TRC_CU_DEVICE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(TRC_CU_DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(TRC_CU_DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(TRC_CU_FUNC_MAX_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(TRC_CU_LAUNCH_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME(TRC_CU_LAUNCH_PROGRAMMATIC, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME(TRC_CU_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(TRC_CU_MAP_L2_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
SAME(TRC_CU_FUNC_LARGE_CLUSTERS, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
// `TensorMap::dataType` gives these.
SAME(0, CU_TENSOR_MAP_DATA_TYPE_UINT8);
SAME(1, CU_TENSOR_MAP_DATA_TYPE_UINT16);
SAME(2, CU_TENSOR_MAP_DATA_TYPE_UINT32);
SAME(3, CU_TENSOR_MAP_DATA_TYPE_INT32);
SAME(4, CU_TENSOR_MAP_DATA_TYPE_UINT64);
SAME(5, CU_TENSOR_MAP_DATA_TYPE_INT64);
SAME(6, CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
SAME(7, CU_TENSOR_MAP_DATA_TYPE_FLOAT32);
SAME(8, CU_TENSOR_MAP_DATA_TYPE_FLOAT64);
SAME(9, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16);
#if CUDA_VERSION >= 12080
SAME(14, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B);
#endif
SAME(1, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
SAME(32 / 32, CU_TENSOR_MAP_SWIZZLE_32B);
SAME(64 / 32, CU_TENSOR_MAP_SWIZZLE_64B);
SAME(3, CU_TENSOR_MAP_SWIZZLE_128B);
SAME(alignof(trc_tensor_map) % alignof(CUtensorMap), 0);
SAME(sizeof(trc_cu_attribute), sizeof(CUlaunchAttribute));
SAME(offsetof(trc_cu_attribute, value), offsetof(CUlaunchAttribute, value));
SAME(offsetof(trc_cu_config, block), offsetof(CUlaunchConfig, blockDimX));
SAME(offsetof(trc_cu_config, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes));
SAME(offsetof(trc_cu_config, stream), offsetof(CUlaunchConfig, hStream));
SAME(offsetof(trc_cu_config, attributes), offsetof(CUlaunchConfig, attrs));
SAME(offsetof(trc_cu_config, attribute_count), offsetof(CUlaunchConfig, numAttrs));
SAME(tritonc::cudaAttributes.clockKilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(tritonc::cudaAttributes.memoryKilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(tritonc::cudaAttributes.memoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(tritonc::cudaAttributes.cacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
#endif

TRITONC_GPU_DRIVER_API(SAME_DEVICE_CALL)

// Fill.h looks these up by itself.
SAME_DEVICE_CALL(halves, cuMemsetD16Async, hipMemsetD16Async,
                 (uint64_t, unsigned short, size_t, void *))
SAME_DEVICE_CALL(words, cuMemsetD32Async, hipMemsetD32Async, (uint64_t, unsigned, size_t, void *))
