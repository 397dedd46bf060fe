#include "model/demand.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpupool {

WholeDevices limit_as_demand(const PodSpec& pod, const std::string& resource, std::int64_t units) {
  const auto asks_for_one = [&](const Container& container) { return amount_of(container.requests, resource) <= 1; };
  return {
      .count = units, .resource = resource, .one_each = units > 1 && std::ranges::all_of(pod.containers, asks_for_one)};
}

Mebibytes least_card_memory(const WholeDevices& demand) {
  return demand.automatic ? demand.least_memory : Mebibytes{divide_up(demand.least_memory.value * 93, 100)};
}

std::string display_name(const Demand& demand) {
  return demand.role.empty() ? demand.workload.name : demand.workload.name + "/" + demand.role;
}

std::optional<CardPart> card_part_of(const Labels& pod_annotations) {
  const std::string_view fraction = value_of(pod_annotations, "gpu-fraction");
  const std::string_view memory = value_of(pod_annotations, "gpu-memory");
  if (fraction.empty() && memory.empty()) return std::nullopt;
  const std::string_view devices = value_of(pod_annotations, card_part_devices);
  CardPart part{.devices = devices.empty() ? 1 : parse_integer(devices).value_or(0)};
  constexpr std::int64_t most = 1'000'000;
  if (part.devices < 1 || part.devices > most || (!fraction.empty() && !memory.empty())) return CardPart{};
  if (const auto share = parse_number(fraction); share > 0 && share <= 1) part.fraction = *share;
  if (const auto size = parse_integer(memory); size > 0 && size <= most) part.memory = {*size};
  return part;
}

}  // namespace gpupool
