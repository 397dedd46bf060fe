#include "model/resources.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

constexpr std::string_view mig_prefix = "nvidia.com/mig-";

std::string_view without_shared(std::string_view name) {
  constexpr std::string_view suffix = ".shared";
  return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name;
}

// The network operator uses the same domain, so not every name in it is a GPU.
bool is_nvidia_gpu_name(std::string_view name) {
  if (name.starts_with("mig-") || name.starts_with("gpu-") || name == "pgpu") return true;
  // Cards and vGPUs passed to virtual machines go by their PCI name: GA102GL_A10, NVIDIA_A10-12Q.
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z' && contains(name, "_") &&
         !contains(name, "NVSWITCH");
}

}  // namespace

std::int64_t amount_of(const Resources& resources, std::string_view name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

void add_to(Resources& total, const Resources& more, std::int64_t times) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const auto& [name, amount] : more) {
    std::int64_t& sum = total[name];
    const __int128 exact = static_cast<__int128>(amount) * times + sum;
    sum = static_cast<std::int64_t>(std::clamp<__int128>(exact, Limits::min(), Limits::max()));
  }
}

void raise_to(Resources& peak, const Resources& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

std::int64_t pods_that_fit(const Resources& requests, const Resources& free) {
  std::int64_t pods = 1'000'000;
  for (const auto& [name, amount] : requests) {
    if (amount > 0) pods = std::min(pods, amount_of(free, name) / amount);
  }
  return std::max<std::int64_t>(pods, 0);
}

std::string format_amount(std::string_view resource, std::int64_t amount) {
  if (resource == "cpu" || resource.ends_with(".cpu")) {
    return amount % 1000 == 0 ? std::to_string(amount / 1000) : std::to_string(amount) + "m";
  }
  const bool in_bytes = resource == "memory" || resource.ends_with(".memory") || resource.ends_with("storage") ||
                        contains(resource, "hugepages-");
  if (!in_bytes || amount == 0) return std::to_string(amount);
  constexpr std::array suffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi"};
  std::size_t step = 0;
  for (; amount % 1024 == 0 && step + 1 < suffixes.size(); ++step) amount /= 1024;
  return std::to_string(amount) + suffixes.at(step);
}

bool is_other_accelerator(std::string_view name) {
  return name == names::neuron || name == names::neuron_device || name == names::neuron_core || name == names::tpu ||
         name.starts_with("habana.ai/");
}

bool is_accelerator_driver(std::string_view driver) {
  return driver == "neuron.aws.com" || driver == "tpu.google.com" || driver == "gaudi.intel.com";
}

bool is_unknown_device(std::string_view name) {
  if (!contains(name, "/") || is_gpu_resource(name) || is_gpu_share_size(name)) return false;
  // Network ports and addresses, a virtual machine's helpers, and Kubernetes' and sharing layers' own accounts.
  constexpr std::array known{"kubernetes.io/", "vpc.amazonaws.com/",
                             "networking.",    "rdma",
                             "sriov",          "hostdev",
                             "mlnx",           "mellanox",
                             "infiniband",     "devices.kubevirt.io/",
                             "/fuse",          "/priority",
                             "volcano.sh/",    "koordinator.sh/"};
  return std::ranges::none_of(known, [&](const char* part) { return contains(name, part); });
}

bool is_gpu_resource(std::string_view name) {
  const auto slash = name.find('/');
  if (slash == std::string_view::npos) return false;
  const std::string_view domain = name.substr(0, slash);
  const std::string_view local = without_shared(name.substr(slash + 1));
  if (local == "gpu" || local == "vgpu" || local == "sgpu") return true;
  if (is_other_accelerator(name)) return true;
  if (domain == "nvidia.com") return is_nvidia_gpu_name(local) && !is_gpu_share_size(name);
  if (domain == "amd.com") return contains(local, "px_nps");
  if (domain == "gpu.intel.com") return local == "i915" || local == "xe";
  if (domain == "mig.das.com") return true;
  if (domain == "volcano.sh") return local == "vgpu-number" || local == "gpu-number";
  if (domain == "deviceclass.resource.kubernetes.io") return is_gpu_driver(local) || local == "mig.nvidia.com";
  // Alibaba's and Tencent's pods ask for no count at all, so the size of the share is the unit.
  return name == "aliyun.com/gpu-mem" || name == "tencent.com/vcuda-core" || name == "hygon.com/dcunum";
}

bool is_gpu_share_size(std::string_view name) {
  const auto slash = name.find('/');
  if (slash == std::string_view::npos || name == "aliyun.com/gpu-mem") return false;
  constexpr std::array parts{"gpumem",     "gpucores",   "gpu-mem",  "gpu-core",   "gpu-milli", "vcuda-memory",
                             "millicores", "dcumem",     "dcucores", "vmemory",    "vcore",     ".vMem",
                             ".vCore",     "gcu-memory", "gcu-core", "vxpu-memory"};
  if (name.starts_with("huawei.com/Ascend")) return name.ends_with("-memory") || name.ends_with("-core");
  return std::ranges::any_of(parts, [&](const char* part) { return contains(name.substr(slash), part); });
}

bool is_gpu_driver(std::string_view driver) {
  return is_accelerator_driver(driver) || driver.starts_with("gpu.") || driver.starts_with("hami-core-gpu.");
}

std::optional<std::string> mig_profile_of(std::string_view resource) {
  if (!resource.starts_with(mig_prefix)) return std::nullopt;
  const std::string_view profile = without_shared(resource.substr(mig_prefix.size()));
  if (profile.empty()) return std::nullopt;
  return std::string(profile);
}

std::string mig_resource(std::string_view profile) {
  std::string name = std::string(mig_prefix).append(profile);
  std::ranges::replace(name, '+', '.');
  return name;
}

}  // namespace gpupool
