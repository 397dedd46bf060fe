#pragma once

#include <functional>
#include <string>

#include "base/clock.hpp"
#include "doc/json.hpp"
#include "local/descriptor.hpp"

namespace gpupool::local {

// One side of a conversation between two processes.
class Channel {
 public:
  Channel() = default;
  Channel(Descriptor from, Descriptor to) : from_(std::move(from)), to_(std::move(to)) {}

  void send(const Json& message) const;
  // Throws what the other side threw, or that it ended or stayed silent for `limit`.
  Json receive(Duration limit);

 private:
  Descriptor from_;
  Descriptor to_;
  std::string unread_;
};

// Runs `work` in a copy of this process, which ends with the object. CUDA cannot be used after a fork by a process
// that has initialised it, so whoever needs several processes leaves CUDA to these.
class Forked {
 public:
  explicit Forked(const std::function<void(Channel&)>& work);
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;
  ~Forked();

  [[nodiscard]] Channel& channel() { return channel_; }

 private:
  int pid_ = 0;
  Channel channel_;
};

}  // namespace gpupool::local
