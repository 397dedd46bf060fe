#pragma once

#include <cstdint>
#include <string>

namespace gpupool {

inline constexpr std::int64_t all_millionths = 1'000'000;

// What one container asks a sharing layer for: so much on each of so many distinct cards.
struct CardShare {
  std::int64_t cards = 1;
  std::int64_t mebibytes = 0;   // or else
  std::int64_t millionths = 0;  // of the card's memory
  std::int64_t cores = 0;       // in percent of a card
  bool needs_a_core = false;    // even with `cores` at zero, it gets no card whose cores are all given out
  bool is_exclusive = false;    // nobody else may be on the card
  std::string profile;          // a MIG slice to be cut, in place of all these sizes
  bool operator==(const CardShare&) const = default;
};

[[nodiscard]] inline CardShare whole_cards(std::int64_t cards) {
  return {.cards = cards, .millionths = all_millionths, .is_exclusive = true};
}

// An AllocationClaim of OpenShift's Dynamic Accelerator Slicer: where a pod's slice stands.
struct SliceAllocation {
  std::string ns;
  std::string name;
  std::string pod_ns;
  std::string pod;
  std::string node;
  std::string card;
  std::string profile;
  std::int64_t start = 0;
  std::int64_t size = 0;
};

}  // namespace gpupool
