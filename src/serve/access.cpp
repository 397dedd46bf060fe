#include "serve/access.hpp"

#include "base/text.hpp"
#include "http/url.hpp"

namespace gpupool::serve {
namespace {

// Takes as long wherever the two differ.
bool is_same_secret(std::string_view given, std::string_view token) {
  std::size_t difference = given.size() ^ token.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ token[i % token.size()]);
  return difference == 0;
}

// A bearer token, or the password that a browser asked for.
std::string token_in(const std::string& authorization) {
  const std::size_t space = authorization.find(' ');
  const std::string scheme = lower_case(authorization.substr(0, space));
  const std::string_view rest = trim(std::string_view(authorization).substr(scheme.size()));
  if (scheme == "bearer") return std::string(rest);
  const std::string login = scheme == "basic" ? http::decode_base64(rest).value_or("") : "";
  return contains(login, ":") ? login.substr(login.find(':') + 1) : "";
}

// A site can point its own name at 127.0.0.1, and would then read our replies as its own.
bool names_this_machine(const std::string& host) {
  const auto url =
      host.find_first_of("@/\\?#, ") == std::string::npos ? http::parse_url("http://" + host) : std::nullopt;
  return url && http::is_loopback(*url);
}

bool is_from_another_site(const http::Incoming& request) {
  const std::string origin = lower_case(request.header("origin"));
  const std::string host = lower_case(request.header("host"));
  if (request.headers.contains("origin") && origin != "http://" + host && origin != "https://" + host) return true;
  // A link may lead to the page.
  const std::string site = request.header("sec-fetch-site");
  return (site == "cross-site" || site == "same-site") && request.path != "/";
}

}  // namespace

std::optional<Refusal> refusal_of(const Access& access, const http::Incoming& request) {
  if (access.is_loopback && !names_this_machine(request.header("host")))
    return Refusal{403, "the Host header names another machine", "Open it as 127.0.0.1 or localhost."};
  if (is_from_another_site(request))
    return Refusal{403, "the request comes from another site", "Open gpupool's own page, or send no Origin header."};
  if (request.path == "/healthz") return std::nullopt;
  if (access.is_metrics_only() && request.path != "/metrics") {
    return Refusal{403, "without a token, this address serves only /metrics and /healthz",
                   "Give serve --access-token-file, or let it listen on 127.0.0.1 too and use kubectl port-forward."};
  }
  if (!access.token.empty() && !is_same_secret(token_in(request.header("authorization")), access.token))
    return Refusal{401, "the token is missing or wrong", "Send it as a bearer token, or as the password of any user."};
  return std::nullopt;
}

}  // namespace gpupool::serve
