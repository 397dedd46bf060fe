#pragma once

#include <functional>
#include <future>
#include <thread>

#include "kube/read.hpp"

namespace gpupool::cli {

// While it lives, says how much of the cluster has arrived: on standard error when that is a terminal, and only
// once reading has taken a second. It wipes its line at the end.
class ProgressLine {
 public:
  ProgressLine();
  // Says these words instead. They are asked for from another thread.
  explicit ProgressLine(std::function<std::string()> words);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  [[nodiscard]] kube::Progress& progress() { return progress_; }

 private:
  kube::Progress progress_;
  std::promise<void> finished_;
  std::thread painter_;
};

}  // namespace gpupool::cli
