#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "kube/lists.hpp"
#include "kube/protobuf.hpp"
#include "kube/protobuf_schema.hpp"
#include "kube/read.hpp"
#include "live_cluster.hpp"
#include "objects/core.hpp"
#include "objects/snapshot_files.hpp"
#include "objects/trim.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;

constexpr const char* gpu_devices = R"(
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: dra-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: dra
  pool: {name: dra, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {type: {string: gpu}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-1, attributes: {type: {string: gpu}}, capacity: {memory: {value: 80Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: held, namespace: ml}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]
    config: [{opaque: {driver: gpu.nvidia.com, parameters: {licence: hunter2}}}]
status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: dra, device: gpu-0}]}}}
---
{apiVersion: v1, kind: Node, metadata: {name: dra}, status: {capacity: {cpu: 8, memory: 64Gi, pods: 110}}}
)";

// Nothing in the pod's name or labels tells that a Notebook owns it.
constexpr const char* notebook_and_its_pod = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notebooks.kubeflow.org}
spec:
  group: kubeflow.org
  scope: Namespaced
  names: {kind: Notebook, plural: notebooks}
  versions:
    - {name: v1beta1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: kubeflow.org/v1beta1
kind: Notebook
metadata: {name: research, namespace: ml}
spec: {template: {spec: {containers: [{name: c, image: lab, args: [hunter2], resources: {limits: {nvidia.com/gpu: 1}}}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lab
  namespace: ml
  ownerReferences: [{apiVersion: kubeflow.org/v1beta1, kind: Notebook, name: research, uid: "1", controller: true}]
spec:
  selector: {matchLabels: {app: lab}}
  template: {metadata: {labels: {app: lab}}, spec: {containers: [{name: c, image: lab, env: [{name: A, value: hunter2}]}]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: lab-0
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: lab, uid: "2", controller: true}]
spec: {nodeName: full, containers: [{name: c, image: lab, resources: {limits: {nvidia.com/gpu: 1}}}]}
)";

class LiveReading : public LiveCluster {
 protected:
  void apply_every_field() const {
    cluster().apply(read_file(source_path("tests/fixtures/kube/every-field.yaml")));
    // With no kubelet, it stays Terminating.
    ASSERT_TRUE(cluster().client().remove(kube::pod_path("ml", "full")).ok());
  }

  void let_reader_list(const std::string& rules) const {
    cluster().apply(fmt::format(R"(
{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: reader}}, rules: [{}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: reader}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}}
subjects: [{{kind: User, name: reader}}]
)",
                                rules));
    ASSERT_TRUE(eventually([&] { return reader().get(kube::node_path()).ok(); }));
  }

  [[nodiscard]] kube::Client reader() const {
    return kube::Client(kube::load_config({.kubeconfig = cluster().kubeconfig(ControlPlane::reader)}).value());
  }

  template <class Object>
  void expect_both_encodings_equal(const std::string& collection, std::size_t count, Object (*from_json)(doc::Value),
                                   Object (*from_protobuf)(std::string_view)) const {
    std::vector<Object> decoded;
    const kube::ItemSink sink{.restart = [] {},
                              .take_json = [](doc::Value, const doc::Stream&) { ADD_FAILURE() << "the reply is JSON"; },
                              .take_protobuf = [&](std::string_view item) { decoded.push_back(from_protobuf(item)); }};
    ASSERT_TRUE(kube::stream_list(cluster().client(), collection, {.page_size = 2}, sink).ok());
    const kube::Listing json = cluster().client().list(collection);
    ASSERT_EQ(json.items.size(), count);
    ASSERT_EQ(decoded.size(), count);
    for (std::size_t i = 0; i < count; ++i) EXPECT_TRUE(decoded[i] == from_json(json.items[i])) << decoded[i].name;
  }

  // Retries because `usage` may read from a cache that is a moment behind.
  void expect_same_live_and_saved(const std::vector<std::string>& command, const std::string& snapshot) const {
    std::vector<std::string> offline = command;
    offline.insert(offline.end(), {"--snapshot", snapshot});
    const ProcessResult saved = run_gpupool(offline);
    ASSERT_LT(saved.exit_code, 2) << saved.err;
    ProcessResult live;
    const auto same = [&] {
      return (live = cluster().gpupool(command)).exit_code == saved.exit_code && live.out == saved.out;
    };
    EXPECT_TRUE(eventually(same, std::chrono::seconds(20))) << live.err << live.out << saved.out;
  }

  Scratch scratch;
};

TEST_F(LiveReading, ProtobufAndJsonDecodeToTheSameValues) {
  apply_every_field();
  expect_both_encodings_equal(kube::node_path(), 3, objects::decode_node, kube::decode_node_message);
  expect_both_encodings_equal(kube::pod_path(), 6, objects::decode_pod, kube::decode_pod_message);
}

TEST_F(LiveReading, ProtobufGivesTheSnapshotThatJsonGives) {
  apply_every_field();
  cluster().apply(read_file(source_path("tests/fixtures/kube/every-workload-field.yaml")));
  const objects::Trimmer trimmer(objects::built_in_kinds());
  for (const auto& row : {std::array{"v1", "Node", "nodes"},
                          {"v1", "Pod", "pods"},
                          {"apps/v1", "Deployment", "deployments"},
                          {"apps/v1", "ReplicaSet", "replicasets"},
                          {"apps/v1", "StatefulSet", "statefulsets"},
                          {"batch/v1", "Job", "jobs"}}) {
    const std::string collection = kube::Resource{row[0], row[2]}.path();
    std::vector<std::string> from_json;
    const kube::Listing json = cluster().client().list(collection);
    from_json.reserve(json.items.size());
    for (const doc::Value item : json.items) from_json.push_back(trimmer.trim(row[0], row[1], item));
    std::vector<std::string> from_protobuf;
    doc::Builder document(collection);
    const auto take = [&](std::string_view item) {
      from_protobuf.push_back(
          trimmer.trim(row[0], row[1], transcode(item, *kube::schema_of(row[0], row[1]), document)));
    };
    ASSERT_TRUE(stream_list(cluster().client(), collection, {}, {.restart = [] {}, .take_protobuf = take}).ok());
    EXPECT_FALSE(from_json.empty()) << collection;
    EXPECT_EQ(from_protobuf, from_json);
  }
}

// Bindings by position stop compiling when the model gains a field: then add it to the fixture and to both decoders.
TEST_F(LiveReading, TheFixtureLeavesNoFieldOfTheModelAtItsDefault) {
  apply_every_field();
  const auto fields_of_pod = [](const Pod& pod) {
    const auto& [a, b, c, d, e, f, g, h, i, j, k, l, spec, m, n] = pod;
    const auto& [s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15, s16, s17, s18, group, s19, s20, s21,
                 s22, s23] = spec;
    // Kubernetes 1.34 has no schedulingGroup, so a unit test decodes that field.
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13,
                    s14, s15, s16, s17, s18, s19, s20, s21, s22, s23);
  };
  const auto fields_of_node = [](const Node& node) {
    const auto& [a, b, c, d, e, f, g, h, i] = node;
    return std::tie(a, b, c, d, e, f, g, h, i);
  };
  const auto unused_fields = [](const auto& objects, const auto& fields_of) {
    std::string unused;
    for (const auto& object : objects) {
      std::string here;
      std::apply([&](const auto&... field) { ((here += field == std::decay_t<decltype(field)>{} ? 'x' : '.'), ...); },
                 fields_of(object));
      unused.resize(here.size(), 'x');
      for (std::size_t i = 0; i < here.size(); ++i) unused[i] = std::min(unused[i], here[i]);
    }
    return unused;
  };
  const Snapshot live = kube::read_cluster(cluster().client());
  EXPECT_EQ(unused_fields(observed_pods(live), fields_of_pod), std::string(37, '.'));
  EXPECT_EQ(unused_fields(live.nodes, fields_of_node), std::string(9, '.'));
}

TEST_F(LiveReading, ASnapshotHoldsWhatTheClusterDoesAndNoSecret) {
  apply_every_field();
  cluster().apply(gpu_devices);
  cluster().apply(notebook_and_its_pod);
  const Snapshot live = kube::read_cluster(cluster().client());
  std::vector<Pod> pods = observed_pods(live);
  EXPECT_EQ(std::erase_if(pods, [](const Pod& pod) { return pod.name == "done"; }), 1);
  for (const char* format : {"json", "yaml"}) {
    const ProcessResult result = cluster().gpupool({"snapshot", "-o", format});
    ASSERT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(result.err, "");
    EXPECT_THAT(result.out, Not(::testing::AnyOf(HasSubstr("hunter2"), HasSubstr(ControlPlane::token()),
                                                 HasSubstr("managedFields"))));
    const Snapshot saved = objects::parse_snapshot(result.out, "the snapshot");
    EXPECT_TRUE(saved.nodes == live.nodes);
    EXPECT_TRUE(observed_pods(saved) == pods);
    EXPECT_EQ(saved.listed_kinds, live.listed_kinds);
    EXPECT_EQ(saved.kube_version, "1.34");
    EXPECT_EQ(saved.extended_resource_toleration, true);
    EXPECT_EQ(saved.devices.claims.at(0).allocation.value().at(0).device, "gpu-0");
    ASSERT_EQ(saved.controllers.size(), 2);
    for (const int i : {0, 1}) EXPECT_TRUE(saved.controllers[i].demands == live.controllers.at(i).demands);
    EXPECT_EQ(run_gpupool({"snapshot", "--snapshot", "-", "-o", format}, result.out).out, result.out);
  }
}

TEST_F(LiveReading, UsageAndPlanAnswerTheSameLiveAsFromTheSnapshot) {
  apply_every_field();
  cluster().apply(gpu_devices);
  cluster().apply(notebook_and_its_pod);
  cluster().apply(R"(
apiVersion: v1
kind: Node
metadata:
  name: idle
  labels: {gpupool.dev/pool: "true", nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB, nvidia.com/gpu.count: "4",
           nvidia.com/gpu.memory: "81920", nvidia.com/mig.capable: "true", nvidia.com/mig.strategy: mixed}
status: {capacity: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec: {nodeName: idle, containers: [{name: c, image: web, resources: {requests: {cpu: 2}}}]}
)");
  const std::string snapshot = scratch.write("cluster.json", cluster().gpupool({"snapshot"}).out);
  expect_same_live_and_saved({"usage", "-o", "json"}, snapshot);
  expect_same_live_and_saved({"usage", "-o", "json", "--by", "workload"}, snapshot);
  const std::string flow = source_path("src/cli/data/demo-flow.yaml");
  for (const char* mode : {"exclusive", "mix"}) {
    expect_same_live_and_saved({"plan", "-f", flow, "--gpu-mode", mode, "-o", "json"}, snapshot);
  }
}

TEST_F(LiveReading, UsageFollowsOwnersThatNoNameGivesAway) {
  cluster().apply(notebook_and_its_pod);
  EXPECT_TRUE(eventually([&] {
    const Snapshot live = kube::read_cluster(cluster().client(), {.scope = kube::ReadOptions::Scope::usage});
    const std::vector<Pod>& pods = observed_pods(live);
    return pods.size() == 1 && Owners(live).chain(pods[0]).back() == ObjectRef{"Notebook", "ml", "research"};
  }));
}

TEST_F(LiveReading, AForbiddenPodListIsUnobservableAndNeverIdle) {
  apply_every_field();
  let_reader_list("{apiGroups: [''], resources: [nodes], verbs: [list]}");
  const std::string flow = source_path("src/cli/data/demo-flow.yaml");
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"usage"}, {"snapshot"}, {"plan", "-f", flow}, {"usage", "--assume-idle"}}) {
    const ProcessResult result = cluster().gpupool(command, "", ControlPlane::reader);
    EXPECT_EQ(result.exit_code, 3) << command[0];
    EXPECT_THAT(result.out + result.err, HasSubstr("unobservable GPU state"));
    EXPECT_THAT(result.out + result.err, HasSubstr("cannot list resource \"pods\""));
  }
  const ProcessResult nobody = cluster().gpupool({"usage"}, "", ControlPlane::nobody);
  EXPECT_EQ(nobody.exit_code, 3);
  EXPECT_THAT(nobody.err, HasSubstr("cannot list resource \"nodes\""));
  EXPECT_EQ(nobody.out, "");
}

TEST_F(LiveReading, ForbiddenKindsAreRecordedAndMissingOnesAreEmpty) {
  cluster().apply(gpu_devices);
  cluster().apply(notebook_and_its_pod);
  let_reader_list("{apiGroups: ['', resource.k8s.io], resources: [nodes, pods, resourceslices], verbs: [list]}");
  ASSERT_TRUE(eventually([&] { return reader().get(kube::pod_path()).ok(); }));
  const Snapshot live = kube::read_cluster(reader());
  EXPECT_THAT(live.refused_kinds, ::testing::AllOf(Contains(Key("ResourceClaim")), Contains(Key("Notebook"))));
  EXPECT_THAT(live.listed_kinds, ::testing::IsSupersetOf({"ResourceSlice", "ClusterQueue", "MPIJob"}));

  const ProcessResult saved = cluster().gpupool({"snapshot"}, "", ControlPlane::reader);
  EXPECT_THAT(saved.err, HasSubstr("holds no ResourceClaim objects"));
  EXPECT_EQ(run_gpupool({"usage", "--snapshot", "-"}, saved.out).exit_code, 3);
  EXPECT_TRUE(eventually([&] { return cluster().gpupool({"usage"}, "", ControlPlane::reader).exit_code == 3; },
                         Duration(20'000)));
}

TEST_F(LiveReading, OneAbsurdRequestDoesNotHideTheCluster) {
  cluster().apply(R"({apiVersion: v1, kind: Pod, metadata: {name: greedy},
    spec: {containers: [{name: c, image: a, resources: {limits: {nvidia.com/gpu: 1T, memory: "1e30"}}}]}})");
  const Snapshot live = kube::read_cluster(cluster().client());
  EXPECT_GT(amount_of(requests_of(observed_pods(live).at(0).spec), "nvidia.com/gpu"), 1'000'000'000);
  EXPECT_EQ(cluster().gpupool({"snapshot"}).exit_code, 0);
}

}  // namespace
}  // namespace gpupool::test
