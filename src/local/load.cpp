#include "local/load.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <list>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/text.hpp"
#include "local/cuda.hpp"
#include "local/forked.hpp"
#include "local/properties.hpp"
#include "local_data.hpp"

namespace gpupool::local {
namespace {

constexpr std::size_t load_threads = std::size_t{load_blocks} * load_threads_per_block;
constexpr std::chrono::minutes load_time_limit(30);

float spin_on_cpu(std::size_t thread) {
  float x = static_cast<float>(thread) * 1e-6F;
  for (int step = 0; step < load_steps; ++step) x = std::fma(x, 1.000001F, 0.5F);
  return x;
}

// The kernel, compiled and with room for its results. Releasing the context frees both.
class SpinKernel {
 public:
  SpinKernel(const Cuda& driver, int device) : driver_(driver), context_(driver, device) {
    const std::string ptx(embedded::spin_ptx());
    std::array<char, 4096> log{};
    std::array<int, 2> options{cuda::error_log, cuda::error_log_size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes the size in a pointer's place.
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    const int status = driver.attempt(cuda::load_module, &module_, ptx.c_str(), 2U, options.data(), values.data());
    if (status != 0) throw driver.failure(cuda::load_module.name, status, std::string(trim(log.data())));
    driver.require(cuda::module_function, &function_, module_, "spin");
    driver.require(cuda::allocate, &results_, load_threads * sizeof(float));
  }
  SpinKernel(const SpinKernel&) = delete;
  SpinKernel& operator=(const SpinKernel&) = delete;
  ~SpinKernel() {
    driver_.attempt(cuda::free_memory, results_);
    driver_.attempt(cuda::unload_module, module_);
  }

  double milliseconds_for_all_launches() {
    int steps = load_steps;
    std::array<void*, 2> parameters{&results_, &steps};
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < load_launches; ++launch) {
      driver_.require(cuda::launch_kernel, function_, load_blocks, 1U, 1U, load_threads_per_block, 1U, 1U, 0U, nullptr,
                      parameters.data(), nullptr);
    }
    driver_.require(cuda::synchronize);
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }

  void check_results() const {
    std::vector<float> results(load_threads);
    driver_.require(cuda::copy_to_host, results.data(), results_, results.size() * sizeof(float));
    if (const auto wrong = wrong_load_output(results)) {
      throw Error(ErrorKind::failed, "the GPU's result is wrong: " + *wrong,
                  "Do not trust this card until it has passed 'dcgmi diag'.");
    }
  }

 private:
  const Cuda& driver_;
  CudaContext context_;
  cuda::Opaque module_ = nullptr;
  cuda::Opaque function_ = nullptr;
  cuda::DevicePointer results_ = 0;
};

void run_one_copy(Channel& launcher, int ordinal) {
  Json measured;
  {
    const Cuda driver;
    const int device = driver.device(ordinal);
    const std::string name = driver.name(device);
    SpinKernel kernel(driver, device);
    launcher.send({{"device", name}, {"uuid", uuid_by_name(driver.bare_uuid(device), name)}});
    launcher.receive(load_time_limit);
    measured["ms"] = kernel.milliseconds_for_all_launches();
    kernel.check_results();
  }
  // Only now that the context is gone: the launcher starts the next round at once.
  launcher.send(measured);
}

// No copy starts until all have their contexts, which take longer to make than the work takes to run.
std::vector<double> run_copies_at_once(int ordinal, int count, LoadResult& result) {
  std::list<Forked> copies;
  for (int i = 0; i < count; ++i) copies.emplace_back([&](Channel& launcher) { run_one_copy(launcher, ordinal); });
  for (Forked& copy : copies) {
    const Json ready = copy.channel().receive(load_time_limit);
    result.device = ready["device"].get<std::string>();
    result.uuid = ready["uuid"].get<std::string>();
  }
  for (Forked& copy : copies) copy.channel().send({{"start", true}});
  std::vector<double> times;
  for (Forked& copy : copies) times.push_back(copy.channel().receive(load_time_limit)["ms"].get<double>());
  return times;
}

}  // namespace

std::optional<double> LoadResult::slowdown() const {
  if (copies_ms.empty() || alone_ms <= 0) return std::nullopt;
  return std::accumulate(copies_ms.begin(), copies_ms.end(), 0.0) / static_cast<double>(copies_ms.size()) / alone_ms;
}

LoadResult measure_load(int ordinal, int copies) {
  LoadResult result;
  result.alone_ms = run_copies_at_once(ordinal, 1, result)[0];
  result.copies_ms = run_copies_at_once(ordinal, copies, result);
  return result;
}

std::optional<std::string> wrong_load_output(std::span<const float> results) {
  // Repeating all of it would take the CPU minutes. A later thread never ends lower than an earlier one, so the first
  // and last threads bound the rest, and they end three parts in a million apart.
  constexpr float slack = 1e-6F;
  const float lowest = spin_on_cpu(0);
  const float highest = spin_on_cpu(load_threads - 1);
  for (std::size_t thread = 0; thread < results.size(); ++thread) {
    const float result = results[thread];
    if (result >= lowest * (1 - slack) && result <= highest * (1 + slack)) continue;
    return fmt::format("thread {} gave {}, and the CPU {}", thread, result, spin_on_cpu(thread));
  }
  return std::nullopt;
}

}  // namespace gpupool::local
