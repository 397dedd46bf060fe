#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "doc/json.hpp"
#include "kube/config.hpp"

namespace gpupool::kube {

// Where the objects of one kind live.
struct Resource {
  std::string api_version;  // "v1", "apps/v1"
  std::string plural;
  bool namespaced = true;

  // "/apis/apps/v1/namespaces/ml/deployments/train". Without a name, the collection; without a namespace, of all.
  [[nodiscard]] std::string path(std::string_view ns = {}, std::string_view name = {}) const;
};
[[nodiscard]] std::string node_path(std::string_view name = {});
[[nodiscard]] std::string pod_path(std::string_view ns = {}, std::string_view name = {});

// What the server answered. A status that callers may branch on is never thrown.
struct Reply {
  int status = 0;       // zero: a write was sent and its reply lost, so it may or may not have happened
  std::string request;  // "PATCH /api/v1/nodes/a"
  std::string body;
  doc::Stream document;  // the body, when it is JSON

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  [[nodiscard]] bool lost() const { return status == 0; }
  // Valid while this reply, or a copy of it, lives.
  [[nodiscard]] doc::Value object() const { return document.root(); }
  // The server's own words for a failure.
  [[nodiscard]] std::string message() const;
  // For a status that the caller has no use for: `throw reply.error("cordoning node a")`.
  [[nodiscard]] Error error(std::string_view doing) const;
};

struct ListOptions {
  std::string label_selector;
  std::string field_selector;
  bool metadata_only = false;
  int page_size = 500;  // zero asks for all at once
  bool cached = false;  // quicker, and may be stale: never base a write on it
};

// Every page of a list, or the reply that refused it.
struct Listing {
  Reply reply;                     // of the last page; `items` is empty unless it is ok
  std::vector<doc::Value> items;   // those of built-in kinds have no `kind` or `apiVersion`
  std::vector<doc::Stream> pages;  // keeps `items` valid
};

struct WriteOptions {
  bool dry_run = false;
  bool strict = false;  // an unknown or repeated field is 400, not dropped
  bool force = false;   // apply: take fields from other managers instead of 409
  std::string field_manager = "gpupool";
};

struct DeleteOptions {
  std::string uid;  // preconditions: a mismatch is 409
  std::string resource_version;
  std::optional<int> grace_seconds;
  std::string propagation = "Background";
  bool dry_run = false;
};

// A connection to one API server. Copies share it, and any thread may use it.
//
// Throws an environment error when the server cannot be reached, or refuses the credentials (401) even after they
// were renewed. Reads are retried within bounds. A write is sent again only when it cannot have happened.
class Client {
 public:
  explicit Client(Config config);

  [[nodiscard]] const Config& config() const;

  // Runs the credential plugin now, if there is one. Otherwise the first request does.
  void log_in() const;

  // Any path, with its query: an object, a pod's log, a service's proxy, /version.
  [[nodiscard]] Reply get(const std::string& path) const;
  // Starts again when the server has forgotten the position (410), so the items are of one moment.
  [[nodiscard]] Listing list(const std::string& collection, const ListOptions& options = {}) const;

  [[nodiscard]] Reply create(const std::string& collection, const Json& object, const WriteOptions& options = {}) const;
  [[nodiscard]] Reply replace(const std::string& path, const Json& object, const WriteOptions& options = {}) const;
  // With metadata.resourceVersion in the patch, the write is conditional: 409 when the object has changed.
  [[nodiscard]] Reply merge_patch(const std::string& path, const Json& patch, const WriteOptions& options = {}) const;
  // Server-side apply.
  [[nodiscard]] Reply apply(const std::string& path, const Json& object, const WriteOptions& options = {}) const;
  [[nodiscard]] Reply remove(const std::string& path, const DeleteOptions& options = {}) const;

  // From the server's discovery documents; a kind that was found is remembered. Nothing when it is not served.
  [[nodiscard]] std::optional<Resource> discover(std::string_view api_version, std::string_view kind) const;

  // For all else. `request.url` is a path. Adds the credentials; network failures come back as status zero.
  [[nodiscard]] http::Response send(http::Request request, const http::Receiver* receiver = nullptr) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gpupool::kube
