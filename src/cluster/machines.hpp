// data/machines.yaml: the clouds' machines, and the cards in them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "model/node.hpp"

namespace gpupool {

struct CardType {
  std::string product;
  std::string resource;
  std::optional<Mebibytes> memory;
  std::int64_t cores = 0;           // of a Neuron device
  std::vector<std::string> labels;  // its names in the clouds' labels
};

struct Machine {
  enum class Cloud { aws, azure, gcp };
  std::string name;
  Cloud cloud = Cloud::aws;
  const CardType* card = nullptr;
  std::int64_t devices = 0;
  std::int64_t parts = 1;  // above 1, its device is one of so many parts of a card
  std::int64_t cpus = 0;
  std::int64_t gibibytes = 0;
  std::string arch;
  std::string karpenter_name;  // of the card, in Karpenter's labels
  std::int64_t karpenter_mebibytes = 0;
};

[[nodiscard]] const std::vector<Machine>& known_machines();
// These ignore case, and give null for what is not in the table.
[[nodiscard]] const Machine* machine_named(std::string_view instance_type);
[[nodiscard]] const Machine* machine_of(const Node& node);
[[nodiscard]] const CardType* card_labelled(std::string_view label);
[[nodiscard]] std::optional<std::int64_t> vgpu_board_gibibytes(std::string_view board);

// Empty where no label gives it.
[[nodiscard]] std::string_view instance_type_of(const Node& node);
// Of a family of AWS's, Azure's or GCP's that never has a GPU.
[[nodiscard]] bool is_machine_without_gpus(const Node& node);

}  // namespace gpupool
