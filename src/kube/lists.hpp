#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kube/client.hpp"

namespace gpupool::kube {

// Lists too large to hold: each item is handed on as it arrives.

struct ItemSink {
  std::function<void()> restart;  // drop every item so far. After a retry, an item may also simply come twice.
  std::function<void(doc::Value item, const doc::Stream& page)> take_json;
  std::function<void(std::string_view message)> take_protobuf;  // empty where only JSON will do
  std::function<void(std::size_t bytes)> on_bytes;              // may be empty
  std::function<void(std::size_t items)> on_count;     // how many there will be, if a first page tells; may be empty
  std::function<void(const std::string&)> on_version;  // where a watch would go on from; may be empty
  std::string list_kind;                               // where given, a reply of another kind is refused
};
// The last reply. Unless it is ok, the sink has had only part of the list.
[[nodiscard]] Reply stream_list(const Client& client, const std::string& collection, const ListOptions& options,
                                const ItemSink& sink);

// A kind that a cluster may not have.
struct OptionalKind {
  std::string kind;
  std::string group;
  std::vector<std::string> versions;  // newest first
  std::string plural;
};

// Which API groups the server has, from one request: asking for each kind of each add-on would take dozens.
class ServedGroups {
 public:
  explicit ServedGroups(const Client& client);
  // The places to try, newest first. All of the kind's versions when the server would not say.
  [[nodiscard]] std::vector<Resource> places_of(const OptionalKind& kind) const;
  [[nodiscard]] bool may_have(const std::string& group) const;

 private:
  std::optional<std::set<std::string>> api_versions_;
};

// Calls `list` for each place until one is served. Why the kind could not be listed: a kind that the server does not
// have has no objects.
std::optional<std::string> list_where_served(const Client& client, const ServedGroups& groups, const OptionalKind& kind,
                                             const std::function<Reply(const Resource&)>& list);

}  // namespace gpupool::kube
