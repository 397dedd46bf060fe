#pragma once

#include "base/process.hpp"
#include "hardware/check.hpp"
#include "local/grants.hpp"

// Real workers under each policy. Each is `gpupool grant`, so it reports its grant and what CUDA shows it.
namespace gpupool::hardware {

struct Trial {
  local::Policy policy = local::Policy::shared;
  std::int64_t workers = 0;
  Mebibytes memory;          // of each; zero for a whole card
  bool is_too_much = false;  // it must be refused
};

// For whole cards, or for one slice.
[[nodiscard]] std::vector<Trial> trials_for(const local::Devices& devices);
[[nodiscard]] std::string flow_for(const Trial& trial, const std::string& program);
// `result` is of `run` with that flow, under a mask of `devices`. It may have failed, but it has ended.
[[nodiscard]] Check judge_trial(const Trial& trial, const local::Devices& devices, const ProcessResult& result);

// What a command said was wrong, or how it ended.
[[nodiscard]] std::string failure_of(const ProcessResult& result);

}  // namespace gpupool::hardware
