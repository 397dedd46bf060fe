#include "local/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace gpupool::local {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

void Descriptor::close() {
  if (is_open()) ::close(std::exchange(number_, -1));
}

std::string Descriptor::read_some() const {
  std::array<char, 16384> chunk{};
  ssize_t got = 0;
  do {
    got = read(number_, chunk.data(), chunk.size());
  } while (got < 0 && errno == EINTR);
  return {chunk.data(), got > 0 ? static_cast<std::size_t>(got) : 0};
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = write(number_, bytes.data(), bytes.size());
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

PipeEnds make_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) {
    throw Error(ErrorKind::environment, std::string("cannot make a pipe: ") + std::strerror(errno),
                "Start fewer processes, or raise 'ulimit -n'.");
  }
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int fork_process() {
  const pid_t child = fork();
  if (child >= 0) return child;
  throw Error(ErrorKind::environment, std::string("cannot start a process: ") + std::strerror(errno),
              "Start fewer processes, or raise 'ulimit -u'.");
}

std::optional<std::string> take_line(std::string& text) {
  const std::size_t end = text.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = text.substr(0, end);
  text.erase(0, end + 1);
  return line;
}

}  // namespace gpupool::local
