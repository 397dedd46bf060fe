#pragma once

#include <functional>
#include <string>

#include "kube/client.hpp"

namespace gpupool::kube {

struct WatchSink {
  std::function<void()> on_open;
  std::function<void(doc::Value object)> on_change;
  std::function<void(doc::Value object)> on_deletion;
};

struct WatchEnd {
  enum class Kind {
    timed_out,  // as it should: go on from the version reached
    expired,    // the server no longer has that version, so only a fresh list will do
    refused,    // 403 or 404
    broken,
  };
  Kind kind = Kind::timed_out;
  std::string reason;
};

// A watch that is silent for this long has lost its connection, since the server is asked to end it sooner.
inline constexpr std::chrono::seconds watch_silence_limit{65};

// One watch request. `version` moves on with each event and bookmark. Throws when the server cannot be reached.
[[nodiscard]] WatchEnd watch(const Client& client, const std::string& collection, const std::string& field_selector,
                             std::string& version, const WatchSink& sink);

}  // namespace gpupool::kube
