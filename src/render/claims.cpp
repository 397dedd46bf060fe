#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "model/names.hpp"
#include "render/pod_spec.hpp"

namespace gpupool::render {
namespace {

constexpr const char* claim_request_name = "gpu";

Json device_request_json(const DeviceRequest& request) {
  Json json = {{"deviceClassName", request.device_class}, {"allocationMode", request.all ? "All" : "ExactCount"}};
  if (!request.all) json["count"] = request.count;
  for (const std::string& expression : request.selectors) {
    json["selectors"].push_back({{"cel", {{"expression", expression}}}});
  }
  for (const auto& [name, amount] : request.capacity) json["capacity"]["requests"][name] = format_amount(name, amount);
  return json;
}

Json claim_request_json(const std::vector<DeviceRequest>& alternatives) {
  Json request = {{"name", claim_request_name}};
  if (alternatives.size() == 1) {
    request["exactly"] = device_request_json(alternatives.front());
    return request;
  }
  for (std::size_t i = 0; i < alternatives.size(); ++i) {
    Json alternative = {{"name", "choice-" + std::to_string(i + 1)}};
    alternative.update(device_request_json(alternatives[i]));
    request["firstAvailable"].push_back(alternative);
  }
  return request;
}

Json mps_claim_config(const GpuMemory& memory) {
  const std::string limit = format_amount("memory", memory.size.value * bytes_per_mebibyte);
  const Json parameters = {
      {"apiVersion", "resource.nvidia.com/v1beta1"},
      {"kind", "GpuConfig"},
      {"sharing", {{"strategy", "MPS"}, {"mpsConfig", {{"defaultPinnedDeviceMemoryLimit", limit}}}}}};
  return {{"requests", {claim_request_name}}, {"opaque", {{"driver", names::dra_driver}, {"parameters", parameters}}}};
}

// Short enough for a label, and of the characters that a name may have.
std::string claim_template_stem(const Demand& demand) {
  constexpr std::size_t longest = 50;
  std::string stem = lower_case(display_name(demand)).substr(0, longest);
  std::ranges::replace_if(
      stem, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '-');
  return stem;
}

}  // namespace

Json claim_template(const WorkloadPlan& workload, DraSharing sharing) {
  Json devices = {{"requests", Json::array({claim_request_json(workload.claim)})}};
  const auto* memory = std::get_if<GpuMemory>(&workload.demand.gpu);
  if (sharing == DraSharing::mps && memory != nullptr) devices["config"].push_back(mps_claim_config(*memory));
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceClaimTemplate"},
          {"metadata",
           {{"name", claim_template_stem(workload.demand) + "-gpu-" + short_hash(devices.dump())},
            {"namespace", workload.demand.workload.ns},
            {"labels", {{names::managed_by, "gpupool"}}}}},
          {"spec", {{"spec", {{"devices", devices}}}}}};
}

}  // namespace gpupool::render
