#include <fmt/core.h>

#include <algorithm>

#include "ask/empty_nodes.hpp"
#include "base/text.hpp"
#include "causes/cause.hpp"
#include "cli/approval.hpp"
#include "cli/changing.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "model/names.hpp"
#include "plan/disruption.hpp"
#include "protocol/preview.hpp"
#include "render/manifests.hpp"
#include "report/findings.hpp"
#include "report/plan.hpp"
#include "rollout/apply.hpp"
#include "rollout/watch.hpp"
#include "setup/check.hpp"

namespace gpupool::cli {
namespace {

void preflight(const DeployPlan& deploy, const Arguments& arguments) {
  const Plan& plan = deploy.planned.plan;
  if (deploy.unobservable.empty()) {
    print_page(report::plan_page(plan, deploy.planned.catalog, screen_for(arguments)), arguments);
  } else {
    print_remarks(report::findings_text(plan.findings, remark_screen(arguments)));
    remark(fmt::format("warning: {}. Nothing says that this fits.", deploy.unobservable));
  }
  // Such a pod would not stay Pending: it would start, on a device smaller than it declared.
  const bool too_large = std::ranges::any_of(plan.findings, [](const Finding& finding) {
    const auto* no_room = cause_in<cause::NoRoom>(finding);
    return no_room != nullptr && std::holds_alternative<cause::MemoryTooLarge>(no_room->limit);
  });
  if (plan.impossible || too_large) {
    throw Error(ErrorKind::refused, "impossible GPU request: nothing was changed",
                "No state of this cluster could satisfy it as written; the findings say why.");
  }
  if (!deploy.unobservable.empty() || plan.verdict == Verdict::fits) return;
  const Snapshot& cluster = deploy.planned.cluster;
  if (plan.mode == GpuMode::dra && cluster.devices.slices.empty() && !cluster.refused_kinds.contains("ResourceSlice")) {
    throw Error(ErrorKind::environment, "no DRA driver publishes GPU ResourceSlices: nothing was changed",
                "Install the driver, or use another --gpu-mode.");
  }
  if (plan.verdict == Verdict::fits_if_packed) {
    const auto by_another = [](const Finding& finding) { return cause_in<cause::OtherScheduler>(finding) != nullptr; };
    if (!plan.stranding && std::ranges::any_of(plan.findings, by_another))
      return remark("note: fits-if-packed: there is room, and another scheduler decides whether the pods get it");
    remark(deploy.planned.options.pin
               ? "note: the pods fit only if packed, so each workload is left to bind before the next is applied"
               : "warning: fits-if-packed: the scheduler may place the pods so that one is left without a node. --pin "
                 "holds them to the planned nodes.");
    return;
  }
  const std::string shortfall = fmt::format("the verdict is {}", to_string(plan.verdict));
  if (arguments.has("strict-preflight")) {
    throw Error(static_cast<ErrorKind>(exit_code_for(plan.verdict)), shortfall + ": nothing was changed",
                "Without --strict-preflight this only warns.");
  }
  remark(fmt::format(
      "warning: {}, so {}. --strict-preflight makes this an error.", shortfall,
      plan.verdict == Verdict::preempts ? "the scheduler will evict running pods" : "pods may stay Pending"));
}

[[noreturn]] void hand_over_the_partitioning(const Planned& planned, const protocol::Observation& observed,
                                             const std::string& cause) {
  const std::string ns =
      observed.policy ? observed.policy->operator_namespace : render::operator_namespace_of(planned.cluster);
  print("\n" + render::mig_document(planned.plan, planned.cluster, {.operator_namespace = ns}).yaml);
  throw Error(ErrorKind::environment, cause + ", so nothing was changed",
              "The config and the commands above do it by hand, through a MIG manager. On a node without one, save the "
              "config.yaml and run: nvidia-mig-parted apply -f config.yaml -c ENTRY\nThen deploy again.");
}

// The writes to nodes and to the operator. Stops here for what would stop the run before its first write.
std::vector<protocol::Write> foresee_partitioning(const DeployPlan& deploy, rollout::PoolAccess& pool,
                                                  const Arguments& arguments) {
  if (!deploy.touches_nodes()) return {};
  protocol::Observation observed = pool.observe();
  if (observed.policy && !observed.policy->reconciler.empty() && !deploy.intent.layouts.empty()) {
    remark(
        fmt::format("warning: ClusterPolicy {} is managed by {}, which may revert our change to it. Have it ignore "
                    "spec.migManager.config.name, or pause its sync, for as long as the flow runs.",
                    observed.policy->name, observed.policy->reconciler));
  }
  const bool reboots = observed.policy && observed.policy->manager_reboots;
  if (const auto risk = reboot_risk(deploy.planned.cluster, deploy.intent.layouts, reboots))
    print_remarks(report::findings_text({*risk}, remark_screen(arguments)));
  const protocol::Preview preview = protocol::preview(deploy.intent, observed);
  if (const auto* refusal = preview.obstacle ? std::get_if<protocol::Refuse>(&*preview.obstacle) : nullptr) {
    if (refusal->reason == protocol::Refuse::Reason::no_operator)
      hand_over_the_partitioning(deploy.planned, observed, refusal->message);
    throw rollout::error_for(*refusal);
  }
  setup::require_units_as_cut(deploy.planned.cluster, deploy.intent.layouts);
  if (preview.obstacle && arguments.has("dry-run"))
    throw rollout::error_for(std::get<protocol::Wait>(*preview.obstacle).holdups);
  return preview.writes;
}

rollout::Watched watched_workload(const rollout::Manifest& manifest, const Planned& planned) {
  rollout::Watched watched{.ref = manifest.ref, .resource = *manifest.resource, .planned_pods = 0};
  for (const WorkloadPlan& workload : planned.plan.workloads) {
    if (workload.demand.workload != manifest.ref) continue;
    watched.batch = watched.batch || workload.demand.batch;
    *watched.planned_pods += workload.demand.replicas;
  }
  return watched;
}

rollout::WatchOptions watch_options(const Planned& planned, rollout::Milestone milestone, Duration limit) {
  const Verdict verdict = planned.plan.verdict;
  // A new node takes minutes. Where the plan has said no, there is little to wait for.
  const Duration patience =
      may_get_nodes(planned.plan) ? limit : std::chrono::seconds(verdict == Verdict::does_not_fit ? 3 : 10);
  return {.flow = planned.options.flow_id,
          .milestone = milestone,
          .queueing_foreseen = verdict == Verdict::queues,
          .placement_patience = patience};
}

void roll_out(const kube::Client& client, const Planned& planned, std::vector<rollout::Manifest>& manifests,
              const Arguments& arguments, rollout::Pacing pacing) {
  const rollout::Applier applier(client, planned.options.flow_id);
  const std::set<ObjectRef> too_large = too_large_for_any_node(planned.cluster, planned.catalog, planned.plan);
  std::vector<rollout::Watched> watched;
  for (rollout::Manifest& manifest : manifests) {
    pacing.say(fmt::format("{}: {}", to_string(manifest.ref), applier.apply(manifest)));
    if (!manifest.workload) continue;
    watched.emplace_back(watched_workload(manifest, planned)).fits_an_empty_node = !too_large.contains(manifest.ref);
    if (planned.options.pin)
      rollout::watch_rollout(client, watched, watch_options(planned, rollout::Milestone::bound, pacing.limit), pacing);
  }
  rollout::watch_rollout(client, watched, watch_options(planned, rollout::Milestone::started, pacing.limit), pacing);
  if (!arguments.has("wait")) return;
  std::erase_if(watched, [](const rollout::Watched& workload) { return !workload.batch; });
  const rollout::WatchOptions to_the_end = watch_options(planned, rollout::Milestone::finished, pacing.limit);
  if (!arguments.has("timeout")) pacing.limit = Duration::max();
  rollout::watch_rollout(client, watched, to_the_end, pacing);
}

// Deleting what the files no longer name would surprise whoever deploys one flow from several files.
void note_what_is_left_over(const Planned& planned, const std::vector<rollout::Manifest>& manifests) {
  std::vector<std::string> left;
  for (const Controller& controller : planned.cluster.controllers) {
    const bool is_ours = !controller.controller && !controller.demands.empty() &&
                         value_of(controller.demands.front().labels, names::flow_id) == planned.options.flow_id;
    if (is_ours && std::ranges::count(manifests, controller.ref, &rollout::Manifest::ref) == 0)
      left.push_back(to_string(controller.ref));
  }
  if (!left.empty())
    remark(fmt::format("note: part of this flow but not of these files, and left running: {}", abridged(left)));
}

int run_deploy(const Arguments& arguments) {
  require_live_cluster(arguments, "deploy");
  static_cast<void>(arguments.duration("timeout"));  // a mistyped one should not wait for the plan to be told
  const DeployPlan deploy = arguments.has("plan") ? load_saved_plan(arguments) : plan_deploy(arguments);
  const Planned& planned = deploy.planned;
  const std::string& flow = deploy.intent.flow;
  preflight(deploy, arguments);

  const kube::Client client = connect(arguments);
  const doc::Stream rendered = doc::parse(deploy.manifests(), "the rendered manifests");
  std::vector<rollout::Manifest> manifests =
      rollout::manifests_in_order(rendered, planned.plan, planned.workloads.default_namespace);
  const rollout::Applier applier(client, flow);
  applier.locate(manifests);
  note_what_is_left_over(planned, manifests);
  rollout::ApiPool pool(client, flow);
  const std::vector<protocol::Write> writes = foresee_partitioning(deploy, pool, arguments);
  if (arguments.has("dry-run")) {
    std::string text = "\nDry run. These writes would be made, in this order:\n";
    for (const protocol::Write& write : writes) text += fmt::format("  {}\n", write.description);
    for (const rollout::Manifest& manifest : manifests)
      text += fmt::format("  {}: {}\n", to_string(manifest.ref),
                          manifest.exists ? "apply over the one that is there" : "create");
    print(printable(text));
    return 0;
  }

  const std::size_t recut = deploy.intent.layouts.size();
  confirm(arguments,
          fmt::format("\n{} {} as flow {}",
                      recut == 0 ? "Apply"
                                 : fmt::format("Recut {} and apply", counted(static_cast<std::int64_t>(recut), "node")),
                      counted(std::ssize(manifests), "object"), flow));
  applier.rehearse(manifests);
  rollout::Timer timer;
  const rollout::Pacing pacing = pacing_for(arguments, timer);
  if (deploy.touches_nodes()) rollout::run_protocol(pool, deploy.intent, pacing);
  roll_out(client, planned, manifests, arguments, pacing);
  print(printable(fmt::format("\nFlow {0} is deployed. To remove it: gpupool teardown --flow-id {0}\n", flow)));
  return 0;
}

}  // namespace

Command deploy_command() {
  const Flags own{
      {.name = "plan",
       .help = "Apply exactly what 'plan --save' wrote, or exit 3 and say what has changed",
       .value = "FILE"},
      {.name = "strict-preflight", .help = "Stop unless the plan says that the workloads fit"},
      {.name = "wait", .help = "Follow batch work to its end, without a time limit unless --timeout is given"}};
  return {
      .name = "deploy",
      .summary = "Partition idle GPUs for a plan, apply its workloads and watch them start",
      .description =
          "Shows the plan and asks. In mix mode it claims idle pool nodes and recuts them through the GPU Operator. "
          "It never evicts, and can be interrupted at any point and run again.",
      .examples = {"deploy -f flow.yaml --gpu-mode mix", "deploy -f flow.yaml --gpu-mode mix --dry-run",
                   "deploy -f manifests/ --flow-id search --strict-preflight --yes", "deploy --plan plan.yaml"},
      .flags = planning_flags() + own + consent_flags() + timeout_flags("15m") + cluster_flags(),
      .run = run_deploy};
}

}  // namespace gpupool::cli
