#include "plan/servers.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "llm/checks.hpp"
#include "llm/demands.hpp"
#include "rules/card_shares.hpp"
#include "rules/gpu_units.hpp"

namespace gpupool::planning {
namespace {

// A device as a server that is given it, or a share of it, sees it.
struct SeenDevice {
  std::optional<llm::Card> card;
  std::int64_t sharers = 1;  // that may be given the same one
};
constexpr std::int64_t any_number_of_sharers = 1 << 20;

llm::Card slice_seen(const std::string& product, const std::string& profile, Mebibytes usable) {
  return llm::slice_card("a " + profile + " slice" + (product.empty() ? "" : " of " + product), usable);
}

std::optional<llm::Card> card_seen(const std::string& product, std::optional<Mebibytes> memory,
                                   const MigCatalog& catalog) {
  if (!memory && !product.empty()) memory = llm::memory_of_product(product, catalog);
  if (!memory || memory->value <= 0) return std::nullopt;
  return llm::whole_card(product.empty() ? "a card of " + to_string(*memory) : product, *memory);
}

std::vector<SeenDevice> claimed_devices(const Context& context, const PodSet& pods, const NodeState& node) {
  std::vector<SeenDevice> seen;
  for (const GpuDevice& gpu : node.devices.devices) {
    const auto meets = [&](const DeviceRequest& request) {
      return context.cluster.matcher(request).match(gpu) == DeviceMatch::yes;
    };
    if (std::ranges::none_of(pods.claim.requests, [&](const auto& ways) { return std::ranges::any_of(ways, meets); }))
      continue;
    const std::string product(value_of(gpu.device->attributes, "productName"));
    const std::string profile(value_of(gpu.device->attributes, "profile"));
    const Mebibytes memory{amount_of(gpu.device->capacity, "memory") / bytes_per_mebibyte};
    const bool is_part = pods.claim_is_rendered && std::holds_alternative<GpuMemory>(pods.gpu);
    const DraSharing sharing = context.options.dra_sharing;
    const bool is_share = is_part && (sharing == DraSharing::consumable_capacity || sharing == DraSharing::mps);
    seen.push_back({profile.empty() || memory.value == 0 ? card_seen(product, memory, context.cluster.catalog())
                                                         : slice_seen(product, profile, memory),
                    is_share ? any_number_of_sharers : 1});
  }
  return seen;
}

// A layer such as HAMi shows each pod a card of the size of its share. Empty under one that does not.
std::vector<SeenDevice> shares_seen(const PodSet& pods, const NodeState& node) {
  const auto account = rules::account_for(pods.card_layer, node);
  if (!account || account->layer->leaves_whole_cards || account->model != nullptr) return {};
  const CardAsk ask = rules::ask_under(*account->layer, pods, pods.resource.value_or(""), pods.units());
  std::vector<SeenDevice> seen;
  for (std::size_t card = 0; ask.shares.size() == 1 && card < account->cards.size(); ++card) {
    const Mebibytes size{account->amounts_of(account->cards[card], ask.shares.front()).memory};
    if (size.value > 0 && size.value < account->cards[card].total.memory)
      seen.push_back({llm::whole_card(to_string(size) + " of " + node.cards.product, size)});
  }
  return seen;
}

std::vector<SeenDevice> devices_seen(const Context& context, const PodSet& pods, const NodeState& node) {
  if (pods.has_claim()) return claimed_devices(context, pods, node);
  if (pods.card_layer != nullptr && !rules::account_for(pods.card_layer, node)) return {};
  if (std::vector<SeenDevice> shares = shares_seen(pods, node); !shares.empty()) return shares;
  if (pods.wants_gpu() &&
      rules::unit_room(context.options, pods, node).offered < std::max<std::int64_t>(pods.units(), 1))
    return {};
  const auto whole = [&] { return card_seen(node.cards.product, node.cards.memory, context.cluster.catalog()); };
  const auto found = node.units.find(pods.resource.value_or(""));
  // Without a limit, every pod of a node sees all of its cards, and takes the first.
  if (found == node.units.end()) return {{whole(), any_number_of_sharers}};
  const Unit& unit = found->second;
  const bool takes_turns = unit.kind == UnitKind::time_sliced || unit.kind == UnitKind::mps;
  const std::int64_t sharers = takes_turns ? unit.replicas : 1;
  if (unit.profile.empty()) return {{whole(), sharers}};
  if (!unit.memory) return {{}};
  return {{slice_seen(node.cards.product, unit.profile, {unit.memory->value * unit.replicas}), sharers}};
}

struct ReachableCards {
  std::set<llm::Card> cards;
  bool has_shares = false;
  bool has_unknown = false;
};

// The cards of every node that pods may go to, whether or not there is room now: a pod can be moved.
class Reach {
 public:
  explicit Reach(const Context& context) : context_(context) {}

  const ReachableCards& of(const PodSet& pods) {
    std::string key;
    for (const rules::Rule* rule : rules::all_rules) {
      if (rule->add_to_key != nullptr) rule->add_to_key(pods, key);
    }
    auto& alike = known_[key];
    for (const auto& [other, cards] : alike) {
      if (other->gpu == pods.gpu && other->resource == pods.resource && other->claim == pods.claim &&
          other->card_request == pods.card_request && other->card_layer == pods.card_layer)
        return cards;
    }
    return alike.emplace_back(&pods, find(pods)).second;
  }

 private:
  [[nodiscard]] ReachableCards find(const PodSet& pods) const {
    ReachableCards found;
    for (const rules::NodeFit& fit :
         rules::fits_of(context_, pods, context_.cluster.present_nodes(), rules::Rule::Stage::access)) {
      if (!fit.is_open()) continue;
      for (const SeenDevice& device : devices_seen(context_, pods, context_.cluster.node(fit.node))) {
        if (device.card) found.cards.insert(*device.card);
        found.has_unknown |= !device.card;
        found.has_shares |= device.sharers > 1;
      }
    }
    return found;
  }

  const Context& context_;
  std::map<std::string, std::deque<std::pair<const PodSet*, ReachableCards>>> known_;
};

bool runs_a_server(const PodSet& pods) {
  return pods.origin == PodSet::Origin::input && pods.demand->server && pods.replicas > 0 &&
         (pods.wants_gpu() || pods.has_claim() || pods.card_layer != nullptr);
}

std::int64_t gpus_of_a_pod(const PodSet& pods) {
  const auto* whole = std::get_if<WholeDevices>(&pods.gpu);
  std::int64_t claimed = 0;
  if (pods.card_layer != nullptr) {
    const CardAsk ask = rules::ask_under(*pods.card_layer, pods, pods.resource.value_or(""), pods.units());
    for (const CardShare& share : ask.shares) claimed += share.cards;
    if (claimed > 0) return claimed;
  }
  for (const std::vector<DeviceRequest>& ways : pods.claim.requests)
    claimed +=
        ways.front().all ? ranks_of(*pods.demand->server) : std::ranges::max(ways, {}, &DeviceRequest::count).count;
  return std::max(claimed, whole != nullptr ? whole->count : 1);
}

LlmServer server_as_rendered(const PodSet& pods) {
  LlmServer server = *pods.demand->server;
  if (!pods.additions.memory_fraction.empty()) server.settings[LlmFlag::fraction] = pods.additions.memory_fraction;
  return server;
}

std::string server_owner(const PodSet& pods) { return pods.demand->workload.kind + " " + subject_of(*pods.demand); }

void add_server_finding(Findings& findings, const Demand& about, Finding finding) {
  findings.add(about, cause::ServerChecked{std::move(finding.code), finding.severity, std::move(finding.message),
                                           std::move(finding.remedy)});
}

// Which card of a node a share is on is the device plugin's choice, so any of the node's sharers may meet.
void check_shared_cards(const Context& context, const Attempt& attempt, Findings& findings) {
  std::map<std::pair<std::size_t, std::string>, std::vector<std::pair<const PodSet*, std::int64_t>>> arrivals;
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    const PodSet& pods = attempt.sets[set];
    // Claims on a card's capacity are added up by the scheduler, and their fractions follow from their sizes.
    if (!runs_a_server(pods) || pods.has_claim() || pods.card_layer != nullptr) continue;
    for (const auto& [node, count] : attempt.placed(set))
      arrivals[{node, pods.resource.value_or("")}].emplace_back(&pods, count);
  }
  std::set<const Demand*> said;
  for (const auto& [place, arriving] : arrivals) {
    const NodeState& node = context.cluster.node(place.first);
    const PodSet& first = *arriving.front().first;
    const std::vector<SeenDevice> seen = devices_seen(context, first, node);
    if (seen.empty() || seen[0].sharers < 2) continue;
    std::vector<llm::Sharer> sharers;
    for (const auto& [pods, count] : arriving)
      sharers.push_back({server_owner(*pods), server_as_rendered(*pods), count});
    for (const Pod* pod : node.held.pods) {
      if (!pod->servers.empty() && (place.second.empty() || amount_of(requests_of(pod->spec), place.second) > 0))
        sharers.push_back({"the running pod " + pod->ns + "/" + pod->name, pod->servers.front()});
    }
    auto finding = llm::check_fractions(std::move(sharers), seen[0].sharers, seen[0].card.value_or(llm::Card{}),
                                        "a card of " + node.name());
    if (finding && said.insert(first.demand.get()).second)
      add_server_finding(findings, *first.demand, std::move(*finding));
  }
}

}  // namespace

void check_servers(const Context& context, Attempt& attempt, Findings& findings) {
  Reach reach(context);
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    PodSet& pods = attempt.sets[set];
    if (!runs_a_server(pods)) continue;
    const ReachableCards& reached = reach.of(pods);
    const llm::Model* model = llm::model_of(*pods.demand->server, context.options.models);
    // One fraction must do for every card. That of the largest keeps within the share on all.
    if (const auto* memory = std::get_if<GpuMemory>(&pods.gpu); memory != nullptr && !reached.cards.empty()) {
      pods.additions.memory_fraction =
          llm::fraction_for(model, *pods.demand->server, *memory,
                            std::ranges::max(reached.cards, {}, &llm::Card::total), reached.has_shares);
    }
    if (!context.options.check_servers || pods.continues) continue;
    const llm::Deployed deployed{.name = server_owner(pods),
                                 .server = server_as_rendered(pods),
                                 .model = model,
                                 .gpus = gpus_of_a_pod(pods),
                                 .cards = {reached.cards.begin(), reached.cards.end()},
                                 // A pod without a node may get a new one.
                                 .may_get_others = reached.has_unknown || attempt.unplaced(set) > 0};
    for (Finding& finding : llm::check_server(deployed)) add_server_finding(findings, *pods.demand, std::move(finding));
  }
  if (context.options.check_servers) check_shared_cards(context, attempt, findings);
}

}  // namespace gpupool::planning
