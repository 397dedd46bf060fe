// A stand-in for libnvidia-ml.so.1. See machine.hpp for its settings.
#include <algorithm>
#include <cstring>

#include "machine.hpp"

namespace {

using fake::Gpu;
std::vector<Gpu> gpus;
bool initialised = false;

int status_of(const char* function, const Gpu* gpu = nullptr) {
  if (!initialised) return 1;
  return gpu != nullptr && gpu->number(function) != 0 ? gpu->number(function) : fake::injected(function);
}

int memory_status(const char* function, const Gpu* gpu) {
  if (gpu->number("integrated") != 0) return 3;
  return gpu->number("mig") != 0 && gpu->slice < 0 ? 4 : status_of(function, gpu);
}

int copy_text(int status, const std::string& text, char* buffer, unsigned size) {
  if (status != 0) return status;
  if (text.size() >= size) return 7;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return 0;
}

template <class T>
int give(int status, T* place, T value) {
  if (status == 0) *place = value;
  return status;
}

const Gpu* gpu_at(int index, int slice) {
  const auto found = std::ranges::find_if(gpus, [&](const Gpu& g) { return g.index == index && g.slice == slice; });
  return found == gpus.end() ? nullptr : &*found;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  gpus = fake::read_gpus();
  initialised = fake::injected(__func__) == 0;
  return fake::injected(__func__);
}

int nvmlShutdown() {
  initialised = false;
  return 0;
}

const char* nvmlErrorString(int status) { return status == 15 ? "GPU is lost" : "some NVML error"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  return give(status_of(__func__), count, static_cast<unsigned>(std::ranges::count(gpus, -1, &Gpu::slice)));
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** handle) {
  const Gpu* gpu = gpu_at(static_cast<int>(index), -1);
  return gpu == nullptr ? 2 : give(status_of(__func__, gpu), handle, gpu);
}

int nvmlDeviceGetName(const Gpu* gpu, char* buffer, unsigned size) {
  return copy_text(status_of(__func__, gpu), gpu->name(), buffer, size);
}

int nvmlDeviceGetUUID(const Gpu* gpu, char* buffer, unsigned size) {
  return copy_text(status_of(__func__, gpu), gpu->uuid(), buffer, size);
}

int nvmlDeviceGetMemoryInfo(const Gpu* gpu, std::uint64_t* memory) {
  if (const int status = memory_status(__func__, gpu)) return status;
  memory[0] = gpu->total();
  memory[2] = gpu->bytes("used") + gpu->bytes("reserved");
  memory[1] = memory[0] - memory[2];
  return 0;
}

int nvmlDeviceGetComputeMode(const Gpu* gpu, int* mode) {
  return give(status_of(__func__, gpu), mode, gpu->number("compute_mode"));
}

// Cards with the same `nvlink` are joined. Status 5 is "not supported".
int nvmlDeviceGetP2PStatus(const Gpu* gpu, const Gpu* peer, int capability, int* status) {
  const bool joined = capability == 2 && !gpu->text("nvlink").empty() && gpu->text("nvlink") == peer->text("nvlink");
  return give(status_of(__func__, gpu), status, joined ? 0 : 5);
}

int nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  return copy_text(status_of(__func__), "570.86.15", buffer, size);
}

#ifndef OLD_DRIVER
int nvmlDeviceGetPciInfo_v3(const Gpu* gpu, unsigned* info) {
  if (gpu->text("pci").empty()) return 3;
  return give(status_of(__func__, gpu), info + 7, static_cast<unsigned>(std::stoul(gpu->text("pci"), nullptr, 16)));
}

// Profiles are of the even kinds, and a profile's id is not its kind.
int nvmlDeviceGetGpuInstanceProfileInfoV(const Gpu* gpu, unsigned kind, unsigned* info) {
  if (info[0] != 0x02000098 || kind >= 18) return 2;
  if (const int status = status_of(__func__, gpu)) return status;
  const auto profiles = fake::pieces(gpu->text("profiles"), '/');
  if (kind % 2 == 1 || kind / 2 >= profiles.size()) return 3;
  const auto fields = fake::pieces(profiles[kind / 2], ':');
  info[1] = 100 + kind / 2;
  info[3] = static_cast<unsigned>(std::stoi(fields[1]));
  info[4] = static_cast<unsigned>(std::stoi(fields[2]));
  const std::uint64_t mebibytes = std::stoull(fields[3]);
  std::memcpy(info + 12, &mebibytes, sizeof mebibytes);
  return copy_text(0, "MIG " + fields[0], reinterpret_cast<char*>(info + 14), 96);
}

int nvmlDeviceGetGpuInstancePossiblePlacements_v2(const Gpu* gpu, unsigned id, unsigned* placements, unsigned* count) {
  if (const int status = status_of(__func__, gpu)) return status;
  const auto fields = fake::pieces(fake::pieces(gpu->text("profiles"), '/').at(id - 100), ':');
  *count = static_cast<unsigned>(fields[5].size());
  for (const char start : fields[5]) {
    *placements++ = static_cast<unsigned>(start - '0');
    *placements++ = static_cast<unsigned>(std::stoi(fields[4]));
  }
  return 0;
}

int nvmlDeviceGetMemoryInfo_v2(const Gpu* gpu, std::uint64_t* memory) {
  std::uint32_t version = 0;
  std::memcpy(&version, memory, sizeof version);
  if (version != 0x02000028) return 25;
  if (const int status = memory_status(__func__, gpu)) return status;
  memory[1] = gpu->total();
  memory[2] = gpu->bytes("reserved");
  memory[4] = gpu->bytes("used");
  memory[3] = memory[1] - memory[2] - memory[4];
  return 0;
}

int nvmlDeviceGetMigMode(const Gpu* gpu, unsigned* current, unsigned* pending) {
  if (const int status = status_of(__func__, gpu)) return status;
  if (gpu->text("mig").empty()) return 3;
  *current = *pending = static_cast<unsigned>(gpu->number("mig"));
  return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(const Gpu* gpu, unsigned* slots) {
  return give(status_of(__func__, gpu), slots, 7U);
}

// Slices sit in the odd slots, so that there are empty ones to step over.
int nvmlDeviceGetMigDeviceHandleByIndex(const Gpu* gpu, unsigned slot, const Gpu** handle) {
  const Gpu* slice = slot % 2 == 1 ? gpu_at(gpu->index, static_cast<int>(slot / 2)) : nullptr;
  return give(slice == nullptr ? 6 : 0, handle, slice);
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Gpu* gpu, unsigned* count, std::uint64_t* records) {
  if (const int status = status_of(__func__, gpu)) return status;
  const auto processes = fake::pieces(gpu->text("processes"), '/');
  const bool fits = processes.size() <= *count;
  *count = static_cast<unsigned>(processes.size());
  if (!fits) return 7;
  for (const std::string& process : processes) {
    const auto fields = fake::pieces(process, ':');
    *records++ = std::stoull(fields[0]);
    *records++ = fields.size() > 1 ? std::stoull(fields[1]) << 20 : ~0ULL;
    *records++ = ~0ULL;
  }
  return 0;
}

// As in driver 535.54, whose records have a fourth field here.
int nvmlDeviceGetComputeRunningProcesses_v3(const Gpu* gpu, unsigned* count, std::uint64_t* records) {
  const int status = nvmlDeviceGetComputeRunningProcesses_v2(gpu, count, records);
  for (std::size_t i = status == 0 ? *count : 0; i-- > 0;) {
    std::memmove(records + 4 * i, records + 3 * i, 3 * sizeof *records);
    records[4 * i + 3] = 0;
  }
  return status;
}
#endif
}
// NOLINTEND(readability-identifier-naming)
