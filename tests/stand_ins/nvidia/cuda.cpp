// A stand-in for libcuda.so.1. See machine.hpp for its settings. It does not execute PTX: a launch does on the CPU
// what the kernel is meant to do.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include "machine.hpp"

namespace {

using fake::Gpu;
std::vector<Gpu> visible;
pid_t initialised_in = 0;
const Gpu* current = nullptr;
std::vector<float> allocation;
constexpr std::uint64_t allocation_address = 0x7f0000001000;
int queued_steps = 0;
std::size_t queued_threads = 0;

fake::Settings driver() { return fake::Settings(fake::variable("FAKE_DRIVER")); }

int status_of(const char* function, const std::string& detail = {}) {
  if (const std::string log = driver().text("log"); !log.empty()) {
    std::ofstream(log, std::ios::app) << std::to_string(getpid()) + " " + function + detail + "\n";
  }
  return initialised_in != getpid() ? 3 : fake::injected(function);  // also after a fork
}

int context_status(const char* function, const std::string& detail = {}) {
  const int status = status_of(function, detail);
  return status == 0 && current == nullptr ? 201 : status;
}

template <class T>
int give(int status, T* place, T value) {
  if (status == 0) *place = value;
  return status;
}

std::vector<Gpu> masked_gpus() {
  std::vector<Gpu> all = fake::read_gpus();
  std::erase_if(all, [](const Gpu& gpu) { return gpu.number("mig") != 0 && gpu.slice < 0; });
  if (const auto order = fake::pieces(driver().text("cuda_order"), '/'); !order.empty()) {
    std::ranges::sort(all, {}, [&](const Gpu& gpu) { return std::ranges::find(order, std::to_string(gpu.index)); });
  }
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr || driver().number("ignore_mask") != 0) return all;
  std::vector<Gpu> shown;
  for (const std::string& entry : fake::pieces(fake::variable("CUDA_VISIBLE_DEVICES"), ',')) {
    const std::size_t before = shown.size();
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (entry == std::to_string(i) || (entry.find('-') == 3 && all[i].uuid().starts_with(entry)))
        shown.push_back(all[i]);
    }
    if (shown.size() == before) break;
  }
  return shown;
}

const Gpu& gpu_of(int device) { return visible.at(static_cast<std::size_t>(device - 100)); }

float spin(std::size_t thread) {
  float x = static_cast<float>(thread) * 1e-6F;
  for (int step = 0; step < queued_steps; ++step) x = std::fma(x, 1.000001F, 0.5F);
  return x;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned /*flags*/) {
  if (initialised_in == 0) initialised_in = getpid();
  if (const int status = status_of(__func__)) return status;
  visible = masked_gpus();
  return visible.empty() ? 100 : 0;
}

int cuGetErrorName(int status, const char** text) { return give(status == 999 ? 1 : 0, text, "CUDA_ERROR_FAKE"); }
int cuGetErrorString(int status, const char** text) { return give(status == 999 ? 1 : 0, text, "some CUDA error"); }
int cuDriverGetVersion(int* version) { return give(0, version, 12080); }
int cuDeviceGetCount(int* count) { return give(status_of(__func__), count, static_cast<int>(visible.size())); }

// A handle is not its ordinal, to catch whoever takes one for the other.
int cuDeviceGet(int* device, int ordinal) {
  return ordinal >= std::ssize(visible) ? 101 : give(status_of(__func__), device, ordinal + 100);
}

int cuDeviceGetName(char* buffer, int size, int device) {
  std::strncpy(buffer, gpu_of(device).text("cuda_name", gpu_of(device).name()).c_str(), static_cast<std::size_t>(size));
  return status_of(__func__);
}

#ifdef OLD_DRIVER
int cuDeviceGetUuid(char* bytes, int device) {
#else
int cuDeviceGetUuid_v2(char* bytes, int device) {
#endif
  std::memset(bytes, gpu_of(device).uuid_byte(), 16);
  return status_of(__func__);
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  const Gpu& gpu = gpu_of(device);
  return give<std::size_t>(status_of(__func__), bytes,
                           gpu.text("cuda_total").empty() ? gpu.total() : gpu.bytes("cuda_total"));
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const std::map<int, int> values{{16, 108},       {18, gpu_of(device).number("integrated")},
                                  {31, 1},         {38, 40 << 20},
                                  {39, 2048},      {40, 3},
                                  {75, 8},         {76, 6},
                                  {81, 164 << 10}, {82, 65536},
                                  {83, 0}};
  return values.contains(attribute) ? give(status_of(__func__), value, values.at(attribute)) : 1;
}

int cuDevicePrimaryCtxRetain(const Gpu** context, int device) {
  return give(status_of(__func__), context, &gpu_of(device));
}
int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return status_of(__func__); }
int cuCtxSetCurrent(const Gpu* context) { return give(status_of(__func__), &current, context); }

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  if (const int status = context_status(__func__)) return status;
  *total = current->total();
  *free = *total - current->bytes("used");
  return 0;
}

int cuMemAlloc_v2(std::uint64_t* pointer, std::size_t bytes) {
  allocation.assign(bytes / sizeof(float), 0);
  return give(context_status(__func__), pointer, allocation_address);
}

int cuMemFree_v2(std::uint64_t /*pointer*/) { return context_status(__func__); }

int cuMemcpyDtoH_v2(void* host, std::uint64_t pointer, std::size_t bytes) {
  if (pointer != allocation_address || bytes > allocation.size() * sizeof(float)) return 1;
  std::memcpy(host, allocation.data(), bytes);
  return context_status(__func__);
}

int cuModuleLoadDataEx(const char** module, const char* ptx, unsigned count, const int* options, void** values) {
  const int status = context_status(__func__);
  if (status != 0 && count == 2 && options[0] == 5 && options[1] == 6) {
    std::strncpy(static_cast<char*>(values[0]), "ptxas says no", reinterpret_cast<std::size_t>(values[1]));
  }
  static std::string text;
  text = ptx;
  return give(status, module, text.c_str());
}

int cuModuleGetFunction(const char** function, const char* module, const char* name) {
  const char* entry = std::strstr(module, (std::string(".entry ") + name + "(").c_str());
  return entry == nullptr ? 500 : give(context_status(__func__), function, entry);
}

int cuModuleUnload(void* /*module*/) { return context_status(__func__); }

int cuLaunchKernel(void* /*function*/, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned /*shared*/, void* /*stream*/, void** parameters,
                   void** /*extra*/) {
  const unsigned blocks = grid_x * grid_y * grid_z;
  const unsigned threads = block_x * block_y * block_z;
  const bool in_bounds = *static_cast<std::uint64_t*>(parameters[0]) == allocation_address &&
                         std::size_t{blocks} * threads <= allocation.size();
  queued_threads = in_bounds ? std::size_t{blocks} * threads : 0;
  queued_steps = *static_cast<int*>(parameters[1]);
  return context_status(
      __func__, " " + std::to_string(blocks) + "x" + std::to_string(threads) + "x" + std::to_string(queued_steps));
}

int cuCtxSynchronize() {
  if (const int status = context_status(__func__)) return status;
  if (queued_threads == 0) return 700;
  // Every thread would take minutes, and all end within three parts in a million of these two.
  std::fill_n(allocation.begin(), queued_threads, spin(0));
  allocation[queued_threads - 1] = spin(queued_threads - 1);
  if (const int wrong = visible.at(0).number("wrong_thread", driver().number("wrong_thread", -1)); wrong >= 0)
    allocation.at(static_cast<std::size_t>(wrong)) += 1;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
