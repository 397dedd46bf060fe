#pragma once

#include <cstddef>
#include <cstdint>

#include "local/library.hpp"

// The part of the CUDA driver API that we use. The suffixes matter: the bare memory calls take 32-bit sizes.
// Where the toolkit is installed, a test compiles these against cuda.h.
namespace gpupool::local::cuda {

using Opaque = void*;  // a context, module, function or stream
using DevicePointer = std::uint64_t;

inline constexpr EntryPoint<unsigned> init{"cuInit"};
inline constexpr EntryPoint<int*> driver_version{"cuDriverGetVersion"};
inline constexpr EntryPoint<int, const char**> error_name{"cuGetErrorName"};
inline constexpr EntryPoint<int, const char**> error_string{"cuGetErrorString"};
inline constexpr EntryPoint<int*> device_count{"cuDeviceGetCount"};
inline constexpr EntryPoint<int*, int> device_at{"cuDeviceGet"};
inline constexpr EntryPoint<char*, int, int> device_name{"cuDeviceGetName"};
inline constexpr EntryPoint<void*, int> device_uuid{"cuDeviceGetUuid_v2", "cuDeviceGetUuid"};
inline constexpr EntryPoint<std::size_t*, int> total_memory{"cuDeviceTotalMem_v2"};
inline constexpr EntryPoint<int*, int, int> device_attribute{"cuDeviceGetAttribute"};
inline constexpr EntryPoint<Opaque*, int> retain_context{"cuDevicePrimaryCtxRetain"};
inline constexpr EntryPoint<int> release_context{"cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRelease"};
inline constexpr EntryPoint<Opaque> set_context{"cuCtxSetCurrent"};
inline constexpr EntryPoint<> synchronize{"cuCtxSynchronize"};
inline constexpr EntryPoint<std::size_t*, std::size_t*> memory_info{"cuMemGetInfo_v2"};
inline constexpr EntryPoint<DevicePointer*, std::size_t> allocate{"cuMemAlloc_v2"};
inline constexpr EntryPoint<DevicePointer> free_memory{"cuMemFree_v2"};
inline constexpr EntryPoint<void*, DevicePointer, std::size_t> copy_to_host{"cuMemcpyDtoH_v2"};
inline constexpr EntryPoint<Opaque*, const void*, unsigned, int*, void**> load_module{"cuModuleLoadDataEx"};
inline constexpr EntryPoint<Opaque*, Opaque, const char*> module_function{"cuModuleGetFunction"};
inline constexpr EntryPoint<Opaque> unload_module{"cuModuleUnload"};
inline constexpr EntryPoint<Opaque, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Opaque,
                            void**, void**>
    launch_kernel{"cuLaunchKernel"};

enum Attribute : int {
  multiprocessors = 16,
  integrated = 18,
  concurrent_kernels = 31,
  l2_cache_bytes = 38,
  threads_per_multiprocessor = 39,
  copy_engines = 40,
  capability_major = 75,
  capability_minor = 76,
  shared_memory_per_multiprocessor = 81,
  registers_per_multiprocessor = 82,
  managed_memory = 83,
};

enum JitOption : int { error_log = 5, error_log_size = 6 };

enum Status : int {
  out_of_memory = 2,
  stub_library = 34,
  device_unavailable = 46,
  no_device = 100,
  no_code_for_gpu = 209,
  jit_compiler_missing = 221,
  ptx_too_new = 222,
  jit_disabled = 223,
  not_found = 500,
  launch_timeout = 702,
  system_not_ready = 802,
  driver_mismatch = 803,
  compatibility_unsupported = 804,
  mps_unreachable = 805,
};

}  // namespace gpupool::local::cuda
