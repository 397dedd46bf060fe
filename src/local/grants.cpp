#include "local/grants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "local/card_choice.hpp"
#include "local/strict.hpp"

namespace gpupool::local {
namespace {

Finding grant_warning(std::string code, std::string message, std::string remedy = {}) {
  return {.code = std::move(code),
          .severity = Severity::warning,
          .message = std::move(message),
          .remedy = std::move(remedy)};
}

Devices usable_devices(const Devices& pool, std::vector<Finding>& findings) {
  Devices usable;
  for (const Device& device : pool) {
    if (auto finding = why_unusable(device)) {
      findings.push_back(std::move(*finding));
      continue;
    }
    usable.push_back(device);
    if (!device.integrated) continue;
    findings.push_back(
        {.code = "integrated-gpu",
         .message = fmt::format("{} ({}) is integrated: its budget is system memory, which the CPU uses too",
                                label_of(device), device.product)});
  }
  return usable;
}

std::vector<Hold> holds_on(const Device& device, std::vector<Hold> holds) {
  std::erase_if(holds, [&](const Hold& hold) { return hold.device != device.id(); });
  return holds;
}

bool is_held_strictly(const Device& device, const std::vector<Hold>& holds) {
  return std::ranges::count(holds_on(device, holds), Policy::strict, &Hold::policy) > 0;
}

Finding held_note(const Device& device, const std::vector<Hold>& holds) {
  std::set<std::string> launchers;
  for (const Hold& hold : holds_on(device, holds)) launchers.insert(std::to_string(hold.launcher));
  return {.code = "card-granted-elsewhere",
          .message = fmt::format("{} is granted by another gpupool run (process {})", label_of(device),
                                 abridged({launchers.begin(), launchers.end()}))};
}

// Each request takes the next devices of the ring. What a strict launcher holds is not in it: its promise stands.
Assignment assign_in_turn(const std::vector<Request>& requests, Devices ring, const std::vector<Hold>& holds) {
  std::erase_if(ring, [&](const Device& device) { return is_held_strictly(device, holds); });
  std::ranges::stable_sort(ring, {}, [&](const Device& device) { return holds_on(device, holds).size(); });
  Assignment assignment;
  std::size_t next = 0;
  for (const Request& request : requests) {
    Devices& devices = assignment.emplace_back();
    for (std::size_t seen = 0; seen < ring.size() && std::ssize(devices) < request.devices; ++seen) {
      const Device& device = ring[next++ % ring.size()];
      if (request.memory || device.mig != MigState::slice) devices.push_back(device);
    }
  }
  return assignment;
}

std::vector<Grant> grants_of(const std::vector<Request>& requests, const Assignment& assignment,
                             const std::vector<Hold>& holds, Policy policy) {
  std::map<std::string, int> tenants;
  for (const Hold& hold : holds) ++tenants[hold.device];
  for (const Devices& devices : assignment) {
    for (const Device& device : devices) ++tenants[device.id()];
  }
  std::vector<Grant> grants;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const bool shared = std::ranges::any_of(
        assignment[i], [&](const Device& device) { return tenants[device.id()] > 1 || !device.processes.empty(); });
    grants.push_back({requests[i], assignment[i], policy, shared, true});
  }
  return grants;
}

// Where the grants are less than was asked for.
std::vector<Finding> disappointments(const std::vector<Grant>& grants, const std::vector<Hold>& holds, Policy policy) {
  std::vector<Finding> findings;
  std::map<std::string, std::vector<std::string>> workers_on;
  std::set<std::string> crowded;
  for (const Grant& grant : grants) {
    const Request& request = grant.request;
    if (std::ssize(grant.devices) < request.devices) {
      findings.push_back(
          grant_warning("grant-short", fmt::format("{} asked for {} and gets {}", request.worker,
                                                   counted(request.devices, "GPU"), grant.devices.size())));
    }
    for (const Device& device : grant.devices) {
      const std::string label = label_of(device);
      workers_on[label].push_back(request.worker);
      const bool held = !holds_on(device, holds).empty();
      if (policy == Policy::shared && (workers_on[label].size() > 1 || held)) crowded.insert(label);
      if (request.memory || held || device.processes.empty() || workers_on[label].size() > 1) continue;
      findings.push_back(grant_warning("card-in-use", fmt::format("{} gets {}, which process {} is already using",
                                                                  request.worker, label, device.processes[0].pid)));
    }
  }
  for (const std::string& label : crowded) {
    const auto& workers = workers_on[label];
    findings.push_back(grant_warning(
        "devices-shared", fmt::format("there are too few GPUs, so the grants wrap round: {} is shared by {}{}", label,
                                      abridged(workers), workers.size() == 1 ? " and another run" : "")));
  }
  if (!crowded.empty()) findings.back().remedy = "Nothing checks that they fit its memory; --gpu-policy strict does.";
  return findings;
}

Allocation allocate_blind(const std::vector<Request>& requests, const Unobservable& host, Policy policy) {
  Allocation allocation;
  if (std::ranges::any_of(requests, [](const Request& request) { return request.devices > 0; })) {
    const std::string reason = "this host's GPUs cannot be read: " + host.reason;
    if (policy == Policy::strict) {
      return {.refusal = Refusal{false, reason, "Check the driver with nvidia-smi, or use --gpu-policy shared."}};
    }
    allocation.findings.push_back(grant_warning("host-unreadable", reason, "The workers start without a GPU."));
  }
  for (const Request& request : requests) allocation.grants.push_back({.request = request, .policy = policy});
  return allocation;
}

}  // namespace

std::optional<Finding> why_unusable(const Device& device) {
  const auto left_out = [&](const char* code, const std::string& cause) {
    return grant_warning(code, fmt::format("{} is left out: {}", label_of(device), cause));
  };
  if (!device.fault.empty()) return left_out("card-unreadable", device.fault);
  if (device.mig == MigState::enabled) return left_out("card-in-mig-mode", "in MIG mode it is not a whole device");
  if (device.compute_mode == ComputeMode::prohibited)
    return left_out("card-prohibited", "its compute mode is prohibited");
  if (device.compute_mode == ComputeMode::one_process && !device.processes.empty()) {
    return left_out("card-taken", fmt::format("it allows one process, and {} has it", device.processes[0].pid));
  }
  return std::nullopt;
}

Allocation allocate(const std::vector<Request>& requests, const Observed<Devices>& pool, const std::vector<Hold>& holds,
                    const AllocationRules& rules) {
  const auto* devices = std::get_if<Devices>(&pool);
  if (devices == nullptr) return allocate_blind(requests, std::get<Unobservable>(pool), rules.policy);
  const auto unreadable = std::ranges::count_if(*devices, [](const Device& device) { return !device.fault.empty(); });
  if (unreadable > 0 && unreadable == std::ssize(*devices)) {
    return allocate_blind(requests, {devices->front().fault}, rules.policy);
  }

  Allocation allocation;
  const Devices usable = usable_devices(*devices, allocation.findings);
  for (const Device& device : usable) {
    if (!holds_on(device, holds).empty()) allocation.findings.push_back(held_note(device, holds));
  }
  auto outcome = rules.policy == Policy::strict
                     ? assign_strictly(requests, usable, unreadable, holds, rules.headroom_bytes)
                     : assign_in_turn(requests, usable, holds);
  if (const auto* refusal = std::get_if<Refusal>(&outcome)) {
    allocation.refusal = *refusal;
    return allocation;
  }
  choose_whole_cards(std::get<Assignment>(outcome), requests, usable, holds);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Devices& given = std::get<Assignment>(outcome)[i];
    const auto small =
        std::ranges::find_if(given, [&](const Device& device) { return is_too_small(device, requests[i]); });
    if (small == given.end()) continue;
    const std::string reason = fmt::format("{} needs cards of {} or more, and too few are free: {} has {}",
                                           requests[i].worker, to_string(requests[i].least_card), label_of(*small),
                                           to_string(Mebibytes{small->memory->total_bytes / bytes_per_mebibyte}));
    if (rules.policy == Policy::strict) {
      allocation.refusal = {
          .proven = unreadable == 0, .reason = reason, .remedy = "Ask for less, or use --gpu-policy shared."};
      return allocation;
    }
    allocation.findings.push_back(grant_warning("card-too-small", reason));
  }
  allocation.grants = grants_of(requests, std::get<Assignment>(outcome), holds, rules.policy);
  const std::vector<Finding> more = disappointments(allocation.grants, holds, rules.policy);
  allocation.findings.insert(allocation.findings.end(), more.begin(), more.end());
  return allocation;
}

std::string to_string(Policy policy) { return policy == Policy::strict ? "strict" : "shared"; }

std::string label_of(const Device& device) {
  if (device.mig != MigState::slice) return fmt::format("GPU {}", device.index);
  return fmt::format("slice {} of GPU {}", device.mig_uuid, device.index);
}

}  // namespace gpupool::local
