// The annotations that HAMi and Volcano's vGPU have in common.
#pragma once

#include "cluster/layers/layer.hpp"

namespace gpupool::vgpu {

// Adds the cards that the node's annotation `key` registers, or else says why it cannot be read.
void read_register(CardAccount& account, const Node& node, std::string_view key);
[[nodiscard]] Cards described_by(const CardAccount& account);
[[nodiscard]] Unit unit_of(const CardAccount& account, std::int64_t units);

// From the pod's annotation `key`. False where it has none, or names a card that is not registered.
[[nodiscard]] bool read_grants(CardAccount& account, const Pod& pod, std::string_view key);

// An annotation's words between commas.
[[nodiscard]] std::vector<std::string> listed_in(const Labels& annotations, std::string_view key);

}  // namespace gpupool::vgpu
