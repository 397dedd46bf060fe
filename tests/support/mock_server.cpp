#include "support/mock_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include "base/text.hpp"

namespace gpupool::test {
namespace {

sockaddr_in loopback_address(int port) {
  return {
      .sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

bool receive_more(int socket, std::string& buffer) {
  std::array<char, 16384> chunk{};
  const ssize_t got = recv(socket, chunk.data(), chunk.size(), 0);
  if (got > 0) buffer.append(chunk.data(), static_cast<std::size_t>(got));
  return got > 0;
}

void send_bytes(int socket, std::string_view bytes) { send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

std::optional<MockRequest> receive_request(int socket) {
  std::string buffer;
  while (!contains(buffer, "\r\n\r\n")) {
    if (!receive_more(socket, buffer)) return std::nullopt;
  }
  const std::size_t end = buffer.find("\r\n\r\n");
  const std::vector<std::string> lines = split(buffer.substr(0, end), '\n');
  const std::vector<std::string> words = split(lines.at(0), ' ');
  MockRequest request{.method = words.at(0), .target = words.at(1), .body = buffer.substr(end + 4)};
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::size_t colon = lines[i].find(':');
    std::string& value = request.headers[lower_case(lines[i].substr(0, colon))];
    value.append(value.empty() ? "" : ", ").append(trim(lines[i].substr(colon + 1)));
  }
  const auto length = static_cast<std::size_t>(parse_integer(request.header("content-length")).value_or(0));
  while (request.body.size() < length) {
    if (!receive_more(socket, request.body)) return std::nullopt;
  }
  return request;
}

void relay_tunnel(int client, int port) {
  const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback_address(port);
  bool open = connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  if (open) send_bytes(client, "HTTP/1.1 200 Connection established\r\n\r\n");
  while (open) {
    std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {server, POLLIN, 0}}};
    poll(ends.data(), ends.size(), -1);
    const bool upstream = ends[0].revents != 0;
    std::string bytes;
    open = receive_more(upstream ? client : server, bytes);
    send_bytes(upstream ? server : client, bytes);
  }
  close(server);
}

// Whether the connection stays open.
bool send_reply(int socket, const MockReply& reply) {
  using Fault = MockReply::Fault;
  if (reply.tunnel_to != 0) relay_tunnel(socket, reply.tunnel_to);
  if (reply.tunnel_to != 0 || reply.fault == Fault::dropped) return false;
  if (reply.fault == Fault::silent) return true;
  std::string text = fmt::format("HTTP/1.1 {} Mock\r\nContent-Length: {}\r\n", reply.status, reply.body.size());
  for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
  send_bytes(socket, text + "\r\n" + reply.body.substr(0, reply.body.size() / (reply.fault == Fault::cut_off ? 2 : 1)));
  return reply.fault == Fault::none;
}

}  // namespace

std::string MockRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

struct MockServer::State {
  Handler handler;
  int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port = 0;
  std::thread acceptor;
  std::vector<std::pair<int, std::thread>> connections;
  std::mutex mutex;
  std::vector<MockRequest> requests;

  MockReply answer(const MockRequest& request) {
    const std::lock_guard lock(mutex);
    requests.push_back(request);
    return handler(request);
  }

  void serve(int socket) {
    while (const std::optional<MockRequest> request = receive_request(socket)) {
      if (!send_reply(socket, answer(*request))) break;
    }
    shutdown(socket, SHUT_RDWR);
  }

  void accept_all() {
    for (int socket = 0; (socket = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      connections.emplace_back(socket, std::thread(&State::serve, this, socket));
    }
  }
};

MockServer::MockServer(Handler handler) : state_(std::make_unique<State>()) {
  state_->handler = std::move(handler);
  sockaddr_in address = loopback_address(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(state_->listener, generic, size) != 0 || getsockname(state_->listener, generic, &size) != 0 ||
      listen(state_->listener, SOMAXCONN) != 0) {
    throw std::runtime_error("cannot listen on loopback");
  }
  state_->port = ntohs(address.sin_port);
  state_->acceptor = std::thread(&State::accept_all, state_.get());
}

MockServer::MockServer(std::vector<MockReply> replies)
    : MockServer([script = std::move(replies), next = std::size_t{0}](const MockRequest&) mutable {
        return script.at(std::min(next++, script.size() - 1));
      }) {}

MockServer::~MockServer() {
  shutdown(state_->listener, SHUT_RDWR);
  state_->acceptor.join();
  for (auto& [socket, thread] : state_->connections) {
    shutdown(socket, SHUT_RDWR);
    thread.join();
    close(socket);
  }
  close(state_->listener);
}

std::string MockServer::url() const { return fmt::format("http://127.0.0.1:{}", state_->port); }

std::vector<MockRequest> MockServer::requests() const {
  const std::lock_guard lock(state_->mutex);
  return state_->requests;
}

}  // namespace gpupool::test
