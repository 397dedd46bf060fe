#include "local/nvml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "local/nvml_api.hpp"

namespace gpupool::local {
namespace nvml {

std::string describe(const Library& library, const char* function, int status) {
  const auto error_string = reinterpret_cast<const char* (*)(int)>(library.symbol("nvmlErrorString"));
  const char* text = error_string != nullptr ? error_string(status) : nullptr;
  return fmt::format("{}: {} (NVML status {})", function, text != nullptr ? text : "failed", status);
}

namespace {

struct Memory {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};

struct MemoryV2 {
  std::uint32_t version = 0x02000028;
  std::uint64_t total = 0;
  std::uint64_t reserved = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};

struct Process {
  std::uint32_t pid = 0;
  std::uint64_t used = 0;
  std::uint32_t gpu_instance = 0;
  std::uint32_t compute_instance = 0;
};
static_assert(sizeof(Memory) == 24 && sizeof(MemoryV2) == 40 && sizeof(Process) == 24);

constexpr EntryPoint<Handle, char*, unsigned> get_name{"nvmlDeviceGetName"};
constexpr EntryPoint<Handle, char*, unsigned> get_uuid{"nvmlDeviceGetUUID"};
constexpr EntryPoint<Handle, Memory*> get_memory{"nvmlDeviceGetMemoryInfo"};
constexpr EntryPoint<Handle, MemoryV2*> get_memory_v2{"nvmlDeviceGetMemoryInfo_v2"};
constexpr EntryPoint<Handle, int*> get_compute_mode{"nvmlDeviceGetComputeMode"};
constexpr EntryPoint<Handle, unsigned*, unsigned*> get_mig_mode{"nvmlDeviceGetMigMode"};
constexpr EntryPoint<Handle, unsigned*> get_mig_slots{"nvmlDeviceGetMaxMigDeviceCount"};
constexpr EntryPoint<Handle, unsigned, Handle*> get_mig_handle{"nvmlDeviceGetMigDeviceHandleByIndex"};
// _v2 first: drivers 535.43 to 535.86 write longer records through _v3.
constexpr EntryPoint<Handle, unsigned*, Process*> get_processes_v2{"nvmlDeviceGetComputeRunningProcesses_v2"};
constexpr EntryPoint<Handle, unsigned*, Process*> get_processes_v3{"nvmlDeviceGetComputeRunningProcesses_v3"};
constexpr EntryPoint<Handle, Handle, int, int*> get_peer_status{"nvmlDeviceGetP2PStatus"};

bool is_absent(int status) { return status == not_supported || status == function_not_found; }

// The driver writes all ones for a figure that it does not know.
std::int64_t known_bytes(std::uint64_t bytes) {
  return bytes > std::numeric_limits<std::int64_t>::max() ? 0 : static_cast<std::int64_t>(bytes);
}

// Fills in one device. A call that the device does not support leaves a gap; any other failure is its fault.
class Reader {
 public:
  Reader(const Library& library, Handle handle, Device& device) : library_(library), handle_(handle), device_(device) {}

  template <class... Parameters, class... Values>
  bool ask(const EntryPoint<Handle, Parameters...>& entry, Values... values) {
    const int status = library_.call(entry, handle_, values...);
    if (status != 0 && !is_absent(status) && device_.fault.empty()) {
      device_.fault = describe(library_, entry.name, status);
    }
    return status == 0;
  }

  std::string text(const EntryPoint<Handle, char*, unsigned>& entry) {
    constexpr unsigned size = 96;
    std::array<char, size + 1> buffer{};
    return ask(entry, buffer.data(), size) ? buffer.data() : "";
  }

  void read_use() {
    // Processes first: what one allocates between the two calls is then counted twice, not missed.
    read_processes();
    read_memory();
    int mode = 0;
    if (library_.call(get_compute_mode, handle_, &mode) == 0 && mode != 0) {
      device_.compute_mode = mode == 2 ? ComputeMode::prohibited : ComputeMode::one_process;
    }
  }

 private:
  void read_memory() {
    constexpr int gpu_lost = 15;
    constexpr int reset_required = 16;
    MemoryV2 newer;
    Memory memory;
    if (library_.call(get_memory_v2, handle_, &newer) == 0) {
      memory = {.total = newer.total, .free = newer.free, .used = newer.used + newer.reserved};
    } else if (const int status = library_.call(get_memory, handle_, &memory); status != 0) {
      if (status == gpu_lost || status == reset_required) device_.fault = describe(library_, get_memory.name, status);
      return;
    }
    const std::int64_t total = known_bytes(memory.total);
    if (total > 0) device_.memory = {total, std::max(known_bytes(memory.used), total - known_bytes(memory.free))};
  }

  void read_processes() {
    constexpr unsigned spare = 16;  // for processes that start between the two calls
    const auto& get_processes = library_.symbol(get_processes_v2.name) != nullptr ? get_processes_v2 : get_processes_v3;
    std::vector<Process> processes(spare);
    unsigned count = spare;
    int status = library_.call(get_processes, handle_, &count, processes.data());
    if (status == buffer_too_small) {
      count += spare;
      processes.resize(count);
      status = library_.call(get_processes, handle_, &count, processes.data());
    }
    processes.resize(status == 0 ? std::min<std::size_t>(count, processes.size()) : 0);
    for (const Process& process : processes) {
      device_.processes.push_back({static_cast<int>(process.pid), known_bytes(process.used)});
    }
  }

  const Library& library_;
  Handle handle_;
  Device& device_;
};

Devices slices_of(const Library& library, Handle card_handle, const Device& card) {
  Devices slices;
  unsigned slots = 0;
  if (library.call(get_mig_slots, card_handle, &slots) != 0) return slices;
  for (unsigned slot = 0; slot < slots; ++slot) {
    Handle handle = nullptr;
    if (library.call(get_mig_handle, card_handle, slot, &handle) != 0) continue;
    Device slice{.index = card.index, .uuid = card.uuid, .product = card.product, .mig = MigState::slice};
    Reader reader(library, handle, slice);
    slice.mig_uuid = reader.text(get_uuid);
    const std::string name = reader.text(get_name);  // "NVIDIA A100-SXM4-80GB MIG 1g.10gb"
    if (const auto mark = name.rfind("MIG "); mark != std::string::npos) slice.mig_profile = name.substr(mark + 4);
    reader.read_use();
    if (!slice.mig_uuid.empty()) slices.push_back(std::move(slice));
  }
  return slices;
}

Devices card_and_slices(const Library& library, unsigned index) {
  Device card{.index = static_cast<int>(index)};
  Handle handle = nullptr;
  if (const int status = library.call(get_handle, index, &handle); status != 0) {
    card.fault = describe(library, get_handle.name, status);
    return {card};
  }
  Reader reader(library, handle, card);
  card.uuid = reader.text(get_uuid);
  card.product = reader.text(get_name);
  unsigned current = 0;
  unsigned pending = 0;
  if (reader.ask(get_mig_mode, &current, &pending)) card.mig = current != 0 ? MigState::enabled : MigState::disabled;
  if (card.mig != MigState::enabled) {
    reader.read_use();
    return {card};
  }
  Devices devices = slices_of(library, handle, card);
  devices.insert(devices.begin(), card);
  return devices;
}

// This one question covers both a bridge between two cards and a switch among eight.
void add_nvlink_peers(const Library& library, Devices& devices) {
  constexpr int over_nvlink = 2;
  std::vector<std::pair<Device*, Handle>> cards;
  for (Device& device : devices) {
    Handle handle = nullptr;
    const bool is_whole = device.fault.empty() && device.mig != MigState::enabled && device.mig != MigState::slice;
    if (is_whole && library.call(get_handle, static_cast<unsigned>(device.index), &handle) == 0)
      cards.emplace_back(&device, handle);
  }
  for (const auto& [card, handle] : cards) {
    for (const auto& [peer, peer_handle] : cards) {
      int status = -1;
      if (card != peer && library.call(get_peer_status, handle, peer_handle, over_nvlink, &status) == 0 && status == 0)
        card->nvlink_peers.push_back(peer->index);
    }
  }
}

Observed<Devices> all_devices(const Library& library) {
  unsigned count = 0;
  if (const int status = library.call(get_count, &count); status != 0) {
    return Unobservable{describe(library, get_count.name, status)};
  }
  Devices devices;
  for (unsigned index = 0; index < count; ++index) {
    const Devices found = card_and_slices(library, index);
    devices.insert(devices.end(), found.begin(), found.end());
  }
  add_nvlink_peers(library, devices);
  return devices;
}

}  // namespace
}  // namespace nvml

std::optional<Observed<Devices>> read_nvml() {
  const Library library(nvml::file_name, nvml::function_not_found);
  const int status = library.call(nvml::init);
  if (status == nvml::function_not_found || status == nvml::library_not_found) return std::nullopt;
  if (status != 0) return Unobservable{nvml::describe(library, nvml::init.name, status)};
  Observed<Devices> devices = nvml::all_devices(library);
  library.call(nvml::shut_down);
  return devices;
}

}  // namespace gpupool::local
