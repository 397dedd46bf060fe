#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gpupool::local {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor() { close(); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  void close();

  // Waits for some bytes. Empty at the end, or on a failure.
  [[nodiscard]] std::string read_some() const;
  bool write_all(std::string_view bytes) const;

 private:
  int number_ = -1;
};

// Neither end survives an exec.
struct PipeEnds {
  Descriptor reader;
  Descriptor writer;
};
[[nodiscard]] PipeEnds make_pipe();

// Throws where the system has no more processes to give.
[[nodiscard]] int fork_process();

// Takes the first line out of `text`, without its line feed. Nothing while that line is incomplete.
[[nodiscard]] std::optional<std::string> take_line(std::string& text);

}  // namespace gpupool::local
