// The objects of gang schedulers as YAML documents, in the manner of cluster_text.hpp.
#pragma once

#include <string>

namespace gpupool::test::yaml {

// With so many GPUs, and the label rack.
[[nodiscard]] std::string rack_node(const std::string& name, const std::string& rack, int gpus,
                                    const std::string& more_labels = {});

[[nodiscard]] std::string volcano_queue(const std::string& name, const std::string& spec = {},
                                        const std::string& status = "state: Open");
[[nodiscard]] std::string volcano_group(const std::string& name, const std::string& spec,
                                        const std::string& status = {});
// Pod metadata that names that group.
[[nodiscard]] std::string in_volcano_group(const std::string& name);

// With no bound on CPU and memory.
[[nodiscard]] std::string kai_queue(const std::string& name, double quota, double limit,
                                    const std::string& parent = {});
[[nodiscard]] std::string kai_group(const std::string& name, const std::string& spec, const std::string& status = {});

}  // namespace gpupool::test::yaml
