#include "objects/live_snapshot.hpp"

#include <algorithm>
#include <tuple>

#include "objects/core.hpp"
#include "objects/snapshot_builder.hpp"

namespace gpupool::objects {
namespace {

using NamespacedName = std::pair<std::string, std::string>;

// One pass over a sorted list, however many of its objects come and go.
template <class Object, class KeyOf>
class SortedEdit {
 public:
  SortedEdit(std::vector<Object>& objects, KeyOf key_of) : objects_(objects), key_of_(key_of), gone_(objects.size()) {}

  // In the order of the keys. Null takes the object out.
  template <class Key>
  void set(const Key& key, Object* object) {
    const auto place = std::ranges::lower_bound(objects_, key, {}, key_of_);
    if (place == objects_.end() || key_of_(*place) != key) {
      if (object != nullptr) added_.push_back(std::move(*object));
    } else if (object != nullptr) {
      *place = std::move(*object);
    } else {
      gone_[static_cast<std::size_t>(place - objects_.begin())] = true;
    }
  }

  void finish() {
    std::erase_if(objects_, [&](const Object& one) { return gone_[static_cast<std::size_t>(&one - objects_.data())]; });
    const auto middle =
        objects_.insert(objects_.end(), std::make_move_iterator(added_.begin()), std::make_move_iterator(added_.end()));
    std::ranges::inplace_merge(objects_, middle, {}, key_of_);
  }

 private:
  std::vector<Object>& objects_;
  KeyOf key_of_;
  std::vector<bool> gone_;
  std::vector<Object> added_;
};

void apply_nodes(KindChanges& changes, std::vector<Node>& nodes) {
  if (changes.is_whole) nodes.clear();
  SortedEdit edit(nodes, [](const Node& node) { return std::string_view(node.name); });
  for (auto& [name, object] : changes.objects) edit.set(std::string_view(name.second), std::get_if<Node>(&object));
  edit.finish();
}

void apply_pods(KindChanges& changes, Observed<std::vector<Pod>>& observed) {
  using Key = std::pair<std::string_view, std::string_view>;
  if (changes.is_whole) observed = std::move(changes.listed_pods);
  auto* pods = std::get_if<std::vector<Pod>>(&observed);
  if (pods == nullptr) return;
  SortedEdit edit(*pods, [](const Pod& pod) { return Key(pod.ns, pod.name); });
  for (auto& [name, object] : changes.objects) edit.set(Key(name.first, name.second), std::get_if<Pod>(&object));
  edit.finish();
}

bool has_workloads(const WorkloadKinds& table, std::string_view api_version, std::string_view kind) {
  return find_kind(table, api_version, kind) != nullptr ||
         find_definition_kind(table, kind_with_group(kind, group_of(api_version))) != nullptr;
}

}  // namespace

void KindChanges::add(doc::Value object, LiveObject decoded) {
  const doc::Value metadata = object["metadata"];
  objects[{metadata["namespace"].text("default"), metadata["name"].text()}] = std::move(decoded);
}

LiveSnapshot::LiveSnapshot(WorkloadKinds kinds)
    : kinds_(std::move(kinds)), writer_(kinds_, SnapshotWriter::Format::json) {}

LiveObject LiveSnapshot::decode(std::string_view api_version, std::string_view kind, doc::Value object) const {
  if (api_version == "v1" && kind == "Pod") return decode_pod(object);
  if (api_version == "v1" && kind == "Node") return decode_node(object);
  if (!has_workloads(kinds_, api_version, kind)) {
    std::string line = writer_.text_of(api_version, kind, object);
    return line.empty() ? LiveObject() : LiveObject(std::move(line));
  }
  SnapshotBuilder one(kinds_);
  one.add(api_version, kind, object);
  LiveWorkload workload;
  if (!one.cluster().controllers.empty()) workload.controller = std::move(one.cluster().controllers.front());
  if (!one.cluster().definitions.empty()) workload.definition = std::move(one.cluster().definitions.front());
  return workload;
}

bool LiveSnapshot::apply_workloads(const LiveKind& kind, KindChanges& changes, Snapshot& cluster) const {
  const bool has_controllers = find_kind(kinds_, changes.api_version, kind.kind) != nullptr;
  const std::string group(namesake_group(kind.group, kind.kind));
  const std::size_t replaced = std::erase_if(cluster.definitions, [&](const Definition& one) {
    return one.ref.kind == kind.kind && group_of(one.api_version) == kind.group &&
           (changes.is_whole || changes.objects.contains({one.ref.ns, one.ref.name}));
  });
  const std::size_t kept = cluster.definitions.size();
  if (changes.is_whole && has_controllers) {
    std::erase_if(cluster.controllers,
                  [&](const Controller& one) { return one.ref.kind == kind.kind && one.ref.group == group; });
  }
  SortedEdit edit(cluster.controllers, [](const Controller& one) -> const ObjectRef& { return one.ref; });
  for (auto& [name, object] : changes.objects) {
    auto* workload = std::get_if<LiveWorkload>(&object);
    if (workload != nullptr && workload->definition) cluster.definitions.push_back(*std::move(workload->definition));
    if (!has_controllers) continue;
    edit.set(ObjectRef{kind.kind, name.first, name.second, group},
             workload != nullptr && workload->controller ? &*workload->controller : nullptr);
  }
  edit.finish();
  // The operator's namespace is known by its DaemonSets.
  return replaced > 0 || cluster.definitions.size() > kept || kind.kind == "DaemonSet";
}

bool LiveSnapshot::apply_lines(const LiveKind& kind, KindChanges& changes) {
  std::map<NamespacedName, std::string>& lines = lines_[kind].objects;
  bool changed = false;
  if (changes.is_whole) lines.clear();
  for (auto& [name, object] : changes.objects) {
    auto* line = std::get_if<std::string>(&object);
    if (line == nullptr) {
      changed |= lines.erase(name) > 0;
    } else if (std::string& kept = lines[name]; kept != *line) {
      kept = std::move(*line);
      changed = true;
    }
  }
  return changed;
}

void LiveSnapshot::decode_rest(Snapshot& cluster) const {
  SnapshotBuilder builder(kinds_);
  const auto mark = [&](const std::string& name, const std::optional<std::string>& refusal) {
    refusal ? builder.mark_refused(name, *refusal) : builder.mark_listed(name);
  };
  for (const auto& [kind, lines] : lines_) {
    std::optional<std::string> refusal = lines.refusal;
    try {
      for (const auto& line : lines.objects) {
        const doc::Stream parsed = doc::parse_reply(line.second, kind.kind + " " + line.first.second);
        builder.add(lines.api_version, parsed.root()["kind"].view(), parsed.root());
      }
    } catch (const Error& error) {
      refusal = error.what();
    }
    mark(listed_name(kinds_, kind.group, kind.kind), refusal);
  }
  for (const auto& [name, refusal] : setup_refusals_) mark(name, refusal);
  builder.cluster().gpu_setup = gpu_setup_;
  builder.cluster().controllers = std::move(cluster.controllers);
  builder.cluster().definitions = std::move(cluster.definitions);
  Snapshot rest = std::move(builder).finish();
  rest.taken_at = cluster.taken_at;
  rest.kube_version = std::move(cluster.kube_version);
  rest.nodes = std::move(cluster.nodes);
  rest.pods = std::move(cluster.pods);
  cluster = std::move(rest);
}

void LiveSnapshot::apply(LiveChanges changes, Snapshot& cluster) {
  bool rest_changed = changes.gpu_setup.has_value();
  if (changes.kube_version) cluster.kube_version = *changes.kube_version;
  if (changes.gpu_setup) {
    gpu_setup_ = *std::move(changes.gpu_setup);
    setup_refusals_ = std::move(changes.setup_refusals);
  }
  for (auto& [kind, of_kind] : changes.kinds) {
    Lines& lines = lines_[kind];
    if (of_kind.is_whole) {
      // A kind without objects does not say its version.
      if (of_kind.api_version.empty()) of_kind.api_version = lines.api_version;
      lines.api_version = of_kind.api_version;
      lines.refusal = of_kind.refusal;
      rest_changed = true;
    }
    if (kind == LiveKind{"", "Node"}) {
      apply_nodes(of_kind, cluster.nodes);
    } else if (kind == LiveKind{"", "Pod"}) {
      apply_pods(of_kind, cluster.pods);
    } else if (!of_kind.api_version.empty() && has_workloads(kinds_, of_kind.api_version, kind.kind)) {
      rest_changed |= apply_workloads(kind, of_kind, cluster);
    } else {
      rest_changed |= apply_lines(kind, of_kind);
    }
  }
  if (rest_changed) decode_rest(cluster);
}

}  // namespace gpupool::objects
