#include "base/version.hpp"

namespace gpupool {

std::string_view program_version() { return GPUPOOL_VERSION; }

}  // namespace gpupool
