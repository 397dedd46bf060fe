// A cluster that is kept up to date, with one thread for each kind that it serves. It only gets, lists and watches.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kube/config.hpp"
#include "model/sight.hpp"
#include "model/snapshot.hpp"

namespace gpupool::kube {

class Mirror {
 public:
  // Throws when the first login fails. The threads last as long as the process, since a request cannot be called back.
  Mirror(Config config, const std::vector<std::string>& kind_files);

  // Returns as soon as there are changes, or after `limit`.
  void wait_for_changes(Duration limit);
  // `cluster` is what the earlier calls made of an empty snapshot. False when there were no changes.
  bool apply_changes(Snapshot& cluster);
  // Of the changes that have been applied.
  [[nodiscard]] Sight sight() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace gpupool::kube
