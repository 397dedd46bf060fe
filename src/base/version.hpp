#pragma once

#include <string_view>

namespace gpupool {

[[nodiscard]] std::string_view program_version();

}  // namespace gpupool
