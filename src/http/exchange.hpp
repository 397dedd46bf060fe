#pragma once

#include "http/client.hpp"

namespace gpupool::http {

// One try at a request, without retries.
struct Attempt {
  enum class Trouble {
    none,
    refused,  // nothing listens, which seldom changes within seconds
    broken,   // the connection was dropped
    lasting,  // a bad certificate, a time limit: trying again would not help
  };
  Response response;
  Trouble trouble = Trouble::none;
};

[[nodiscard]] bool may_repeat(const Request& request);

// A libcurl handle and the connections that it keeps open. For one thread at a time.
class Connection {
 public:
  explicit Connection(const Options& options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // A `time_left` of zero is no limit.
  [[nodiscard]] Attempt exchange(const Request& request, const Receiver* receiver, Duration time_left);

 private:
  const Options& options_;
  void* curl_ = nullptr;
};

}  // namespace gpupool::http
