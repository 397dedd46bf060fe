#include "bench/support/large_cluster.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "http/url.hpp"
#include "kube/protobuf.hpp"
#include "support/control_plane.hpp"
#include "support/program.hpp"

namespace gpupool::bench {
namespace {

// Text of the same length, so that protobuf's length prefixes stay true.
void number_each(std::string& text, std::string_view mark, int number) {
  const std::string digits = fmt::format("{:0{}}", number, mark.size());
  if (digits.size() != mark.size()) throw std::runtime_error("the cluster is too large for its names");
  for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + mark.size())) {
    text.replace(at, mark.size(), digits);
  }
}

// Puts keys through etcd's JSON gateway, in transactions below its limits of 128 operations and 1.5 MiB.
class EtcdLoader {
 public:
  explicit EtcdLoader(std::string url) : url_(std::move(url)) {}

  void put(const std::string& key, const std::string& value) {
    batch_ += fmt::format(R"({}{{"requestPut":{{"key":"{}","value":"{}"}}}})", batch_.empty() ? "" : ",",
                          http::encode_base64(key), http::encode_base64(value));
    if (++count_ % 100 == 0) flush();
  }

  void flush() {
    const http::Response response = client_.send({.method = "POST",
                                                  .url = url_ + "/v3/kv/txn",
                                                  .body = R"({"success":[)" + std::exchange(batch_, {}) + "]}",
                                                  .harmless = true});
    if (!response.ok()) throw std::runtime_error("etcd refused a write: " + response.failure + response.body);
  }

 private:
  std::string url_;
  http::Client client_;
  std::string batch_;
  int count_ = 0;
};

}  // namespace

LargeCluster::LargeCluster() {
  const test::ControlPlane plane({.scheduler = false, .controllers = ""});
  const std::string yaml = read_file(test::source_path("bench/data/originals.yaml"));
  plane.apply(yaml);
  const doc::Stream file = doc::parse(yaml, "originals.yaml");
  for (const doc::Value object : file.root()["items"].items()) {
    const std::string kind = object["kind"].text();
    const std::string ns = object["metadata"]["namespace"].text();
    const std::string name = object["metadata"]["name"].text();
    const kube::Resource resource = plane.client().discover(object["apiVersion"].text(), kind).value();
    const std::string path = resource.path(ns, name);
    const kube::Reply json = plane.client().get(path);
    originals_[kind + "/" + name.substr(0, name.find('-'))] = {
        .key =
            kind == "Node" ? "/registry/minions/" + name : fmt::format("/registry/{}/{}/{}", resource.plural, ns, name),
        .uid = json.object()["metadata"]["uid"].text(),
        // What the server sends is what it stores.
        .protobuf = plane.client().send({.url = path, .headers = {{"Accept", std::string(kube::protobuf_type)}}}).body,
        .json = json.body};
  }
}

std::string LargeCluster::clone(std::string text, const Original& original, const Numbers& numbers) {
  constexpr int namespaces = 50;
  number_each(text, "qqqqq", numbers.node);
  number_each(text, "zzzzzz", numbers.workload);
  number_each(text, "vvv", numbers.workload % namespaces);
  number_each(text, "jjjjjjj", numbers.object);
  number_each(text, std::string_view(original.uid).substr(original.uid.size() - 12), numbers.object);
  return text;
}

void LargeCluster::for_each_object(int nodes, bool with_owners, const Visit& visit) const {
  struct Family {
    std::string name;
    int pods_per_node;
    int pods_per_owner;
    std::vector<std::string> owner_kinds;
  };
  const std::vector<Family> families{{"serve", 4, 10, {"Deployment", "ReplicaSet"}},
                                     {"train", 1, 4, {"Job"}},
                                     {"web", 25, 10, {"Deployment", "ReplicaSet"}}};
  int object = 0;
  for (int node = 0; node < nodes; ++node) visit(originals_.at("Node/gpu"), {.node = node, .object = ++object});
  for (const Family& family : families) {
    for (int pod = 0; pod < nodes * family.pods_per_node; ++pod) {
      const int workload = pod / family.pods_per_owner;
      visit(originals_.at("Pod/" + family.name), {.node = pod % nodes, .workload = workload, .object = ++object});
      if (!with_owners || pod % family.pods_per_owner != 0) continue;
      for (const std::string& kind : family.owner_kinds) {
        visit(originals_.at(kind + "/" + family.name), {.workload = workload, .object = ++object});
      }
    }
  }
}

void LargeCluster::fill_etcd(const std::string& etcd_url, int nodes) const {
  EtcdLoader loader(etcd_url);
  for_each_object(nodes, true, [&](const Original& original, const Numbers& numbers) {
    loader.put(clone(original.key, original, numbers), clone(original.protobuf, original, numbers));
  });
  loader.flush();
}

std::size_t LargeCluster::write_file(const std::string& path, int nodes) const {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  std::string_view before = R"({"apiVersion":"v1","items":[)";
  for_each_object(nodes, false, [&](const Original& original, const Numbers& numbers) {
    file << std::exchange(before, ",") << clone(original.json, original, numbers);
  });
  file << R"(],"kind":"List","metadata":{"resourceVersion":""}})" << std::endl;
  return static_cast<std::size_t>(file.tellp());
}

}  // namespace gpupool::bench
