#pragma once

#include <gmock/gmock.h>

#include <memory>

#include "support/gpu_cluster.hpp"
#include "support/mock_server.hpp"

namespace gpupool::test {

// A real control plane with the stand-in's agents. The program runs as a user who has our two roles and no more.
class DeployTest : public ControlPlaneTest {
 protected:
  using Words = std::vector<std::string>;

  void TearDown() override;

  // Two-card A100 nodes in the pool, under the operator.
  void start(const Words& pool, OperatorGeneration generation = OperatorGeneration::generated_maps);
  // A node outside the pool that is cut to all-balanced and has a pod on a slice. Call it after `start`.
  void add_bystander();
  // With whatever nodes and operator the test has made.
  void start_agents();
  // Takes the cluster as it is now for the one that must be restored.
  void begin_here();

  [[nodiscard]] ProcessResult gpupool(Words words, const std::string& user = ControlPlane::writer) const;
  // A flow file with those components, as YAML flow mappings.
  [[nodiscard]] std::string flow_file(
      const std::string& name,
      const std::string& components = "{name: worker, image: example.com/app, replicas: 2, gpu: {memoryGiB: 10}}",
      const std::string& type = "realtime") const;
  [[nodiscard]] Words deploy_words(const std::string& flow, const Words& more = {}) const;
  [[nodiscard]] static Words teardown_words(const std::string& flow = {});

  [[nodiscard]] Json object(const std::string& path) const;
  void patch(const std::string& path, const std::string& json) const;
  void set_habit(const std::string& node, const std::string& habit) const;
  void add_foreign_pod(const std::string& node, const std::string& resource = "nvidia.com/gpu") const;
  [[nodiscard]] std::string owner_of(const std::string& node) const;
  [[nodiscard]] Words workload_names() const;
  // Labels, annotations and spec of the nodes and the policy, and what the nodes offer, once the agents are idle.
  [[nodiscard]] std::string outward_state();
  // Checks that, that no pod was hurt and no bystander failed, and that nothing of a flow is left.
  void expect_as_it_began();

  static constexpr const char* policy_path = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy";
  static constexpr const char* map_path = "/api/v1/namespaces/gpu-operator/configmaps/gpupool-mig-parted-config";
  Scratch files;
  std::unique_ptr<GpuAgents> agents;
  std::string pristine;
};

// Stands between the program and the API server, to see its calls and to spoil them.
class Interposer {
 public:
  using Forward = std::function<MockReply()>;
  using Handler = std::function<MockReply(const MockRequest&, const Forward&)>;
  Interposer(const ControlPlane& cluster, Handler handler);

  // Runs the program through this, as the writer.
  [[nodiscard]] ProcessResult run(std::vector<std::string> words) const;
  // Sends SIGKILL to that run.
  void kill_program() const;
  [[nodiscard]] std::vector<MockRequest> requests() const { return server_.requests(); }

  [[nodiscard]] static bool is_write(const MockRequest& request);

 private:
  Scratch folder_;
  kube::Client upstream_;
  Handler handler_;
  MockServer server_;
};

[[nodiscard]] testing::AssertionResult exited_with(const ProcessResult& result, int code,
                                                   const std::string& words = {});

}  // namespace gpupool::test
