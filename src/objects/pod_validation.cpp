#include "objects/pod_validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "objects/core.hpp"

namespace gpupool::objects {
namespace {

constexpr std::string_view hard_terms = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view soft_terms = "preferredDuringSchedulingIgnoredDuringExecution";

class PodValidator {
 public:
  explicit PodValidator(const PodTemplate& found) : found_(found), spec_(found.spec()) {}

  std::vector<InvalidField> faults() && { return std::move(faults_); }

  void check_pod() {
    labels(found_.metadata()["labels"]);
    labels(spec_["nodeSelector"]);
    node_affinity(spec_["affinity"]["nodeAffinity"]);
    pod_affinity(spec_["affinity"]["podAffinity"]);
    pod_affinity(spec_["affinity"]["podAntiAffinity"]);
    spread();
    for (const doc::Value one : spec_["tolerations"].items()) toleration(one);
    for (const doc::Value container : found_.containers()) resources(container["resources"]);
    pod_resources(spec_["resources"]);
    host_ports();
    if (!spec_["nodeName"].view().empty() && !spec_["schedulingGates"].items().empty())
      refuse(spec_["nodeName"], "cannot be set beside schedulingGates");
    if (!spec_["ephemeralContainers"].items().empty())
      refuse(spec_["ephemeralContainers"], "cannot be set on a new pod");
  }

  // What Kubernetes' own controllers demand of their templates.
  void check_controller(const Demand& demand) {
    if (demand.workload.kind == "Pod") return;
    if (!demand.pod_selector && !demand.batch && !demand.pod_labels.empty() &&
        demand.workload.kind != "ReplicationController")
      faults_.push_back({"spec.selector", "is missing"});
    if (demand.pod_selector && !matches(*demand.pod_selector, demand.pod_labels))
      faults_.push_back({"spec.selector", "does not match the template's labels"});
    if (const doc::Value policy = spec_["restartPolicy"])
      demand.batch ? one_of(policy, {"OnFailure", "Never"}) : one_of(policy, {"Always"});
    if (!demand.batch && spec_["activeDeadlineSeconds"])
      refuse(spec_["activeDeadlineSeconds"], "is only for Jobs and plain pods");
  }

 private:
  enum class Values { of_labels, any_text };

  void refuse(doc::Value value, std::string fault) { faults_.push_back({value.path(), std::move(fault)}); }

  void one_of(doc::Value value, const std::vector<std::string>& words) {
    if (std::ranges::count(words, value.view()) == 0)
      refuse(value, fmt::format("is '{}', and must be {}", value.view(), join(words, " or ")));
  }

  void label_key(doc::Value place, std::string_view key) {
    if (!is_label_key(key)) refuse(place, fmt::format("has the key '{}', which no label can have", key));
  }

  void label_value(doc::Value value, Values allowed = Values::of_labels) {
    if (value && value.type() != doc::Value::Type::string) {
      refuse(value, fmt::format("must be text: write \"{}\" in quotes", value.view()));
    } else if (allowed == Values::of_labels && !value.view().empty() && !is_label_value(value.view())) {
      refuse(value, fmt::format("is '{:.70}', which no label can be", value.view()));
    }
  }

  void labels(doc::Value map) {
    for (const doc::Member& label : map.members()) {
      label_key(map, label.key);
      label_value(label.value);
    }
  }

  void requirements(doc::Value list, const std::vector<std::string>& operators, Values allowed = Values::of_labels) {
    for (const doc::Value item : list.items()) {
      const std::string_view word = item["operator"].view();
      const std::vector<doc::Value> values = item["values"].items();
      label_key(item, item["key"].view());
      one_of(item["operator"], operators);
      if (word.ends_with("In") && values.empty()) refuse(item, fmt::format("needs values for {}", word));
      if (contains(word, "Exist") && !values.empty()) refuse(item, fmt::format("takes no values for {}", word));
      if ((word == "Gt" || word == "Lt") && values.size() != 1)
        refuse(item, fmt::format("needs exactly one value for {}", word));
      for (const doc::Value value : values) label_value(value, allowed);
    }
  }

  void selector(doc::Value value) {
    labels(value["matchLabels"]);
    requirements(value["matchExpressions"], {"In", "NotIn", "Exists", "DoesNotExist"});
  }

  void weight(doc::Value term) {
    const std::int64_t given = parse_integer(term["weight"].view()).value_or(0);
    if (given < 1 || given > 100) refuse(term, "needs a weight from 1 to 100");
  }

  void node_term(doc::Value term, Values allowed) {
    requirements(term["matchExpressions"], {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}, allowed);
    for (const doc::Value field : term["matchFields"].items()) {
      one_of(field["key"], {"metadata.name"});
      one_of(field["operator"], {"In", "NotIn"});
      if (field["values"].items().size() != 1) refuse(field, "needs exactly one value");
    }
  }

  void node_affinity(doc::Value affinity) {
    const std::vector<doc::Value> terms = affinity[hard_terms]["nodeSelectorTerms"].items();
    if (affinity[hard_terms] && terms.empty()) refuse(affinity[hard_terms], "needs at least one of nodeSelectorTerms");
    for (const doc::Value term : terms) node_term(term, Values::of_labels);
    for (const doc::Value term : affinity[soft_terms].items()) {
      weight(term);
      node_term(term["preference"], Values::any_text);
    }
  }

  // The server adds each of these keys that the pod has to the selector, and then refuses one that is there twice.
  void label_keys(doc::Value term) {
    const std::vector<std::string> matched = term["matchLabelKeys"].texts();
    const std::vector<std::string> mismatched = term["mismatchLabelKeys"].texts();
    const doc::Value own = term["labelSelector"];
    if (!own && matched.size() + mismatched.size() > 0) refuse(term, "needs a labelSelector beside its label keys");
    for (const std::string& key : mismatched) label_key(term, key);
    for (const std::string& key : matched) {
      label_key(term, key);
      const auto names_it = [&](doc::Value item) { return item["key"].view() == key; };
      const bool selected = own["matchLabels"][key] || std::ranges::any_of(own["matchExpressions"].items(), names_it);
      if (std::ranges::count(mismatched, key) > 0 || (selected && found_.metadata()["labels"][key]))
        refuse(term, fmt::format("names {} in matchLabelKeys, and selects on it in another way too", key));
    }
  }

  void pod_term(doc::Value term) {
    if (!is_label_key(term["topologyKey"].view())) refuse(term, "needs a node's label as its topologyKey");
    selector(term["labelSelector"]);
    selector(term["namespaceSelector"]);
    for (const doc::Value ns : term["namespaces"].items()) {
      if (!is_label_value(ns.view()) ||
          ns.view().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string_view::npos)
        refuse(ns, "is no namespace's name");
    }
    label_keys(term);
  }

  void pod_affinity(doc::Value affinity) {
    for (const doc::Value term : affinity[hard_terms].items()) pod_term(term);
    for (const doc::Value term : affinity[soft_terms].items()) {
      weight(term);
      pod_term(term["podAffinityTerm"]);
    }
  }

  void spread() {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const doc::Value one : spec_["topologySpreadConstraints"].items()) {
      const std::string_view action = one["whenUnsatisfiable"].view();
      if (one["maxSkew"].integer() < 1) refuse(one, "needs a maxSkew of 1 or more");
      if (one["topologyKey"].view().empty()) refuse(one, "needs a topologyKey");
      if (action != "DoNotSchedule" && action != "ScheduleAnyway")
        refuse(one, "needs whenUnsatisfiable: DoNotSchedule or ScheduleAnyway");
      if (!seen.emplace(one["topologyKey"].view(), action).second)
        refuse(one, "repeats the topologyKey and whenUnsatisfiable of an earlier one");
      if (one["minDomains"] && (one["minDomains"].integer() < 1 || action != "DoNotSchedule"))
        refuse(one["minDomains"], "must be 1 or more, and is only for DoNotSchedule");
      for (const char* policy : {"nodeAffinityPolicy", "nodeTaintsPolicy"}) {
        if (one[policy]) one_of(one[policy], {"Honor", "Ignore"});
      }
      selector(one["labelSelector"]);
      label_keys(one);
    }
  }

  void toleration(doc::Value one) {
    const std::string_view word = one["operator"].view();
    if (!word.empty() && word != "Gt" && word != "Lt") one_of(one["operator"], {"Equal", "Exists"});
    if (!one["key"].view().empty()) label_key(one, one["key"].view());
    if (one["key"].view().empty() && word != "Exists") refuse(one, "needs a key, or the operator Exists");
    if (word == "Exists" && !one["value"].view().empty()) refuse(one, "takes no value for Exists");
    label_value(one["value"]);
    if (!one["effect"].view().empty()) one_of(one["effect"], {"NoSchedule", "PreferNoSchedule", "NoExecute"});
    if (one["tolerationSeconds"] && one["effect"].view() != "NoExecute")
      refuse(one, "needs the effect NoExecute beside tolerationSeconds");
  }

  void amount(const doc::Member& entry) {
    constexpr std::string_view huge_pages = "hugepages-";
    const std::string_view name = entry.key;
    const Quantity given = parse_quantity(trim(entry.value.view())).value_or(Quantity{});
    if (name.starts_with(huge_pages)) {
      const std::int64_t page = parse_quantity(name.substr(huge_pages.size())).value_or(Quantity{}).units;
      if (page <= 0 || given.units % page != 0) refuse(entry.value, "is not a whole number of pages");
    } else if (!contains(name, "/")) {
      if (name != "cpu" && name != "memory" && name != "ephemeral-storage")
        refuse(entry.value, "is not a resource of containers; a device's name has a domain, as in nvidia.com/gpu");
    } else if (!is_label_key(name) || name.starts_with("requests.")) {
      refuse(entry.value, "is not a resource's name");
    } else if (!given.whole && !contains(name, "kubernetes.io/")) {
      refuse(entry.value, "must be a whole number");
    }
  }

  void resources(doc::Value given) {
    for (const char* section : {"limits", "requests"}) {
      for (const doc::Member& entry : given[section].members()) amount(entry);
    }
    const std::vector<doc::Value> claims = spec_["resourceClaims"].items();
    for (const doc::Value claim : given["claims"].items()) {
      if (std::ranges::none_of(claims, [&](doc::Value one) { return one["name"].view() == claim["name"].view(); }))
        refuse(claim, "names no entry of the pod's resourceClaims");
    }
  }

  void pod_resources(doc::Value given) {
    for (const char* section : {"limits", "requests"}) {
      for (const doc::Member& entry : given[section].members()) {
        if (entry.key != "cpu" && entry.key != "memory" && !entry.key.starts_with("hugepages-"))
          refuse(entry.value, "belongs in a container: a pod as a whole takes only cpu, memory and huge pages");
      }
    }
    if (!given["claims"].items().empty()) refuse(given["claims"], "belongs in a container");
  }

  void host_ports() {
    const bool on_host = spec_["hostNetwork"].boolean();
    std::set<std::string> taken;
    for (const doc::Value container : spec_["containers"].items()) {
      for (const doc::Value port : container["ports"].items()) {
        const std::int64_t stated = port["hostPort"].integer();
        const std::int64_t number = on_host ? port["containerPort"].integer() : stated;
        if (stated != 0 && stated != number)
          refuse(port, "needs its hostPort equal to containerPort under hostNetwork");
        const std::string key = fmt::format("{}/{}/{}", port["hostIP"].view(), port["protocol"].text("TCP"), number);
        if (number != 0 && !taken.insert(key).second) refuse(port, "takes a host port that the pod has taken already");
      }
    }
  }

  const PodTemplate& found_;
  doc::Value spec_;
  std::vector<InvalidField> faults_;
};

}  // namespace

std::vector<InvalidField> invalid_fields(const PodTemplate& found, const Demand& demand, TemplateFacts::Maker maker) {
  PodValidator validator(found);
  validator.check_pod();
  if (maker == TemplateFacts::Maker::kubernetes) validator.check_controller(demand);
  return std::move(validator).faults();
}

}  // namespace gpupool::objects
