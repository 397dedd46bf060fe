#pragma once

#include <functional>
#include <string>

#include "base/clock.hpp"
#include "kube/client.hpp"

namespace gpupool::rollout {

// Takes one line of progress.
using Say = std::function<void(const std::string&)>;

// Time as the waiting loops see it, so that tests can run them without any.
class Timer {
 public:
  virtual ~Timer() = default;
  [[nodiscard]] virtual Duration elapsed() const;
  virtual void sleep(Duration time);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Short at first, since most waits are, and longer as one drags on.
[[nodiscard]] Duration poll_interval(Duration waited);

// Says that the server may do better if asked again, or that we do not know what it did.
[[nodiscard]] bool is_transient(const kube::Reply& reply);
// For calls that are safe to repeat. Gives the last reply when a few tries bring none better.
[[nodiscard]] kube::Reply persistently(const std::function<kube::Reply()>& call);
[[nodiscard]] kube::Listing list_persistently(const kube::Client& client, const std::string& collection,
                                              const kube::ListOptions& options = {});
// These throw, saying what they were `doing`. A kind that is not served has no items, and a missing object is absent.
[[nodiscard]] kube::Listing must_list(const kube::Client& client, const std::string& collection,
                                      const kube::ListOptions& options, std::string_view doing);
[[nodiscard]] doc::Stream must_get(const kube::Client& client, const std::string& path, std::string_view doing);

// Repeats `attempt`, which reads an object and writes it on condition that it is unchanged, until the write lands or
// `attempt` finds none needed.
void until_written(const std::function<std::optional<kube::Reply>()>& attempt, std::string_view doing);

}  // namespace gpupool::rollout
