#include "local/cuda.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpupool::local {
namespace {

constexpr const char* cuda_file = "libcuda.so.1";  // "libcuda.so" may be the toolkit's stub

struct CudaAdvice {
  int status;
  ErrorKind kind;
  const char* remedy;
};

constexpr std::array<CudaAdvice, 13> cuda_advice{{
    {cuda::out_of_memory, ErrorKind::failed, "The card's memory is full; nvidia-smi shows who holds it."},
    {cuda::stub_library, ErrorKind::environment,
     "That is the toolkit's stub library, not a driver. Take its folder off LD_LIBRARY_PATH."},
    {cuda::device_unavailable, ErrorKind::environment,
     "The card is busy, or its compute mode allows one process or none. See 'nvidia-smi -q -d COMPUTE'."},
    {cuda::no_code_for_gpu, ErrorKind::environment, "The kernel needs compute capability 5.0 or later."},
    {cuda::jit_compiler_missing, ErrorKind::environment, "Install the driver's libnvidia-ptxjitcompiler."},
    {cuda::ptx_too_new, ErrorKind::environment, "Upgrade the NVIDIA driver."},
    {cuda::jit_disabled, ErrorKind::environment, "Unset CUDA_DISABLE_PTX_JIT."},
    {cuda::not_found, ErrorKind::environment, "The driver lacks something that is needed. Upgrade it."},
    {cuda::launch_timeout, ErrorKind::failed, "A display's watchdog ended the kernel. Use a card without a display."},
    {cuda::system_not_ready, ErrorKind::environment, "On NVSwitch systems, start nvidia-fabricmanager."},
    {cuda::driver_mismatch, ErrorKind::environment,
     "The library and the kernel module differ in version. Reboot after a driver upgrade."},
    {cuda::compatibility_unsupported, ErrorKind::environment,
     "This card cannot use CUDA's compatibility package. Take it off the library path."},
    {cuda::mps_unreachable, ErrorKind::environment, "Start the MPS daemon, or unset CUDA_MPS_PIPE_DIRECTORY."},
}};

}  // namespace

Cuda::Cuda() : library_(cuda_file, cuda::not_found) {
  if (!library_.is_open()) {
    throw Error(ErrorKind::environment, fmt::format("no NVIDIA driver was found ({})", library_.open_failure()),
                "Run this on a machine or in a pod that has a GPU. In a pod, check its GPU limit and runtime class.");
  }
  int status = attempt(cuda::init, 0U);
  if (status == cuda::no_device) return;
  const char* function = status == 0 ? cuda::device_count.name : cuda::init.name;
  if (status == 0) status = attempt(cuda::device_count, &device_count_);
  if (status == 0) return;
  const Error cause = failure(function, status);
  throw Error(ErrorKind::environment, std::string("the NVIDIA driver cannot be used: ") + cause.what(), cause.remedy());
}

bool Cuda::is_installed() { return Library(cuda_file, cuda::not_found).is_open(); }

void Cuda::require_a_device() const {
  if (device_count_ > 0) return;
  const auto mask = environment_variable("CUDA_VISIBLE_DEVICES");
  throw Error(ErrorKind::environment, "no CUDA device is visible",
              mask ? fmt::format("CUDA_VISIBLE_DEVICES is '{}'. Unset it to see every card.", *mask)
                   : "Check 'nvidia-smi -L'. A card in MIG mode is visible only through its slices.");
}

int Cuda::device(int ordinal) const {
  require_a_device();
  if (ordinal >= device_count_) {
    throw bad_input({}, fmt::format("there is no device {}", ordinal),
                    fmt::format("This process sees {}, numbered from 0.", counted(device_count_, "device")));
  }
  int handle = 0;
  require(cuda::device_at, &handle, ordinal);
  return handle;
}

std::string Cuda::name(int device) const {
  constexpr int size = 256;
  std::array<char, size + 1> buffer{};
  require(cuda::device_name, buffer.data(), size, device);
  return buffer.data();
}

std::string Cuda::bare_uuid(int device) const {
  std::array<unsigned char, 16> bytes{};
  if (attempt(cuda::device_uuid, bytes.data(), device) != 0 || bytes == decltype(bytes){}) return {};
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    text += fmt::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes.at(i));
  }
  return text;
}

std::optional<std::int64_t> Cuda::total_bytes(int device) const {
  std::size_t bytes = 0;
  if (attempt(cuda::total_memory, &bytes, device) != 0) return std::nullopt;
  return static_cast<std::int64_t>(bytes);
}

std::optional<int> Cuda::attribute(int device, cuda::Attribute which) const {
  int value = 0;
  if (attempt(cuda::device_attribute, &value, which, device) != 0) return std::nullopt;
  return value;
}

Error Cuda::failure(const char* function, int status, const std::string& detail) const {
  const auto wording = [&](const auto& entry, const char* fallback) {
    const char* text = nullptr;
    return attempt(entry, status, &text) == 0 && text != nullptr ? text : fallback;
  };
  const std::string message =
      fmt::format("{}: {} ({} {}){}{}", function, wording(cuda::error_string, "failed"),
                  wording(cuda::error_name, "CUDA status"), status, detail.empty() ? "" : ": ", detail);
  const auto* advice = std::ranges::find(cuda_advice, status, &CudaAdvice::status);
  if (advice != cuda_advice.end()) return {advice->kind, message, advice->remedy};
  return {ErrorKind::failed, message, "Check the card with nvidia-smi, and look for Xid lines in 'dmesg'."};
}

CudaContext::CudaContext(const Cuda& driver, int device) : driver_(driver), device_(device) {
  cuda::Opaque context = nullptr;
  driver.require(cuda::retain_context, &context, device);
  if (const int status = driver.attempt(cuda::set_context, context); status != 0) {
    driver.attempt(cuda::release_context, device);
    throw driver.failure(cuda::set_context.name, status);
  }
}

CudaContext::~CudaContext() { driver_.attempt(cuda::release_context, device_); }

std::string bare_uuid(const std::string& uuid) {
  return lower_case(uuid.starts_with("GPU-") || uuid.starts_with("MIG-") ? uuid.substr(4) : uuid);
}

}  // namespace gpupool::local
