#include "kube/read.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <set>

#include "base/side_by_side.hpp"
#include "base/text.hpp"
#include "kube/autoscaler_status.hpp"
#include "kube/gpu_setup.hpp"
#include "kube/lists.hpp"
#include "kube/probes.hpp"
#include "kube/protobuf.hpp"
#include "kube/protobuf_schema.hpp"
#include "kube/read_kinds.hpp"
#include "objects/core.hpp"
#include "objects/gpu_setup.hpp"
#include "objects/node_groups.hpp"
#include "objects/reduced.hpp"
#include "objects/snapshot_builder.hpp"
#include "objects/snapshot_writer.hpp"

namespace gpupool::kube {
namespace {

using Scope = ReadOptions::Scope;
using Task = std::function<void()>;

std::optional<bool> probe_toleration(const Client& client, const std::string& ns, const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    const auto taint = std::ranges::find_if(node.taints, is_gpu_resource, &Taint::key);
    if (taint == node.taints.end()) continue;
    try {
      return adds_extended_resource_toleration(client, ns, taint->key);
    } catch (const Error&) {
      return std::nullopt;  // as from a read-only proxy that drops writes
    }
  }
  return std::nullopt;
}

// The namespaces in which each kind owns a GPU pod, directly or not, as far as the snapshot's owners tell so far.
std::map<std::string, std::set<std::string>> owners_of_gpu_pods(const Snapshot& cluster) {
  std::map<std::string, std::set<std::string>> namespaces;
  const Owners owners(cluster);
  for (const Pod& pod : observed_pods(cluster)) {
    if (!objects::may_use_gpu(pod)) continue;
    for (const ObjectRef& owner : owners.chain(pod)) namespaces[full_kind(owner)].insert(pod.ns);
  }
  return namespaces;
}

// One reading of a cluster. Each list fills a builder of its own, which can be dropped when the list starts again,
// and joins the others only once it is whole.
class ClusterReader {
 public:
  ClusterReader(const Client& client, const ReadOptions& options)
      : client_(client),
        options_(options),
        progress_(options.progress != nullptr ? *options.progress : unwatched_),
        kinds_(objects::load_kinds(options.kind_files)),
        rest_(kinds_) {}

  Snapshot read() {
    client_.log_in();
    progress_.logged_in = true;
    const Time started = now();
    if (options_.pods_stay) {
      // A running pod's selector and tolerations also tell which of Kueue's flavors it is charged to.
      groups_.emplace(client_);
      reduces_staying_pods_ = !groups_->may_have("kueue.x-k8s.io");
    }
    const ListOptions everything{.cached = options_.scope == Scope::usage};
    auto pods = std::async(std::launch::async, [&] { return read_pods(everything); });
    auto rest = std::async(std::launch::async, [&] { read_rest(); });
    std::vector<Node> nodes;
    std::optional<Observed<std::vector<Pod>>> own_pods;
    try {
      nodes = read_nodes(everything);
    } catch (const Error&) {
      own_pods = read_own_pods();
      abandoned_ = !own_pods;
      if (abandoned_) throw;
    }
    const auto toleration =
        options_.scope == Scope::planning ? probe_toleration(client_, options_.ns, nodes) : std::nullopt;
    rest.get();
    Snapshot cluster = std::move(rest_).finish();
    cluster.taken_at = started;
    cluster.extended_resource_toleration = toleration;
    cluster.nodes = std::move(nodes);
    cluster.listed_kinds.insert("Node");
    cluster.pods = pods.get();
    if (!own_pods && std::holds_alternative<Unobservable>(cluster.pods)) own_pods = read_own_pods();
    if (own_pods) {
      cluster.only_namespace = options_.ns;
      cluster.nodes.clear();
      cluster.pods = *std::move(own_pods);
      std::erase_if(cluster.controllers, [&](const Controller& one) { return one.ref.ns != options_.ns; });
    }
    if (const auto* refusal = std::get_if<Unobservable>(&cluster.pods)) {
      cluster.refused_kinds["Pod"] = refusal->reason;
      return cluster;
    }
    cluster.listed_kinds.insert("Pod");
    if (options_.scope == Scope::usage) read_owners(cluster);
    return cluster;
  }

  std::vector<Node> read_nodes(const ListOptions& options) {
    objects::SnapshotBuilder part(kinds_);
    const Reply reply =
        read_core("Node", node_path(), options, part, progress_.nodes, objects::decode_node, decode_node_message);
    if (!reply.ok()) throw reply.error("listing nodes");
    return std::move(part).finish().nodes;
  }

  Observed<std::vector<Pod>> read_pods(const ListOptions& options, const std::string& ns = {}) {
    objects::SnapshotBuilder part(kinds_);
    try {
      const Reply reply =
          read_core("Pod", pod_path(ns), options, part, progress_.pods, objects::decode_pod, decode_pod_message);
      if (!reply.ok()) return Unobservable{"listing pods: " + reply.message()};
    } catch (const Error& error) {
      return Unobservable{std::string("listing pods: ") + error.what()};
    }
    part.mark_listed("Pod");
    return std::move(part).finish().pods;
  }

 private:
  std::optional<Observed<std::vector<Pod>>> read_own_pods() {
    if (!options_.settles_for_ns || !was_forbidden_) return std::nullopt;
    Observed<std::vector<Pod>> pods = read_pods({}, options_.ns);
    return std::holds_alternative<Unobservable>(pods) ? std::nullopt : std::optional(std::move(pods));
  }

  [[nodiscard]] Reply stream(const std::string& collection, const ListOptions& options, ItemSink sink) {
    const auto stop_if_abandoned = [this] {
      if (abandoned_) throw Error(ErrorKind::environment, "abandoned");
    };
    stop_if_abandoned();
    sink.on_bytes = [&](std::size_t bytes) {
      progress_.bytes += static_cast<std::int64_t>(bytes);
      stop_if_abandoned();
    };
    return stream_list(client_, collection, options, sink);
  }

  void save(std::string_view api_version, std::string_view kind, doc::Value object) const {
    if (options_.writer != nullptr) options_.writer->add(api_version, kind, object);
  }

  void unsave(std::string_view group, std::string_view kind) const {
    if (options_.writer != nullptr) options_.writer->forget(group, kind);
  }

  template <class Object>
  Reply read_core(const char* kind, const std::string& collection, ListOptions options, objects::SnapshotBuilder& part,
                  std::atomic<std::int64_t>& count, Object (*from_json)(doc::Value),
                  Object (*from_protobuf)(std::string_view)) {
    constexpr bool of_pods = std::is_same_v<Object, Pod>;
    // The nodes are kept in any case, for the probe.
    const bool only_saves = of_pods && options_.writer != nullptr;
    const auto add = [&](Object object) {
      if constexpr (of_pods) {
        expect_whole(object);
        if (options_.scope == Scope::usage) objects::reduce_to_usage(object);
        if (reduces_staying_pods_) objects::reduce_to_staying(object);
      }
      part.add(std::move(object));
    };
    const auto save_whole = [&](doc::Value item) {
      if (of_pods && item["spec"]["containers"].items().empty()) throw pod_not_whole(item["metadata"]["name"].text());
      save("v1", kind, item);
    };
    doc::Builder document("GET " + collection);
    ItemSink sink{.restart =
                      [&] {
                        part = objects::SnapshotBuilder(kinds_);
                        count = 0;
                        unsave("", kind);
                      },
                  .take_json =
                      [&](doc::Value item, const doc::Stream&) {
                        if (!only_saves) add(from_json(item));
                        if (options_.writer != nullptr) save_whole(item);
                        ++count;
                      },
                  .take_protobuf =
                      [&](std::string_view message) {
                        if (!only_saves) add(from_protobuf(message));
                        if (options_.writer != nullptr)
                          save_whole(transcode(message, *schema_of("v1", kind), document));
                        ++count;
                      },
                  .list_kind = of_pods ? "PodList" : ""};
    if (of_pods && !only_saves) sink.on_count = [&](std::size_t pods) { part.expect_pods(pods); };
    options.page_size = std::max(options.page_size, protobuf_page_size);
    Reply reply = stream(collection, options, sink);
    if (reply.status == 403) was_forbidden_ = true;
    return reply;
  }

  void record(const OptionalKind& kind, const std::optional<std::string>& refusal) {
    if (refusal) unsave(kind.group, kind.kind);
    const std::lock_guard lock(mutex_);
    const std::string name = objects::listed_name(kinds_, kind.group, kind.kind);
    refusal ? rest_.mark_refused(name, *refusal) : rest_.mark_listed(name);
  }

  Reply read_workloads_at(const Resource& place, const ReadKind& read, const std::string& ns = {}) {
    const OptionalKind& kind = read.kind;
    objects::SnapshotBuilder part(kinds_, options_.wanted);
    const auto take = [&](doc::Value item) {
      if (options_.writer == nullptr) part.add(place.api_version, kind.kind, item);
      save(place.api_version, kind.kind, item);
    };
    ItemSink sink{.restart =
                      [&] {
                        part = objects::SnapshotBuilder(kinds_, options_.wanted);
                        unsave(kind.group, kind.kind);
                      },
                  .take_json = [&](doc::Value item, const doc::Stream&) { take(item); }};
    doc::Builder document("GET " + place.path());
    ListOptions options{.metadata_only = read.metadata_only};
    const MessageSchema* schema = read.may_be_protobuf ? schema_of(place.api_version, kind.kind) : nullptr;
    if (schema != nullptr) {
      sink.take_protobuf = [&](std::string_view message) { take(transcode(message, *schema, document)); };
      options.page_size = protobuf_page_size;
    }
    Reply reply = stream(place.path(ns), options, sink);
    if (!reply.ok()) return reply;
    const std::lock_guard lock(mutex_);
    std::vector<Controller>& all = rest_.cluster().controllers;
    all.reserve(all.size() + part.cluster().controllers.size());
    std::ranges::move(part.cluster().controllers, std::back_inserter(all));
    std::ranges::move(part.cluster().definitions, std::back_inserter(rest_.cluster().definitions));
    return reply;
  }

  void read_workloads(const ReadKind& read) {
    const OptionalKind& kind = read.kind;
    const auto refusal = list_where_served(client_, *groups_, kind,
                                           [&](const Resource& place) { return read_workloads_at(place, read); });
    record(kind, refusal);
    if (refusal && options_.settles_for_ns)
      list_where_served(client_, *groups_, kind,
                        [&](const Resource& place) { return read_workloads_at(place, read, options_.ns); });
  }

  void read_surroundings(const ReadKind& read) {
    const OptionalKind& kind = read.kind;
    record(kind, list_where_served(client_, *groups_, kind, [&](const Resource& place) {
             std::vector<std::pair<doc::Value, std::shared_ptr<const doc::Tree>>> items;
             Reply reply = stream(
                 place.path(), {.field_selector = read.field_selector, .cached = options_.scope == Scope::usage},
                 {.restart = [&] { items.clear(); },
                  .take_json = [&](doc::Value item, const doc::Stream& page) { items.emplace_back(item, page.tree); }});
             if (!reply.ok()) return reply;
             const std::lock_guard lock(mutex_);
             for (const auto& item : items) {
               rest_.add(place.api_version, kind.kind, item.first);
               save(place.api_version, kind.kind, item.first);
             }
             return reply;
           }));
  }

  void read_setup() {
    const auto take = [this](std::string_view api_version, std::string_view kind, doc::Value object) {
      const std::lock_guard lock(mutex_);
      objects::add_gpu_setup(rest_.cluster().gpu_setup, api_version, kind, object);
      save(api_version, kind, object);
    };
    const auto note = [this](const std::string& kind, const std::optional<std::string>& refusal) {
      const std::lock_guard lock(mutex_);
      refusal ? rest_.mark_refused(kind, *refusal) : rest_.mark_listed(kind);
    };
    read_gpu_setup(client_, {.take = take, .record = note});
  }

  // Events are many. A plan needs them only as a sign of an autoscaler whose status it may not read.
  void read_autoscaler_and_events() {
    const auto refusal = read_autoscaler_status(client_, [this](doc::Value map) {
      const std::lock_guard lock(mutex_);
      rest_.add("v1", "ConfigMap", map);
      save("v1", "ConfigMap", map);
    });
    record({autoscaler_status_kind}, refusal);
    if (refusal || !options_.pods_stay) read_surroundings(events_to_read());
  }

  void read_rest() {
    if (!groups_) groups_.emplace(client_);
    std::vector<Task> tasks{[this] { rest_.cluster().kube_version = kube_version_in(client_.get("/version")); }};
    if (options_.scope == Scope::planning) {
      tasks.emplace_back([this] { read_setup(); });
      tasks.emplace_back([this] { read_autoscaler_and_events(); });
      for (const ReadKind& kind : workloads_to_read(kinds_, options_.kind_files))
        tasks.emplace_back([this, kind] { read_workloads(kind); });
    }
    for (const ReadKind& kind : surroundings_to_read()) {
      if (options_.scope == Scope::planning || tells_who_holds_what(kind.kind))
        tasks.emplace_back([this, kind] { read_surroundings(kind); });
    }
    run_side_by_side(tasks);
  }

  // Only names and owners, in one namespace or in all. A refusal leaves the owners to be told by their names.
  void read_owner_names(const OptionalKind& kind, const std::string& ns, std::vector<Controller>& all) {
    list_where_served(client_, *groups_, kind, [&](const Resource& place) {
      std::vector<Controller> found;
      const auto take_json = [&](doc::Value item, const doc::Stream&) {
        const ObjectRef ref{.ns = item["metadata"]["namespace"].text("default"),
                            .name = item["metadata"]["name"].text()};
        found.push_back({.ref = ref, .controller = objects::decode_controller(item["metadata"], ref.ns)});
      };
      Reply reply =
          stream(place.path(ns), {.metadata_only = true, .cached = true},
                 {.restart = [&] { found.clear(); },
                  .take_json = take_json,
                  .take_protobuf = [&](std::string_view message) { found.push_back(decode_owner_message(message)); }});
      const std::lock_guard lock(mutex_);
      for (Controller& owner : found) {
        owner.ref.kind = kind.kind;
        owner.ref.group = namesake_group(kind.group, kind.kind);
        owner.api_version = place.api_version;
        all.push_back(std::move(owner));
      }
      return reply;
    });
  }

  // Each round can show owners of another kind, as a Job's JobSet.
  void read_owners(Snapshot& cluster) {
    constexpr std::size_t most_single_namespaces = 8;
    std::set<std::pair<std::string, std::string>> asked;
    for (bool more = true; more;) {
      std::map<std::string, std::set<std::string>> wanted = owners_of_gpu_pods(cluster);
      std::vector<Task> tasks;
      for (const OptionalKind& kind : workload_kinds_of(kinds_)) {
        const std::string name = objects::listed_name(kinds_, kind.group, kind.kind);
        if (asked.contains({name, ""})) continue;
        if (wanted[name].size() > most_single_namespaces) wanted[name] = {""};
        for (const std::string& ns : wanted[name]) {
          if (!asked.emplace(name, ns).second) continue;
          tasks.emplace_back([this, kind, ns, &cluster] { read_owner_names(kind, ns, cluster.controllers); });
        }
      }
      run_side_by_side(tasks);
      more = !tasks.empty();
    }
    std::ranges::sort(cluster.controllers, {}, &Controller::ref);
  }

  const Client& client_;
  const ReadOptions& options_;
  Progress unwatched_;
  Progress& progress_;
  const objects::WorkloadKinds kinds_;
  std::optional<ServedGroups> groups_;
  bool reduces_staying_pods_ = false;
  std::atomic<bool> abandoned_ = false;      // without nodes there is no use in the rest
  std::atomic<bool> was_forbidden_ = false;  // a list of nodes or pods
  std::mutex mutex_;
  objects::SnapshotBuilder rest_;  // all but nodes and pods
};

}  // namespace

Snapshot read_cluster(const Client& client, const ReadOptions& options) {
  return ClusterReader(client, options).read();
}

std::vector<Node> read_nodes(const Client& client, const std::string& label_selector) {
  return ClusterReader(client, {}).read_nodes({.label_selector = label_selector});
}

Observed<std::vector<Pod>> read_pods(const Client& client, const ListOptions& options) {
  return ClusterReader(client, {}).read_pods(options);
}

}  // namespace gpupool::kube
