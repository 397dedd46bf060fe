#include "cluster/instance_types.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

Labels aws_labels(const Machine& machine) {
  const std::string family = machine.name.substr(0, machine.name.find('.'));
  const std::size_t digit = family.find_first_of("0123456789");
  Labels facts{{"category", family.substr(0, digit)},
               {"generation", family.substr(digit, 1)},
               {"family", family},
               {"size", machine.name.substr(family.size() + 1)},
               {"cpu", std::to_string(machine.cpus)},
               {"memory", std::to_string(machine.gibibytes * 1024)}};
  const std::string& resource = machine.card->resource;
  const bool is_neuron = resource == names::neuron;
  const std::string stem = is_neuron ? "accelerator-" : "gpu-";
  facts[stem + "name"] = machine.karpenter_name;
  facts[stem + "manufacturer"] = resource.substr(0, resource.find('.'));
  facts[stem + "count"] = std::to_string(machine.parts > 1 ? 0 : machine.devices);
  if (!is_neuron) facts["gpu-memory"] = std::to_string(machine.karpenter_mebibytes / machine.parts);
  Labels labels;
  for (const auto& [fact, value] : facts) {
    labels["karpenter.k8s.aws/instance-" + fact] = value;
    labels["eks.amazonaws.com/instance-" + fact] = value;
  }
  return labels;
}

// Karpenter takes a machine with a part of a card for one without any, unless an overlay says otherwise.
InstanceType as_karpenter_sees(const Machine& machine) {
  InstanceType type = instance_type_for(machine);
  if (machine.cloud == Machine::Cloud::aws && machine.parts > 1) type.capacity.erase(machine.card->resource);
  return type;
}

bool asks_by_name(const NodePool& pool, const Machine& machine) {
  return std::ranges::any_of(pool.requirements, [&](const Requirement& requirement) {
    return requirement.op == Requirement::Operator::in &&
           (requirement.key == names::instance_type || requirement.key.ends_with("/sku-name")) &&
           std::ranges::count(requirement.values, machine.name) > 0;
  });
}

// Karpenter counts the cards of the machine, whatever the device plugin makes of them later.
InstanceType instance_type_like(const Node& node) {
  InstanceType type{.name = std::string(value_of(node.labels, names::instance_type))};
  for (const auto& [key, value] : node.labels) {
    if (contains(key, "/instance-") || contains(key, "/sku-") || key == "kubernetes.io/arch") type.labels[key] = value;
  }
  for (const auto& [name, amount] : node.capacity) {
    if (name == "cpu" || name == "memory" || name.ends_with(".com/gpu")) type.capacity[name] = amount;
  }
  for (const std::string_view prefix : names::instance_gpu_prefixes) {
    const auto label = [&](const char* field) { return value_of(node.labels, std::string(prefix) + field); };
    const auto count = parse_integer(label("count"));
    if (count && label("manufacturer") != "amd") type.capacity[std::string(names::nvidia_gpu)] = *count;
  }
  type.capacity["nodes"] = 1;
  return type;
}

bool names_gpu_machine(std::string_view key, const std::string& value) {
  if (key.ends_with("gpu-name")) return true;
  if (key.ends_with("/sku-family")) return value == "N";
  if (key != names::instance_type && !key.ends_with("/instance-family") && !key.ends_with("/sku-name")) return false;
  const bool numbered = value.size() > 1 && std::isdigit(static_cast<unsigned char>(value[1])) != 0;
  return value.starts_with("Standard_N") || contains(value, "gpu") ||
         (numbered && (value[0] == 'g' || value[0] == 'p'));
}

// The labels of GPU machines that the pool asks for by name and that are not among `known`.
std::vector<Labels> unknown_gpu_machines(const NodePool& pool, const std::vector<InstanceType>& known) {
  std::vector<Labels> machines;
  for (const Requirement& requirement : pool.requirements) {
    if (requirement.op != Requirement::Operator::in) continue;
    for (const std::string& value : requirement.values) {
      const auto is_it = [&](const InstanceType& type) { return value_of(type.labels, requirement.key) == value; };
      if (names_gpu_machine(requirement.key, value) && std::ranges::none_of(known, is_it))
        machines.push_back({{requirement.key, value}});
    }
  }
  return machines;
}

bool is_outside_aws(const NodePool& pool) {
  return (!pool.node_class.empty() && pool.node_class != "EC2NodeClass" && pool.node_class != "NodeClass") ||
         std::ranges::any_of(pool.requirements,
                             [](const Requirement& requirement) { return contains(requirement.key, "azure.com/"); });
}

bool is_meant_for_gpus(const NodePool& pool) {
  return amount_of(pool.limits, names::nvidia_gpu) > 0 ||
         std::ranges::count(pool.taints, names::nvidia_gpu, &Taint::key) > 0 ||
         std::ranges::any_of(pool.requirements,
                             [](const Requirement& requirement) { return contains(requirement.key, "-gpu-"); });
}

void add_assumed_types(std::vector<InstanceType>& types, const Labels& machine) {
  for (const int gpus : {1, 2, 4, 8}) {
    InstanceType& type = types.emplace_back(InstanceType{.labels = machine});
    type.capacity = {{std::string(names::nvidia_gpu), gpus}, {"nodes", 1}};
    for (const std::string_view prefix : names::instance_gpu_prefixes) {
      type.labels[std::string(prefix) + "count"] = std::to_string(gpus);
      type.labels[std::string(prefix) + "manufacturer"] = "nvidia";
    }
  }
}

void apply_overlays(const Snapshot& cluster, const NodePool& pool, InstanceType& type) {
  Labels labels = type.labels;
  labels.insert(pool.labels.begin(), pool.labels.end());
  labels[std::string(names::karpenter_pool)] = pool.name;
  for (const Requirement& requirement : pool.requirements) {
    if (requirement.op == Requirement::Operator::in && !requirement.values.empty())
      labels.emplace(requirement.key, requirement.values[0]);
  }
  for (const NodeOverlay& overlay : cluster.budgets.node_overlays) {
    if (!matches(overlay.requirements, labels)) continue;
    for (const auto& [name, amount] : overlay.capacity) type.capacity[name] = amount;
  }
}

}  // namespace

InstanceType instance_type_for(const Machine& machine) {
  InstanceType type{.name = machine.name,
                    .capacity = {{machine.card->resource, machine.devices},
                                 {"cpu", machine.cpus * 1000},
                                 {"memory", machine.gibibytes << 30},
                                 {"nodes", 1}}};
  if (machine.card->cores > 0) type.capacity[std::string(names::neuron_core)] = machine.devices * machine.card->cores;
  if (machine.cloud == Machine::Cloud::aws) type.labels = aws_labels(machine);
  if (machine.cloud == Machine::Cloud::azure) {
    type.labels = {{"karpenter.azure.com/sku-name", machine.name},
                   {"karpenter.azure.com/sku-family", "N"},
                   {"karpenter.azure.com/sku-gpu-count", std::to_string(machine.devices)}};
  }
  if (machine.cloud == Machine::Cloud::gcp)
    type.labels[std::string(names::gke_accelerator)] = machine.card->labels.at(0);
  type.labels[std::string(names::instance_type)] = machine.name;
  type.labels["kubernetes.io/arch"] = machine.arch;
  return type;
}

Resources allocatable_of(const InstanceType& type, Resources capacity) {
  if (type.capacity.contains("cpu")) capacity["cpu"] -= 100;
  if (type.capacity.contains("memory")) capacity["memory"] -= capacity["memory"] / 12;
  return capacity;
}

std::vector<InstanceType> instance_types_for(const Snapshot& cluster, const NodePool& pool) {
  std::vector<InstanceType> types;
  const bool on_aws = !is_outside_aws(pool);
  for (const Machine& machine : known_machines()) {
    if ((on_aws && machine.cloud == Machine::Cloud::aws) || asks_by_name(pool, machine))
      types.push_back(as_karpenter_sees(machine));
  }
  for (const Node& node : cluster.nodes) {
    if (value_of(node.labels, names::karpenter_pool) != pool.name) continue;
    InstanceType type = instance_type_like(node);
    if (std::ranges::count(types, type.name, &InstanceType::name) == 0) types.push_back(std::move(type));
  }
  std::vector<Labels> machines = unknown_gpu_machines(pool, types);
  if (machines.empty() && types.empty() && is_meant_for_gpus(pool)) machines.emplace_back();
  for (const Labels& machine : machines) add_assumed_types(types, machine);
  types.push_back({.capacity = {{"nodes", 1}}});
  for (InstanceType& type : types) apply_overlays(cluster, pool, type);
  return types;
}

}  // namespace gpupool
