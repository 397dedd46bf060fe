// The steps that `why` can offer, each worded here.
#pragma once

#include <optional>

#include "base/clock.hpp"
#include "causes/gangs.hpp"
#include "causes/queues.hpp"

namespace gpupool {

// One thing for a person to do.
struct Remedy {
  enum class Action {
    stop_pod,           // `object`
    await_pod,          // `object`, which is terminating
    tolerate,           // `taint`
    uncordon,           // `object`
    repair_node,        // `object`, which the control plane has closed
    recut,              // `object`, to the stock MIG config `value`
    drop_selector,      // the node selector's key `key`
    drop_rule,          // `key`: nodeAffinity, podAffinity, podAntiAffinity, topologySpreadConstraints or hostPort
    set_request,        // of the resource `key`, to `amount`
    rename_resource,    // `key` to `value`
    lift_gate,          // `key`
    resume,             // `object`
    raise_quota,        // `object`'s line `key`, to `amount`
    raise_queue_quota,  // `object`'s resource `key` in the flavor or the field `value`, to `amount`
    move_pod,           // `object`, which its controller makes again and for which the node `value` has room
  };
  Action action = Action::stop_pod;
  ObjectRef object;
  std::string key;
  std::string value;
  std::int64_t amount = 0;
  Taint taint;
  std::optional<Duration> idle;  // of a pod to stop that is known to be idle
  std::string text;              // "stop ml/notebook-0 (1 nvidia.com/gpu, of Notebook ana)"
  std::string command;           // where one kubectl line does it

  bool operator==(const Remedy&) const = default;
};

[[nodiscard]] std::string_view to_string(Remedy::Action action);

namespace remedy {

// How to stop a pod so that it stays stopped.
enum class StopBy { no_one_command, deleting_it, stopping_its_notebook, scaling_to_zero };

// `held` is what it holds of what matters here.
[[nodiscard]] Remedy stop(const Pod& pod, const ObjectRef& owner, const Resources& held, std::optional<Duration> idle,
                          StopBy by);
[[nodiscard]] Remedy move(const Pod& pod, const ObjectRef& owner, const Resources& held, std::optional<Duration> idle,
                          const std::string& to, bool might_come_back);
[[nodiscard]] Remedy tolerate(const Taint& taint);
[[nodiscard]] Remedy uncordon(const std::string& node);
[[nodiscard]] Remedy repair(const std::string& node, const std::vector<std::string>& taints);
[[nodiscard]] Remedy recut(const std::string& node, const std::string& config);
[[nodiscard]] Remedy drop_selector(const std::string& key, const std::string& value);
[[nodiscard]] Remedy drop_rule(const std::string& rule);
[[nodiscard]] Remedy set_request(const std::string& resource, std::int64_t amount);
[[nodiscard]] Remedy rename_resource(const std::string& resource, const std::string& other);
[[nodiscard]] Remedy lift_gate(const std::string& gate);
[[nodiscard]] Remedy resume(const ObjectRef& workload);
[[nodiscard]] Remedy raise(const cause::QuotaExceeded& quota);
[[nodiscard]] Remedy raise(const cause::KueueQuotaExceeded& quota);
[[nodiscard]] Remedy raise(const cause::QueueLimit& limit);

}  // namespace remedy
}  // namespace gpupool
