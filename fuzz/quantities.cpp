#include "base/clock.hpp"
#include "base/units.hpp"
#include "target.hpp"

namespace gpupool::fuzz {

void try_input(const std::string& input) {
  if (const auto quantity = parse_quantity(input)) {
    const auto again = parse_quantity(std::to_string(quantity->units));
    require(again && again->units == quantity->units && again->whole, "a quantity's units read back the same");
  }
  if (const auto size = parse_memory(input)) require(size->value >= 0, "no size is negative");
  if (const auto duration = parse_duration(input)) require(duration->count() >= 0, "no duration is negative");
  if (const auto time = parse_time(input)) (void)format_time(*time);
}

}  // namespace gpupool::fuzz
