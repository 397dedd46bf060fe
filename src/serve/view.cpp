#include "serve/view.hpp"

#include <nlohmann/json.hpp>

#include "ask/teams.hpp"
#include "model/names.hpp"
#include "report/fleet.hpp"

namespace gpupool::serve {

View::View(const Snapshot& cluster, const MigCatalog& catalog, const Activities* activities,
           const std::string& team_label)
    : as_of(cluster.taken_at.value_or(now())), usage(usage_of(cluster, catalog)) {
  if (activities != nullptr) add_activities(usage, *activities);
  add_teams(usage, cluster, team_label);
  problems = problems_of(cluster, usage, as_of);
  for (const Node& node : cluster.nodes) {
    if (value_of(node.labels, names::mig_config_state) == "failed") failed_mig_changes.push_back(node.name);
  }
}

SharedReply View::reply(const std::string& name, const std::function<Json()>& document) const {
  const std::lock_guard lock(mutex_);
  SharedReply& reply = replies_[name];
  if (!reply) reply = json_reply(document());
  return reply;
}

SharedReply View::map_reply(const MigCatalog& catalog) const {
  const std::lock_guard lock(mutex_);
  SharedReply& reply = replies_["fleet"];
  if (!reply)
    reply = std::make_shared<Reply>(200, "application/json", report::fleet_text(fleet_map_of(usage, catalog, as_of)));
  return reply;
}

Diagnoses diagnoses_of(SharedReply why) {
  Diagnoses diagnoses{.reply = std::move(why)};
  if (!diagnoses.reply->ok()) return diagnoses;
  const doc::Stream document = doc::parse_reply(diagnoses.reply->body(), "the diagnoses");
  for (const doc::Value workload : document.root()["workloads"].items()) {
    if (const std::int64_t pods = workload["waitingPods"].integer(); pods > 0)
      diagnoses.waiting_pods[{workload["namespace"].text(), workload["code"].text("none")}] += pods;
  }
  return diagnoses;
}

}  // namespace gpupool::serve
