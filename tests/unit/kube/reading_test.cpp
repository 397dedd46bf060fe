#include <gmock/gmock.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/text.hpp"
#include "kube/protobuf.hpp"
#include "kube/protobuf_schema.hpp"
#include "kube/read.hpp"
#include "objects/reduced.hpp"
#include "objects/trim.hpp"
#include "support/mock_server.hpp"

namespace gpupool::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string wire_field(std::uint32_t number, const std::string& bytes) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_bytes(number, bytes);
  return encoded;
}

std::string wire_reply(const std::string& kind, const std::string& object) {
  return std::string("k8s\0", 4) + wire_field(1, wire_field(2, kind)) + wire_field(2, object) + wire_field(3, "");
}

std::string wire_pod(const std::string& name) {
  const std::string limits = wire_field(1, wire_field(1, "nvidia.com/gpu") + wire_field(2, wire_field(1, "2")));
  const std::string container = wire_field(2, std::string(200, 'x')) + wire_field(8, limits);
  return wire_field(1, wire_field(1, name)) +
         wire_field(2, wire_field(2, container) + wire_field(10, "a") + wire_field(99, "new"));
}

std::string wire_pods(const std::vector<std::string>& names, const std::string& next = "") {
  std::string list = wire_field(1, wire_field(3, next));
  for (const std::string& name : names) list += wire_field(2, wire_pod(name));
  return wire_reply("PodList", list);
}

MockReply protobuf_reply(std::string body, MockReply::Fault fault = MockReply::Fault::none) {
  return {.body = std::move(body), .headers = {{"Content-Type", std::string(kube::protobuf_type)}}, .fault = fault};
}

kube::Client hasty_client(const MockServer& server) {
  return kube::Client({.server = server.url(), .transport = {.first_pause = Duration(0)}});
}

// The pods' names, or why there are none.
std::string pods_read_from(const std::vector<MockReply>& replies) {
  const MockServer server(replies);
  const Observed<std::vector<Pod>> pods = kube::read_pods(hasty_client(server));
  if (const auto* refusal = std::get_if<Unobservable>(&pods)) return refusal->reason;
  std::string names;
  for (const Pod& pod : std::get<std::vector<Pod>>(pods)) names += pod.name;
  return names;
}

TEST(ListSplitter, GivesTheSameItemsHoweverTheBytesArrive) {
  const std::string reply = wire_pods({"a", "b"}, "more");
  for (std::size_t size = 1; size <= reply.size(); ++size) {
    std::vector<std::string> items;
    kube::ListSplitter splitter([&](std::string_view item) { items.emplace_back(item); });
    for (std::size_t at = 0; at < reply.size(); at += size) splitter.take(std::string_view(reply).substr(at, size));
    ASSERT_THAT(items, ElementsAre(wire_pod("a"), wire_pod("b")));
    ASSERT_TRUE(splitter.is_whole());
    ASSERT_EQ(splitter.next_page(), "more");
  }
}

TEST(ListSplitter, AListCutOffAnywhereIsNotWhole) {
  const std::string reply = wire_pods({"a", "b"});
  for (std::size_t size = 0; size < reply.size() - wire_field(3, "").size(); ++size) {
    kube::ListSplitter splitter([](std::string_view) {});
    splitter.take(std::string_view(reply).substr(0, size));
    ASSERT_FALSE(splitter.is_whole()) << size;
  }
}

TEST(ListSplitter, DamagedBytesGiveAnErrorOrAValueAndNothingElse) {
  std::mt19937 random(7);
  doc::Builder document("reply");
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string reply = wire_pods({"a", "b"});
    for (int i = 0; i < 3; ++i) reply[random() % reply.size()] = static_cast<char>(random());
    try {
      kube::ListSplitter([&](std::string_view item) {
        static_cast<void>(kube::transcode(item, *kube::schema_of("v1", "Pod"), document));
        static_cast<void>(kube::decode_pod_message(item));
      }).take(reply);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

void find_unknown_fields(const objects::KeptShape& shape, const kube::MessageSchema& schema, const std::string& path,
                         std::vector<std::string>& unknown) {
  if (!schema.empty() && schema.back().type == kube::MessageField::Type::inlined) {
    kube::MessageSchema flat = *schema.back().message;
    flat.insert(flat.begin(), schema.begin(), schema.end() - 1);
    return find_unknown_fields(shape, flat, path, unknown);
  }
  for (const objects::KeptShape& kept : shape.children) {
    if (kept.key == objects::KeptShape::entries) find_unknown_fields(kept, schema, path, unknown);
    if (kept.key == objects::KeptShape::entries || kept.key.starts_with('*')) continue;
    const auto field = std::ranges::find(schema, kept.key, &kube::MessageField::name);
    if (field == schema.end()) {
      unknown.push_back(path + "." + kept.key);
    } else if (field->message != nullptr) {
      find_unknown_fields(kept, *field->message, path + "." + kept.key, unknown);
    }
  }
}

TEST(ProtobufPod, NamesItsPodGroup) {
  const Pod pod = kube::decode_pod_message(wire_field(1, wire_field(1, "a")) +
                                           wire_field(2, wire_field(43, wire_field(1, "gang"))));
  EXPECT_EQ(*pod.spec.group, "gang");
}

// A field that is missing here would be missing from what a live cluster gives: add it to protobuf_schema.cpp.
TEST(ProtobufSchema, HasEveryFieldThatASnapshotKeeps) {
  const objects::Trimmer trimmer(objects::built_in_kinds());
  std::vector<std::string> unknown;
  for (const auto& [version, kind] : {std::pair("v1", "Pod"),
                                      {"v1", "Node"},
                                      {"apps/v1", "Deployment"},
                                      {"apps/v1", "ReplicaSet"},
                                      {"apps/v1", "StatefulSet"},
                                      {"batch/v1", "Job"}}) {
    find_unknown_fields(*trimmer.shape_of(version, kind), *kube::schema_of(version, kind), kind, unknown);
  }
  // Rules that serve several kinds also look for fields that these kinds do not have.
  EXPECT_THAT(unknown, testing::UnorderedElementsAre("Deployment.spec.template.spec.roles",
                                                     "Deployment.spec.workloadRef", "Deployment.spec.scaleTargetRef",
                                                     "Deployment.template", "ReplicaSet.spec.workloadRef",
                                                     "ReplicaSet.template", "Job.status.jobDeploymentStatus"));
}

TEST(ReadPods, PagesMayComeInEitherEncoding) {
  EXPECT_EQ(pods_read_from({protobuf_reply(wire_pods({"c", "a"}, "more")),
                            {.body = R"({"items": [{"metadata": {"name": "b"}, "spec": {"containers": [{}]}}]})"}}),
            "abc");
}

TEST(ReadPods, ARetryNeitherRepeatsAPodNorKeepsOneThatHasGone) {
  const auto cut = MockReply::Fault::cut_off;
  EXPECT_EQ(
      pods_read_from({protobuf_reply(wire_pods({"x", "y", "z"}), cut), protobuf_reply(wire_pods({"a"}, "more")),
                      protobuf_reply(wire_pods({"b", "c", "d"}), cut), protobuf_reply(wire_pods({"b", "c", "d"}))}),
      "abcd");
  EXPECT_EQ(
      pods_read_from({protobuf_reply(wire_pods({"x"}, "more")), {.status = 410}, protobuf_reply(wire_pods({"a"}))}),
      "a");
}

TEST(ReadPods, WhateverIsNotAWholeListIsUnobservable) {
  const MockReply first = protobuf_reply(wire_pods({"a"}, "more"));
  const std::string status = wire_reply("Status", wire_field(3, "pods is forbidden"));
  EXPECT_EQ(pods_read_from({first, {.status = 403, .body = status}}), "listing pods: pods is forbidden");
  for (const MockReply& second :
       {protobuf_reply(wire_pods({"b", "c"}).substr(0, 300)), protobuf_reply(status), protobuf_reply(""),
        protobuf_reply("<html>"), protobuf_reply(wire_pods({"b"}), MockReply::Fault::cut_off), MockReply{},
        MockReply{.status = 503}, MockReply{.body = R"({"items": [{}]})"}}) {
    EXPECT_THAT(pods_read_from({first, second}), HasSubstr("listing pods: "));
  }
}

TEST(ReadCluster, AsksOnlyForTheAddOnsThatTheServerHasAndSurvivesOneThatFails) {
  const MockServer server([](const MockRequest& request) -> MockReply {
    if (request.path() == "/apis")
      return {.body = R"({"groups": [{"versions": [{"groupVersion": "keda.sh/v1alpha1"}]}]})"};
    if (request.path() == "/version") return {.body = R"({"major": "1", "minor": "33+"})"};
    if (contains(request.path(), "keda.sh")) return {.status = 500, .body = R"({"message": "webhook is down"})"};
    EXPECT_THAT(request.path(), ::testing::ContainsRegex("^/(api|apis/apps)/v1/"));
    return {.body = R"({"kind": "List", "items": []})"};
  });
  const Snapshot cluster = kube::read_cluster(hasty_client(server));
  EXPECT_EQ(cluster.kube_version, "1.33");
  EXPECT_THAT(cluster.refused_kinds,
              ElementsAre(::testing::Pair("ScaledObject", "listing scaledobjects: webhook is down")));
  EXPECT_TRUE(cluster.listed_kinds.contains("ResourceClaim"));
}

TEST(ReadCluster, KeepsEveryTolerationWhereKueueMayBe) {
  for (const std::string group : {"apps/v1", "kueue.x-k8s.io/v1beta1"}) {
    const MockServer server([&](const MockRequest& request) -> MockReply {
      if (request.path() == "/apis")
        return {.body = R"({"groups": [{"versions": [{"groupVersion": ")" + group + "\"}]}]}"};
      if (request.path() != kube::pod_path()) return {.body = R"({"kind": "List", "items": []})"};
      return {.body = R"({"items": [{"metadata": {"name": "p"},
                                     "spec": {"nodeName": "a", "containers": [{}], "tolerations": [{"key": "k"}]}}]})"};
    });
    const Snapshot cluster = kube::read_cluster(hasty_client(server), {.pods_stay = true});
    EXPECT_EQ(observed_pods(cluster).at(0).spec.tolerations.empty(), group == "apps/v1");
  }
}

TEST(ReduceToStaying, OnlyABoundPodWithoutAGpuLosesItsChoiceOfNodes) {
  const Pod web{.labels = {{"app", "web"}},
                .spec = {.node_name = "a",
                         .containers = {{.requests = {{"cpu", 500}}}},
                         .node_selector = {{"disk", "ssd"}},
                         .tolerations = {{.key = "team"}},
                         .anti_affinity = {{.topology_key = "zone"}}}};
  const auto reduced = [](Pod pod) {
    objects::reduce_to_staying(pod);
    return pod;
  };
  Pod expected = web;
  expected.spec.node_selector.clear();
  expected.spec.tolerations.clear();
  EXPECT_TRUE(reduced(web) == expected);
  std::vector<Pod> others(3, web);
  others[0].spec.node_name.clear();
  others[1].spec.containers[0].requests["nvidia.com/gpu"] = 1;
  others[2].controller = ObjectRef{.kind = "DaemonSet", .name = "agent"};
  for (const Pod& pod : others) EXPECT_TRUE(reduced(pod) == pod);
}

TEST(ReduceToUsage, APodHoldsWhatItHeldAndAGpuPodStaysAsItWas) {
  Pod pod{.labels = {{"app", "web"}},
          .spec = {.node_name = "a",
                   .containers = {{.role = Container::Role::init, .requests = {{"cpu", 4000}}},
                                  {.requests = {{"cpu", 500}, {"memory", 9}}}},
                   .overhead = {{"cpu", 1}}}};
  Pod reduced = pod;
  objects::reduce_to_usage(reduced);
  EXPECT_EQ(requests_of(reduced.spec), requests_of(pod.spec));
  EXPECT_TRUE(holds_resources(reduced));
  pod.spec.containers[0].requests["amd.com/gpu"] = 1;
  reduced = pod;
  objects::reduce_to_usage(reduced);
  EXPECT_TRUE(reduced == pod);
}

}  // namespace
}  // namespace gpupool::test
