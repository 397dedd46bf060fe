#pragma once

#include <optional>
#include <string>
#include <vector>

#include "causes/layer.hpp"
#include "causes/remedy.hpp"
#include "model/activity.hpp"
#include "plan/plan.hpp"

namespace gpupool {

// Steps after which a new plan no longer has the block.
struct Fix {
  std::vector<Remedy> steps;
  std::vector<Placement> placements;  // for a fix that makes room: where the pods then go
  std::int64_t pods = 0;              // how many of them; it may be fewer than wait
  bool certain = true;                // false when the new plan rests on something that is not modelled
};

struct Block {
  Layer layer = Layer::scheduler;
  std::string code;
  std::string message;     // the nearest miss, with its numbers
  std::string advice;      // for when no fix could be tried
  std::vector<Fix> fixes;  // alternatives, the smallest first
  std::shared_ptr<const Cause> cause;
};

struct Diagnosis {
  ObjectRef workload;             // the topmost owner, or the pod that was asked about
  std::vector<std::string> pods;  // those that exist, and wait or are stuck
  std::int64_t waiting = 0;       // with those that have not been made
  std::vector<Block> blocks;      // the first holds it now; the others would next
  std::string state;              // where nothing blocks: "runs on a100-1"
  std::string reported;           // by the scheduler or Kueue, in their own words
  std::vector<Finding> notes;
  bool has_own_scheduler = false;  // or a PodGroup: then `reported` may know what we cannot
};

struct WhyQuery {
  std::string kind;          // as kubectl takes it: "job", "jobs.batch", "sts". Empty for any.
  std::string name;          // empty for every waiting GPU workload
  std::string ns;            // empty for any
  std::string preferred_ns;  // settles a name that several namespaces have
};

// Throws bad input when the name matches nothing, and when the pods are unobservable. Holders that `activities` shows
// idle are stopped before those that work.
[[nodiscard]] std::vector<Diagnosis> diagnose(const Snapshot& snapshot, const MigCatalog& catalog,
                                              const WhyQuery& query, const Activities& activities = {});

}  // namespace gpupool
