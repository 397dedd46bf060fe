#pragma once

#include <optional>
#include <string>

#include "kube/client.hpp"

namespace gpupool::kube {

// Questions that only a server-side dry run answers. Nothing is stored. Each gives nothing when the server refuses.

// Whether the ExtendedResourceToleration admission plugin adds a toleration to a pod that asks for `resource`.
[[nodiscard]] std::optional<bool> adds_extended_resource_toleration(const Client& client, const std::string& ns,
                                                                    const std::string& resource);

// Whether `capacity` in a claim template's request survives: with DRAConsumableCapacity off it is silently dropped.
// False too where resource.k8s.io/v1 is not served.
[[nodiscard]] std::optional<bool> keeps_capacity_requests(const Client& client, const std::string& ns);

}  // namespace gpupool::kube
