#include "local/ledger.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/files.hpp"
#include "doc/json.hpp"
#include "local/platform.hpp"

namespace gpupool::local {
namespace {

constexpr int ledger_version = 1;
constexpr std::string_view record_prefix = "run-";

Error ledger_failure(const std::string& path, const std::string& cause) {
  return {ErrorKind::environment, fmt::format("the record of local grants cannot be used: {}: {}", path, cause),
          "Mend that, or set GPUPOOL_STATE_DIR to a folder of your own for all your runs."};
}

bool lock_within(const Descriptor& file, Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (flock(file.number(), LOCK_EX | LOCK_NB) != 0) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

std::vector<Hold> holds_in(const Descriptor& file, const std::string& path) {
  std::string text;
  for (std::string more; !(more = file.read_some()).empty();) text += more;
  const doc::Stream stream = doc::parse(text, path);
  const doc::Value record = stream.root();
  if (record["version"].integer() != ledger_version) {
    throw Error(ErrorKind::environment, path + ": a run of another version of gpupool holds GPUs",
                "Wait for it to end, or use that version.");
  }
  std::vector<Hold> holds;
  for (const doc::Value& entry : record["holds"].items()) {
    Hold& hold = holds.emplace_back();
    hold.device = entry["device"].text();
    if (entry["memoryMiB"]) hold.memory = Mebibytes{entry["memoryMiB"].integer()};
    hold.policy = entry["policy"].text() == "shared" ? Policy::shared : Policy::strict;
    hold.launcher = static_cast<int>(record["launcher"].integer());
    hold.worker = static_cast<int>(entry["worker"].integer());
  }
  return holds;
}

bool descends_from(int pid, int ancestor) {
  for (std::optional<int> step = pid; step && *step > 1; step = platform::parent_of(*step)) {
    if (*step == ancestor) return true;
  }
  return false;
}

}  // namespace

Ledger::Ledger(std::string folder) : folder_(std::move(folder)) {
  if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) throw ledger_failure(folder_, std::strerror(errno));
  turn_ = Descriptor(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (fstat(turn_.number(), &status) != 0)
    throw ledger_failure(folder_, "it is a link, or not a folder that you can open");
  if (status.st_uid != geteuid() || (status.st_mode & S_IWOTH) != 0) {
    throw ledger_failure(folder_, "another user owns it or can write to it");
  }
  if (!lock_within(turn_, std::chrono::minutes(1)))
    throw ledger_failure(folder_, "another run has had it locked for a minute");
}

Ledger::~Ledger() {
  if (own_file_.is_open()) unlink(own_path_.c_str());
}

std::vector<Hold> Ledger::holds() const {
  std::vector<Hold> holds;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string path = entry.path().string();
    if (!entry.path().filename().string().starts_with(record_prefix) || path == own_path_) continue;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.is_open() && errno == ENOENT) continue;
    if (!file.is_open()) throw ledger_failure(path, std::strerror(errno));
    std::vector<Hold> theirs;
    if (!lock_within(file, {})) theirs = holds_in(file, path);
    // The workers of a launcher that was just killed take a moment to die.
    const bool dying = !theirs.empty() && !platform::parent_of(theirs[0].launcher);
    if (lock_within(file, std::chrono::seconds(dying ? 5 : 0))) {
      unlink(path.c_str());
    } else {
      holds.insert(holds.end(), theirs.begin(), theirs.end());
    }
  }
  return holds;
}

void Ledger::record(const std::vector<Grant>& grants, const std::vector<int>& workers) {
  Json holds = Json::array();
  for (std::size_t i = 0; i < grants.size(); ++i) {
    for (const Device& device : grants[i].devices) {
      Json& hold = holds.emplace_back();
      hold = {{"device", device.id()}, {"policy", to_string(grants[i].policy)}};
      if (const auto& memory = grants[i].request.memory) hold["memoryMiB"] = memory->value;
      if (i < workers.size()) hold["worker"] = workers[i];
    }
  }
  if (!own_file_.is_open()) {
    own_path_ = fmt::format("{}/{}XXXXXX", folder_, record_prefix);
    own_file_ = Descriptor(mkostemp(own_path_.data(), O_CLOEXEC));
  }
  // In place, since the lock belongs to this file. Others read only in their own turn, and the text never shrinks.
  const Json record{{"version", ledger_version}, {"launcher", getpid()}, {"holds", holds}};
  const bool written = own_file_.is_open() && lock_within(own_file_, {}) &&
                       lseek(own_file_.number(), 0, SEEK_SET) == 0 && own_file_.write_all(doc::json_text(record));
  if (!written) throw ledger_failure(folder_, std::strerror(errno));
}

void Ledger::end_turn() {
  // Closing alone would not do: a forked child shares the lock.
  if (turn_.is_open()) flock(turn_.number(), LOCK_UN);
  turn_.close();
}

std::string ledger_folder() {
  const std::string chosen = environment_variable("GPUPOOL_STATE_DIR").value_or("");
  return chosen.empty() ? fmt::format("/tmp/gpupool-{}", geteuid()) : chosen;
}

void attribute_use(std::vector<Hold>& holds, const Devices& devices) {
  for (Hold& hold : holds) {
    const auto device = std::ranges::find(devices, hold.device, &Device::id);
    if (device == devices.end()) continue;
    for (const GpuProcess& process : device->processes) {
      if (descends_from(process.pid, hold.worker)) hold.used_bytes += process.used_bytes;
    }
  }
}

}  // namespace gpupool::local
