#pragma once

#include "model/edits.hpp"
#include "objects/workloads.hpp"

namespace gpupool::objects {

// By what the documents say, not by their text, so that a comment or a new order of keys is no edit. Without a base
// nothing is known to be one.
[[nodiscard]] Edits edits_of(const Workloads& change, const Workloads* base);

}  // namespace gpupool::objects
