#pragma once

#include <string>
#include <vector>

#include "base/clock.hpp"
#include "local/descriptor.hpp"

// The keeper is a process between the launcher and its workers. A launcher that is killed can clean up nothing, and
// the kernel's parent-death signal reaches no grandchild. So the keeper is the workers' parent, adopts their orphans,
// and kills them all when its pipe from the launcher closes. It prints nothing, so a stalled reader cannot block it.
namespace gpupool::local {

struct KeptWorker {
  std::vector<std::string> command;
  std::vector<std::string> environment;
  Descriptor out;  // when these are not open, it shares the launcher's terminal and process group
  Descriptor err;
};

// The launcher sends signal numbers, a byte each. The keeper sends these, each in one atomic write.
struct KeeperEvent {
  enum class Kind { started, not_started, failed };
  Kind kind = Kind::started;
  std::size_t worker = 0;
  int value = 0;  // its process; errno; or its exit code, for the failure that stops the run
};

// The signals that the launcher passes on.
[[nodiscard]] std::vector<int> forwarded_signals();

// Call in a forked child with all signals blocked. Exits with the first exit code that is not 0.
[[noreturn]] void keep_workers(std::vector<KeptWorker> workers, const Descriptor& orders, const Descriptor& events,
                               Duration grace);

// Kills and collects everything below this process.
void kill_descendants();

}  // namespace gpupool::local
