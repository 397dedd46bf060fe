#pragma once

#include <string>
#include <vector>

#include "base/process.hpp"

namespace gpupool::test {

// Paths under the checkout and under the build folder.
[[nodiscard]] std::string source_path(const std::string& relative);
[[nodiscard]] std::string build_path(const std::string& relative);

// How to run the built program where no kubeconfig but the test's own can be found.
[[nodiscard]] ProcessSpec gpupool_spec(std::vector<std::string> arguments, EnvironmentChanges environment = {});
[[nodiscard]] ProcessResult run_gpupool(std::vector<std::string> arguments, std::string input = {},
                                        EnvironmentChanges environment = {});

// A folder that goes away with the object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& name = {}) const;
  // Returns the file's path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string folder_;
};

}  // namespace gpupool::test
