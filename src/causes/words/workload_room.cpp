#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {
namespace {

std::string name_of(const Resource& resource) {
  if (resource.kind == Resource::Kind::storage) return resource.name.substr(0, resource.name.find(':'));
  return resource.kind == Resource::Kind::device ? "matching DRA devices" : resource.name;
}

std::string amounts_of(const std::string& resource, const std::vector<std::int64_t>& amounts) {
  std::vector<std::string> each;
  each.reserve(amounts.size());
  for (const std::int64_t amount : amounts) each.push_back(format_amount(resource, amount));
  return abridged(each, 8);
}

// Words a workload's limit, with the remedies that suit that workload.
struct LimitWords {
  const NoRoom& whole;

  [[nodiscard]] std::string for_gpus() const {
    std::string remedy = "Lower the replicas, free some GPUs or add a node.";
    if (whole.from_flow) remedy += " A light stage can move to the CPU with 'gpu: none'.";
    if (whole.could_share_cards) remedy += " With --gpu-mode mix its pods can share cards.";
    if (whole.batch) remedy += " As batch work, the pods left over would wait their turn.";
    return remedy;
  }

  [[nodiscard]] std::string remedy_for(const Resource& resource) const {
    if (resource.kind == Resource::Kind::host_port) return "Use a Service instead of the host port, or fewer replicas.";
    if (resource.kind == Resource::Kind::beside_nominees)
      return "The scheduler keeps the rest for waiting pods that it has nominated for those nodes. Wait, or add a "
             "node.";
    if (resource.kind == Resource::Kind::storage) return "Add volumes or nodes, or lower the replicas.";
    if (resource.kind != Resource::Kind::requested) return for_gpus();
    return fmt::format("Ask for less, or make room for {} on those nodes.", resource.name);
  }

  Words operator()(const TooFewGpus& limit) const {
    const auto& [resource, units, by_claim] = limit.wanted;
    const std::string pods = limit.pods == 1 ? "its pod" : fmt::format("each of {} pods", limit.pods);
    if (units <= 1 || by_claim) {
      return {fmt::format("needs {} for {}, and there is room for {}.",
                          by_claim ? "matching DRA devices" : "one " + resource, pods, limit.room),
              for_gpus()};
    }
    const std::string need =
        fmt::format("needs {} {} on one node for {} ({} in all); {} free", units, resource, pods, units * limit.pods,
                    std::accumulate(limit.free.begin(), limit.free.end(), std::int64_t{0}));
    if (limit.free.front() < units) {
      return {fmt::format("{}, at most {} together.", need, limit.free.front()),
              "Free more GPUs on one node, add a larger node, or ask for fewer a pod."};
    }
    return {fmt::format("{}, as {} a node, which hold {}.", need, amounts_of(resource, limit.free),
                        counted(limit.room, "pod")),
            for_gpus()};
  }

  Words operator()(const NotOffered& limit) const {
    if (limit.kind == NotOffered::Kind::no_node)
      return {limit.wanted.units > 0 ? "may run on no node with a GPU." : "may run on no node."};
    if (limit.kind == NotOffered::Kind::small_cards) {
      return {fmt::format("needs whole cards of {} or more, and its nodes offer {}.", to_string(limit.least_card),
                          limit.offered.empty() ? "no GPU" : abridged(limit.offered)),
              "Add a node with larger cards, or ask for less."};
    }
    if (limit.kind != NotOffered::Kind::other_resources)
      return {"has no node with enough free DRA devices that match its claim.", for_gpus()};
    return {fmt::format("needs {}, and its nodes offer {}.",
                        limit.wanted.resource.empty() ? "more or larger cards on one node" : limit.wanted.resource,
                        limit.offered.empty() ? "no GPU" : abridged(limit.offered)),
            "Check the device plugin with 'gpupool usage', or name the resource with --gpu-resource-name."};
  }

  Words operator()(const MemoryTooLarge& limit) const {
    return {fmt::format("needs {} of GPU memory, and the largest unit that it can get ({}) offers {}.",
                        to_string(limit.size), limit.largest_unit, to_string(limit.its_size)),
            "Declare less memory, use larger cards or fewer shares to a card, or ask for whole devices."};
  }

  Words operator()(const NoNodeToCut& limit) const {
    return {fmt::format("needs a slice of {}, and no node in the pool has one or may be recut.", to_string(limit.size)),
            "See why each node is excluded, or use --gpu-mode exclusive to give it whole devices."};
  }

  Words operator()(const DaemonSetShort& limit) const {
    return {fmt::format("makes a pod on each of {}, and only {} of them can hold one.", counted(limit.nodes, "node"),
                        limit.room),
            "Give the DaemonSet a node selector for the nodes that have a GPU to spare."};
  }

  Words operator()(const TooLittle& limit) const {
    const std::string& name = limit.resource.name;
    const std::string need = fmt::format("{} of {}", format_amount(name, limit.each), name_of(limit.resource));
    std::string cause = fmt::format("each needs {}, and its nodes have {} free", need, amounts_of(name, limit.free));
    if (limit.free.front() < limit.each)
      cause = fmt::format("each needs {}, and the most that one of its nodes has free is {}", need,
                          format_amount(name, limit.free.front()));
    if (!limit.is_all_that_lacks)
      cause = fmt::format("each needs {}, and the nodes that have that free are short of something else", need);
    return {fmt::format("has room for {} of its {}: {}.", limit.room, counted(limit.pods, "pod"), cause),
            remedy_for(limit.resource)};
  }

  Words operator()(const TooMuchTogether& limit) const {
    const std::string need =
        limit.others.empty() ? "needs" : fmt::format("and {} together need", abridged(limit.others, 3));
    const auto amount = [&](std::int64_t value) { return format_amount(limit.resource.name, value); };
    std::string message =
        fmt::format("{} {} of {} {} on one node, and what is free makes only {}.", need, counted(limit.needed, "block"),
                    amount(limit.block), name_of(limit.resource), limit.available);
    if (limit.count == TooMuchTogether::Count::cards)
      message = fmt::format("{} at least {}, whole or cut, and the pool has {} free.", need,
                            counted(limit.needed, "card"), limit.available);
    if (limit.count == TooMuchTogether::Count::total)
      message = fmt::format("{} {} of {}, and their nodes have {} free.", need, amount(limit.needed),
                            name_of(limit.resource), amount(limit.available));
    return {message, remedy_for(limit.resource)};
  }

  Words operator()(const TooFewNodesWith& limit) const {
    const Words has = lack_words(limit.lack);
    return {fmt::format("has room for {} of its {}: {}its nodes have {}.", limit.room, counted(limit.pods, "pod"),
                        limit.room > 0 ? "after that " : "", has.message),
            has.remedy};
  }

  Words operator()(const TooFewShares& limit) const {
    const Words lack = cards_full_words(limit.lack, limit.node);
    return {fmt::format("has room for {} of its {}: {} {}.", limit.room, counted(limit.pods, "pod"),
                        limit.room > 0   ? "the next"
                        : limit.pods > 1 ? "each"
                                         : "it",
                        lack.message),
            lack.remedy};
  }

  Words operator()(const UnderPodRules& limit) const {
    if (limit.shared_claim) {
      return {"has pods that share a claim, and no place that the claim could reach has room for them all.",
              "Lower the replicas, or give each pod a claim of its own."};
    }
    std::vector<std::string> rules;
    if (limit.affinity) rules.emplace_back("pod affinity");
    if (limit.anti_affinity) rules.emplace_back("pod anti-affinity");
    if (limit.spread) rules.emplace_back("topology spread");
    return {fmt::format("has room for {} of its {} under required {}, its own or a running pod's.", limit.room,
                        counted(limit.pods, "pod"), join(rules, " and ")),
            "Make the rule preferred, lower the replicas, or add nodes in the domains that it needs."};
  }

  Words operator()(const NoArrangement& limit) const {
    std::vector<std::string> nodes;
    for (const auto& [node, free] : limit.free) {
      std::vector<std::string> amounts;
      for (const auto& [resource, amount] : free) amounts.push_back(format_amount(resource, amount) + " " + resource);
      nodes.push_back(fmt::format("{} ({})", node, join(amounts, ", ")));
    }
    return {fmt::format("does not fit beside the other workloads: no arrangement places every pod, and the best found "
                        "leaves {} over. Free on its nodes: {}.",
                        counted(limit.unplaced, "pod"), nodes.empty() ? "nothing" : abridged(nodes, 4)),
            for_gpus()};
  }
};

// What the nodes are, after "It cannot use 3 nodes".
Words barred_words(const Obstacle& obstacle, const Labels& node_selector) {
  constexpr const char* relabel = "Label more nodes to match, or loosen the selector (--pool for the pool's).";
  if (const auto* other = std::get_if<obstacle::OtherNode>(&obstacle))
    return {"not its nodeName " + other->wanted, relabel};
  if (const auto* outside = std::get_if<obstacle::NodeAffinity>(&obstacle))
    return {
        outside->node_is_owned ? "owned by another flow, or outside its node affinity" : "outside its node affinity",
        relabel};
  if (const auto* tainted = std::get_if<obstacle::Tainted>(&obstacle)) {
    const char* remedy = tainted->by == obstacle::Tainted::By::autoscaler ? "Its autoscaler is removing such a node."
                         : tainted->by == obstacle::Tainted::By::control_plane ? "Repair such a node."
                                                                               : "Add a toleration for that taint.";
    return {"with the taint " + to_string(tainted->taints.front()), remedy};
  }
  if (std::holds_alternative<obstacle::AwayFromVolume>(obstacle))
    return {"away from its volume or claimed device", "Make room where its volume is."};
  if (std::holds_alternative<obstacle::Cordoned>(obstacle)) return {"cordoned", "Uncordon a node."};
  return {"outside its node selector " + to_string(selector_of(node_selector)), relabel};
}

}  // namespace

// The nodes that it may not use, and in mix those that may not be cut, are often the real cause.
Words words(const NoRoom& cause) {
  Words said = std::visit(LimitWords{cause}, cause.limit);
  std::string first_remedy;
  for (const Barred& barred : cause.barred) {
    const Words nodes = barred_words(barred.obstacle, cause.node_selector);
    said.message += fmt::format(" It cannot use {} {}: {}.", counted(std::ssize(barred.nodes), "node"), nodes.message,
                                abridged(barred.nodes, 3));
    first_remedy = nodes.remedy;
  }
  said.remedy = std::string(trim(first_remedy + " " + said.remedy));
  if (said.remedy.empty()) said.remedy = "Add a GPU node, or check 'gpupool usage'.";
  std::vector<std::string> not_recut;
  not_recut.reserve(cause.not_recut.size());
  for (const auto& [node, reason] : cause.not_recut) not_recut.push_back(fmt::format("{} ({})", node, reason));
  if (!not_recut.empty()) said.message += fmt::format(" Not recut: {}.", abridged(not_recut));
  return said;
}

Words words(const SearchCutShort& cause) {
  return {
      fmt::format("may or may not fit: the search ended with {} left over, and with no proof that there is no room.",
                  counted(cause.unplaced, "pod")),
      "Give it longer with --search-time, or plan fewer workloads at once."};
}

}  // namespace gpupool::cause
