// Asks the files of vendors/ what a node's cards and units are, the one that knows best first.
#include "cluster/inventory.hpp"
#include "cluster/vendors/evidence.hpp"
#include "cluster/vendors/vendors.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

Cards labelled_cards(const Node& node, const MigCatalog& catalog) {
  using namespace vendors;
  const auto says_something = [](const Cards& cards) { return cards.count || !cards.product.empty(); };
  if (Cards cards = feature_discovery_cards(node, catalog); says_something(cards)) return cards;
  if (Cards cards = sharing_layer_cards(node); says_something(cards)) return cards;

  // CoreWeave sets GKE's label too, with values of its own.
  if (Cards cards = coreweave_cards(node, catalog); says_something(cards)) return cards;
  if (node.labels.contains(names::gke_accelerator)) return gke_cards(node, catalog);
  if (Cards cards = karpenter_cards(node); says_something(cards)) return cards;
  if (Cards cards = amd_cards(node); says_something(cards)) return cards;
  if (Cards cards = accelerator_cards(node); says_something(cards)) return cards;
  return intel_cards(node);
}

Unit unit_of_device(const Node& node, std::string_view resource, const Cards& cards) {
  using namespace vendors;
  if (is_other_accelerator(resource)) return accelerator_unit(node, resource);
  if (resource.starts_with(names::intel_prefix)) return intel_unit(node, resource);
  if (resource.starts_with("amd.com/")) return amd_unit(node, resource, cards);
  if (const auto profile = mig_profile_of(resource)) return mixed_strategy_unit(node, resource, *profile, cards);

  if (auto unit = sharing_layer_unit(node, resource, cards)) return *unit;

  if (auto unit = resource == names::nvidia_gpu ? gke_unit(node, cards) : std::nullopt) return *unit;
  if (resource == names::nvidia_gpu || resource == "nvidia.com/gpu.shared")
    return nvidia_gpu_unit(node, resource, cards);
  if (resource.ends_with(".shared")) return {.kind = UnitKind::time_sliced};
  if (auto unit = vgpu_unit_on_host(resource)) return *unit;
  // A name of the administrator's own choosing is whole when there is exactly one for each card.
  if (cards.count == advertised_units(node, resource) && advertised_units(node, names::nvidia_gpu) == 0) {
    return {.kind = UnitKind::whole, .memory = cards.memory};
  }
  return doubtful_unit("no label says what a unit of this resource is");
}

}  // namespace

bool vendors::names_a_part(std::string_view resource) {
  const auto vgpu = vgpu_unit_on_host(resource);
  return resource == names::neuron_core || (vgpu && vgpu->kind != UnitKind::whole) ||
         (resource.starts_with("amd.com/") && amd_unit({}, resource, {}).kind == UnitKind::shared);
}

Cards cards_of(const Node& node, const MigCatalog& catalog) {
  Cards cards = labelled_cards(node, catalog);
  vendors::add_instance_type(cards, node, catalog);
  vendors::mark_vgpus(cards, node);
  return cards;
}

Unit classify_unit(const Node& node, std::string_view resource, const MigCatalog& catalog) {
  return classify_unit(node, resource, cards_of(node, catalog));
}

Unit classify_unit(const Node& node, std::string_view resource, const Cards& cards) {
  Unit unit = unit_of_device(node, resource, cards);
  if (cards.are_parts && unit.kind == UnitKind::whole) return vendors::part_unit(cards.parts_per_card, unit.memory);
  return unit;
}

}  // namespace gpupool
