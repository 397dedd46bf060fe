#include "causes/remedy.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/names.hpp"

namespace gpupool {

std::string_view to_string(Remedy::Action action) {
  return std::array{"stop-pod",  "await-pod",     "tolerate",    "uncordon",          "repair-node",
                    "recut",     "drop-selector", "drop-rule",   "set-request",       "rename-resource",
                    "lift-gate", "resume",        "raise-quota", "raise-queue-quota", "move-pod"}
      .at(static_cast<std::size_t>(action));
}

namespace remedy {

using Action = Remedy::Action;

namespace {

std::string facts_of(const Pod& pod, const ObjectRef& owner, const Resources& held, std::optional<Duration> idle) {
  std::vector<std::string> facts;
  for (const auto& [name, amount] : held) facts.push_back(format_amount(name, amount) + " " + name);
  for (const char* key : {"gpu-fraction", "gpu-memory"}) {
    if (pod.annotations.contains(key)) facts.push_back(fmt::format("{} {}", key, value_of(pod.annotations, key)));
  }
  if (owner.kind != "Pod") facts.push_back(owner.kind + "/" + owner.name);
  facts.push_back("on " + pod.spec.node_name);
  if (idle) facts.push_back("idle " + format_age(*idle));
  if (const ContainerTrouble* trouble = breakage_of(pod))
    facts.push_back(trouble->reason.empty() ? "crashed" : trouble->reason);
  return join(facts, ", ");
}

}  // namespace

Remedy move(const Pod& pod, const ObjectRef& owner, const Resources& held, std::optional<Duration> idle,
            const std::string& to, bool might_come_back) {
  std::string command = fmt::format("kubectl delete pod -n {} {}", shell_word(pod.ns), shell_word(pod.name));
  if (might_come_back)
    command = fmt::format("kubectl cordon {0} && {1}; kubectl uncordon {0}", shell_word(pod.spec.node_name), command);
  return {.action = Action::move_pod,
          .object = {"Pod", pod.ns, pod.name},
          .value = to,
          .idle = idle,
          .text = fmt::format("move {}/{} ({}): it is made again, and {} has room for it", pod.ns, pod.name,
                              facts_of(pod, owner, held, idle), to),
          .command = std::move(command)};
}

Remedy stop(const Pod& pod, const ObjectRef& owner, const Resources& held, std::optional<Duration> idle, StopBy by) {
  Remedy step{.action = pod.terminating ? Action::await_pod : Action::stop_pod,
              .object = {"Pod", pod.ns, pod.name},
              .idle = idle,
              .text = fmt::format("{} {}/{} ({})", pod.terminating ? "wait for the terminating" : "stop", pod.ns,
                                  pod.name, facts_of(pod, owner, held, idle))};
  const std::string target = fmt::format("-n {} {}", shell_word(owner.ns), shell_word(owner.name));
  if (by == StopBy::deleting_it) step.command = "kubectl delete pod " + target;
  if (by == StopBy::stopping_its_notebook)
    step.command = "kubectl annotate notebook " + target + " kubeflow-resource-stopped=true";
  if (by == StopBy::scaling_to_zero)
    step.command = fmt::format("kubectl scale {} {} --replicas=0", lower_case(owner.kind), target);
  return step;
}

Remedy tolerate(const Taint& taint) {
  const std::string value = taint.value.empty() ? "operator: Exists" : fmt::format("value: \"{}\"", taint.value);
  return {.action = Action::tolerate,
          .taint = taint,
          .text = fmt::format("add the toleration {{key: {}, {}, effect: {}}}", taint.key, value, taint.effect)};
}

Remedy uncordon(const std::string& node) {
  return {.action = Action::uncordon,
          .object = {.kind = "Node", .name = node},
          .text = "uncordon " + node,
          .command = "kubectl uncordon " + shell_word(node)};
}

Remedy repair(const std::string& node, const std::vector<std::string>& taints) {
  return {
      .action = Action::repair_node,
      .object = {.kind = "Node", .name = node},
      .text = fmt::format("repair {}, so that the control plane lifts {}; 'kubectl describe node' shows its conditions",
                          node, join(taints, " and "))};
}

Remedy recut(const std::string& node, const std::string& config) {
  return {.action = Action::recut,
          .object = {.kind = "Node", .name = node},
          .value = config,
          .text = fmt::format("recut every card of {} with the stock MIG config {}", node, config),
          .command = fmt::format("kubectl label node {} {}={} --overwrite", shell_word(node), names::mig_config,
                                 shell_word(config))};
}

Remedy drop_selector(const std::string& key, const std::string& value) {
  return {.action = Action::drop_selector,
          .key = key,
          .text = fmt::format("remove {}={} from the pod's node selector", key, value)};
}

Remedy drop_rule(const std::string& rule) {
  return {.action = Action::drop_rule,
          .key = rule,
          .text = rule == "hostPort" ? "drop the pod's hostPort, and reach it through a Service"
                                     : fmt::format("drop the pod's required {}, or make it a preference", rule)};
}

Remedy set_request(const std::string& resource, std::int64_t amount) {
  return {.action = Action::set_request,
          .key = resource,
          .amount = amount,
          .text = fmt::format("lower the pod's {} to {}", resource, format_amount(resource, amount))};
}

Remedy rename_resource(const std::string& resource, const std::string& other) {
  return {.action = Action::rename_resource,
          .key = resource,
          .value = other,
          .text = fmt::format("ask for {} instead", other)};
}

Remedy lift_gate(const std::string& gate) {
  return {.action = Action::lift_gate,
          .key = gate,
          .text = fmt::format("remove {} from spec.schedulingGates, or have the controller that set it do so", gate)};
}

Remedy resume(const ObjectRef& workload) {
  Remedy step{.action = Action::resume, .object = workload, .text = "resume it"};
  if (full_kind(workload) == "Job") {
    step.command = fmt::format(R"(kubectl patch job -n {} {} --type merge -p '{{"spec":{{"suspend":false}}}}')",
                               shell_word(workload.ns), shell_word(workload.name));
  }
  return step;
}

Remedy raise(const cause::QuotaExceeded& quota) {
  const ObjectRef& ref = quota.quota;
  const std::string amount = format_amount(quota.resource, quota.enough);
  return {.action = Action::raise_quota,
          .object = ref,
          .key = quota.resource,
          .amount = quota.enough,
          .text = fmt::format("raise {} in ResourceQuota {}/{} to {}", quota.resource, ref.ns, ref.name, amount),
          .command = fmt::format(
              "kubectl patch resourcequota -n {} {} --type merge -p {}", shell_word(ref.ns), shell_word(ref.name),
              shell_word(fmt::format(R"({{"spec":{{"hard":{{"{}":"{}"}}}}}})", quota.resource, amount)))};
}

Remedy raise(const cause::QueueLimit& limit) {
  const std::string group(api_group_of(limit.scheduler));
  const std::string amount = queue_amount(limit, limit.used + limit.needed);
  const std::string patch =
      limit.scheduler == Scheduler::kai
          ? fmt::format(R"({{"spec":{{"resources":{{"{}":{{"{}":{}}}}}}}}})", limit.resource,
                        limit.bound == cause::QueueLimit::Bound::quota ? "quota" : "limit", amount)
          : fmt::format(R"({{"spec":{{"capability":{{"{}":"{}"}}}}}})", limit.resource, amount);
  return {.action = Action::raise_queue_quota,
          .object = {.kind = "Queue", .name = limit.queue, .group = group},
          .key = limit.resource,
          .value = queue_field(limit),
          .amount = limit.resource == kai_gpu ? divide_up(limit.used + limit.needed, 1000) : limit.used + limit.needed,
          .text = fmt::format("raise {} of {}'s queue {} to {}", queue_field(limit), to_string(limit.scheduler),
                              limit.queue, amount),
          .command = fmt::format("kubectl patch queues.{} {} --type merge -p {}", group, shell_word(limit.queue),
                                 shell_word(patch))};
}

Remedy raise(const cause::KueueQuotaExceeded& quota) {
  return {.action = Action::raise_queue_quota,
          .object = {.kind = "ClusterQueue", .name = quota.queue},
          .key = quota.resource,
          .value = quota.flavor,
          .amount = quota.enough,
          .text = fmt::format("raise the nominalQuota of {} in flavor {} of ClusterQueue {} to {}", quota.resource,
                              quota.flavor, quota.queue, format_amount(quota.resource, quota.enough))};
}

}  // namespace remedy
}  // namespace gpupool
