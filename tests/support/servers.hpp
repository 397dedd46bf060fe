#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/process.hpp"

// Skips the test when `missing` says what to install. Under CI=true that is a failure.
#define GPUPOOL_REQUIRE(missing)                               \
  if (const std::string absent = (missing); !absent.empty()) { \
    if (::gpupool::test::under_ci()) FAIL() << absent;         \
    GTEST_SKIP() << absent;                                    \
  }

namespace gpupool::test {

[[nodiscard]] bool under_ci();

// Where scripts/install-test-servers.sh installs.
[[nodiscard]] std::string test_tools_folder();
// The path of a program that scripts/install-test-servers.sh installed, else of one on PATH, else empty.
[[nodiscard]] std::string find_program(const std::string& name);
// What to install, or empty when all are there: GPUPOOL_REQUIRE(missing_programs({"highs"})).
[[nodiscard]] std::string missing_programs(const std::vector<std::string>& names);

// A loopback port that no other test will be given while this program runs.
[[nodiscard]] int free_port();

// Whether `condition` came true in time.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration limit = std::chrono::seconds(90));

// A program that runs until the object goes away, or the thread that started it ends or dies.
class Server {
 public:
  // `arguments` starts with the program's path. Its output goes to `log_file`.
  Server(const std::vector<std::string>& arguments, std::string log_file, const EnvironmentChanges& environment = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  // Throws, with the end of the log, when the program exits or time runs out first.
  void wait_until(const std::function<bool()>& ready, Duration limit = std::chrono::minutes(4));

 private:
  std::string log_file_;
  pid_t pid_ = 0;
};

}  // namespace gpupool::test
