#pragma once

#include <string>

#include "local/library.hpp"

// What every reader of libnvidia-ml.so.1 needs.
namespace gpupool::local::nvml {

using Handle = void*;

inline constexpr int invalid_argument = 2;
inline constexpr int not_supported = 3;
inline constexpr int no_permission = 4;
inline constexpr int buffer_too_small = 7;
inline constexpr int library_not_found = 12;
inline constexpr int function_not_found = 13;

inline constexpr const char* file_name = "libnvidia-ml.so.1";
inline constexpr EntryPoint<> init{"nvmlInit_v2"};
inline constexpr EntryPoint<> shut_down{"nvmlShutdown"};
inline constexpr EntryPoint<unsigned*> get_count{"nvmlDeviceGetCount_v2"};
inline constexpr EntryPoint<unsigned, Handle*> get_handle{"nvmlDeviceGetHandleByIndex_v2"};

// A failed call, in words.
[[nodiscard]] std::string describe(const Library& library, const char* function, int status);

}  // namespace gpupool::local::nvml
