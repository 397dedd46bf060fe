#pragma once

#include <map>
#include <string>
#include <vector>

#include "cost/pools.hpp"

namespace gpupool::cost {

inline constexpr std::string_view no_label = "(none)";

// Says which row a pod is charged to, under any grouping but that by model.
class Payers {
 public:
  Payers(const Ledger& ledger, const Snapshot& cluster, const std::vector<CardPool>& pools);

  struct Payer {
    std::string name;
    ObjectRef workload;
    const Track* samples = nullptr;  // of a label that changed: when it had this value
  };
  // Never none.
  [[nodiscard]] std::vector<Payer> of(const ObjectRef& pod) const;
  // Which of those pays for a period.
  [[nodiscard]] static std::size_t turn_in(const std::vector<Payer>& payers, int period);

 private:
  void read_labels(const Snapshot& cluster);

  const Ledger& ledger_;
  std::map<ObjectRef, ObjectRef> owners_;      // by pod
  std::map<ObjectRef, std::string> labelled_;  // pods, workloads and namespaces of the snapshot
};

}  // namespace gpupool::cost
