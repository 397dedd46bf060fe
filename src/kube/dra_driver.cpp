#include "kube/dra_driver.hpp"

#include "base/text.hpp"

namespace gpupool::kube {

std::vector<std::string> dra_driver_gates(const Client& client) {
  std::vector<std::string> gates;
  const Listing installs = client.list("/apis/nvidia.com/v1alpha1/gpuclusters");
  for (const doc::Value install : installs.items) {
    for (const doc::Member& gate : install["spec"]["draDriver"]["featureGates"].members()) {
      if (gate.value.text() == "true") gates.emplace_back(gate.key);
    }
  }
  const Listing daemons = client.list("/apis/apps/v1/daemonsets");
  for (const doc::Value daemon : daemons.items) {
    if (!contains(daemon["metadata"]["name"].text(), "kubelet-plugin")) continue;
    for (const doc::Value container : daemon["spec"]["template"]["spec"]["containers"].items()) {
      for (const doc::Value variable : container["env"].items()) {
        if (variable["name"].text() != "FEATURE_GATES") continue;
        for (const std::string& setting : split(variable["value"].text(), ',')) {
          if (trim(setting).ends_with("=true")) gates.emplace_back(trim(setting.substr(0, setting.find('='))));
        }
      }
    }
  }
  return gates;
}

}  // namespace gpupool::kube
