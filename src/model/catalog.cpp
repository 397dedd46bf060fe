#include "model/catalog.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace gpupool {
namespace {

// Equal, but for one character that may stand for another.
bool same_spelling(std::string_view a, std::string_view b, char one, char other) {
  const auto plain = [&](char c) { return c == one ? other : c; };
  return std::ranges::equal(a, b, [&](char x, char y) { return plain(x) == plain(y); });
}

}  // namespace

std::string_view card_product(std::string_view label) {
  constexpr std::string_view shared = "-SHARED";
  if (label.ends_with(shared)) label.remove_suffix(shared.size());
  return label.substr(0, std::min(label.find("-MIG-"), label.find(" MIG ")));
}

const GpuModel* find_model(const MigCatalog& catalog, std::string_view product, Mebibytes card_memory) {
  product = card_product(trim(product));
  for (const GpuModel& model : catalog) {
    const bool named = std::ranges::any_of(
        model.product_labels, [&](const std::string& label) { return same_spelling(label, product, ' ', '-'); });
    // The total moves by a percent or so with the driver; different parts are ten or more apart.
    const bool sized =
        card_memory.value <= 0 || std::abs(card_memory.value - model.memory.value) <= model.memory.value / 20;
    if (named && sized) return &model;
  }
  return nullptr;
}

const MigProfile* find_profile(const GpuModel& model, std::string_view name) {
  const auto found = std::ranges::find_if(
      model.profiles, [&](const MigProfile& profile) { return same_spelling(profile.name, name, '+', '.'); });
  return found == model.profiles.end() ? nullptr : &*found;
}

Mebibytes nominal_size(std::string_view profile) {
  const auto start = profile.find("g.");
  const auto end = profile.find("gb");
  if (start == std::string_view::npos || end == std::string_view::npos || end < start) return {};
  const std::int64_t gibibytes = parse_integer(profile.substr(start + 2, end - start - 2)).value_or(0);
  return {gibibytes > 0 && gibibytes < (1 << 20) ? gibibytes * 1024 : 0};
}

}  // namespace gpupool
