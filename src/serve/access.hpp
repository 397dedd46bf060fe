// Who may ask what. The address that we listen on decides, never the visitor's: a proxy makes every visitor local.
#pragma once

#include <optional>
#include <string>

#include "http/server.hpp"

namespace gpupool::serve {

struct Access {
  bool is_loopback = true;
  std::string token;  // empty for none

  [[nodiscard]] bool is_metrics_only() const { return !is_loopback && token.empty(); }
};

struct Refusal {
  int status = 400;
  std::string message;
  std::string remedy;
};

[[nodiscard]] std::optional<Refusal> refusal_of(const Access& access, const http::Incoming& request);

}  // namespace gpupool::serve
