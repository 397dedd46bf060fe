#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "http/client.hpp"

namespace gpupool::test {

struct MockRequest {
  std::string method;
  std::string target;                          // path and query, as sent
  std::map<std::string, std::string> headers;  // names in lower case; repeated ones joined by ", "
  std::string body;

  [[nodiscard]] std::string path() const { return target.substr(0, target.find('?')); }
  [[nodiscard]] std::string header(const std::string& name) const;
};

struct MockReply {
  enum class Fault {
    none,
    dropped,  // closes the connection without a word
    cut_off,  // closes it half-way through the body
    silent,   // keeps it open and never answers
  };
  int status = 200;
  std::string body;
  http::Pairs headers;
  Fault fault = Fault::none;
  int tunnel_to = 0;  // answers a proxy's CONNECT by relaying to this loopback port
};

// A plain HTTP server on loopback, for the faults that a real one does not show on demand.
class MockServer {
 public:
  using Handler = std::function<MockReply(const MockRequest&)>;
  // `handler` is called for one request at a time.
  explicit MockServer(Handler handler);
  // Gives the replies in turn, and then the last one for ever.
  explicit MockServer(std::vector<MockReply> replies);
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::vector<MockRequest> requests() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpupool::test
