#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kube/client.hpp"
#include "support/servers.hpp"

namespace gpupool::test {

struct ControlPlaneOptions {
  bool scheduler = true;
  // For kube-controller-manager, which is left out when this is empty.
  std::string controllers =
      "deployment,replicaset,job,statefulset,daemonset,garbagecollector,namespace,resourcequota,"
      "resourceclaim-controller,disruption";
  std::string feature_gates;      // for every component: "DRAConsumableCapacity=true"
  std::string admission_plugins;  // to enable: "ExtendedResourceToleration"
  std::vector<std::string> api_server_flags;
  std::vector<std::string> scheduler_flags;
  std::vector<std::string> controller_flags;
  // Called with etcd's URL before the API server starts.
  std::function<void(const std::string&)> fill_store;
};

// A real etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback. There are no kubelets: a bound
// pod stays Pending until `set_pod_phase`, and a deleted one stays Terminating. Helpers throw when they fail.
class ControlPlane {
 public:
  // "admin" may do anything. The others have no role until a test binds one to the User of that name.
  static constexpr const char* admin = "admin";
  static constexpr const char* nobody = "nobody";
  static constexpr const char* reader = "reader";
  static constexpr const char* writer = "writer";

  explicit ControlPlane(const ControlPlaneOptions& options = {});
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  ~ControlPlane();

  // What to install, or empty when the servers are there.
  [[nodiscard]] static std::string missing();
  // One for the whole test program, started with the options of the first call.
  [[nodiscard]] static ControlPlane& shared(const ControlPlaneOptions& options = {});

  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::string authority_file() const;
  // Signs client certificates that the server accepts.
  [[nodiscard]] std::string authority_key_file() const;
  [[nodiscard]] static std::string token(const std::string& user = admin);
  // The path of a kubeconfig for that user.
  [[nodiscard]] std::string kubeconfig(const std::string& user = admin) const;
  // As admin.
  [[nodiscard]] const kube::Client& client() const;

  // Creates each document or List item, or merges it into the one that exists. A `status` is written too, a missing
  // namespace is made, and a CustomResourceDefinition is waited for.
  void apply(const std::string& yaml) const;
  void create(const Json& object) const;
  void set_pod_phase(const std::string& ns, const std::string& name, const std::string& phase) const;
  // A merge patch of the status of the object at `path`.
  void patch_status(const std::string& path, const Json& status) const;
  // The real kubectl, as admin.
  [[nodiscard]] ProcessResult kubectl(const std::vector<std::string>& arguments, std::string input = {}) const;
  // The built program with this cluster's --kubeconfig.
  [[nodiscard]] ProcessResult gpupool(std::vector<std::string> arguments, std::string input = {},
                                      const std::string& user = admin) const;

  // etcd keeps its objects in between, and the address stays.
  void stop_api_server() const;
  void start_api_server() const;

  // Removes nodes, pods, workloads, policies, DRA objects, ConfigMaps, custom objects, and the roles and bindings that
  // `apply` made. Namespaces and CustomResourceDefinitions stay.
  void clear() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Gives each test the shared control plane, cleared.
class ControlPlaneTest : public ::testing::Test {
 protected:
  void SetUp() override {
    GPUPOOL_REQUIRE(ControlPlane::missing());
    cluster().clear();
  }
  [[nodiscard]] virtual ControlPlaneOptions options() const { return {}; }
  [[nodiscard]] ControlPlane& cluster() const { return ControlPlane::shared(options()); }
};

}  // namespace gpupool::test
