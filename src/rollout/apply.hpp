#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "rollout/pace.hpp"

namespace gpupool::rollout {

// One object to apply.
struct Manifest {
  ObjectRef ref;
  std::string api_version;
  doc::Value object;
  std::optional<kube::Resource> resource;  // nothing for a kind that an earlier manifest defines
  bool workload = false;
  bool exists = false;
};

// The objects of a rendered stream in the order to apply them: what pods depend on, then workloads with the largest
// pods first, then what refers to workloads. Valid while `rendered` lives.
[[nodiscard]] std::vector<Manifest> manifests_in_order(const doc::Stream& rendered, const Plan& plan,
                                                       const std::string& default_namespace);

// Writes a flow's objects, and never one that is somebody else's.
class Applier {
 public:
  Applier(kube::Client client, std::string flow) : client_(std::move(client)), flow_(std::move(flow)) {}

  // Only reads. Throws for a kind that is not served or an object that is not the flow's; drops a Namespace that is
  // there already.
  void locate(std::vector<Manifest>& manifests) const;
  // Has the server judge each object without storing it, so that none is refused after cards were cut for it.
  void rehearse(const std::vector<Manifest>& manifests) const;
  // "created", "configured" or "unchanged".
  std::string apply(Manifest& manifest) const;

 private:
  [[nodiscard]] doc::Stream own_object(const Manifest& manifest) const;
  [[nodiscard]] kube::Reply send(const Manifest& manifest, doc::Value existing, bool dry_run) const;

  kube::Client client_;
  std::string flow_;
};

// Starts the name of the field manager under which a flow is applied.
inline constexpr std::string_view flow_manager_prefix = "gpupool-";

}  // namespace gpupool::rollout
