#pragma once

#include <cstdint>
#include <vector>

namespace gpupool::local {

struct Bin {
  std::int64_t room = 0;
  bool one_item = false;  // takes one item at most
};

struct BinPacking {
  enum class Outcome { packed, impossible, gave_up };
  Outcome outcome = Outcome::impossible;
  std::vector<std::size_t> bin_of;  // for each item, when packed
};

// Exact: `impossible` is proven. Sizes are positive. Earlier bins are filled first.
// The limit counts steps, not time, so that the answer is the same on every machine.
[[nodiscard]] BinPacking pack_bins(const std::vector<std::int64_t>& sizes, const std::vector<Bin>& bins,
                                   std::int64_t most_steps = 20'000'000);

}  // namespace gpupool::local
