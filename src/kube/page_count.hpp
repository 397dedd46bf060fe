#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpupool::kube {

inline constexpr std::int64_t most_list_items = 500'000;

// What one page of a list shows of the whole.
struct PageCount {
  std::int64_t items = 0;
  std::optional<std::int64_t> remaining;  // after it, where the server says
  std::string first_item;                 // anything that tells it from the others
  std::string version;                    // the list's resourceVersion
};

}  // namespace gpupool::kube
