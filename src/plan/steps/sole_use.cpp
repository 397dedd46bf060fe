#include "plan/steps/sole_use.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace gpupool::planning {
namespace {

bool is_for_one_pod(const Snapshot& cluster, const std::string& ns, const std::string& name) {
  const VolumeClaim* claim = find_named(cluster.policies.volume_claims, name, ns);
  return claim != nullptr && std::ranges::count(claim->access_modes, "ReadWriteOncePod") > 0;
}

struct ClaimUsers {
  std::vector<const Candidate*> planned;
  std::vector<std::string> running;
  std::vector<std::string> waiting;
};

void judge_claim_users(const std::string& claim, const ClaimUsers& users, Remarks& remarks) {
  for (const Candidate* candidate : users.planned) {
    const auto refuse = [&](const std::string& message, std::string remedy) {
      remarks.refuse(candidate->demand, "volume-for-one-pod", message, std::move(remedy));
    };
    const std::string needs = fmt::format("needs the ReadWriteOncePod claim {}", claim);
    if (candidate->replicas > 1) {
      refuse(fmt::format("has {} pods, and its claim {} is ReadWriteOncePod.", candidate->replicas, claim),
             "Run one replica, or give each pod a volume of its own.");
    } else if (!users.running.empty()) {
      refuse(fmt::format("{}, which {} is using.", needs, abridged(users.running)),
             "Stop that pod, or give each pod a volume of its own.");
    } else if (candidate != users.planned.front()) {
      refuse(fmt::format("{}, and so does {}.", needs, subject_of(users.planned.front()->demand)),
             "Give each pod a volume of its own.");
    } else if (!users.waiting.empty()) {
      remarks.doubt(candidate->demand,
                    fmt::format("{}, which the waiting pod {} may take first.", needs, abridged(users.waiting)),
                    "Delete that pod, or give each pod a volume of its own.");
    }
  }
}

}  // namespace

bool holds_sole_use(const Snapshot& cluster, const Pod& holder, const std::string& ns, const PodSpec& wanting) {
  return holder.ns == ns && std::ranges::any_of(wanting.volume_claims, [&](const std::string& claim) {
           return std::ranges::count(holder.spec.volume_claims, claim) > 0 && is_for_one_pod(cluster, ns, claim);
         });
}

void check_sole_use(const Setting& setting, const std::vector<Candidate>& candidates, Remarks& remarks) {
  std::map<std::pair<std::string, std::string>, ClaimUsers> by_claim;
  for (const Candidate& candidate : candidates) {
    const Demand& demand = candidate.demand;
    if (candidate.replicas == 0) continue;
    const std::vector<std::string>& mounted = candidate.pod.volume_claims;
    for (const std::string& claim : std::set<std::string>(mounted.begin(), mounted.end())) {
      if (!is_for_one_pod(setting.cluster, demand.workload.ns, claim)) continue;
      ClaimUsers& users = by_claim[{demand.workload.ns, claim}];
      if (candidate.origin == Candidate::Origin::rival) users.waiting.push_back(candidate.running.front()->name);
      if (candidate.origin == Candidate::Origin::input) users.planned.push_back(&candidate);
    }
  }
  if (by_claim.empty()) return;
  std::set<const Pod*> replaced;
  for (const Candidate& candidate : candidates) {
    if (candidate.origin == Candidate::Origin::input)
      replaced.insert(candidate.running.begin(), candidate.running.end());
  }
  for (const Pod& pod : observed_pods(setting.cluster)) {
    if (!holds_resources(pod) || replaced.contains(&pod)) continue;
    for (const std::string& claim : pod.spec.volume_claims) {
      if (const auto users = by_claim.find({pod.ns, claim}); users != by_claim.end())
        users->second.running.push_back(pod.name);
    }
  }
  for (const auto& [claim, users] : by_claim) judge_claim_users(claim.second, users, remarks);
}

}  // namespace gpupool::planning
