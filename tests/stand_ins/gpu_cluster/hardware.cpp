#include "hardware.hpp"

#include <algorithm>
#include <regex>

namespace stand_in {
namespace {

// The seven-slice cards differ only in their sizes. `names` and `sizes` run from 1g to 7g.
CardModel seven_slice_card(std::string device_id, const std::vector<std::string>& names,
                           const std::vector<int>& sizes) {
  return {.device_id = std::move(device_id),
          .compute = 7,
          .profiles = {{names[0], {1, 1, {0, 1, 2, 3, 4, 5, 6}, sizes[0]}},
                       {names[1], {1, 2, {0, 2, 4, 6}, sizes[1]}},
                       {names[2], {2, 2, {0, 2, 4}, sizes[1]}},
                       {names[3], {3, 4, {0, 4}, sizes[2]}},
                       {names[4], {4, 4, {0}, sizes[2]}},
                       {names[5], {7, 8, {0}, sizes[3]}}},
          .balanced = {{names[0], 2}, {names[2], 1}, {names[3], 1}}};
}

const std::map<std::string, CardModel>& card_models() {
  static const std::vector<std::string> of_80{"1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"};
  static const std::vector<std::string> of_40{"1g.5gb", "1g.10gb", "2g.10gb", "3g.20gb", "4g.20gb", "7g.40gb"};
  static const std::map<std::string, CardModel> models{
      {"NVIDIA-A100-SXM4-80GB", seven_slice_card("0x20B210DE", of_80, {9728, 19968, 40192, 80896})},
      {"NVIDIA-A100-80GB-PCIe", seven_slice_card("0x20B510DE", of_80, {9728, 19968, 40192, 80896})},
      {"NVIDIA-H100-80GB-HBM3", seven_slice_card("0x233010DE", of_80, {9984, 20096, 40448, 80768})},
      {"NVIDIA-A100-SXM4-40GB", seven_slice_card("0x20B010DE", of_40, {4864, 9856, 19968, 40192})},
      {"NVIDIA-A30",
       {.device_id = "0x20B710DE",
        .compute = 4,
        .profiles = {{"1g.6gb", {1, 1, {0, 1, 2, 3}, 5952}},
                     {"2g.12gb", {2, 2, {0, 2}, 11968}},
                     {"4g.24gb", {4, 4, {0}, 24062}}},
        .balanced = {{"1g.6gb", 2}, {"2g.12gb", 1}}}}};
  return models;
}

bool place_from(const std::vector<const Profile*>& instances, std::size_t next, unsigned taken) {
  if (next == instances.size()) return true;
  return std::ranges::any_of(instances[next]->starts, [&](int start) {
    const unsigned span = ((1U << instances[next]->size) - 1) << start;
    return (taken & span) == 0 && place_from(instances, next + 1, taken | span);
  });
}

bool is_well_formed_item(const Json& item) {
  static const std::regex profile(R"(\d+g\.\d+gb([+-][a-z.]+)?)");
  if (!item.is_object()) return false;
  for (const auto& field : item.items()) {
    const std::string& key = field.key();
    if (key != "devices" && key != "mig-enabled" && key != "mig-devices" && key != "device-filter") return false;
  }
  const Json& devices = at(item, "/devices");
  const bool indexes = devices.is_array() &&
                       std::all_of(devices.begin(), devices.end(), [](const Json& one) { return one.is_number(); });
  const Json& slices = at(item, "/mig-devices");
  if ((devices != "all" && !indexes) || !at(item, "/mig-enabled").is_boolean()) return false;
  if (item["mig-enabled"] == false) return slices.empty();
  if (!slices.is_object()) return false;
  for (const auto& slice : slices.items()) {
    if (!std::regex_match(slice.key(), profile) || !slice.value().is_number()) return false;
  }
  return true;
}

bool selects(const Json& field, const Json& value) {
  return field.is_array() ? std::find(field.begin(), field.end(), value) != field.end() : field == value;
}

Json enabled_item(const Json& instances) {
  return {{"devices", "all"}, {"mig-enabled", true}, {"mig-devices", instances}};
}

}  // namespace

const CardModel* card_model(const std::string& product) {
  const auto found = card_models().find(product);
  return found == card_models().end() ? nullptr : &found->second;
}

bool can_place(const CardModel& model, const std::map<std::string, int>& instances) {
  std::vector<const Profile*> all;
  int compute = 0;
  for (const auto& [name, count] : instances) {
    const auto profile = model.profiles.find(name);
    if (profile == model.profiles.end() || count > model.compute) return false;
    all.insert(all.end(), count, &profile->second);
    compute += count * profile->second.compute;
  }
  return compute <= model.compute && place_from(all, 0, 0);
}

std::optional<Json> read_mig_config(const std::string& file) {
  Json root;
  try {
    root = parse_yaml(file);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  if (root.size() != 2 || text(root, "/version") != "v1" || !at(root, "/mig-configs").is_object()) return std::nullopt;
  for (const Json& entry : root["mig-configs"]) {
    if (!entry.is_array() || entry.empty() || !std::all_of(entry.begin(), entry.end(), is_well_formed_item)) {
      return std::nullopt;
    }
  }
  return std::make_optional(root["mig-configs"]);
}

std::string mig_config_file(const Json& config) { return Json{{"version", "v1"}, {"mig-configs", config}}.dump(1); }

Json generated_config(const CardModel& model) {
  Json config;
  config["all-disabled"].push_back({{"devices", "all"}, {"mig-enabled", false}});
  config["all-enabled"].push_back(enabled_item(Json::object()));
  config["all-balanced"].push_back(enabled_item(model.balanced));
  for (const auto& [name, profile] : model.profiles) {
    int count = 1;
    while (can_place(model, {{name, count + 1}})) ++count;
    config["all-" + name].push_back(enabled_item({{name, count}}));
  }
  return config;
}

Json default_config() {
  Json config;
  for (const auto& [product, model] : card_models()) {
    Json own = generated_config(model);
    for (const auto& entry : own.items()) {
      Json item = entry.value()[0];
      const bool for_any_card = entry.key() == "all-disabled" || entry.key() == "all-enabled";
      if (!for_any_card) item["device-filter"] = Json::array({model.device_id});
      if (!for_any_card || !config.contains(entry.key())) config[entry.key()].push_back(item);
    }
  }
  return config;
}

std::vector<std::optional<Card>> wanted_cards(const Json& entry, const CardModel& model, int cards) {
  std::vector<std::optional<Card>> wanted(cards);
  for (const Json& item : entry) {
    if (item.contains("device-filter") && !selects(item["device-filter"], model.device_id)) continue;
    Card card{.mig = item["mig-enabled"].get<bool>()};
    if (card.mig) card.instances = item["mig-devices"].get<std::map<std::string, int>>();
    for (int index = 0; index < cards; ++index) {
      if (item["devices"] == "all" || selects(item["devices"], index)) wanted[index] = card;
    }
  }
  return wanted;
}

}  // namespace stand_in
