#include "objects/reduced.hpp"

#include "objects/kept.hpp"

namespace gpupool::objects {

void reduce_to_usage(Pod& pod) {
  if (may_use_gpu(pod)) return;
  Resources held = requests_of(pod.spec);
  pod.spec = {.node_name = std::move(pod.spec.node_name), .pod_requests = std::move(held)};
  pod.labels.clear();
}

}  // namespace gpupool::objects
