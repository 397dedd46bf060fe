#pragma once

#include <atomic>
#include <thread>

#include "local/descriptor.hpp"

namespace gpupool::test {

// Passes TCP connections on to another loopback port, and can fail as a network does.
class Relay {
 public:
  enum class State {
    passing,
    closing,  // ends every connection, old and new
    silent,   // keeps them open, and passes nothing
  };

  explicit Relay(int to_port);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  [[nodiscard]] int port() const { return port_; }
  // Returns once it holds.
  void set(State state);

 private:
  void run();

  int to_port_;
  int port_;
  local::Descriptor listener_;
  std::atomic<State> state_ = State::passing;
  std::atomic<int> rounds_ = 0;
  std::atomic<bool> ends_ = false;
  std::thread thread_;
};

}  // namespace gpupool::test
