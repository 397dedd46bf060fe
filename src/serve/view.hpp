// What is served of the cluster at one moment. A view never changes, so visitors need no lock.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "ask/problems.hpp"
#include "serve/reply.hpp"

namespace gpupool::serve {

class View {
 public:
  // `activities` is null without metrics. Throws when it cannot be told who holds what.
  View(const Snapshot& cluster, const MigCatalog& catalog, const Activities* activities, const std::string& team_label);

  // Made when it is first asked for, since most views are replaced unseen.
  [[nodiscard]] SharedReply reply(const std::string& name, const std::function<Json()>& document) const;
  [[nodiscard]] SharedReply map_reply(const MigCatalog& catalog) const;

  Time as_of;
  Usage usage;
  Problems problems;
  std::vector<std::string> failed_mig_changes;  // nodes

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, SharedReply> replies_;
};

// What `why` says of every workload.
struct Diagnoses {
  SharedReply reply;
  std::map<std::pair<std::string, std::string>, std::int64_t> waiting_pods;  // by namespace and cause
};
[[nodiscard]] Diagnoses diagnoses_of(SharedReply why);

}  // namespace gpupool::serve
