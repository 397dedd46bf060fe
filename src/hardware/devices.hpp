#pragma once

#include "doc/value.hpp"
#include "hardware/check.hpp"
#include "local/device.hpp"

// Which devices the check may work on, and whether our two views of them agree with nvidia-smi's.
namespace gpupool::hardware {

// As `local::label_of`, without the slice's UUID.
[[nodiscard]] std::string name_of(const local::Device& device);

struct Choice {
  local::Devices cards;
  local::Devices slices;  // one of each card at most, since older drivers show a process only one
  Checks left_out;
};
// A context takes hundreds of MiB, which could end someone's job, so a device in use is left alone unless `even_busy`.
[[nodiscard]] Choice choose_devices(const local::Devices& pool, bool even_busy);

// `host` is what `run` reads through NVML.
[[nodiscard]] Checks compare_host(const local::Devices& host, const local::Devices& smi);

// `shown` is the list in `devices -o json`, run with a mask of just `asked`. `smi` is null where it cannot be read.
[[nodiscard]] Checks compare_shown(const local::Devices& asked, const std::vector<doc::Value>& shown,
                                   const local::Devices* smi);

}  // namespace gpupool::hardware
