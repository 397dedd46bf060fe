#include "local/forked.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.hpp"
#include "local/platform.hpp"

namespace gpupool::local {

void Channel::send(const Json& message) const {
  to_.write_all(message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

Json Channel::receive(Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::optional<std::string> line;
  while (!(line = take_line(unread_))) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorKind::environment, "the CUDA driver did not answer within " + format_age(limit),
                  "Check the card with nvidia-smi.");
    }
    pollfd waiting{from_.number(), POLLIN, 0};
    if (poll(&waiting, 1, 100) <= 0) continue;
    const std::string more = from_.read_some();
    if (more.empty()) {
      throw Error(ErrorKind::failed, "a process that was using the GPU died", "Look for the cause in 'dmesg'.");
    }
    unread_ += more;
  }
  Json message = Json::parse(*line);
  if (!message.contains("error")) return message;
  throw Error(message["kind"].get<ErrorKind>(), message["error"].get<std::string>(),
              message["remedy"].get<std::string>());
}

Forked::Forked(const std::function<void(Channel&)>& work) {
  PipeEnds down = make_pipe();
  PipeEnds up = make_pipe();
  const int parent = getpid();
  pid_ = fork_process();
  if (pid_ != 0) {
    channel_ = Channel(std::move(up.reader), std::move(down.writer));
    return;
  }
  platform::die_with_parent(parent);
  Channel channel(std::move(down.reader), std::move(up.writer));
  try {
    work(channel);
  } catch (const Error& error) {
    channel.send({{"error", error.what()}, {"kind", error.kind()}, {"remedy", error.remedy()}});
  } catch (...) {
    _exit(1);  // never unwind into the parent's frames
  }
  _exit(0);
}

Forked::~Forked() {
  kill(pid_, SIGKILL);
  // Not for ever: a process stuck in a failed driver ignores even SIGKILL.
  for (int tries = 0; tries < 1000 && waitpid(pid_, nullptr, WNOHANG) == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace gpupool::local
