#pragma once

#include <optional>
#include <vector>

#include "local/ledger.hpp"
#include "local/workers.hpp"

namespace gpupool::local {

// Reads the host and the ledger, decides, and holds what it granted for as long as it lives.
class Reservation {
 public:
  Reservation(const std::vector<Worker>& workers, const AllocationRules& rules);

  [[nodiscard]] const Allocation& allocation() const { return allocation_; }
  // Tells other launchers whose memory is whose, and lets the next one have its turn.
  void note_started(const std::vector<int>& processes);
  void release() { ledger_.reset(); }

 private:
  std::optional<Ledger> ledger_;
  Allocation allocation_;
};

}  // namespace gpupool::local
