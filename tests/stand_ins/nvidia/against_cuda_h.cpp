// Compiles only if our declarations of the CUDA driver API agree with the toolkit's. A test compiles it; the build
// does not.
#include <cuda.h>

#include <string_view>
#include <type_traits>

#include "local/cuda_api.hpp"

namespace {

namespace ours = gpupool::local::cuda;

template <class Ours, class Theirs>
constexpr bool passed_alike() {
  using OurTarget = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  using TheirTarget = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (!std::is_pointer_v<Ours>) {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_floating_point_v<Theirs>;
  } else if constexpr (std::is_void_v<OurTarget>) {
    return true;
  } else {
    return passed_alike<OurTarget, TheirTarget>();
  }
}

template <class... Ours, class... Theirs>
constexpr bool agrees(const gpupool::local::EntryPoint<Ours...>& entry, CUresult (*)(Theirs...),
                      std::string_view name) {
  return entry.name == name && sizeof(CUresult) == sizeof(int) && (passed_alike<Ours, Theirs>() && ...);
}

// The header's macros turn a bare name into the versioned symbol before it is quoted.
#define QUOTED(symbol) #symbol
#define CHECK(entry, function) static_assert(agrees(ours::entry, function, QUOTED(function)))

CHECK(init, cuInit);
CHECK(driver_version, cuDriverGetVersion);
CHECK(error_name, cuGetErrorName);
CHECK(error_string, cuGetErrorString);
CHECK(device_count, cuDeviceGetCount);
CHECK(device_at, cuDeviceGet);
CHECK(device_name, cuDeviceGetName);
CHECK(device_uuid, cuDeviceGetUuid_v2);
CHECK(total_memory, cuDeviceTotalMem);
CHECK(device_attribute, cuDeviceGetAttribute);
CHECK(retain_context, cuDevicePrimaryCtxRetain);
CHECK(release_context, cuDevicePrimaryCtxRelease);
CHECK(set_context, cuCtxSetCurrent);
CHECK(synchronize, cuCtxSynchronize);
CHECK(memory_info, cuMemGetInfo);
CHECK(allocate, cuMemAlloc);
CHECK(free_memory, cuMemFree);
CHECK(copy_to_host, cuMemcpyDtoH);
CHECK(load_module, cuModuleLoadDataEx);
CHECK(module_function, cuModuleGetFunction);
CHECK(unload_module, cuModuleUnload);
CHECK(launch_kernel, cuLaunchKernel);
static_assert(sizeof(CUuuid) == 16);

#define SAME(constant, theirs) static_assert(static_cast<int>(ours::constant) == static_cast<int>(theirs))

SAME(multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
SAME(concurrent_kernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS);
SAME(l2_cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME(copy_engines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
SAME(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(shared_memory_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
SAME(registers_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
SAME(managed_memory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
SAME(error_log, CU_JIT_ERROR_LOG_BUFFER);
SAME(error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
SAME(stub_library, CUDA_ERROR_STUB_LIBRARY);
SAME(device_unavailable, CUDA_ERROR_DEVICE_UNAVAILABLE);
SAME(no_device, CUDA_ERROR_NO_DEVICE);
SAME(no_code_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME(jit_compiler_missing, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
SAME(ptx_too_new, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME(jit_disabled, CUDA_ERROR_JIT_COMPILATION_DISABLED);
SAME(not_found, CUDA_ERROR_NOT_FOUND);
SAME(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
SAME(system_not_ready, CUDA_ERROR_SYSTEM_NOT_READY);
SAME(driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
SAME(compatibility_unsupported, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
SAME(mps_unreachable, CUDA_ERROR_MPS_CONNECTION_FAILED);

}  // namespace
