#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "http/client.hpp"

namespace gpupool::http {

struct Incoming {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // names in lower case; repeated ones joined by ", "
  std::string body;
  bool is_too_large = false;  // the body was over the limit, and is not here

  // Empty when missing.
  [[nodiscard]] std::string header(const std::string& lower_case_name) const;
  [[nodiscard]] std::string parameter(const std::string& name) const;
};

struct Outgoing {
  int status = 200;
  Pairs headers;
  std::shared_ptr<const std::string> body;  // shared, so that slow readers of one large reply cost no copies
};

struct ServerLimits {
  std::size_t body_bytes = std::size_t{1} << 20;
  // One more closes the connection that has gone longest without a whole request, so none can be kept out.
  std::size_t connections = 64;
  Duration silence = std::chrono::seconds(20);
};

// Plain HTTP on one address, with a thread for each connection.
class Server {
 public:
  using Handler = std::function<Outgoing(const Incoming&)>;  // must not throw

  // `host` is a name or an address; port "0" takes a free one. Throws when it cannot listen there.
  Server(const std::string& host, const std::string& port, const ServerLimits& limits, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] int port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// For Content-Encoding: deflate.
[[nodiscard]] std::string deflated(std::string_view bytes);

}  // namespace gpupool::http
