#include "kube/lists.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kube/protobuf.hpp"
#include "kube/replies.hpp"

namespace gpupool::kube {
namespace {

bool is_first_page(const http::Request& request) { return !contains(request.url, "continue="); }

// Receives one page in whichever encoding the server chose: errors and proxies may answer in JSON.
class PageReceiver {
 public:
  PageReceiver(const Client& client, const ItemSink& sink) : client_(client), sink_(sink) {}

  Page fetch(const http::Request& request) {
    const bool first_page = is_first_page(request);
    const http::Receiver receiver{.begin = [&](const http::Response& head) { begin(head, first_page); },
                                  .take = [&](std::string_view bytes) { take(bytes); }};
    http::Response response = client_.send(request, &receiver);
    if (response.ok()) {
      response.body = std::move(json_);
    } else if (const std::string message = decode_status_message(response.body); !message.empty()) {
      response.body = doc::json_text({{"message", message}});
    }
    Reply reply = interpret(client_.config(), request, std::move(response));
    if (!reply.ok()) return {.reply = std::move(reply)};
    if (!splitter_) return hand_on(json_page(std::move(reply)));
    if (!splitter_->is_whole()) return {.reply = {.request = reply.request, .body = "the reply is cut off"}};
    return of_the_right_kind(splitter_->kind(),
                             {.reply = std::move(reply), .next = splitter_->next_page(), .count = splitter_->count()});
  }

 private:
  void begin(const http::Response& head, bool first_page) {
    // A first page that is asked for again is of a later moment. The others are of the same.
    if (first_page) sink_.restart();
    json_.clear();
    splitter_.reset();
    if (sink_.take_protobuf && head.header("content-type").starts_with(protobuf_type))
      splitter_.emplace(sink_.take_protobuf);
  }

  void take(std::string_view bytes) {
    constexpr std::size_t most_json_bytes = std::size_t{2} << 30;
    if (sink_.on_bytes) sink_.on_bytes(bytes.size());
    if (splitter_) return splitter_->take(bytes);
    if (json_.append(bytes).size() <= most_json_bytes) return;
    throw Error(ErrorKind::environment, "one page of a list is larger than the limit of 2 GiB",
                "Check any proxy in front of the server.");
  }

  // Items show by themselves what they are. An empty list of something else would read as an idle cluster.
  [[nodiscard]] Page of_the_right_kind(const std::string& kind, Page page) const {
    const bool is_untyped = kind == "List" || (kind.empty() && page.count.items > 0);
    if (sink_.list_kind.empty() || kind == sink_.list_kind || is_untyped) return page;
    return {.reply = {.request = page.reply.request,
                      .body = "the reply is not a " + sink_.list_kind + (kind.empty() ? "" : " but a " + kind)}};
  }

  [[nodiscard]] Page hand_on(Page page) const {
    if (!page.reply.ok()) return page;
    page.reply.body = std::string();
    const std::string kind = page.reply.object()["kind"].text();
    page = of_the_right_kind(kind, std::move(page));
    if (!page.reply.ok()) return page;
    for (const doc::Value item : page.reply.object()["items"].items()) sink_.take_json(item, page.reply.document);
    return page;
  }

  const Client& client_;
  const ItemSink& sink_;
  std::string json_;
  std::optional<ListSplitter> splitter_;
};

bool is_missing(const Client& client, const Resource& place) {
  const std::string collection = place.path();
  const Reply reply = client.get(collection.substr(0, collection.rfind('/')));
  if (!reply.ok() || !reply.object()["resources"]) return false;
  return std::ranges::none_of(reply.object()["resources"].items(),
                              [&](doc::Value served) { return served["name"].view() == place.plural; });
}

}  // namespace

Reply stream_list(const Client& client, const std::string& collection, const ListOptions& options,
                  const ItemSink& sink) {
  const std::string metadata = options.metadata_only ? ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1" : "";
  const auto fetch = [&](http::Request request) {
    if (sink.take_protobuf) request.headers.at(0).second.insert(0, std::string(protobuf_type) + metadata + ", ");
    Page page = PageReceiver(client, sink).fetch(request);
    const std::int64_t left = page.count.remaining.value_or(0);
    if (sink.on_count && is_first_page(request) && left > 0 && left <= most_list_items)
      sink.on_count(static_cast<std::size_t>(page.count.items + left));
    if (sink.on_version) sink.on_version(page.count.version);
    return page;
  };
  return walk_pages(collection, options, fetch, sink.restart);
}

ServedGroups::ServedGroups(const Client& client) {
  const Reply reply = client.get("/apis");
  if (!reply.ok() || reply.object()["groups"].type() != doc::Value::Type::list) return;
  api_versions_ = {"v1"};
  for (const doc::Value group : reply.object()["groups"].items()) {
    for (const doc::Value version : group["versions"].items()) api_versions_->insert(version["groupVersion"].text());
  }
}

bool ServedGroups::may_have(const std::string& group) const {
  const auto is_of_group = [&](const std::string& api_version) { return api_group(api_version) == group; };
  return !api_versions_ || std::ranges::any_of(*api_versions_, is_of_group);
}

std::vector<Resource> ServedGroups::places_of(const OptionalKind& kind) const {
  std::vector<Resource> places;
  for (const std::string& version : kind.versions) {
    const std::string api_version = kind.group.empty() ? version : kind.group + "/" + version;
    if (!api_versions_ || api_versions_->contains(api_version)) places.push_back({api_version, kind.plural});
  }
  return places;
}

std::optional<std::string> list_where_served(const Client& client, const ServedGroups& groups, const OptionalKind& kind,
                                             const std::function<Reply(const Resource&)>& list) {
  try {
    for (const Resource& place : groups.places_of(kind)) {
      const Reply reply = list(place);
      if (reply.ok()) return std::nullopt;
      // Permissions are checked first, so an account with few of them gets 403 for kinds that do not even exist.
      if (reply.status == 404 || (reply.status == 403 && is_missing(client, place))) continue;
      return "listing " + kind.plural + ": " + reply.message();
    }
    return std::nullopt;
  } catch (const Error& error) {
    return "listing " + kind.plural + ": " + error.what();
  }
}

}  // namespace gpupool::kube
