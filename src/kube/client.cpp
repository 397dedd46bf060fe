#include "kube/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "http/url.hpp"
#include "kube/credentials.hpp"
#include "kube/replies.hpp"

namespace gpupool::kube {

// One set of credentials, and the connections that were made with them.
struct Session {
  Session(const Config& config, Credentials obtained)
      : credentials(std::move(obtained)), http(with_certificate(config.transport, credentials)) {}

  static http::Options with_certificate(http::Options options, const Credentials& credentials) {
    if (credentials.key.empty()) return options;
    options.tls.certificate = credentials.certificate;
    options.tls.key = credentials.key;
    return options;
  }

  Credentials credentials;
  http::Client http;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
};

namespace {

void add_impersonation(http::Pairs& headers, const Impersonation& as) {
  if (!as.user.empty()) headers.emplace_back("Impersonate-User", as.user);
  if (!as.uid.empty()) headers.emplace_back("Impersonate-Uid", as.uid);
  for (const std::string& group : as.groups) headers.emplace_back("Impersonate-Group", group);
  for (const auto& [key, value] : as.extra) headers.emplace_back("Impersonate-Extra-" + http::escape(key), value);
}

// Some gateways quote the request in their complaint, and we show complaints.
void scrub_secret(std::string& text, std::string_view authorization) {
  const std::string_view secret = authorization.substr(authorization.find(' ') + 1);
  if (secret.size() < 6) return;
  for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 3)) {
    text.replace(at, secret.size(), "***");
  }
}

http::Response send_in(const Session& session, http::Request request, const http::Receiver* receiver) {
  const std::string& authorization = session.credentials.authorization;
  if (!authorization.empty()) request.headers.emplace_back("Authorization", authorization);
  http::Response response = session.http.send(request, receiver);
  if (!response.ok()) scrub_secret(response.body, authorization);
  return response;
}

Reply round_trip(const Client& client, const http::Request& request) {
  return interpret(client.config(), request, client.send(request));
}

http::Request json_request(std::string method, std::string url, std::string content_type, const Json& body,
                           bool dry_run) {
  return {.method = std::move(method),
          .url = std::move(url),
          .headers = {{"Accept", "application/json"}, {"Content-Type", std::move(content_type)}},
          .body = body.dump(-1, ' ', false, Json::error_handler_t::replace),
          .harmless = dry_run};
}

std::string write_url(const std::string& path, const WriteOptions& options) {
  http::Pairs query{{"fieldManager", options.field_manager}};
  if (options.dry_run) query.emplace_back("dryRun", "All");
  if (options.strict) query.emplace_back("fieldValidation", "Strict");
  return http::with_query(path, query);
}

std::string group_path(std::string_view api_version) {
  std::string path = contains(api_version, "/") ? "/apis" : "/api";
  for (const std::string& segment : split(api_version, '/')) path += "/" + http::escape(segment);
  return path;
}

}  // namespace

std::string Resource::path(std::string_view ns, std::string_view name) const {
  std::string path = group_path(api_version);
  if (namespaced && !ns.empty()) path += "/namespaces/" + http::escape(ns);
  path += "/" + http::escape(plural);
  return name.empty() ? path : path + "/" + http::escape(name);
}

std::string node_path(std::string_view name) { return Resource{"v1", "nodes", false}.path({}, name); }

std::string pod_path(std::string_view ns, std::string_view name) { return Resource{"v1", "pods"}.path(ns, name); }

struct Client::State {
  Config config;
  std::mutex mutex;
  std::shared_ptr<const Session> current;  // threads may still be in earlier ones
  std::exception_ptr login_failure;
  std::map<std::pair<std::string, std::string>, Resource> discovered;

  // The session to use. It is renewed when it has expired, or is the one that the server `refused`.
  std::shared_ptr<const Session> session(const Session* refused = nullptr) {
    const std::lock_guard lock(mutex);
    if (current && current.get() != refused && !has_expired(*current)) return current;
    // Threads that waited here must not each open a browser for a login that has just failed.
    if (!current && login_failure) std::rethrow_exception(login_failure);
    try {
      current = std::make_shared<Session>(config, obtain_credentials(config));
    } catch (const Error&) {
      login_failure = std::current_exception();
      throw;
    }
    return current;
  }

  // A clock that is wrong must not run the plugin for every request.
  static bool has_expired(const Session& session) {
    return session.credentials.expires && *session.credentials.expires <= now() &&
           std::chrono::steady_clock::now() - session.started > std::chrono::seconds(1);
  }
};

Client::Client(Config config) : state_(std::make_shared<State>()) { state_->config = std::move(config); }

const Config& Client::config() const { return state_->config; }

void Client::log_in() const { state_->session(); }

http::Response Client::send(http::Request request, const http::Receiver* receiver) const {
  if (!request.url.starts_with('/')) request.url.insert(0, "/");
  request.url.insert(0, config().server);
  add_impersonation(request.headers, config().as);
  const std::shared_ptr<const Session> session = state_->session();
  http::Response response = send_in(*session, request, receiver);
  if (response.status != 401 || (!config().exec && config().token_file.empty())) return response;
  // A request that was not authenticated did nothing, so even a write may go again.
  return send_in(*state_->session(session.get()), request, receiver);
}

Reply Client::get(const std::string& path) const {
  return round_trip(*this, {.url = path, .headers = {{"Accept", "application/json, */*"}}});
}

Listing Client::list(const std::string& collection, const ListOptions& options) const {
  Listing listing;
  const auto fetch = [&](const http::Request& request) {
    Page page = json_page(round_trip(*this, request));
    listing.pages.push_back(page.reply.document);
    return page;
  };
  listing.reply = walk_pages(collection, options, fetch, [&] { listing.pages.clear(); });
  if (!listing.reply.ok()) return {.reply = std::move(listing.reply)};
  for (const doc::Stream& page : listing.pages) {
    std::ranges::copy(page.root()["items"].items(), std::back_inserter(listing.items));
  }
  return listing;
}

Reply Client::create(const std::string& collection, const Json& object, const WriteOptions& options) const {
  return round_trip(*this,
                    json_request("POST", write_url(collection, options), "application/json", object, options.dry_run));
}

Reply Client::replace(const std::string& path, const Json& object, const WriteOptions& options) const {
  return round_trip(*this, json_request("PUT", write_url(path, options), "application/json", object, options.dry_run));
}

Reply Client::merge_patch(const std::string& path, const Json& patch, const WriteOptions& options) const {
  return round_trip(
      *this, json_request("PATCH", write_url(path, options), "application/merge-patch+json", patch, options.dry_run));
}

Reply Client::apply(const std::string& path, const Json& object, const WriteOptions& options) const {
  const std::string url = write_url(path, options) + (options.force ? "&force=true" : "");
  return round_trip(*this, json_request("PATCH", url, "application/apply-patch+yaml", object, options.dry_run));
}

Reply Client::remove(const std::string& path, const DeleteOptions& options) const {
  Json body{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}};
  if (!options.propagation.empty()) body["propagationPolicy"] = options.propagation;
  if (!options.uid.empty()) body["preconditions"]["uid"] = options.uid;
  if (!options.resource_version.empty()) body["preconditions"]["resourceVersion"] = options.resource_version;
  if (options.grace_seconds) body["gracePeriodSeconds"] = *options.grace_seconds;
  if (options.dry_run) body["dryRun"] = Json::array({"All"});
  return round_trip(*this, json_request("DELETE", path, "application/json", body, options.dry_run));
}

std::optional<Resource> Client::discover(std::string_view api_version, std::string_view kind) const {
  const auto remembered = [&]() -> std::optional<Resource> {
    const auto found = state_->discovered.find({std::string(api_version), std::string(kind)});
    if (found == state_->discovered.end()) return std::nullopt;
    return found->second;
  };
  std::unique_lock lock(state_->mutex);
  if (auto resource = remembered()) return resource;
  lock.unlock();
  const Reply reply = get(group_path(api_version));
  if (reply.status == 404) return std::nullopt;
  if (!reply.ok()) throw reply.error(fmt::format("looking up the kinds of {}", api_version));
  lock.lock();
  for (const doc::Value resource : reply.object()["resources"].items()) {
    if (contains(resource["name"].text(), "/")) continue;  // a subresource
    state_->discovered[{std::string(api_version), resource["kind"].text()}] = {
        std::string(api_version), resource["name"].text(), resource["namespaced"].boolean()};
  }
  return remembered();
}

}  // namespace gpupool::kube
