#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "doc/value.hpp"
#include "llm/model.hpp"
#include "model/finding.hpp"
#include "model/flow.hpp"
#include "model/snapshot.hpp"
#include "objects/documents.hpp"
#include "objects/templates.hpp"

namespace gpupool::objects {

struct WorkloadSources {
  std::vector<std::string> paths;  // files, folders, or "-"
  std::string default_namespace = "default";
  std::vector<std::string> kind_files;  // more rows for the table of workload kinds
  llm::ModelFinder models;
  bool may_name_files = true;  // as a flow does its descriptors
};

// One object of the input.
struct InputObject {
  Object object;
  ObjectRef ref;
  doc::Value document;                 // itself, or the list that holds it
  const WorkloadKind* kind = nullptr;  // where it was read as a workload
  std::vector<PodTemplate> templates;  // each gave the demand with this `ref` and its role
  std::optional<std::size_t> flow;     // its place in `Workloads::flows`
};

// Everything that -f gave. `streams` keeps the text, for `render` to edit.
struct Workloads {
  std::vector<doc::Stream> streams;
  std::string default_namespace;
  std::shared_ptr<const WorkloadKinds> kinds;
  llm::ModelFinder models;
  bool may_name_files = true;
  std::shared_ptr<const Library> library;
  std::set<ObjectRef> wanted;  // referred to, and not there
  std::vector<Flow> flows;
  std::vector<Demand> demands;  // the flows' components included
  std::vector<Unmodelled> unmodelled;
  std::vector<InputObject> objects;  // in the order of the input
  std::vector<Finding> notes;        // where the input was not taken at its word
};

// Throws bad input when the files hold no object at all.
[[nodiscard]] Workloads read_workloads(const WorkloadSources& sources);
// Its two steps, for text that is already in memory. The second does not look at `sources.paths`.
[[nodiscard]] std::vector<doc::Stream> read_streams(const std::vector<std::string>& paths);
[[nodiscard]] Workloads decode_workloads(std::vector<doc::Stream> streams, const WorkloadSources& sources);

// Reads them again, with what they refer to and do not bring looked up in the cluster.
void look_up_references(Workloads& workloads, const Snapshot& cluster);

// Each with the demand that it gave.
void for_each_template(Workloads& workloads, const std::function<void(const PodTemplate&, Demand&)>& of_workload,
                       const std::function<void(const Component&, Demand&)>& of_flow = {});

// Adds what the input brings beside its workloads (quotas, claim templates, autoscalers) as if it had been applied.
void apply_surroundings(Snapshot& cluster, const Workloads& workloads);

// Frees the files' text and all that points into it, which is over half of the memory. Only the demands, the flows and
// what was said about them are left: nothing can be looked up, applied or rendered afterwards.
void release_text(Workloads& workloads);

}  // namespace gpupool::objects
