#include "serve/site.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/version.hpp"
#include "http/url.hpp"
#include "report/findings.hpp"
#include "report/problems.hpp"
#include "report/usage.hpp"
#include "serve/gauges.hpp"
#include "web/files.hpp"

namespace gpupool::serve {
namespace {

constexpr std::string_view api_prefix = "/api/v1/";

SharedReply text_reply(int status, std::string text, const char* type = "text/plain; charset=utf-8") {
  return std::make_shared<Reply>(status, type, std::move(text));
}

SharedReply not_found() {
  return refusal_reply({404, "there is no such path",
                        "There are /, /healthz, /metrics, and under /api/v1/: status, usage, problems, fleet, why, "
                        "plan, size, cost and recommend."});
}

SharedReply unseen(const Published& published) {
  if (published.sight.state == Sight::State::starting)
    return refusal_reply({503, "the cluster is still being read", "Ask again in a moment."});
  const std::string age = published.seen_at ? " for " + format_age(now() - *published.seen_at) : "";
  return refusal_reply(
      {503, fmt::format("the cluster has not been seen{}: {}", age, published.sight.reason), published.sight.remedy});
}

SharedReply usage_reply(const View& view, const std::string& by) {
  const auto named = report::usage_view_named(by.empty() ? "node" : by);
  if (!named) return refusal_reply({400, "by= names no view", "Give node, model, namespace or workload."});
  return view.reply("usage " + by, [&] { return report::usage_json(view.usage, *named); });
}

std::optional<Refusal> fault_in(const http::Incoming& request) {
  if (request.is_too_large) {
    return Refusal{413, fmt::format("the body is larger than the limit of {} MiB", site_limits.body_bytes >> 20),
                   "Use 'gpupool plan -f FILE'."};
  }
  const bool is_plan = request.path == "/api/v1/plan";
  if (is_plan ? request.method == "POST" : request.method == "GET" || request.method == "HEAD") return std::nullopt;
  return Refusal{405, "this path does not take that method",
                 is_plan ? "POST the manifests as the body." : "Use GET. Nothing can be changed through serve."};
}

}  // namespace

Site::Site(Board& board, SiteOptions options) : board_(board), options_(std::move(options)) {
  for (web::File& file : web::live_page_files())
    files_[file.path] = text_reply(200, std::move(file.text), file.content_type.c_str());
}

http::Outgoing Site::answer(const Access& access, const http::Incoming& request) {
  std::optional<Refusal> refusal = refusal_of(access, request);
  if (!refusal) refusal = fault_in(request);
  return (refusal ? refusal_reply(*refusal) : reply_or_error([&] { return route(request); }))->to(request);
}

SharedReply Site::route(const http::Incoming& request) {
  const std::string_view path = request.path;
  if (path == "/metrics")
    return text_reply(200, gauges_text(board_.published(), now()), "text/plain; version=0.0.4; charset=utf-8");
  // A blind server is well: it is the one that can say so.
  if (path == "/healthz") {
    const bool is_starting = board_.published().sight.state == Sight::State::starting;
    return is_starting ? text_reply(503, "starting\n") : text_reply(200, "ok\n");
  }
  if (path.starts_with(api_prefix)) return route_api(path.substr(api_prefix.size()), request);
  const auto file = files_.find(path);
  return file == files_.end() ? not_found() : file->second;
}

SharedReply Site::route_api(std::string_view name, const http::Incoming& request) {
  const Published published = name == "why" ? board_.published_with_diagnoses() : board_.published();
  if (name == "status") return status(published);
  if (!published.view) return unseen(published);
  const View& view = *published.view;
  if (name == "usage") return usage_reply(view, request.parameter("by"));
  if (name == "problems") return view.reply("problems", [&] { return report::problems_json(view.problems); });
  if (name == "fleet") return view.map_reply(board_.catalog());
  if (name == "why") return published.diagnoses->reply;
  if (name == "plan") return ask_now(options_.plan, request);
  if (name == "size") return ask_now(options_.size, request);
  if (name == "cost") return ask_prometheus(options_.cost, request);
  if (name == "recommend") return ask_prometheus(options_.recommend, request);
  return not_found();
}

SharedReply Site::status(const Published& published) const {
  constexpr const char* states[] = {"starting", "seeing", "blind"};
  Json document = report::new_document();
  document.update({{"version", program_version()},
                   {"source", options_.source},
                   {"name", options_.name},
                   {"state", states[static_cast<std::size_t>(published.sight.state)]},
                   {"observable", published.view != nullptr},
                   {"dataAgeSeconds", published.seen_at ? Json(whole_seconds(now() - *published.seen_at)) : Json()},
                   {"reason", published.sight.reason},
                   {"remedy", published.sight.remedy},
                   {"prometheus", options_.recommend != nullptr},
                   {"prometheusFailure", published.metrics_failure}});
  return json_reply(document);
}

SharedReply Site::ask_now(const Asking& asking, const http::Incoming& request) {
  constexpr int most_at_once = 2;
  const bool is_busy = ++questions_ > most_at_once;
  SharedReply reply = is_busy
                          ? refusal_reply({429, "two other questions are being worked on", "Ask again in a moment."})
                          : reply_or_error([&] { return board_.ask(asking(request), options_.planning_time); });
  --questions_;
  return reply;
}

SharedReply Site::ask_prometheus(const Asking& asking, const http::Incoming& request) {
  if (!asking)
    return refusal_reply(
        {404, "serve has no Prometheus", "Start it with --prometheus URL, or --idle to look for one."});
  const std::string name = http::with_query(request.path, {request.query.begin(), request.query.end()});
  return slow_answers_.get(name,
                           [this, &asking, request] { return board_.ask(asking(request), std::chrono::minutes(5)); });
}

}  // namespace gpupool::serve
