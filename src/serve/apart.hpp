// Work that may take long runs in a copy of this process. The copy sees the cluster as it was at that moment and may
// change it freely, costs only the pages that are written, and can be ended at a time limit, which a thread cannot.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "local/descriptor.hpp"

namespace gpupool::serve {

class Apart {
 public:
  // `work` has no socket or file of ours open, runs at a low priority, and must not throw.
  explicit Apart(const std::function<std::string()>& work);
  Apart(const Apart&) = delete;
  Apart& operator=(const Apart&) = delete;
  ~Apart();

  struct Result {
    std::optional<std::string> text;  // nothing when it died or took too long
    bool is_late = false;
  };
  [[nodiscard]] Result wait(Duration limit);

 private:
  int pid_ = 0;
  local::Descriptor reader_;
};

}  // namespace gpupool::serve
