// One kind, listed once and then watched.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kube/read_kinds.hpp"
#include "kube/watch.hpp"
#include "objects/live_snapshot.hpp"

namespace gpupool::kube {

class Follower {
 public:
  struct Sink {
    std::function<void(objects::KindChanges)> take;
    std::function<void()> on_watching;
  };
  struct Trouble {
    std::string reason;
    bool is_lasting = false;  // the server will not let us list or watch the kind, or does not have it
    bool is_missing = false;
  };

  Follower(const Client& client, const objects::LiveSnapshot& decoder, ReadKind kind, Sink sink)
      : client_(client), decoder_(decoder), kind_(std::move(kind)), sink_(std::move(sink)) {}

  // Lists if it must, then watches until that request ends.
  [[nodiscard]] std::optional<Trouble> follow(const ServedGroups& groups);
  // The next call lists again.
  void forget() { version_.clear(); }

 private:
  [[nodiscard]] std::optional<Trouble> list(const ServedGroups& groups);
  [[nodiscard]] Reply list_at(const Resource& place, objects::KindChanges& all, std::string& version) const;
  [[nodiscard]] std::optional<Trouble> watch_once();

  const Client& client_;
  const objects::LiveSnapshot& decoder_;
  ReadKind kind_;
  Sink sink_;
  Resource place_;
  std::string version_;
};

}  // namespace gpupool::kube
