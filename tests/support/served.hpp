#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "doc/json.hpp"
#include "http/client.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {

// The built program's `serve`, on a port of its own.
class Served {
 public:
  // `arguments` follow "serve". Returns once /healthz answers 200.
  explicit Served(const std::vector<std::string>& arguments, const std::string& host = "127.0.0.1",
                  const EnvironmentChanges& environment = {});

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url(const std::string& path = {}) const;
  [[nodiscard]] pid_t pid() const { return server_.pid(); }
  // What it has printed.
  [[nodiscard]] std::string log() const;

  [[nodiscard]] http::Response get(const std::string& path, http::Pairs headers = {}) const;
  [[nodiscard]] http::Response post(const std::string& path, std::string body, http::Pairs headers = {}) const;
  // The body of any reply, parsed.
  [[nodiscard]] Json json(const std::string& path) const;
  // The value of one series of /metrics, written as there: `gpupool_cards{model="L4",state="free"}`.
  [[nodiscard]] std::optional<double> gauge(const std::string& series) const;

 private:
  Scratch scratch_;
  int port_;
  http::Client client_;
  Server server_;
};

}  // namespace gpupool::test
