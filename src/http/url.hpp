#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/client.hpp"

namespace gpupool::http {

struct Url {
  std::string scheme;  // in lower case
  std::string host;    // an IPv6 address keeps its brackets
  std::string port;    // the scheme's own where none is given
};
[[nodiscard]] std::optional<Url> parse_url(const std::string& text);
[[nodiscard]] bool is_loopback(const Url& url);
// Whether a NO_PROXY list of domains, addresses and CIDR blocks covers the URL, by kubectl's rules.
[[nodiscard]] bool bypasses_proxy(const Url& url, std::string_view no_proxy);

// Percent-encodes one path segment or query value.
[[nodiscard]] std::string escape(std::string_view text);
// "a=1&b=2", for a query or a form body.
[[nodiscard]] std::string encode_form(const Pairs& fields);
// Adds `fields` to a URL or path that may have a query already.
[[nodiscard]] std::string with_query(const std::string& url, const Pairs& fields);
// Without user, password and query, for messages.
[[nodiscard]] std::string redacted(std::string_view url);

// The value of an Authorization header.
[[nodiscard]] std::string basic_authorization(std::string_view user, std::string_view password);
[[nodiscard]] std::string encode_base64(std::string_view bytes);
// Skips white space. Nothing for other text.
[[nodiscard]] std::optional<std::string> decode_base64(std::string_view text);

}  // namespace gpupool::http
