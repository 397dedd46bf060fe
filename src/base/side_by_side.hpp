#pragma once

#include <functional>
#include <vector>

namespace gpupool {

// Few enough at once to be polite to a busy server. Throws what a task throws.
void run_side_by_side(const std::vector<std::function<void()>>& tasks, std::size_t most_threads = 6);

}  // namespace gpupool
