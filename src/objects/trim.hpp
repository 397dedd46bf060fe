#pragma once

#include <string_view>

#include "doc/json.hpp"
#include "objects/kinds.hpp"

namespace gpupool::objects {

// An object cut down to what our decoders read, so that it is small and holds no secret. Decoding the result gives
// what decoding the object does. For nodes, pods and the kinds in `table`; null for any other.
[[nodiscard]] Json trim_object(const WorkloadKinds& table, std::string_view api_version, std::string_view kind,
                               doc::Value object);

}  // namespace gpupool::objects
