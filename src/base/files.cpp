#include "base/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/error.hpp"

namespace gpupool {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const {
    if (file != stdin) std::fclose(file);
  }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace

std::string read_file(const std::string& path, std::size_t most_bytes) {
  const Location where{path == "-" ? "standard input" : path};
  const auto unreadable = [&] {
    return bad_input(where, fmt::format("cannot be read: {}", std::strerror(errno)),
                     "Check the path and its permissions.");
  };
  const File file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable();
  std::string bytes;
  std::array<char, 65536> chunk{};
  while (const std::size_t got = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    if (bytes.size() + got > most_bytes) {
      throw bad_input(where, fmt::format("is larger than the limit of {} MiB", most_bytes >> 20),
                      "Check that it is the right file, or split it.");
    }
    bytes.append(chunk.data(), got);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  std::error_code reported_by_fopen;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_by_fopen);
  const std::string draft = fmt::format("{}.{}.tmp", path, getpid());
  std::remove(draft.c_str());  // left by a run that was killed; in a container every run has the same number
  const File file(std::fopen(draft.c_str(), "wbx"));
  const bool written = file && (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1) &&
                       std::fflush(file.get()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  if (written) return;
  const std::string cause = std::strerror(errno);
  if (file) std::remove(draft.c_str());
  throw Error(ErrorKind::failed, fmt::format("{}: cannot be written: {}", path, cause),
              "Check the folder's permissions and free space.");
}

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

}  // namespace gpupool
