#include "objects/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "objects_data.hpp"

namespace gpupool::objects {
namespace {

// Placements are worked out on a mask of this many bits at most.
constexpr int most_card_slices = 16;
constexpr std::int64_t most_card_mebibytes = std::int64_t{1} << 24;

Error bad_catalog(doc::Value place, const std::string& cause) {
  return bad_input(place.where(), cause, "docs/sharing-methods.md describes the MIG catalog's format.");
}

int catalog_number(doc::Value value, std::string_view name, std::int64_t least, std::int64_t most) {
  const std::int64_t number = value.integer(least - 1);
  if (number >= least && number <= most) return static_cast<int>(number);
  throw bad_catalog(value, fmt::format("{} must be a whole number from {} to {}", name, least, most));
}

// A profile is a map, or a row of the same values.
doc::Value profile_field(doc::Value profile, std::string_view name) {
  if (profile.type() != doc::Value::Type::list) return profile[name];
  constexpr std::array<std::string_view, 7> columns{
      "name",          "compute_slices", "placement_size",  "placement_starts",
      "max_instances", "usable_mib",     "usable_mib_basis"};
  const std::vector<doc::Value> row = profile.items();
  if (row.size() != columns.size()) throw bad_catalog(profile, "a profile written as a row has seven values");
  return row.at(static_cast<std::size_t>(std::ranges::find(columns, name) - columns.begin()));
}

bool is_profile_name(const std::string& name) {
  return nominal_size(name).value > 0 && name.front() >= '1' && name.front() <= '9' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.+-") == std::string::npos;
}

MigProfile decode_mig_profile(doc::Value entry, const GpuModel& model) {
  const auto number = [&](std::string_view name, std::int64_t most) {
    return catalog_number(profile_field(entry, name), name, 1, most);
  };
  MigProfile profile{.name = profile_field(entry, "name").text()};
  if (!is_profile_name(profile.name)) {
    throw bad_catalog(entry, fmt::format("'{}' is not a MIG profile's name, such as 1g.10gb", profile.name));
  }
  if (find_profile(model, profile.name) != nullptr) {
    throw bad_catalog(entry, fmt::format("{} lists the profile {} twice", model.id, profile.name));
  }
  profile.plain = profile.name.ends_with("gb");
  profile.compute_slices = number("compute_slices", model.compute_slices);
  profile.placement_size = number("placement_size", model.memory_slices);
  std::set<int> starts;
  for (const doc::Value start : profile_field(entry, "placement_starts").items()) {
    starts.insert(catalog_number(start, "a placement's start", 0, model.memory_slices - profile.placement_size));
  }
  if (starts.empty()) throw bad_catalog(entry, fmt::format("{} has no placement_starts", profile.name));
  profile.placement_starts.assign(starts.begin(), starts.end());
  profile.max_instances = number("max_instances", static_cast<std::int64_t>(starts.size()));
  profile.usable = {number("usable_mib", model.memory.value)};
  profile.estimated = profile_field(entry, "usable_mib_basis").text() != "observed";
  return profile;
}

GpuModel decode_gpu_model(doc::Value entry) {
  GpuModel model{.id = entry["id"].text(),
                 .product_labels = entry["product_labels"].texts(),
                 .pci_device_ids = entry["pci_device_ids"].texts()};
  if (model.id.empty()) throw bad_catalog(entry, "a model has no id");
  if (model.product_labels.empty() || std::ranges::count(model.product_labels, "") > 0) {
    throw bad_catalog(entry, fmt::format("{} needs product_labels, or no node could match it", model.id));
  }
  model.memory = {catalog_number(entry["memory_mib"], "memory_mib", 1, most_card_mebibytes)};
  model.compute_slices = catalog_number(entry["compute_slices"], "compute_slices", 1, most_card_slices);
  model.memory_slices = catalog_number(entry["memory_slices"], "memory_slices", 1, most_card_slices);
  for (const doc::Value profile : entry["profiles"].items())
    model.profiles.push_back(decode_mig_profile(profile, model));
  if (model.profiles.empty()) throw bad_catalog(entry, fmt::format("{} has no profiles", model.id));
  return model;
}

}  // namespace

const MigCatalog& built_in_catalog() {
  static const MigCatalog catalog =
      decode_catalog(doc::parse(std::string(embedded::mig_catalog_yaml()), "the built-in MIG catalog").root());
  return catalog;
}

MigCatalog decode_catalog(doc::Value document) {
  if (document.type() != doc::Value::Type::map || document["models"].items().empty()) {
    throw bad_catalog(document, "this is not a MIG catalog: it lists no models");
  }
  if (const std::int64_t schema = document["schema"].integer(1); schema != 1) {
    throw bad_input(document["schema"].where(),
                    fmt::format("this catalog has schema {}, and this gpupool reads 1", schema), "Upgrade gpupool.");
  }
  MigCatalog catalog;
  for (const doc::Value entry : document["models"].items()) {
    GpuModel model = decode_gpu_model(entry);
    if (std::ranges::count(catalog, model.id, &GpuModel::id) > 0) {
      throw bad_catalog(entry, fmt::format("two models have the id {}", model.id));
    }
    for (const std::string& label : model.product_labels) {
      if (const GpuModel* rival = find_model(catalog, label, model.memory)) {
        throw bad_catalog(entry, fmt::format("{} and {} both describe {}", rival->id, model.id, label));
      }
    }
    catalog.push_back(std::move(model));
  }
  return catalog;
}

}  // namespace gpupool::objects
