#include "serve/reply.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/findings.hpp"

namespace gpupool::serve {
namespace {

constexpr const char* json_type = "application/json";

// Names come from the cluster. Should one ever get into the page as markup, it can neither run nor send anything.
constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

}  // namespace

Reply::Reply(int status, std::string content_type, std::string body)
    : status_(status),
      content_type_(std::move(content_type)),
      body_(std::make_shared<std::string>(std::move(body))),
      tag_(fmt::format("W/\"{:x}\"", std::hash<std::string>{}(*body_))) {}

http::Outgoing Reply::to(const http::Incoming& request) const {
  constexpr std::size_t least_bytes_to_compress = 4096;
  http::Outgoing reply{.status = status_,
                       .headers = {{"Content-Type", content_type_},
                                   {"Cache-Control", "no-store"},
                                   {"Content-Security-Policy", content_security_policy},
                                   {"X-Content-Type-Options", "nosniff"},
                                   {"Referrer-Policy", "same-origin"},
                                   {"Cross-Origin-Resource-Policy", "same-origin"}},
                       .body = body_};
  if (status_ == 401) reply.headers.emplace_back("WWW-Authenticate", R"(Basic realm="gpupool")");
  if (status_ == 202 || status_ == 429) reply.headers.emplace_back("Retry-After", "2");
  if (!ok()) return reply;
  reply.headers.emplace_back("ETag", tag_);
  if (request.method == "GET" && request.header("if-none-match") == tag_) return {304, reply.headers};
  if (body_->size() >= least_bytes_to_compress && contains(request.header("accept-encoding"), "deflate")) {
    std::call_once(compressed_once_, [this] { compressed_ = std::make_shared<std::string>(http::deflated(*body_)); });
    reply.headers.emplace_back("Content-Encoding", "deflate");
    reply.body = compressed_;
  }
  return reply;
}

std::string Reply::packed() const { return fmt::format("{:03}{}", status_, *body_); }

SharedReply Reply::unpacked(std::string_view text) {
  return std::make_shared<Reply>(static_cast<int>(parse_integer(text.substr(0, 3)).value_or(500)), json_type,
                                 std::string(text.substr(3)));
}

SharedReply json_reply(const Json& document, int status) {
  return std::make_shared<Reply>(status, json_type, doc::json_text(document));
}

SharedReply refusal_reply(const Refusal& refusal) {
  Json document = report::new_document();
  document["error"] = {{"message", refusal.message}, {"remedy", refusal.remedy}};
  return json_reply(document, refusal.status);
}

SharedReply error_reply(const Error& error) {
  return refusal_reply({error.kind() == ErrorKind::bad_input ? 400 : 503, error.what(), error.remedy()});
}

SharedReply reply_or_error(const std::function<SharedReply()>& make) {
  try {
    return make();
  } catch (const Error& error) {
    return error_reply(error);
  } catch (const std::bad_alloc&) {
    return refusal_reply({503, "the answer takes more memory than serve allows", "Ask on the command line."});
  } catch (const std::exception& error) {
    return refusal_reply({500, error.what(), "This is a fault in gpupool. Please report it."});
  }
}

}  // namespace gpupool::serve
