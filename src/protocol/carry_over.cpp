#include "protocol/carry_over.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::protocol {
namespace {

constexpr Duration patience_with_bystanders = std::chrono::seconds(30);

// The operator's entry that a node is on, or that we will put it back on. Empty when no manager would act.
std::string entry_in_use(const Observation& observed, const ObservedNode& node) {
  if (node.claim && node.claim->touched) return node.claim->original.entry;
  const std::string_view deployed = value_of(node.node.labels, std::string(names::operand_prefix) + "mig-manager");
  const bool unmanaged = !observed.managers.contains(node.node.name) && deployed != "true" &&
                         (deployed == "false" || value_of(node.node.labels, names::mig_capable) == "false");
  return unmanaged ? "" : std::string(value_of(node.node.labels, names::mig_config));
}

// Whether the node's slices are proven to be other than the entry's. Time-slicing multiplies what is advertised.
bool has_drifted(const MigEntry& entry, const Node& node) {
  const Geometry advertised = advertised_by(node);
  if (value_of(node.labels, names::mig_strategy) != "mixed" || advertised == Geometry{}) return false;
  if (entry == disabled_entry()) return !advertised.slices.empty();
  const auto meant = geometry_of(entry, node);
  if (!meant) return false;
  return !std::ranges::equal(meant->slices, advertised.slices, [&](const auto& wanted, const auto& there) {
    const std::int64_t with_unhealthy = amount_of(node.capacity, mig_resource(there.first));
    return wanted.first == there.first && std::max(there.second, with_unhealthy) % wanted.second == 0;
  });
}

bool for_other_cards(const MigItem& one, const MigItem& other) {
  const auto device = [](const std::string& id) { return lower_case(id.substr(0, id.find(':'))); };
  return !one.device_filter.empty() && !other.device_filter.empty() &&
         std::ranges::none_of(one.device_filter, [&](const std::string& id) {
           return std::ranges::count(other.device_filter, device(id), device) > 0;
         });
}

// One entry that does on each node what that node's own does, where device filters keep the meanings apart.
std::optional<MigEntry> united(const std::vector<const MigEntry*>& meanings) {
  MigEntry all = *meanings.front();
  for (const MigEntry* meaning : meanings) {
    for (const MigItem& item : *meaning) {
      if (std::ranges::count(all, item) == 0) all.push_back(item);
    }
  }
  for (const MigEntry* meaning : meanings) {
    for (const MigItem& added : all) {
      const auto apart = [&](const MigItem& own) { return for_other_cards(own, added); };
      if (std::ranges::count(*meaning, added) == 0 && !std::ranges::all_of(*meaning, apart)) return std::nullopt;
    }
  }
  return all;
}

const MigEntry* entry_named(const MigConfig& config, std::string_view name) {
  const auto found = config.find(name);
  return found == config.end() ? nullptr : &found->second;
}

// What a node's label means when its manager has published no map: only what can be checked against its slices.
const MigEntry* provable_meaning(const OperatorConfig& source, const Node& node, std::string_view name) {
  static const MigEntry disabled = disabled_entry();
  if (name == all_disabled) return &disabled;
  const MigEntry* fallback = source.common ? entry_named(*source.common, name) : nullptr;
  return fallback != nullptr && geometry_of(*fallback, node) == advertised_by(node) ? fallback : nullptr;
}

MigConfig entries_that_agree(const std::map<std::string, MigConfig>& generated) {
  std::map<std::string, std::vector<const MigEntry*>> meanings;
  for (const auto& [node, config] : generated) {
    for (const auto& [name, entry] : config) meanings[name].push_back(&entry);
  }
  MigConfig agreed;
  for (const auto& [name, entries] : meanings) {
    if (auto entry = united(entries)) agreed[name] = *entry;
  }
  return agreed;
}

using Carrying = std::variant<CarriedOver, Wait, Refuse, Look>;

Carrying from_generated_maps(const Observation& observed) {
  const OperatorConfig& source = observed.operator_config;
  std::map<std::string, std::vector<const MigEntry*>> meanings;
  std::map<std::string, std::vector<std::string>> users;
  for (const auto& [name, node] : observed.nodes) {
    const std::string label = entry_in_use(observed, node);
    if (label.empty()) continue;
    const auto own = source.generated.find(name);
    const bool published = own != source.generated.end();
    const MigEntry* meaning = published ? entry_named(own->second, label) : provable_meaning(source, node.node, label);
    if (meaning != nullptr) {
      meanings[label].push_back(meaning);
      users[label].push_back(name);
    } else if (!published) {
      return Wait{{{.subject = name,
                    .cause = fmt::format("its MIG manager has not published ConfigMap {}-mig-config, so what "
                                         "mig.config={} means there cannot be carried over",
                                         name, label),
                    .remedy = "Check the nvidia-mig-manager pod on that node.",
                    .kind = ErrorKind::environment,
                    .patience = patience_with_bystanders}}};
    }
  }
  CarriedOver carried{.config = entries_that_agree(source.generated), .from_generated = true};
  for (const auto& [label, entries] : meanings) {
    const auto entry = united(entries);
    if (!entry) {
      return Refuse{.reason = Refuse::Reason::unsafe,
                    .message = fmt::format("mig.config={} means different layouts on {}, and one shared config "
                                           "would recut some of them",
                                           label, abridged(users[label])),
                    .remedy =
                        "Give ClusterPolicy a MIG config of your own in which that entry has a device-filter "
                        "for each model, then deploy again."};
    }
    carried.config[label] = *entry;
  }
  // The per-node maps come and go with their pods, so an entry that was carried over once is not dropped.
  if (observed.map && observed.map->from_generated) {
    for (const auto& [name, entry] : observed.map->config) {
      if (!name.starts_with(our_entry_prefix)) carried.config.try_emplace(name, entry);
    }
  }
  return carried;
}

Carrying from_the_source(const Observation& observed) {
  const OperatorConfig& source = observed.operator_config;
  const Policy& policy = *observed.policy;
  const ConfigName& named = names_our_map(policy) && policy.record ? policy.record->original : policy.config;
  // Just after a restore the managers have not published their maps again, and the fallback is not what they use.
  const bool generates = named.name.value_or("").empty() && (!source.generated.empty() || !source.common ||
                                                             (observed.map && observed.map->from_generated));
  if (generates) return from_generated_maps(observed);
  if (source.common) return CarriedOver{.config = *source.common};
  return Wait{{{.subject = "ClusterPolicy " + policy.name,
                .cause = fmt::format("its MIG config, ConfigMap {}/{}, is missing or has no config.yaml",
                                     policy.operator_namespace, source.name),
                .remedy = "Restore that ConfigMap, or correct spec.migManager.config.name.",
                .kind = ErrorKind::environment,
                .patience = patience_with_bystanders}}};
}

// What stands against restarting the manager of a node that is not ours to change.
std::optional<Carrying> objection_to_restart(const Observation& observed, const Node& node, const MigEntry& entry) {
  const std::string_view label = value_of(node.labels, names::mig_config);
  const std::string_view state = value_of(node.labels, names::mig_config_state);
  if (state == "pending" || state == "rebooting") {
    return Wait{{{.subject = node.name,
                  .cause = fmt::format("someone else's MIG change is {} there, and switching the config would "
                                       "restart its manager",
                                       state),
                  .remedy = "Deploy again when that change has ended.",
                  .kind = ErrorKind::environment,
                  .patience = patience_with_bystanders}}};
  }
  if (state == "failed") {
    const auto holders = observed.holders.find(node.name);
    if (holders == observed.holders.end()) return Look{{node.name}};
    if (holders->second.empty() && !has_drifted(entry, node)) return std::nullopt;
  } else if (!has_drifted(entry, node)) {
    return std::nullopt;
  }
  return Refuse{.reason = Refuse::Reason::unsafe,
                .message = fmt::format("node {} has {}, but its label mig.config={} {}; switching the MIG config "
                                       "restarts its manager, which would recut it",
                                       node.name, to_string(advertised_by(node)), label,
                                       state == "failed" ? "failed to apply" : "means something else"),
                .remedy = "Label that node with an entry that describes its cards, then deploy again."};
}

}  // namespace

Carrying carry_over(const Observation& observed) {
  Carrying result = from_the_source(observed);
  auto* carried = std::get_if<CarriedOver>(&result);
  if (carried == nullptr) return result;
  // The operator puts this label on new nodes, and we need it for a node that had none.
  carried->config.try_emplace(std::string(all_disabled), disabled_entry());
  for (const auto& [name, node] : observed.nodes) {
    if (node.claim && node.claim->touched) continue;
    const MigEntry* entry = entry_named(carried->config, entry_in_use(observed, node));
    if (entry == nullptr) continue;
    if (auto objection = objection_to_restart(observed, node.node, *entry)) return *objection;
  }
  return result;
}

std::optional<Holdup> harm_in_restoring(const Observation& observed) {
  const OperatorConfig& source = observed.operator_config;
  if (!observed.map || observed.map->from_generated || !source.common) return std::nullopt;
  for (const auto& [name, node] : observed.nodes) {
    const std::string label = entry_in_use(observed, node);
    const MigEntry* now = entry_named(observed.map->config, label);
    const MigEntry* then = entry_named(*source.common, label);
    if (now == nullptr || (then == nullptr ? label == all_disabled : *then == *now)) continue;
    if (then != nullptr && geometry_of(*then, node.node) == advertised_by(node.node)) continue;
    return Holdup{.subject = name,
                  .cause = fmt::format("its entry {} has been {} ConfigMap {}, so going back to that map would {} it",
                                       label, then == nullptr ? "removed from" : "changed in", source.name,
                                       then == nullptr ? "fail" : "recut"),
                  .remedy = fmt::format("Make the entry the same there as in ConfigMap {}.", names::mig_config_map),
                  .patience = Duration::zero()};
  }
  return std::nullopt;
}

}  // namespace gpupool::protocol
