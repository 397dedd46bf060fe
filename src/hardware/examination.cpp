#include "hardware/examination.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <future>
#include <set>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "hardware/devices.hpp"
#include "hardware/profiles.hpp"
#include "hardware/workers.hpp"
#include "local/host.hpp"
#include "local/mask.hpp"
#include "local/nvidia_smi.hpp"

namespace gpupool::hardware {
namespace {

using local::Device;
using local::Devices;
using local::MigState;

struct Survey {
  Observed<Devices> host = local::read_host();
  Observed<local::VisibleDevices> pool = local::read_pool();
  Observed<Devices> smi = local::read_nvidia_smi();
  local::DriverProfiles driver = local::read_mig_profiles();
};

// A call into a failed driver may never return, so another thread makes them.
Survey survey_within(Duration limit) {
  std::packaged_task<Survey()> task([] { return Survey{}; });
  std::future<Survey> survey = task.get_future();
  std::thread(std::move(task)).detach();
  if (survey.wait_for(limit) == std::future_status::ready) return survey.get();
  throw Error(ErrorKind::environment, "the NVIDIA driver did not answer within " + format_age(limit),
              "See whether nvidia-smi answers, and what dmesg says.");
}

Devices slices_of(const Devices& host, const Device& card) {
  Devices slices;
  std::ranges::copy_if(host, std::back_inserter(slices), [&](const Device& device) {
    return device.index == card.index && device.mig == MigState::slice;
  });
  return slices;
}

class Examiner {
 public:
  explicit Examiner(const ExaminationOptions& options) : options_(options) {}

  Examination examine() {
    Survey survey = survey_within(options_.time_limit / 3);
    const Devices& host = host_in(survey);
    const Devices* smi = std::get_if<Devices>(&survey.smi);
    result_.driver = std::move(survey.driver);
    if (smi != nullptr && !result_.driver.cards.empty()) {
      add(compare_host(host, *smi));
    } else {
      add({{"devices", "NVML and nvidia-smi", Outcome::skipped,
            smi == nullptr ? "nvidia-smi cannot be read: " + std::get<Unobservable>(survey.smi).reason
                           : "NVML is missing"}});
    }

    const auto* pool = std::get_if<local::VisibleDevices>(&survey.pool);
    const bool is_masked = pool != nullptr && environment_variable("CUDA_VISIBLE_DEVICES");
    const Choice choice = choose_devices(is_masked ? pool->devices : host, options_.even_busy);
    add(choice.left_out);
    std::vector<Devices> groups;
    if (!choice.cards.empty()) groups.push_back(choice.cards);
    for (const Device& slice : choice.slices) groups.push_back({slice});
    if (groups.empty()) add({{"run", "all", Outcome::skipped, "no device is free to run workers and the load on"}});
    // Like devices would take the time and tell nothing new.
    std::set<std::string> kinds;
    std::erase_if(groups,
                  [&](const Devices& group) { return !kinds.insert(group[0].product + group[0].mig_profile).second; });
    for (const Devices& group : groups) check_devices(group, smi);
    for (const Devices& group : groups) check_workers(group);
    for (const Devices& group : groups) check_loads(group);
    check_catalog(host, smi);
    result_.took = elapsed();
    return std::move(result_);
  }

 private:
  static const Devices& host_in(const Survey& survey) {
    const auto* host = std::get_if<Devices>(&survey.host);
    if (host != nullptr && !host->empty()) return *host;
    throw Error(ErrorKind::environment,
                "there is no GPU to check: " +
                    (host == nullptr ? std::get<Unobservable>(survey.host).reason : "the driver lists none"),
                "Run it on a machine where nvidia-smi lists an NVIDIA GPU.");
  }

  void add(const Checks& checks) { result_.checks.insert(result_.checks.end(), checks.begin(), checks.end()); }

  [[nodiscard]] Duration elapsed() const {
    return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start_);
  }

  // One command that hangs leaves time for the others.
  ProcessResult gpupool(std::vector<std::string> words, const Devices& devices, std::string input = {}) {
    const Duration limit = std::min(options_.time_limit / 3, options_.time_limit - elapsed());
    if (limit <= Duration::zero()) return {.end = ProcessResult::End::timed_out, .exit_code = -1};
    words.insert(words.begin(), options_.program);
    ProcessResult result = run_process({.arguments = std::move(words),
                                        .environment = {{"CUDA_VISIBLE_DEVICES", local::mask_for(devices)}},
                                        .input = std::move(input),
                                        .time_limit = limit});
    if (result.end != ProcessResult::End::exited) result.exit_code = -1;
    return result;
  }

  void check_devices(const Devices& devices, const Devices* smi) {
    const ProcessResult result = gpupool({"devices", "-o", "json"}, devices);
    if (result.exit_code != 0) return add({{"devices", "CUDA", Outcome::failed, failure_of(result)}});
    const doc::Stream shown = doc::parse(result.out, "devices");
    result_.cuda_version = shown.root()["cudaVersion"].text();
    add(compare_shown(devices, shown.root()["devices"].items(), smi));
  }

  void check_workers(const Devices& devices) {
    for (const Trial& trial : trials_for(devices)) {
      add({judge_trial(trial, devices,
                       gpupool({"run", "--gpu-policy", to_string(trial.policy), "-f", "-"}, devices,
                               flow_for(trial, options_.program)))});
    }
  }

  void check_loads(const Devices& devices) {
    std::set<std::string> products;
    for (const Device& device : devices) check_load(device, products.insert(device.product).second);
  }

  // Any card can compute wrongly, but copies share every card of a model alike.
  void check_load(const Device& device, bool is_first_of_model) {
    const bool takes_copies = is_first_of_model && device.compute_mode == local::ComputeMode::shared;
    std::vector<std::string> words{"load", "-o", "json"};
    if (takes_copies) words.insert(words.end(), {"--copies", "4"});
    const ProcessResult result = gpupool(words, {device});
    if (result.exit_code != 0) return add({{"load", name_of(device), Outcome::failed, failure_of(result)}});
    const doc::Stream printed = doc::parse(result.out, "load");
    local::LoadResult& load = result_.loads.emplace_back(local::LoadResult{
        .device = printed.root()["device"].text(), .alone_ms = printed.root()["milliseconds"].number()});
    for (const doc::Value& copy : printed.root()["copiesMilliseconds"].items()) load.copies_ms.push_back(copy.number());
    add({{"load", name_of(device) + " alone", Outcome::passed,
          fmt::format("right results in {:.0f} ms", load.alone_ms)}});
    if (!is_first_of_model) return;
    add({{"load", name_of(device) + " in 4 copies", takes_copies ? Outcome::passed : Outcome::skipped,
          takes_copies ? fmt::format("right results, {:.1f} times as slow", load.slowdown().value_or(0))
                       : "its compute mode allows one process"}});
  }

  void check_catalog(const Devices& host, const Devices* smi) {
    for (Device card : host) {
      if (card.mig == MigState::slice || !card.fault.empty()) continue;
      // Our reader leaves out the total of a card in MIG mode, and two models can share a name.
      for (const Device& listed : smi == nullptr ? Devices{} : *smi) {
        if (!card.memory && listed.id() == card.id()) card.memory = listed.memory;
      }
      add(compare_catalog(options_.catalog, card, slices_of(host, card), result_.driver.cards[card.index]));
      result_.cards.push_back(std::move(card));
    }
  }

  const ExaminationOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Examination result_;
};

}  // namespace

Examination::Verdict Examination::verdict() const {
  if (std::ranges::count(checks, Outcome::failed, &Check::outcome) > 0) return Verdict::failed;
  return loads.empty() ? Verdict::unknown : Verdict::passed;
}

Examination examine(const ExaminationOptions& options) {
  Examination result = Examiner(options).examine();
  utsname system{};
  uname(&system);
  result.system = join({system.sysname, system.release, system.machine}, " ");
  return result;
}

}  // namespace gpupool::hardware
