#pragma once

#include "doc/value.hpp"
#include "model/pod.hpp"

namespace gpupool::objects {

// Kubernetes' own shapes into the model. A malformed field throws bad input with its place.

[[nodiscard]] Labels decode_labels(doc::Value map);
[[nodiscard]] Resources decode_resources(doc::Value map);
[[nodiscard]] Selector decode_requirements(doc::Value expressions);
// A LabelSelector: matchLabels and matchExpressions. Nothing when absent.
[[nodiscard]] std::optional<Selector> decode_selector(doc::Value selector);
// A NodeSelector: its nodeSelectorTerms.
[[nodiscard]] std::vector<NodeSelectorTerm> decode_node_selector(doc::Value selector);
[[nodiscard]] std::vector<Taint> decode_taints(doc::Value list);
[[nodiscard]] std::vector<Toleration> decode_tolerations(doc::Value list);
[[nodiscard]] PodSpec decode_pod_spec(doc::Value spec);
[[nodiscard]] Node decode_node(doc::Value node);
[[nodiscard]] Pod decode_pod(doc::Value pod);

}  // namespace gpupool::objects
