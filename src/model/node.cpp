#include "model/node.hpp"

#include <algorithm>

#include "model/names.hpp"

namespace gpupool {
namespace {

bool tolerates(const Toleration& toleration, const Taint& taint) {
  return (toleration.effect.empty() || toleration.effect == taint.effect) &&
         (toleration.key.empty() || toleration.key == taint.key) &&
         (toleration.any_value || toleration.value == taint.value);
}

}  // namespace

const Taint* untolerated(const std::vector<Taint>& taints, const std::vector<Toleration>& tolerations) {
  for (const Taint& taint : taints) {
    if (taint.effect != "NoSchedule" && taint.effect != "NoExecute") continue;
    if (std::ranges::none_of(tolerations, [&](const Toleration& one) { return tolerates(one, taint); })) return &taint;
  }
  return nullptr;
}

std::string to_string(const Taint& taint) {
  return taint.key + (taint.value.empty() ? "" : "=" + taint.value) + ":" + taint.effect;
}

void uncordon(Node& node) {
  node.cordoned = false;
  std::erase_if(node.taints, [](const Taint& taint) { return taint.key == names::cordon_taint; });
}

}  // namespace gpupool
