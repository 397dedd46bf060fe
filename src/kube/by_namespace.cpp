#include "kube/by_namespace.hpp"

#include "kube/lists.hpp"
#include "kube/read_kinds.hpp"
#include "objects/surroundings.hpp"
#include "objects/troubles.hpp"

namespace gpupool::kube {
namespace {

void read_kind_in(const Client& client, Snapshot& cluster, const OptionalKind& kind, const std::string& ns) {
  for (const std::string& version : kind.versions) {
    const Resource place{kind.group.empty() ? version : kind.group + "/" + version, kind.plural};
    const Listing listing =
        client.list(place.path(ns), {.field_selector = kind.kind == "Event" ? events_to_read().field_selector : ""});
    if (listing.reply.status == 404) continue;
    for (const doc::Value item : listing.items) {
      if (!objects::add_event(cluster, kind.kind, item))
        objects::add_surrounding(cluster, place.api_version, kind.kind, item, ns);
    }
    if (listing.reply.ok()) cluster.listed_in[kind.kind].insert(ns);
    return;
  }
}

}  // namespace

void read_refused_by_namespace(const Client& client, Snapshot& cluster, const std::set<std::string>& namespaces) {
  constexpr int most_namespaces = 100;
  std::vector<OptionalKind> kinds{{"Event", "", {"v1"}, "events"}};
  for (const objects::SurroundingKind& row : objects::surrounding_kinds()) {
    // Kueue's record of a job has its reason to hold it, but some of a queue's records would give a false total.
    const bool is_wanted = row.kind == "ResourceQuota" || row.kind == "LimitRange" ||
                           (row.kind == "Workload" && !cluster.only_namespace.empty());
    if (is_wanted)
      kinds.push_back({std::string(row.kind),
                       std::string(row.group),
                       {row.versions.begin(), row.versions.end()},
                       std::string(row.plural)});
  }
  std::erase_if(kinds, [&](const OptionalKind& kind) { return !cluster.refused_kinds.contains(kind.kind); });
  if (kinds.empty()) return;
  int asked = 0;
  for (auto ns = namespaces.begin(); ns != namespaces.end() && asked++ < most_namespaces; ++ns) {
    for (const OptionalKind& kind : kinds) read_kind_in(client, cluster, kind, *ns);
  }
  objects::settle_surroundings(cluster);
  sort_events(cluster.events);
}

}  // namespace gpupool::kube
