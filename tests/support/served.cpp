#include "support/served.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"

namespace gpupool::test {
namespace {

std::vector<std::string> serve_command_line(const std::vector<std::string>& arguments, const std::string& address) {
  std::vector<std::string> words = gpupool_spec({"serve", "--listen", address}).arguments;
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace

Served::Served(const std::vector<std::string>& arguments, const std::string& host,
               const EnvironmentChanges& environment)
    : port_(free_port()),
      client_({.attempts = 1, .most_waiting = Duration(0)}),
      server_(serve_command_line(arguments, fmt::format("{}:{}", host, port_)), scratch_.path("serve.log"),
              gpupool_spec({}, environment).environment) {
  server_.wait_until([this] { return get("/healthz").ok(); });
}

std::string Served::url(const std::string& path) const { return fmt::format("http://127.0.0.1:{}{}", port_, path); }

std::string Served::log() const { return read_file(scratch_.path("serve.log")); }

http::Response Served::get(const std::string& path, http::Pairs headers) const {
  return client_.send({.url = url(path), .headers = std::move(headers)});
}

http::Response Served::post(const std::string& path, std::string body, http::Pairs headers) const {
  return client_.send({.method = "POST", .url = url(path), .headers = std::move(headers), .body = std::move(body)});
}

Json Served::json(const std::string& path) const { return Json::parse(get(path).body); }

std::optional<double> Served::gauge(const std::string& series) const {
  const std::string text = get("/metrics").body;
  const std::size_t line = text.find("\n" + series + " ");
  if (line == std::string::npos) return std::nullopt;
  return std::stod(text.substr(line + series.size() + 2, 40));
}

}  // namespace gpupool::test
