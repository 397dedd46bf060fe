#include "local/platform.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "base/text.hpp"

#ifdef GPUPOOL_LINUX_CALLS
#include <malloc.h>
#include <sys/prctl.h>
#endif

namespace gpupool::local::platform {
namespace {

std::string kernel_file(const std::string& path) {
  std::ostringstream text;
  if (has_linux_calls()) text << std::ifstream(path).rdbuf();
  return text.str();
}

struct ProcessState {
  int parent = 0;
  bool ended = false;
};

std::optional<ProcessState> state_of(std::int64_t pid) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const std::string stat = kernel_file("/proc/" + std::to_string(pid) + "/stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  char state = 0;
  int parent = 0;
  if (!(fields >> state >> parent)) return std::nullopt;
  return ProcessState{.parent = parent, .ended = state == 'Z' || state == 'X'};
}

}  // namespace

bool has_linux_calls() {
#ifdef GPUPOOL_LINUX_CALLS
  return true;
#else
  return false;
#endif
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

void die_with_parent(int parent) {
#ifdef GPUPOOL_LINUX_CALLS
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  if (getppid() != parent) raise(SIGKILL);
}

void close_descriptors_from(int first) {
#if defined(GPUPOOL_LINUX_CALLS) && defined(__GLIBC__)
  closefrom(first);
#else
  // The limit on their number can be in the millions, so only those that are open are closed.
  std::vector<std::int64_t> numbers;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/dev/fd", failure), end; entry != end; entry.increment(failure))
    numbers.push_back(parse_integer(entry->path().filename().string()).value_or(-1));
  for (const std::int64_t number : numbers) {
    if (number >= first) close(static_cast<int>(number));
  }
#endif
}

void limit_memory_growth(std::size_t bytes) {
  rlim_t pages = 0;
  if (!(std::istringstream(kernel_file("/proc/self/statm")) >> pages)) return;
  const rlim_t most = pages * static_cast<rlim_t>(getpagesize()) + bytes;
  const rlimit limit{most, most};
  setrlimit(RLIMIT_AS, &limit);
}

void keep_heap_small() {
#if defined(GPUPOOL_LINUX_CALLS) && defined(__GLIBC__)
  mallopt(M_ARENA_MAX, 2);
#endif
}

void return_free_memory() {
#if defined(GPUPOOL_LINUX_CALLS) && defined(__GLIBC__)
  malloc_trim(0);
#endif
}

void adopt_orphans() {
#ifdef GPUPOOL_LINUX_CALLS
  prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

std::optional<int> parent_of(int pid) {
  const auto state = state_of(pid);
  if (!state || state->ended) return std::nullopt;
  return state->parent;
}

std::vector<int> descendants_of(int pid) {
  std::map<int, std::vector<int>> children;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/proc", failure), end; entry != end; entry.increment(failure)) {
    const auto process = parse_integer(entry->path().filename().string());
    if (const auto state = process ? state_of(*process) : std::nullopt) {
      children[state->parent].push_back(static_cast<int>(*process));
    }
  }
  std::vector<int> found = std::exchange(children[pid], {});
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::vector<int> next = std::exchange(children[found[i]], {});
    found.insert(found.end(), next.begin(), next.end());
  }
  return found;
}

bool was_sent_by_kernel([[maybe_unused]] int signal_code) {
#ifdef GPUPOOL_LINUX_CALLS
  return signal_code == SI_KERNEL;
#else
  return false;
#endif
}

std::optional<DeviceMemory> system_memory() {
  std::map<std::string, std::int64_t> kibibytes;
  for (const std::string& line : split(kernel_file("/proc/meminfo"), '\n')) {
    std::istringstream fields(line);
    std::string name;
    if (fields >> name) fields >> kibibytes[name];
  }
  if (!kibibytes.contains("MemTotal:") || !kibibytes.contains("MemAvailable:")) return std::nullopt;
  return DeviceMemory{kibibytes["MemTotal:"] * 1024, (kibibytes["MemTotal:"] - kibibytes["MemAvailable:"]) * 1024};
}

bool is_tegra() {
  return access("/etc/nv_tegra_release", F_OK) == 0 ||
         lower_case(kernel_file("/sys/devices/soc0/family")).starts_with("tegra");
}

}  // namespace gpupool::local::platform
