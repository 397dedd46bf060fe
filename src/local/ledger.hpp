#pragma once

#include <string>
#include <vector>

#include "local/descriptor.hpp"
#include "local/grants.hpp"

namespace gpupool::local {

// What this user's launchers have granted: one file each, in one folder. A file counts only while it is locked, and
// the kernel unlocks it when its launcher's processes are gone, however they ended. So nothing needs cleaning up.
class Ledger {
 public:
  // Waits for this launcher's turn, which lasts until `end_turn`. Throws when the folder cannot be trusted or used.
  explicit Ledger(std::string folder);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  // The other launchers' grants.
  [[nodiscard]] std::vector<Hold> holds() const;
  // Publishes ours. `workers` are their processes, where those have started.
  void record(const std::vector<Grant>& grants, const std::vector<int>& workers = {});
  void end_turn();

 private:
  std::string folder_;
  Descriptor turn_;
  std::string own_path_;
  Descriptor own_file_;
};

// The same for a login shell and for cron, which XDG_RUNTIME_DIR and TMPDIR are not.
[[nodiscard]] std::string ledger_folder();

// Works out `used_bytes`, so that memory which a worker was granted and now uses is not counted twice.
void attribute_use(std::vector<Hold>& holds, const Devices& devices);

}  // namespace gpupool::local
