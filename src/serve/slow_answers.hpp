#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "serve/reply.hpp"

namespace gpupool::serve {

// Answers that take Prometheus a while. One is worked on at a time, whoever asks, and each is kept for some minutes.
// It must last as long as the process.
class SlowAnswers {
 public:
  // The kept answer, or 202 while there is none yet.
  [[nodiscard]] SharedReply get(const std::string& name, std::function<SharedReply()> work);

 private:
  struct Kept {
    SharedReply reply;
    Time until;
  };
  std::mutex mutex_;
  std::condition_variable done_;
  std::map<std::string, Kept> kept_;
  bool is_working_ = false;
};

}  // namespace gpupool::serve
