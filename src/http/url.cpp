#include "http/url.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"

namespace gpupool::http {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text;
}

// The address as a string of '0' and '1', so that a CIDR block is a prefix. Empty for a name.
std::string address_bits(std::string host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  std::array<unsigned char, 16> bytes{};
  const bool v6 = contains(host, ":");
  if (inet_pton(v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return {};
  std::string bits;
  for (std::size_t i = 0; i < (v6 ? 16 : 4); ++i) bits += fmt::format("{:08b}", bytes.at(i));
  return bits;
}

bool in_block(const std::string& host, const std::string& block) {
  const std::size_t slash = block.find('/');
  const std::string address = address_bits(host);
  const std::string network = address_bits(block.substr(0, slash));
  const std::int64_t length = slash == std::string::npos ? 128 : parse_integer(block.substr(slash + 1)).value_or(128);
  return !address.empty() && address.size() == network.size() &&
         address.starts_with(network.substr(0, static_cast<std::size_t>(length)));
}

bool entry_covers(std::string entry, const Url& url) {
  if (entry == "*" || in_block(url.host, entry)) return true;
  if (entry.ends_with(":" + url.port)) entry.resize(entry.size() - url.port.size() - 1);
  if (entry.starts_with("*.")) entry.erase(0, 1);
  if (entry.empty()) return false;
  return url.host == entry || url.host.ends_with(entry.starts_with('.') ? entry : "." + entry);
}

}  // namespace

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) return std::nullopt;
  return Url{.scheme = lower_case(url_part(url.get(), CURLUPART_SCHEME)),
             .host = lower_case(url_part(url.get(), CURLUPART_HOST)),
             .port = url_part(url.get(), CURLUPART_PORT)};
}

bool is_loopback(const Url& url) {
  return url.host == "localhost" || in_block(url.host, "127.0.0.0/8") || in_block(url.host, "::1");
}

bool bypasses_proxy(const Url& url, std::string_view no_proxy) {
  return is_loopback(url) || std::ranges::any_of(split(no_proxy, ','), [&](const std::string& entry) {
           return entry_covers(lower_case(trim(entry)), url);
         });
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~') {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

std::string encode_form(const Pairs& fields) {
  std::string form;
  for (const auto& [name, value] : fields) form += (form.empty() ? "" : "&") + escape(name) + "=" + escape(value);
  return form;
}

std::string with_query(const std::string& url, const Pairs& fields) {
  return fields.empty() ? url : url + (contains(url, "?") ? "&" : "?") + encode_form(fields);
}

std::string redacted(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const std::size_t start = scheme_end == std::string_view::npos ? 0 : scheme_end + 3;
  std::string_view rest = url.substr(start);
  // The last '@' anywhere: a password that was not escaped may hold '/' or '?'.
  if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) rest.remove_prefix(at + 1);
  return std::string(url.substr(0, start)).append(rest.substr(0, rest.find_first_of("?#")));
}

std::string basic_authorization(std::string_view user, std::string_view password) {
  return "Basic " + encode_base64(fmt::format("{}:{}", user, password));
}

std::string encode_base64(std::string_view bytes) {
  std::string text;
  unsigned pending = 0;
  int bits = 0;
  for (const char c : bytes) {
    pending = pending << 8 | static_cast<unsigned char>(c);
    for (bits += 8; bits >= 6; bits -= 6) text += base64_digits[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += base64_digits[pending << (6 - bits) & 63];
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string bytes;
  unsigned pending = 0;
  int bits = 0;
  bool padded = false;
  for (const char c : text) {
    padded = padded || c == '=';
    if (c == '=' || std::isspace(static_cast<unsigned char>(c)) != 0) continue;
    const std::size_t digit = base64_digits.find(c);
    if (digit == std::string_view::npos || padded) return std::nullopt;
    pending = pending << 6 | static_cast<unsigned>(digit);
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits & 255);
  }
  if (bits == 6) return std::nullopt;
  return bytes;
}

}  // namespace gpupool::http
