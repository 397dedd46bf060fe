#include "support/relay.hpp"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "support/servers.hpp"

namespace gpupool::test {
namespace {

using Pair = std::array<local::Descriptor, 2>;

// `use` is bind or connect.
local::Descriptor loopback_socket(int port, int (*use)(int, const sockaddr*, socklen_t)) {
  local::Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1;  // `free_port` keeps the port bound
  setsockopt(made.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (use(made.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) made.close();
  return made;
}

bool pass_on(const local::Descriptor& from, const local::Descriptor& to) {
  const std::string bytes = from.read_some();
  return !bytes.empty() && send(to.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace

Relay::Relay(int to_port) : to_port_(to_port), port_(free_port()), listener_(loopback_socket(port_, bind)) {
  listen(listener_.number(), SOMAXCONN);
  thread_ = std::thread([this] { run(); });
}

Relay::~Relay() {
  ends_ = true;
  thread_.join();
}

void Relay::set(State state) {
  state_ = state;
  for (const int round = rounds_; rounds_ < round + 2;) std::this_thread::sleep_for(Duration(5));
}

void Relay::run() {
  for (std::vector<Pair> pairs; !ends_; ++rounds_) {
    const State state = state_;
    std::erase_if(pairs, [&](const Pair& pair) { return state == State::closing || !pair[1].is_open(); });
    std::vector<pollfd> waiting{{listener_.number(), POLLIN, 0}};
    for (const Pair& pair : pairs) {
      for (const local::Descriptor& end : pair)
        waiting.push_back({state == State::silent ? -1 : end.number(), POLLIN, 0});
    }
    poll(waiting.data(), waiting.size(), 20);
    for (std::size_t i = 0; i + 1 < waiting.size(); ++i) {
      Pair& pair = pairs[i / 2];
      if (waiting[i + 1].revents != 0 && pair[1].is_open() && !pass_on(pair[i % 2], pair[1 - i % 2])) pair[1].close();
    }
    if (waiting[0].revents == 0) continue;
    local::Descriptor client(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (state != State::closing) pairs.push_back({std::move(client), loopback_socket(to_port_, connect)});
  }
}

}  // namespace gpupool::test
