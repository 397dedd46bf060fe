#include "objects/grouping.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace gpupool::objects {
namespace {

// "prefill" for both "prefill" and "prefill/worker". The part of a role that the user has named stays whole.
std::string unit_of_template(const PodTemplate& found) {
  std::vector<std::string> words = split(found.rule->role, '/');
  for (const char* word : {"leader", "worker", "main", "predictor"}) std::erase(words, word);
  return join(words, "/") + found.role.substr(std::min(found.rule->role.size(), found.role.size()));
}

Labels gang_annotations_of(doc::Value object) {
  Labels kept;
  for (const doc::Member& annotation : object["metadata"]["annotations"].members()) {
    if (std::ranges::count(names::gang_annotations, annotation.key) > 0)
      kept.emplace(annotation.key, annotation.value.view());
  }
  return kept;
}

}  // namespace

void set_groupings(std::vector<Demand>& demands, const GroupRule& rule, doc::Value object,
                   const std::vector<PodTemplate>& templates) {
  struct Unit {
    std::int64_t replicas = INT64_MAX;
    std::int64_t pods = 0;
  };
  std::map<std::string, Unit> units;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    if (demands[i].replicas == 0) continue;
    const std::int64_t size = evaluate(templates[i].rule->size, templates[i].scope).value_or(1);
    Unit& unit = units[unit_of_template(templates[i])];
    unit.replicas = std::min(unit.replicas, demands[i].replicas / std::max<std::int64_t>(size, 1));
    unit.pods += demands[i].replicas;
  }

  const Labels annotations = gang_annotations_of(object);
  for (std::size_t i = 0; i < demands.size(); ++i) {
    const Scope& scope = templates[i].scope;
    const auto text = [&](const Expression& value) { return build(value, scope).text; };
    Grouping grouping{.exclusive_level = text(rule.exclusive_level),
                      .label = rule.label,
                      .across_namespaces = rule.across_namespaces,
                      .subgroup_level = text(rule.subgroup_level),
                      .subgroup_label = rule.subgroup_label,
                      .subgroup_size = evaluate(rule.subgroup_size, scope).value_or(0),
                      .subgroups_skip_leader = holds(rule.subgroups_skip_leader, scope),
                      .queue = text(rule.queue),
                      .min_pods = evaluate(rule.min_pods, scope),
                      .min_of_role = evaluate(rule.min_of_role, scope),
                      .annotations = annotations};
    const std::string name = unit_of_template(templates[i]);
    const Unit& unit = units[name];
    if (demands[i].replicas > 0 && (unit.pods > unit.replicas || !rule.label.empty())) {
      grouping.span = rule.span;
      grouping.unit = name;
      grouping.size = std::max<std::int64_t>(demands[i].replicas / std::max<std::int64_t>(unit.replicas, 1), 1);
    }
    if (rule.span == Grouping::Span::workload) grouping.span = rule.span;
    demands[i].grouping = Rare(std::move(grouping));
  }
}

}  // namespace gpupool::objects
