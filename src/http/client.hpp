#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.hpp"

namespace gpupool::http {

// All in PEM and in memory, so that a key never touches the disk.
struct Tls {
  std::string authority;  // replaces the system's trust store
  std::string certificate;
  std::string key;
  std::string server_name;  // verify the server as this name, not as the URL's host
  bool skip_verification = false;
};

struct Options {
  Tls tls;
  std::string proxy;  // http, https or socks5 URL. Empty: HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
  Duration connect_limit = std::chrono::seconds(10);
  Duration silence_limit = std::chrono::seconds(90);      // without a byte from the server
  Duration time_limit{0};                                 // for one request with its retries; zero is none
  int attempts = 5;                                       // twice as many for a server that only asks us to wait (429)
  Duration first_pause = std::chrono::milliseconds(200);  // doubles with each attempt; Retry-After overrides it
  Duration most_waiting = std::chrono::seconds(60);       // all the pauses of one request together
  bool compress = true;
};

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  std::string url;
  Pairs headers;
  std::string body;
  bool harmless = false;  // may be sent twice although it is not a GET: a query by POST, a dry run
};

struct Response {
  int status = 0;                              // zero when no whole reply came
  std::map<std::string, std::string> headers;  // names in lower case
  std::string body;
  std::string failure;  // with status zero: why. Never holds a credential.
  bool sent = true;     // false only when the server cannot have seen the request

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  // Empty when missing.
  [[nodiscard]] std::string header(const std::string& lower_case_name) const;
};

// Takes the body of a 2xx reply as it arrives. What either function throws comes out of `send`.
struct Receiver {
  std::function<void(const Response& head)> begin;  // again on each retry: drop what came before
  std::function<void(std::string_view bytes)> take;
};

// Keeps its connections open, and may be used from several threads at once.
//
// A redirect is returned and never followed, so credentials reach no other host. Retries are bounded. Any request is
// retried on 429, and when it was never sent; only a GET or a harmless one after a lost reply or a 500 to 504.
class Client {
 public:
  explicit Client(Options options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // A failure of the network is a response with status zero, not an exception.
  [[nodiscard]] Response send(const Request& request, const Receiver* receiver = nullptr) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpupool::http
