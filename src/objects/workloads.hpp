#pragma once

#include <string>
#include <vector>

#include "doc/value.hpp"
#include "model/flow.hpp"
#include "model/snapshot.hpp"

namespace gpupool::objects {

struct WorkloadSources {
  std::vector<std::string> paths;  // files, folders, or "-"
  std::string default_namespace = "default";
  std::vector<std::string> kind_files;  // more rows for the table of workload kinds
};

// Everything that -f gave. `streams` keeps the text, for `render` to edit.
struct Workloads {
  std::vector<doc::Stream> streams;
  std::string default_namespace;
  std::vector<Flow> flows;
  std::vector<Demand> demands;  // the flows' components included
  std::vector<Unmodelled> unmodelled;
};

// Throws bad input when the files hold no object at all.
[[nodiscard]] Workloads read_workloads(const WorkloadSources& sources);

// Adds what the input brings beside its workloads (quotas, claim templates, autoscalers) as if it had been applied.
void apply_surroundings(Snapshot& cluster, const Workloads& workloads);

}  // namespace gpupool::objects
