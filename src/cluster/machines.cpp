#include "cluster/machines.hpp"

#include <re2/re2.h>

#include <map>
#include <unordered_map>

#include "base/text.hpp"
#include "cluster_data.hpp"
#include "doc/value.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

struct MachineTable {
  std::map<std::string, CardType> cards;
  std::vector<Machine> machines;
  std::unordered_map<std::string, const Machine*> by_name;
  std::unordered_map<std::string, const CardType*> by_label;
  std::unordered_map<std::string, std::int64_t> vgpu_boards;

  MachineTable() {
    const doc::Stream file = doc::parse(std::string(embedded::machines_yaml()), "the built-in machines");
    for (const doc::Member& card : file.root()["cards"].members()) add_card(std::string(card.key), card.value);
    using enum Machine::Cloud;
    for (const auto& [key, cloud] : {std::pair("aws", aws), std::pair("azure", azure), std::pair("gcp", gcp)}) {
      for (const doc::Value family : file.root()[key].items()) add_family(cloud, family);
    }
    for (const Machine& machine : machines) by_name[lower_case(machine.name)] = &machine;
    for (const doc::Member& board : file.root()["vgpu_boards"].members())
      vgpu_boards[lower_case(board.key)] = board.value.integer();
  }

  void add_card(const std::string& id, doc::Value row) {
    CardType& card = cards[id] = {.product = row["product"].text(),
                                  .resource = row["resource"].text(names::nvidia_gpu),
                                  .cores = row["cores"].integer(),
                                  .labels = row["labels"].texts()};
    if (row["memory_mib"]) card.memory = Mebibytes{row["memory_mib"].integer()};
    for (const std::string& label : card.labels) by_label[lower_case(label)] = &card;
  }

  void add_family(Machine::Cloud cloud, doc::Value family) {
    std::vector<doc::Value> in_karpenter = family["karpenter"].items();
    in_karpenter.resize(2);
    for (const doc::Member& size : family["sizes"].members()) {
      const std::vector<doc::Value> figures = size.value.items();
      const std::vector<std::string> fraction = split(figures.at(0).view(), '/');
      machines.push_back({.name = std::string(size.key),
                          .cloud = cloud,
                          .card = &cards.at(family["card"].text()),
                          .devices = parse_integer(fraction.front()).value_or(0),
                          .parts = fraction.size() > 1 ? parse_integer(fraction.back()).value_or(1) : 1,
                          .cpus = figures.at(1).integer(),
                          .gibibytes = figures.at(2).integer(),
                          .arch = family["arch"].text("amd64"),
                          .karpenter_name = in_karpenter[0].text(),
                          .karpenter_mebibytes = in_karpenter[1].integer()});
    }
  }
};

const MachineTable& machine_table() {
  static const MachineTable table;
  return table;
}

template <class Value>
Value entry_named(const std::unordered_map<std::string, Value>& entries, std::string_view name) {
  const auto found = entries.find(lower_case(name));
  return found == entries.end() ? Value{} : found->second;
}

}  // namespace

const std::vector<Machine>& known_machines() { return machine_table().machines; }

const Machine* machine_named(std::string_view instance_type) {
  // SageMaker HyperPod's nodes have EC2's types behind this prefix.
  if (instance_type.starts_with("ml.")) instance_type.remove_prefix(3);
  return instance_type.empty() ? nullptr : entry_named(machine_table().by_name, instance_type);
}

const Machine* machine_of(const Node& node) { return machine_named(instance_type_of(node)); }

const CardType* card_labelled(std::string_view label) {
  return label.empty() ? nullptr : entry_named(machine_table().by_label, label);
}

std::optional<std::int64_t> vgpu_board_gibibytes(std::string_view board) {
  const std::int64_t gibibytes = entry_named(machine_table().vgpu_boards, board);
  return gibibytes > 0 ? std::optional(gibibytes) : std::nullopt;
}

std::string_view instance_type_of(const Node& node) {
  const std::string_view type = value_of(node.labels, names::instance_type);
  return type.empty() ? value_of(node.labels, "beta.kubernetes.io/instance-type") : type;
}

bool is_machine_without_gpus(const Node& node) {
  // GCP's n1 is not among them: cards can be attached to it.
  static const RE2 families(R"([cdhimrtxz]\d[\w-]*\.(nano|micro|small|medium|\d*x?large|metal.*))"
                            R"(|(?i:standard_[^n].*))"
                            R"(|([cemtz]\d|n[2-9])[ad]?-(standard|highmem|highcpu|custom|micro|small|medium).*)");
  return RE2::FullMatch(std::string(instance_type_of(node)), families);
}

}  // namespace gpupool
