#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api.hpp"

namespace stand_in {

struct Profile {
  int compute = 0;
  int size = 0;  // in memory slices
  std::vector<int> starts;
  int mebibytes = 0;
};

struct CardModel {
  std::string device_id;
  int compute = 0;
  std::map<std::string, Profile> profiles;
  std::map<std::string, int> balanced;
};
// Null for a card without MIG.
const CardModel* card_model(const std::string& product);

struct Card {
  bool mig = false;
  std::map<std::string, int> instances;
  bool operator==(const Card&) const = default;
};

// Whether the driver could place these instances on one card.
bool can_place(const CardModel& model, const std::map<std::string, int>& instances);

// mig-parted. A configuration is the value of `mig-configs`.

// Nothing when any entry at all is malformed.
std::optional<Json> read_mig_config(const std::string& file);
std::string mig_config_file(const Json& config);
// What a manager of operator 26.3 builds for its own hardware.
Json generated_config(const CardModel& model);
// The older operator's one map for all models.
Json default_config();
// What the entry asks of each card; nothing for a card that no item matches.
std::vector<std::optional<Card>> wanted_cards(const Json& entry, const CardModel& model, int cards);

}  // namespace stand_in
