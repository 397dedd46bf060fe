#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "support/cluster_text.hpp"
#include "support/control_plane.hpp"

namespace gpupool::test {

// Each cause is built on the real control plane. Where the scheduler is the blocker, the test does what `why` says, and
// the real scheduler must then bind the pod. Kueue, Karpenter and the workloads' operators do not run: their objects
// are served under minimal definitions of ours.
//
// A whole run fails unless it has built every cause that docs/usage.md lists, and no other.
class Why : public ControlPlaneTest {
 protected:
  // Those of the namespace ml.
  [[nodiscard]] Json pods() const;
  // Whether exactly `count` pods whose names start with "waiter" come to pass the test.
  [[nodiscard]] bool comes_true_of_pods(std::int64_t count, const std::function<bool(const Json&)>& test) const;
  void expect_bound(std::int64_t count = 1) const;
  // Until the scheduler has turned one away with these words.
  void await_refusal(const std::string& words = "Unschedulable") const;
  // What admission says to such a pod, in a dry run.
  [[nodiscard]] ProcessResult try_pod(const yaml::PodFields& fields) const;
  // Makes the quota "q" and waits until admission uses it: the server admits any pod while a new quota is being
  // counted. It must refuse a pod of two GPUs.
  void enforce_quota(const std::string& hard) const;

  // Asks about `name`, and checks the layer and code as "layer/code".
  void expect_cause(const std::string& cause, const std::string& name = "waiter",
                    const std::string& user = ControlPlane::admin);
  // For what takes time: asks about "waiter" in a snapshot that is dated two hours ahead.
  void expect_cause_later(const std::string& cause, const std::function<void(Json&)>& edit_pod = {});
  void expect_answer(const std::string& cause, const ProcessResult& result);
  // The scheduler must have tried the pod "waiter" and given up.
  void expect_refusal(const std::string& cause, const std::string& objects, const yaml::PodFields& waiter = {});

  [[nodiscard]] std::string message() const { return answer_.value("message", ""); }
  [[nodiscard]] Json steps(std::size_t fix = 0) const { return answer_.at("fixes").at(fix).at("steps"); }

  // Goes by the steps' fields and commands alone. Most of a pod cannot be edited, so "waiter" may be made anew.
  void carry_out(std::size_t fix = 0) const;
  void expect_fix_works(const std::string& action, std::size_t step_count = 1) const;
  // For a cause without a fix: the advice has these words, and `objects` follow it.
  void expect_advice_works(const std::string& words, const std::string& objects) const;

  void run_kubectl(const std::vector<std::string>& words) const;
  // One kubectl command or several in a row, as a shell would split them.
  void run_command(const std::string& line) const;
  // By force, since no kubelet would confirm.
  void remove_pod(const std::string& name, const std::string& ns = "ml") const;
  // Makes "waiter" anew, changed by those of the steps that are edits to a pod.
  void remake_waiter(const Json& edits = Json::array()) const;

  Json answer_;
};

// Whether the step is an edit to a pod; if so, it is made in `spec`.
bool edit_pod_spec(Json& spec, const Json& step);

[[nodiscard]] std::string gpus(int count);
[[nodiscard]] std::string custom_kind(const std::string& group, const std::string& version, const std::string& kind,
                                      const std::string& scope);

}  // namespace gpupool::test
