#pragma once

#include <functional>
#include <map>
#include <string>

namespace gpupool::bench {

// Clusters of any size, cloned from a few objects that a real API server has defaulted and encoded. Creating 30,000
// pods through the API takes minutes; writing their stored form straight into etcd takes seconds.
//
// A node has 8 GPUs and 30 pods, of which 5 hold 6 GPUs. Deployments have 10 pods each, in 50 namespaces.
class LargeCluster {
 public:
  static constexpr int pods_per_node = 30;
  static constexpr int gpus_used_per_node = 6;

  // Starts an API server for a few seconds, to make the originals from bench/data/originals.yaml.
  LargeCluster();

  // For `ControlPlaneOptions::fill_store`. With the Deployments, ReplicaSets and Jobs that own the pods.
  void fill_etcd(const std::string& etcd_url, int nodes) const;
  // Nodes and pods as one List in compact JSON. Returns the file's size.
  std::size_t write_file(const std::string& path, int nodes) const;

 private:
  struct Original {
    std::string key;  // in etcd
    std::string uid;
    std::string protobuf;
    std::string json;
  };
  struct Numbers {
    int node = 0;
    int workload = 0;
    int object = 0;
  };
  using Visit = std::function<void(const Original&, const Numbers&)>;

  void for_each_object(int nodes, bool with_owners, const Visit& visit) const;
  [[nodiscard]] static std::string clone(std::string text, const Original& original, const Numbers& numbers);

  std::map<std::string, Original> originals_;  // by kind and the first word of the name: "Pod/serve"
};

}  // namespace gpupool::bench
