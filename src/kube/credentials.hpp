#pragma once

#include <optional>
#include <string>

#include "kube/config.hpp"

namespace gpupool::kube {

struct Credentials {
  std::string authorization;  // the header's value, or empty
  std::string certificate;    // with `key`, from a plugin; they replace the kubeconfig's
  std::string key;
  std::optional<Time> expires;
  bool operator==(const Credentials&) const = default;
};

// Reads the token file or runs the plugin. Gives nothing for a plain http server on another machine.
[[nodiscard]] Credentials obtain_credentials(const Config& config);

}  // namespace gpupool::kube
