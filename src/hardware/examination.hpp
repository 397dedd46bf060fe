#pragma once

#include "base/clock.hpp"
#include "hardware/check.hpp"
#include "local/device.hpp"
#include "local/load.hpp"
#include "local/mig_profiles.hpp"
#include "mig/catalog.hpp"

namespace gpupool::hardware {

struct ExaminationOptions {
  std::string program;  // gpupool itself: its commands are run as a user would run them
  MigCatalog catalog;
  bool even_busy = false;
  Duration time_limit{};
};

struct Examination {
  // Without a kernel that has run, no failure is no proof.
  enum class Verdict { passed, failed, unknown };

  std::string system;  // "Linux 6.8.0 aarch64"
  std::string cuda_version;
  local::Devices cards;
  local::DriverProfiles driver;
  std::vector<local::LoadResult> loads;
  Checks checks;
  Duration took{};

  [[nodiscard]] Verdict verdict() const;
};

// Holds gpupool against this machine's GPUs, and changes no setting of theirs. Throws where there are none to read.
[[nodiscard]] Examination examine(const ExaminationOptions& options);

}  // namespace gpupool::hardware
