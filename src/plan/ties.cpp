#include "plan/ties.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "plan/pod_sets.hpp"
#include "rules/kueue.hpp"
#include "rules/priority.hpp"

namespace gpupool::planning {
namespace {

// Each is at least one set, with a count of its own in the packing problem.
constexpr std::int64_t most_ties = 4000;

constexpr std::string_view job_key = "jobset.sigs.k8s.io/job-key";
constexpr std::string_view job_priority = "jobset.sigs.k8s.io/priority";

// JobSet's webhook labels each pod with its priority, and keeps apart only the Jobs of one priority. Gives those in
// use. A pod without the label shows an older release, which keeps all apart, and then there are none.
std::set<std::string> label_job_priorities(const ClusterState& cluster, std::vector<PodSet>& sets) {
  std::set<std::string> priorities;
  for (PodSet& pods : sets) {
    if (pods.demand->grouping->label != job_key) continue;
    if (const auto priority = rules::priority_of(cluster, pods.spec))
      priorities.insert(pods.labels.try_emplace(std::string(job_priority), std::to_string(*priority)).first->second);
  }
  if (priorities.empty()) return priorities;
  for (const Pod& pod : observed_pods(cluster.snapshot())) {
    if (!pod.labels.contains(job_key) || !holds_resources(pod)) continue;
    if (!pod.labels.contains(job_priority)) return {};
    priorities.emplace(value_of(pod.labels, job_priority));
  }
  return priorities;
}

// Pods are numbered through all the sets.
struct PodRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

struct WantedTie {
  rules::Tie tie;
  std::vector<PodRange> ranges;  // the first pod is the anchor
  std::string shunned;           // the label of the pods that it shares its domain with none of
  bool across_namespaces = false;

  [[nodiscard]] std::int64_t pods() const {
    std::int64_t pods = 0;
    for (const PodRange& range : ranges) pods += range.end - range.first;
    return pods;
  }
};

void require_level(PodSet& pods, const std::string& level, std::string_view value = {}) {
  Requirement has{.key = level, .op = Requirement::Operator::exists};
  if (!value.empty()) has = {.key = level, .values = {std::string(value)}};
  pods.spec.node_affinity = both_affinities(pods.spec.node_affinity, {{.labels = {has}}});
}

class TieFinder {
 public:
  TieFinder(const ClusterState& cluster, std::vector<PodSet>& sets, Findings& findings)
      : cluster_(cluster), sets_(sets), findings_(findings), priorities_(label_job_priorities(cluster, sets)) {
    starts_.reserve(sets.size() + 1);
    for (const PodSet& pods : sets) starts_.push_back(starts_.back() + pods.replicas);
  }

  void add_template(std::size_t first) {
    const Demand& demand = *sets_[first].demand;
    if (demand.per_node || sets_[first].origin != PodSet::Origin::input) return;
    const PodRange all{starts_[first], starts_[end_of_workload(sets_, first)]};
    if (all.first == all.end) return;
    add_exclusive(demand, all);
    // Pods that Kueue has let go have their domain in their node selector.
    const bool is_admitted = demand.facts->maker == TemplateFacts::Maker::unknown && !sets_[first].superseded.empty() &&
                             std::ranges::none_of(demand.pod.scheduling_gates, rules::is_kueue_gate);
    if (!demand.pod_annotations.empty() && !is_admitted && !rules::local_queue_of(cluster_, demand).empty())
      add_kueues(first, all);
  }

  void add_gang(const rules::Gang& gang) {
    const std::string name = fmt::format("gang {}", gang.sets.front());
    const rules::Tie whole{.level = rules::label_of_level(cluster_, gang.topology, gang.level),
                           .is_chosen_whole = gang.least >= gang.pods};
    for (const std::size_t set : gang.sets) {
      const Demand& demand = *sets_[set].demand;
      const PodRange range{starts_[set], starts_[set + 1]};
      const auto part = std::ranges::find(gang.parts, gang.part_of(sets_[set].labels), &PodGroup::Part::name);
      if (part != gang.parts.end() && !part->level.empty())
        add(name + part->name, demand, range, {{rules::label_of_level(cluster_, part->topology, part->level)}});
      if (gang.level.empty() || follows_bound_pods(set, set + 1, whole.level, gang.others)) continue;
      if (gang.group != nullptr || !has_a_group_for_each_replica(demand)) {
        add(name, demand, range, {whole});
      } else if (!sets_[set].continues) {
        add_each(to_string(demand.workload) + " gang", demand, {range.first, starts_[end_of_workload(sets_, set)]},
                 demand.grouping->size, {whole});
      }
    }
  }

  void apply() {
    std::erase_if(wanted_, [](const WantedTie& one) { return one.ranges.empty(); });
    if (wanted_.empty()) return;
    std::map<std::int64_t, PodSet*> pieces = split();
    std::ranges::stable_sort(wanted_, std::greater<>(), &WantedTie::pods);
    for (std::size_t id = 0; id < wanted_.size(); ++id) {
      WantedTie& wanted = wanted_[id];
      wanted.tie.id = id;
      for (const PodRange& range : wanted.ranges) {
        for (auto piece = pieces.lower_bound(range.first); piece != pieces.end() && piece->first < range.end; ++piece)
          tie(*piece->second, wanted, piece->first == wanted.ranges.front().first);
      }
    }
  }

 private:
  // Kueue and KAI take these group by group, or pod by pod.
  static bool has_a_group_for_each_replica(const Demand& demand) {
    return demand.workload.kind == "LeaderWorkerSet" || demand.workload.kind == "Deployment";
  }

  void add(const std::string& name, const Demand& demand, PodRange range, const WantedTie& like) {
    if (range.first >= range.end) return;
    const auto [place, is_new] = places_.try_emplace(name, wanted_.size());
    if (is_new && std::ssize(wanted_) >= most_ties) {
      places_.erase(place);
      return give_up(demand, like);
    }
    if (is_new) wanted_.push_back(like);
    wanted_[place->second].ranges.push_back(range);
  }

  void give_up(const Demand& demand, const WantedTie& like) {
    if (given_up_.insert(&demand).second)
      findings_.add(demand, cause::NotModelled{cause::NotModelled::What::too_many_groups, like.tie.level});
  }

  // Templates that give the same name share their first group, their second, and so on.
  void add_each(const std::string& name, const Demand& demand, PodRange all, std::int64_t size, const WantedTie& like) {
    if (divide_up(all.end - all.first, size) > most_ties) return give_up(demand, like);
    for (std::int64_t first = all.first; first < all.end; first += size)
      add(fmt::format("{} {}", name, (first - all.first) / size), demand, {first, std::min(first + size, all.end)},
          like);
  }

  void add_exclusive(const Demand& demand, PodRange all) {
    const Grouping& grouping = *demand.grouping;
    if (grouping.exclusive_level.empty() && grouping.subgroup_level.empty()) return;
    const std::string unit = to_string(demand.workload) + " " + grouping.unit;
    if (!grouping.exclusive_level.empty()) {
      add_each(
          unit, demand, all, grouping.size,
          {{.level = grouping.exclusive_level, .exclusive = true}, {}, grouping.label, grouping.across_namespaces});
    }
    if (grouping.subgroup_level.empty() || grouping.subgroup_size <= 0) return;
    const WantedTie like{
        {.level = grouping.subgroup_level, .exclusive = true, .is_led = false}, {}, grouping.subgroup_label};
    if ((all.end - all.first) / grouping.subgroup_size > most_ties) return give_up(demand, like);

    // A pod's index in its group, where the leader has 0. A leader that is left over joins the first subgroup.
    const std::int64_t first_index = demand.role == "worker" ? 1 : 0;
    const std::int64_t group_size = first_index + grouping.size;
    const std::int64_t shift = group_size % grouping.subgroup_size == 0 ? 0 : 1;
    for (std::int64_t pod = all.first, end = 0; pod < all.end; pod = end) {
      const std::int64_t index = first_index + (pod - all.first) % grouping.size;
      const std::int64_t subgroup = std::max<std::int64_t>(index - shift, 0) / grouping.subgroup_size;
      const bool is_left_out = index == 0 && grouping.subgroups_skip_leader;
      const std::int64_t end_index =
          is_left_out ? 1 : std::min((subgroup + 1) * grouping.subgroup_size + shift, group_size);
      end = std::min(pod + end_index - index, all.end);
      if (!is_left_out)
        add(fmt::format("{} {} {}", unit, (pod - all.first) / grouping.size, subgroup), demand, {pod, end}, like);
    }
  }

  void add_kueues(std::size_t first, PodRange all) {
    const Demand& demand = *sets_[first].demand;
    const auto said = [&](std::string_view key) { return std::string(value_of(demand.pod_annotations, key)); };
    if (demand.pod_annotations.contains(names::kueue_slice_levels))
      findings_.add(demand,
                    cause::NotModelled{cause::NotModelled::What::gang_field, std::string(names::kueue_slice_levels)});
    const std::string level = said(names::kueue_level);
    const std::string slice_level = said(names::kueue_slice_level);
    if (level.empty() && slice_level.empty()) return;
    if (!cluster_.snapshot().listed_kinds.contains("Topology")) findings_.add_unchecked("Topology");

    const std::string_view plain_group = value_of(demand.pod_labels, "kueue.x-k8s.io/pod-group-name");
    const std::string name = fmt::format(
        "kueue {} {}",
        plain_group.empty() ? to_string(demand.workload) : fmt::format("{}/{}", demand.workload.ns, plain_group),
        said(names::kueue_pod_sets).empty() ? demand.role : "+" + said(names::kueue_pod_sets));
    if (!slice_level.empty()) {
      const std::int64_t size = parse_integer(said(names::kueue_slice_size)).value_or(demand.grouping->size);
      add_each(name + " slice " + demand.role, demand, all, std::clamp<std::int64_t>(size, 1, all.end - all.first),
               {{.level = slice_level, .is_chosen_whole = true}});
    }
    if (level.empty()) return;
    const WantedTie like{{.level = level, .is_chosen_whole = true}};
    const std::size_t end = end_of_workload(sets_, first);
    if (demand.workload.kind == "Deployment") {
      for (std::size_t set = first; set < end; ++set) require_level(sets_[set], level);
    } else if (has_a_group_for_each_replica(demand)) {
      add_each(name, demand, all, demand.grouping->size, like);
    } else if (demand.workload.kind == "CronJob" || !follows_bound_pods(first, end, level, sets_[first].staying)) {
      add(name, demand, all, like);
    }
  }

  // Once a pod is bound, the domain is settled.
  bool follows_bound_pods(std::size_t first, std::size_t end, const std::string& level,
                          const std::vector<const Pod*>& pods) {
    for (const Pod* pod : pods) {
      const Node* node = holds_resources(*pod) ? find_node(cluster_.snapshot(), pod->spec.node_name) : nullptr;
      if (node == nullptr) continue;
      for (std::size_t set = first; set < end; ++set) require_level(sets_[set], level, value_of(node->labels, level));
      return true;
    }
    return false;
  }

  // Gives the new sets by their first pod.
  std::map<std::int64_t, PodSet*> split() {
    std::set<std::int64_t> cuts;
    for (const WantedTie& wanted : wanted_) {
      cuts.insert(wanted.ranges.front().first + 1);
      for (const PodRange& range : wanted.ranges) cuts.insert({range.first, range.end});
    }
    std::vector<PodSet> split;
    split.reserve(sets_.size() + cuts.size());
    std::map<std::int64_t, PodSet*> pieces;
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      PodSet* piece = &split.emplace_back(std::move(sets_[set]));
      std::int64_t first = starts_[set];
      if (piece->replicas > 0) pieces[first] = piece;
      for (auto cut = cuts.upper_bound(first); cut != cuts.end() && *cut < starts_[set + 1]; ++cut) {
        piece->replicas = *cut - first;
        pieces[first = *cut] = piece = &split.emplace_back(*piece);
        piece->replicas = starts_[set + 1] - first;
        piece->continues = true;
        piece->running = piece->staying = piece->superseded = {};
      }
    }
    sets_ = std::move(split);
    return pieces;
  }

  // Keeping the anchors apart keeps the groups apart, and all anchors share that one term.
  void tie(PodSet& pods, const WantedTie& wanted, bool is_anchor) const {
    pods.ties.push_back(wanted.tie);
    pods.ties.back().is_anchor = is_anchor;
    require_level(pods, wanted.tie.level);
    if (!is_anchor) return;
    pods.labels[wanted.tie.label()] = "true";
    if (!wanted.tie.exclusive) return;
    pods.labels[wanted.shunned] = "new";
    Selector shunned{{.key = wanted.shunned, .op = Requirement::Operator::exists}};
    if (wanted.shunned == job_key && priorities_.size() > 1 && pods.labels.contains(job_priority)) {
      pods.ties.back().among = value_of(pods.labels, job_priority);
      shunned.push_back({.key = std::string(job_priority), .values = {pods.ties.back().among}});
    }
    pods.spec.anti_affinity.push_back(
        {.pods = std::move(shunned),
         .namespace_selector = wanted.across_namespaces ? std::optional(Selector{}) : std::nullopt,
         .topology_key = wanted.tie.level});
  }

  const ClusterState& cluster_;
  std::vector<PodSet>& sets_;
  Findings& findings_;
  std::set<std::string> priorities_;
  std::vector<std::int64_t> starts_{0};  // by set
  std::vector<WantedTie> wanted_;
  std::map<std::string, std::size_t> places_;
  std::set<const Demand*> given_up_;
};

// A group that has a domain to itself keeps out the pods of those that ask for none too.
void label_other_groups(PodSet& pods) {
  const Grouping& grouping = *pods.demand->grouping;
  if (!grouping.label.empty() && grouping.exclusive_level.empty()) pods.labels.try_emplace(grouping.label, "new");
  if (!grouping.subgroup_label.empty() && grouping.subgroup_size > 0 && grouping.subgroup_level.empty())
    pods.labels.try_emplace(grouping.subgroup_label, "new");
}

}  // namespace

void tie_to_domains(const ClusterState& cluster, const rules::Gangs& gangs, std::vector<PodSet>& sets,
                    Findings& findings) {
  std::ranges::for_each(sets, label_other_groups);
  TieFinder finder(cluster, sets, findings);
  for (std::size_t first = 0; first < sets.size(); first = end_of_workload(sets, first)) finder.add_template(first);
  for (const rules::Gang& gang : gangs.among(sets)) finder.add_gang(gang);
  finder.apply();
}

}  // namespace gpupool::planning
