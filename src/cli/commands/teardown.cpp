#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/changing.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/planning.hpp"
#include "protocol/preview.hpp"
#include "rollout/sweep.hpp"

namespace gpupool::cli {
namespace {

// Where no node is to be recut, nothing depends on the pods' going, and waiting for it is a courtesy.
constexpr Duration patience_with_leaving_pods = std::chrono::seconds(15);

std::vector<rollout::FlowObject> objects_to_delete(const kube::Client& client, const Arguments& arguments,
                                                   const protocol::Intent& intent,
                                                   const protocol::Observation& observed) {
  rollout::FlowObjects objects =
      rollout::find_flow_objects(client, {.flow = intent.flow, .own_namespace = namespace_of(arguments)});
  if (!objects.unsearched.empty())
    remark("note: kinds that could not be listed, and so are not removed: " + abridged(objects.unsearched, 3));
  std::set<std::string> ours{intent.flow};
  for (const auto& [node, epoch] : intent.known) ours.insert(observed.nodes.at(node).claim->flow);
  std::erase_if(objects.found, [&](const rollout::FlowObject& object) {
    std::string_view why;
    if (rollout::outlives_its_flow(object)) why = "it may hold data";
    if (arguments.has("namespace") && object.ref.ns != namespace_of(arguments)) why = "it is outside -n";
    // What `render` printed carries the label too, and may be Argo CD's or Helm's now.
    if (!object.deployed && !ours.contains(object.flow))
      why = "`deploy` did not apply it; --flow-id removes it all the same";
    if (!why.empty()) remark(fmt::format("note: {} of flow {} stays: {}", to_string(object.ref), object.flow, why));
    return !why.empty();
  });
  return objects.found;
}

void let_pods_leave(const kube::Client& client, const std::vector<rollout::FlowObject>& deleted,
                    const rollout::Pacing& pacing) {
  const Duration limit = std::min(pacing.limit, pacing.timer.elapsed() + patience_with_leaving_pods);
  while (!deleted.empty()) {
    const std::vector<std::string> pods = rollout::remaining_pods(client, deleted);
    if (pods.empty()) return;
    if (pacing.timer.elapsed() >= limit) return remark("note: still ending: " + abridged(pods));
    pacing.timer.sleep(Duration(200));
  }
}

int run_teardown(const Arguments& arguments) {
  static_cast<void>(arguments.duration("timeout"));  // a mistyped one should be told before the question
  protocol::Intent intent{
      .goal = protocol::Intent::Goal::teardown, .flow = chosen_flow(arguments), .epoch = rollout::fresh_epoch()};
  const kube::Client client = connect(arguments);
  rollout::ApiPool pool(client, intent.flow);
  const protocol::Observation observed = pool.observe();
  intent.known = protocol::claims_of(observed, intent.flow);
  const std::vector<rollout::FlowObject> objects = objects_to_delete(client, arguments, intent, observed);
  const protocol::Preview preview = protocol::preview(intent, observed);
  const std::string what = intent.flow.empty() ? "every flow" : "flow " + intent.flow;
  if (objects.empty() && preview.writes.empty() && !preview.obstacle) {
    print(printable(fmt::format("Nothing to tear down: {} is in this cluster.\n",
                                intent.flow.empty() ? "no flow" : "nothing of " + what)));
    return 0;
  }

  std::string text = arguments.has("dry-run") ? "Dry run. These writes would be made, in this order:\n"
                                              : fmt::format("Tearing down {}:\n", what);
  for (const rollout::FlowObject& object : objects) text += fmt::format("  {}: delete\n", to_string(object.ref));
  for (const protocol::Write& write : preview.writes) text += fmt::format("  {}\n", write.description);
  print(printable(text));
  if (arguments.has("dry-run")) {
    const auto* wait = preview.obstacle ? std::get_if<protocol::Wait>(&*preview.obstacle) : nullptr;
    if (wait != nullptr) throw rollout::error_for(wait->holdups);
    return 0;
  }
  confirm(arguments, "\nTear down " + what);

  rollout::Timer timer;
  const rollout::Pacing pacing = pacing_for(arguments, timer);
  for (const rollout::FlowObject& object : objects) {
    rollout::delete_object(client, object);
    pacing.say(to_string(object.ref) + ": deleted");
  }
  rollout::run_protocol(pool, intent, pacing);
  let_pods_leave(client, objects, pacing);
  print(printable(fmt::format("\nTorn down: {} deleted, {} restored.\n", counted(std::ssize(objects), "object"),
                              counted(std::ssize(intent.known), "node"))));
  return 0;
}

}  // namespace

Command teardown_command() {
  const Flags own{{.name = "flow-id", .help = "The flow to remove; every flow unless given", .value = "ID"},
                  {.name = "gpu-mode",
                   .help = "Taken as by deploy; the flow's records say what to undo",
                   .value = "MODE",
                   .choices = gpu_mode_names()}};
  return {.name = "teardown",
          .summary = "Remove a flow, and put its nodes back as they were",
          .description =
              "Deletes the flow's workloads, waits until no pod holds a GPU on its nodes, and restores their cards and "
              "labels. "
              "It needs nothing from the machine that deployed. Exit 5 means that all records are kept: run it again.",
          .examples = {"teardown --flow-id vision", "teardown --dry-run"},
          .flags = own + consent_flags() + timeout_flags("15m") + connection_flags(),
          .run = run_teardown};
}

}  // namespace gpupool::cli
