#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "local/cuda_api.hpp"

namespace gpupool::local {

// libcuda.so.1, initialised. It sees what CUDA_VISIBLE_DEVICES lets this process see.
class Cuda {
 public:
  // Throws when there is no driver that works. A driver that sees no device is not a failure yet.
  Cuda();
  [[nodiscard]] static bool is_installed();

  [[nodiscard]] int device_count() const { return device_count_; }
  void require_a_device() const;
  // The driver's handle of a visible device. Throws, with the cause, when there is no such device.
  [[nodiscard]] int device(int ordinal) const;
  [[nodiscard]] std::string name(int device) const;
  // Without "GPU-" or "MIG-", which CUDA does not tell apart. Empty when it has none.
  [[nodiscard]] std::string bare_uuid(int device) const;
  [[nodiscard]] std::optional<std::int64_t> total_bytes(int device) const;
  [[nodiscard]] std::optional<int> attribute(int device, cuda::Attribute which) const;

  template <class... Parameters, class... Values>
  int attempt(const EntryPoint<Parameters...>& entry, Values... values) const {
    return library_.call(entry, values...);
  }
  template <class... Parameters, class... Values>
  void require(const EntryPoint<Parameters...>& entry, Values... values) const {
    if (const int status = attempt(entry, values...); status != 0) throw failure(entry.name, status);
  }
  [[nodiscard]] Error failure(const char* function, int status, const std::string& detail = {}) const;

 private:
  Library library_;
  int device_count_ = 0;
};

// Makes a device's primary context current, for as long as it lives.
class CudaContext {
 public:
  CudaContext(const Cuda& driver, int device);
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

 private:
  const Cuda& driver_;
  int device_;
};

// "GPU-1f3a…" and "MIG-1f3a…" give "1f3a…".
[[nodiscard]] std::string bare_uuid(const std::string& uuid);

}  // namespace gpupool::local
