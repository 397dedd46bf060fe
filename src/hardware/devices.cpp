#include "hardware/devices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "local/cuda.hpp"
#include "local/grants.hpp"

namespace gpupool::hardware {
namespace {

using local::Device;
using local::Devices;
using local::MigState;

std::int64_t mebibytes_in(std::int64_t bytes) { return bytes / bytes_per_mebibyte; }

// What a driver may keep of a card for itself.
std::int64_t most_reserve(const local::DeviceMemory& memory) {
  return std::max(std::int64_t{1} << 30, memory.total_bytes / 20);
}

std::optional<std::string> sign_of_use(const Device& device) {
  if (!device.processes.empty())
    return fmt::format("{} on it", device.processes.size() == 1 ? "a process is" : "processes are");
  // In a container, the processes of others show only as memory.
  if (device.integrated || !device.memory || device.memory->used_bytes <= most_reserve(*device.memory))
    return std::nullopt;
  return fmt::format("{} MiB of it are in use", mebibytes_in(device.memory->used_bytes));
}

const Device* same_device_in(const Devices& devices, const Device& device) {
  const auto found = std::ranges::find_if(
      devices, [&](const Device& other) { return other.index == device.index && other.mig_uuid == device.mig_uuid; });
  return found == devices.end() ? nullptr : &*found;
}

std::string mig_word(MigState state) {
  return state == MigState::unsupported ? "unsupported" : state == MigState::disabled ? "disabled" : "enabled";
}

// Collects where we and nvidia-smi differ. What either does not say is no difference.
struct Differences {
  void compare(const char* what, const std::string& ours, const std::string& theirs) {
    if (ours.empty() || theirs.empty()) return;
    compared.emplace_back(what);
    if (ours != theirs) found.push_back(fmt::format("its {} is {}, and nvidia-smi says {}", what, ours, theirs));
  }
  [[nodiscard]] std::string agreement() const { return join(compared, ", ") + " as in nvidia-smi"; }

  std::vector<std::string> compared;
  std::vector<std::string> found;
};

std::string total_of(const Device& device) {
  return device.memory && !device.integrated ? fmt::format("{} MiB", mebibytes_in(device.memory->total_bytes)) : "";
}

Check compare_one_shown(const Device& device, doc::Value shown, const Device& listed) {
  Differences differences;
  const bool is_slice = device.mig == MigState::slice;
  const std::string name = shown["name"].text();
  // CUDA adds the profile to a slice's name, and leaves "(nvgpu)" off a Jetson's.
  const auto product = [](const std::string& text) {
    return text.substr(0, std::min(text.find(" MIG "), text.find(" (nvgpu)")));
  };
  differences.compare("name", product(name), product(listed.product));
  differences.compare("compute capability", shown["computeCapability"].text(), listed.compute_capability);
  differences.compare("MIG mode", shown["mig"].text(), mig_word(listed.mig));
  if (is_slice) differences.compare("profile", shown["migProfile"].text(), listed.mig_profile);
  const std::int64_t total = shown["totalMemoryBytes"].integer();
  if (listed.memory && !device.integrated) {
    differences.compared.emplace_back("memory");
    const std::int64_t less = listed.memory->total_bytes - total;
    if (less < -bytes_per_mebibyte || less > most_reserve(*listed.memory)) {
      differences.found.push_back(
          fmt::format("its memory is {} MiB, and nvidia-smi says {}", mebibytes_in(total), total_of(listed)));
    }
  }
  if (!shown["freeMemoryBytes"]) differences.found.emplace_back("no CUDA context could be made on it");
  return judged("devices", name_of(device) + " in CUDA", differences.found,
                fmt::format("{}; {} MiB, {} multiprocessors", differences.agreement(), mebibytes_in(total),
                            shown["multiprocessors"].text("unknown")));
}

}  // namespace

std::string name_of(const Device& device) {
  return device.mig == MigState::slice ? fmt::format("{} of GPU {}", device.mig_profile, device.index)
                                       : local::label_of(device);
}

Choice choose_devices(const Devices& pool, bool even_busy) {
  Choice choice;
  for (const Device& device : pool) {
    const bool is_slice = device.mig == MigState::slice;
    if (is_slice && std::ranges::count(choice.slices, device.index, &Device::index) > 0) continue;
    const bool has_slices = std::ranges::count(pool, device.index, &Device::index) > 1;
    if (device.mig == MigState::enabled && has_slices) continue;
    const auto use = even_busy ? std::nullopt : sign_of_use(device);
    if (const auto unusable = local::why_unusable(device)) {
      choice.left_out.push_back(
          {"devices", name_of(device), device.fault.empty() ? Outcome::skipped : Outcome::failed, unusable->message});
    } else if (use) {
      choice.left_out.push_back({"devices", name_of(device), Outcome::skipped,
                                 fmt::format("nothing was run there, since {}; --even-busy does", *use)});
    } else {
      (is_slice ? choice.slices : choice.cards).push_back(device);
    }
  }
  return choice;
}

Checks compare_host(const Devices& host, const Devices& smi) {
  Checks checks;
  for (const Device& device : host) {
    if (!device.fault.empty()) continue;
    const Device* listed = same_device_in(smi, device);
    Differences differences;
    if (listed == nullptr) {
      differences.found.emplace_back("nvidia-smi does not list it");
    } else if (device.mig == MigState::slice) {
      differences.compare("profile", device.mig_profile, listed->mig_profile);
    } else {
      differences.compare("UUID", device.uuid, listed->uuid);
      differences.compare("name", device.product, listed->product);
      differences.compare("memory", total_of(device), total_of(*listed));
      differences.compare("MIG mode", mig_word(device.mig), mig_word(listed->mig));
    }
    checks.push_back(judged("devices", name_of(device) + " in NVML", differences.found, differences.agreement()));
  }
  for (const Device& listed : smi) {
    if (same_device_in(host, listed) == nullptr)
      checks.push_back({"devices", name_of(listed) + " in NVML", Outcome::failed, "only nvidia-smi lists it"});
  }
  return checks;
}

Checks compare_shown(const Devices& asked, const std::vector<doc::Value>& shown, const Devices* smi) {
  Checks checks;
  if (shown.size() > asked.size()) {
    checks.push_back(
        {"devices", "CUDA", Outcome::failed,
         fmt::format("it shows {} under a mask of {}", counted(std::ssize(shown), "device"), asked.size())});
  }
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const Device& device = asked[i];
    const std::string subject = name_of(device) + " in CUDA";
    const Device* listed = smi == nullptr ? nullptr : same_device_in(*smi, device);
    if (i >= shown.size()) {
      checks.push_back({"devices", subject, Outcome::failed, "'devices' does not show it"});
    } else if (!device.uuid.empty() && local::bare_uuid(shown[i]["uuid"].text()) != local::bare_uuid(device.id())) {
      checks.push_back(
          {"devices", subject, Outcome::failed,
           fmt::format("its UUID is {}, and the driver lists {}", shown[i]["uuid"].text("unknown"), device.id())});
    } else if (listed == nullptr) {
      checks.push_back(
          {"devices", subject, Outcome::skipped, "'devices' shows it, and nvidia-smi has nothing to compare"});
    } else {
      checks.push_back(compare_one_shown(device, shown[i], *listed));
    }
  }
  return checks;
}

}  // namespace gpupool::hardware
