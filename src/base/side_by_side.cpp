#include "base/side_by_side.hpp"

#include <algorithm>
#include <atomic>
#include <future>

namespace gpupool {

void run_side_by_side(const std::vector<std::function<void()>>& tasks, std::size_t most_threads) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::min(most_threads, tasks.size()));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < tasks.size(); i = next++) tasks[i]();
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace gpupool
