#include "kube/replies.hpp"

#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "http/url.hpp"

namespace gpupool::kube {
namespace {

doc::Stream json_document(const http::Response& response, const std::string& name) {
  if (!trim(response.body).starts_with('{')) return {};
  try {
    return doc::parse_reply(response.body, name);
  } catch (const Error&) {
    return {};  // a log may start with a brace too
  }
}

Error unreachable_server(const Config& config, const std::string& failure) {
  const bool distrusted = contains(lower_case(failure), "certificate");
  return {ErrorKind::environment,
          fmt::format("cannot reach the API server {}: {}", http::redacted(config.server), failure),
          distrusted ? "Check the kubeconfig's certificate-authority, tls-server-name and client certificate."
                     : "Check the network, and --context. Without a cluster, use --snapshot FILE or --demo."};
}

std::string remedy_for_status(int status) {
  if (status == 403) return "Ask the cluster's administrator for that permission, or use another --context.";
  if (status == 429 || status >= 500 || status == 0) return "The API server is busy or unwell. Try again later.";
  if (status >= 300 && status < 400) return "Set the kubeconfig's server to the API server's own address.";
  return {};
}

// Sees each page of one list, and says what keeps them from being the whole of it.
class PageChecker {
 public:
  std::string fault_of(const Page& page) {
    // A server fills its pages, but for some that a selector empties.
    constexpr std::int64_t spare_pages = 500;
    constexpr std::int64_t fewest_to_a_page = 50;
    const PageCount& count = page.count;
    const std::int64_t left = count.remaining.value_or(0);
    const bool knows_its_place = count.remaining || page.next.empty();
    if ((expected_ && knows_its_place && count.items + left < *expected_) || (left > 0 && page.next.empty()))
      return "a page of the list is missing";
    expected_ = count.remaining;
    items_ += count.items;
    if (page.next.empty()) return {};
    if (!positions_.insert(page.next).second ||
        (!count.first_item.empty() && !first_items_.insert(count.first_item).second))
      return "the server sends the same page again and again";
    if (std::ssize(positions_) <= spare_pages + items_ / fewest_to_a_page && items_ <= most_list_items) return {};
    return fmt::format("the list does not end: it goes on after {} items on {} pages", items_, positions_.size());
  }

 private:
  std::set<std::string> positions_;
  std::set<std::string> first_items_;
  std::optional<std::int64_t> expected_;
  std::int64_t items_ = 0;
};

}  // namespace

std::string Reply::message() const {
  if (object().type() == doc::Value::Type::map && object()["message"].type() == doc::Value::Type::string) {
    return object()["message"].text();
  }
  if (lost()) return body;
  if (status >= 300 && status < 400) return fmt::format("HTTP {}, a redirect, which is never followed", status);
  const std::string_view text = trim(body);
  const std::string_view first_line = text.substr(0, std::min<std::size_t>(text.find('\n'), 200));
  return fmt::format("HTTP {}{}{}", status, first_line.empty() ? "" : ": ", first_line);
}

Error Reply::error(std::string_view doing) const {
  const std::string remedy = remedy_for_status(status);
  const bool ours_to_mend = remedy.empty() && !request.starts_with("GET");
  return {ours_to_mend ? ErrorKind::failed : ErrorKind::environment, fmt::format("{}: {}", doing, message()), remedy};
}

Reply interpret(const Config& config, const http::Request& request, http::Response response) {
  Reply reply{.status = response.status,
              .request = request.method + " " + request.url.substr(0, request.url.find('?'))};
  if (reply.lost()) {
    if (!response.sent || request.method == "GET" || request.harmless)
      throw unreachable_server(config, response.failure);
    reply.body = "the reply was lost, so the change may or may not have been made: " + response.failure;
    return reply;
  }
  if (reply.status == 401) {
    throw Error(
        ErrorKind::environment,
        fmt::format("the API server {} refused the credentials (401 Unauthorized)", http::redacted(config.server)),
        "Log in again, or check the user of this context in the kubeconfig.");
  }
  reply.document = json_document(response, reply.request);
  reply.body = std::move(response.body);
  return reply;
}

http::Request list_request(const std::string& collection, const ListOptions& options, const std::string& position) {
  http::Pairs query;
  if (!options.label_selector.empty()) query.emplace_back("labelSelector", options.label_selector);
  if (!options.field_selector.empty()) query.emplace_back("fieldSelector", options.field_selector);
  if (options.page_size > 0) query.emplace_back("limit", std::to_string(options.page_size));
  // The server refuses a version together with a position.
  if (options.cached && position.empty()) query.emplace_back("resourceVersion", "0");
  if (!position.empty()) query.emplace_back("continue", position);
  const std::string metadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, ";
  return {.url = http::with_query(collection, query),
          .headers = {{"Accept", (options.metadata_only ? metadata : "") + "application/json"}}};
}

Reply walk_pages(const std::string& collection, ListOptions options,
                 const std::function<Page(const http::Request&)>& fetch, const std::function<void()>& restart) {
  constexpr int most_restarts = 2;
  PageChecker checker;
  std::string position;
  for (int restarts = 0;;) {
    Page page = fetch(list_request(collection, options, position));
    position = page.next;
    if (page.reply.status == 410 && restarts < most_restarts) {
      // The token in that reply would go on from a later moment, and a pod that had moved could be missed.
      if (++restarts == most_restarts) options.page_size = 0;
      checker = {};
      restart();
      continue;
    }
    if (!page.reply.ok()) return std::move(page.reply);
    if (std::string fault = checker.fault_of(page); !fault.empty())
      return {.request = page.reply.request, .body = std::move(fault)};
    if (position.empty()) return std::move(page.reply);
  }
}

Page json_page(Reply reply) {
  if (!reply.ok()) return {.reply = std::move(reply)};
  const doc::Value::Type items = reply.object()["items"].type();
  if (items != doc::Value::Type::list && items != doc::Value::Type::null) {
    return {.reply = {.request = reply.request, .body = "the reply is cut off, or is not a Kubernetes list"}};
  }
  std::string next = reply.object()["metadata"]["continue"].text();
  const std::vector<doc::Value> listed = reply.object()["items"].items();
  PageCount count{.items = std::ssize(listed), .version = reply.object()["metadata"]["resourceVersion"].text()};
  if (const doc::Value remaining = reply.object()["metadata"]["remainingItemCount"])
    count.remaining = remaining.integer();
  if (!listed.empty() && listed.front().type() == doc::Value::Type::map && listed.front()["metadata"]["name"]) {
    const doc::Value first = listed.front()["metadata"];
    count.first_item = first["namespace"].text() + "/" + first["name"].text();
  }
  return {.reply = std::move(reply), .next = std::move(next), .count = std::move(count)};
}

}  // namespace gpupool::kube
