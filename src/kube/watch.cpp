#include "kube/watch.hpp"

#include <optional>

#include "base/text.hpp"
#include "http/url.hpp"
#include "kube/replies.hpp"

namespace gpupool::kube {
namespace {

// Each line of the reply is one event.
class EventReader {
 public:
  EventReader(const std::string& collection, std::string& version, const WatchSink& sink)
      : name_("a watch of " + collection), version_(version), sink_(sink) {}

  void restart() { unread_.clear(); }

  void take(std::string_view bytes) {
    constexpr std::size_t most_event_bytes = std::size_t{64} << 20;
    std::size_t start = 0;
    std::size_t end = unread_.size();
    unread_.append(bytes);
    for (; (end = unread_.find('\n', end)) != std::string::npos; start = ++end)
      take_event(unread_.substr(start, end - start));
    unread_.erase(0, start);
    if (unread_.size() > most_event_bytes) throw Error(ErrorKind::environment, name_ + " has an event without an end");
  }

  [[nodiscard]] WatchEnd end() const {
    if (error_) return *error_;
    if (trim(unread_).empty()) return {};
    return {WatchEnd::Kind::broken, "the reply is cut off"};
  }

 private:
  void take_event(const std::string& line) {
    if (error_ || trim(line).empty()) return;
    const doc::Stream event = doc::parse_reply(line, name_);
    const std::string_view type = event.root()["type"].view();
    const doc::Value object = event.root()["object"];
    if (type == "ERROR") {
      // After a restore of etcd, our version lies in the future.
      const bool expired = object["code"].integer() == 410 || contains(object["message"].view(), "Too large resource");
      error_ = {expired ? WatchEnd::Kind::expired : WatchEnd::Kind::broken, object["message"].text()};
      return;
    }
    if (type == "ADDED" || type == "MODIFIED") {
      sink_.on_change(object);
    } else if (type == "DELETED") {
      sink_.on_deletion(object);
    } else if (type != "BOOKMARK") {
      throw Error(ErrorKind::environment, name_ + " was answered with something else",
                  "Check any proxy in front of the server.");
    }
    version_ = object["metadata"]["resourceVersion"].text(version_);
  }

  std::string name_;
  std::string& version_;
  const WatchSink& sink_;
  std::string unread_;
  std::optional<WatchEnd> error_;
};

}  // namespace

WatchEnd watch(const Client& client, const std::string& collection, const std::string& field_selector,
               std::string& version, const WatchSink& sink) {
  // Spread out, so that the watches of all kinds do not end together.
  const std::size_t seconds = 40 + std::hash<std::string>{}(collection) % 16;
  http::Pairs query{{"watch", "true"},
                    {"resourceVersion", version},
                    {"allowWatchBookmarks", "true"},
                    {"timeoutSeconds", std::to_string(seconds)}};
  if (!field_selector.empty()) query.emplace_back("fieldSelector", field_selector);
  const http::Request request{.url = http::with_query(collection, query), .headers = {{"Accept", "application/json"}}};
  EventReader events(collection, version, sink);
  const http::Receiver receiver{.begin =
                                    [&](const http::Response&) {
                                      events.restart();
                                      sink.on_open();
                                    },
                                .take = [&](std::string_view bytes) { events.take(bytes); }};
  const Reply reply = interpret(client.config(), request, client.send(request, &receiver));
  using enum WatchEnd::Kind;
  if (reply.ok()) return events.end();
  if (reply.status == 410 || contains(reply.message(), "Too large resource")) return {expired, reply.message()};
  return {reply.status == 403 || reply.status == 404 ? refused : broken, reply.message()};
}

}  // namespace gpupool::kube
