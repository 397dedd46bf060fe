#include "report/local.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/findings.hpp"

namespace gpupool::report {
namespace {

template <class T>
Json known_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json known_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string device_mig_state(const std::optional<local::MigState>& state) {
  if (!state) return "unknown";
  if (state == local::MigState::unsupported) return "unsupported";
  return state == local::MigState::disabled ? "disabled" : "enabled";
}

std::string device_gibibytes(const std::optional<std::int64_t>& bytes) {
  return bytes ? fmt::format("{:.1f} GiB", static_cast<double>(*bytes) / (1 << 30)) : "unknown";
}

Fields device_property_fields(const local::Properties& device) {
  const auto number = [](const auto& figure) { return figure ? std::to_string(*figure) : "unknown"; };
  const auto kibibytes = [](const auto& bytes) { return bytes ? fmt::format("{} KiB", *bytes / 1024) : "unknown"; };
  const auto yes_no = [](const auto& flag) { return std::string(!flag ? "unknown" : *flag ? "yes" : "no"); };
  const std::string slice = device.mig == local::MigState::slice ? ": this is a slice " + device.mig_profile : "";
  const std::vector<std::pair<const char*, std::string>> rows{
      {"device", device.name},
      {"ordinal", std::to_string(device.ordinal)},
      {"UUID", device.uuid},
      {"MIG", device_mig_state(device.mig) + slice},
      {"compute capability", device.compute_capability},
      {"integrated with the CPU", yes_no(device.integrated)},
      {"streaming multiprocessors", number(device.multiprocessors)},
      {"max resident threads/SM", number(device.threads_per_multiprocessor)},
      {"registers per SM", number(device.registers_per_multiprocessor)},
      {"shared memory per SM", kibibytes(device.shared_memory_bytes_per_multiprocessor)},
      {"L2 cache", kibibytes(device.l2_cache_bytes)},
      {"device memory (total)", device_gibibytes(device.total_bytes)},
      {"device memory (free now)", device_gibibytes(device.free_bytes)},
      {"copy engines", number(device.copy_engines)},
      {"concurrent kernels", yes_no(device.concurrent_kernels)},
      {"managed memory", yes_no(device.managed_memory)}};
  Fields fields{.label_width = 28};
  for (const auto& [title, value] : rows)
    fields.items.push_back({.label = title, .text = value.empty() ? "unknown" : std::string(trim(value))});
  return fields;
}

Json device_properties_json(const local::Properties& device) {
  return {{"ordinal", device.ordinal},
          {"name", device.name},
          {"uuid", known_or_null(device.uuid)},
          {"mig", device_mig_state(device.mig)},
          {"migProfile", known_or_null(device.mig_profile)},
          {"computeCapability", known_or_null(device.compute_capability)},
          {"integrated", known_or_null(device.integrated)},
          {"multiprocessors", known_or_null(device.multiprocessors)},
          {"threadsPerMultiprocessor", known_or_null(device.threads_per_multiprocessor)},
          {"registersPerMultiprocessor", known_or_null(device.registers_per_multiprocessor)},
          {"sharedMemoryBytesPerMultiprocessor", known_or_null(device.shared_memory_bytes_per_multiprocessor)},
          {"l2CacheBytes", known_or_null(device.l2_cache_bytes)},
          {"totalMemoryBytes", known_or_null(device.total_bytes)},
          {"freeMemoryBytes", known_or_null(device.free_bytes)},
          {"copyEngines", known_or_null(device.copy_engines)},
          {"concurrentKernels", known_or_null(device.concurrent_kernels)},
          {"managedMemory", known_or_null(device.managed_memory)}};
}

const char* grant_verdict_name(local::GrantCheck::Verdict verdict) {
  using Verdict = local::GrantCheck::Verdict;
  return verdict == Verdict::satisfied ? "satisfied" : verdict == Verdict::falls_short ? "short" : "unknown";
}

}  // namespace

Page properties_page(const local::VisibleProperties& visible) {
  Page page;
  for (const local::Properties& device : visible.devices) page.add(device_property_fields(device));
  return page;
}

Json properties_json(const local::VisibleProperties& visible) {
  Json document = new_document();
  document["cudaVersion"] = known_or_null(visible.cuda_version);
  document["devices"] = Json::array();
  for (const local::Properties& device : visible.devices) document["devices"].push_back(device_properties_json(device));
  document["findings"] = findings_json(visible.findings);
  return document;
}

Page load_page(const local::LoadResult& result, const std::string& name) {
  const auto line = [](const std::string& who, double ms) { return fmt::format("{}: no error, {:.0f} ms", who, ms); };
  List lines{.marked = false};
  lines.items.push_back(line(!name.empty() ? name : result.copies_ms.empty() ? "load" : "alone", result.alone_ms));
  for (std::size_t i = 0; i < result.copies_ms.size(); ++i)
    lines.items.push_back(line(fmt::format("copy-{}", i + 1), result.copies_ms[i]));
  if (const auto slowdown = result.slowdown()) {
    lines.items.push_back(
        fmt::format("slowdown: {:.1f}x with {} at once on {}", *slowdown, result.copies_ms.size(), result.device));
  }
  return page_of(std::move(lines));
}

Json load_json(const local::LoadResult& result) {
  Json document = new_document();
  document.update({{"device", result.device},
                   {"uuid", known_or_null(result.uuid)},
                   {"blocks", local::load_blocks},
                   {"threadsPerBlock", local::load_threads_per_block},
                   {"multiplyAdds", local::load_steps},
                   {"launches", local::load_launches},
                   {"milliseconds", result.alone_ms},
                   {"copiesMilliseconds", result.copies_ms},
                   {"slowdown", known_or_null(result.slowdown())}});
  return document;
}

Page allocation_page(const local::Allocation& allocation, const Screen& screen) {
  Table table{.columns = {{"WORKER"}, {"ASKED"}, {"GRANTED"}, {"SHARED"}}};
  for (const local::Grant& grant : allocation.grants) {
    const local::Request& request = grant.request;
    std::vector<std::string> devices;
    devices.reserve(grant.devices.size());
    for (const local::Device& device : grant.devices) devices.push_back(screen.wide ? device.id() : label_of(device));
    table.rows.push_back({request.worker, request.memory ? to_string(*request.memory) : counted(request.devices, "GPU"),
                          Cell(devices.empty() ? "none" : join(devices, ", "),
                               std::ssize(devices) < request.devices ? Tone::bad : Tone::plain),
                          grant.shared ? "yes" : "no"});
  }
  return page_of(std::move(table));
}

Json allocation_json(const local::Allocation& allocation) {
  Json document = new_document();
  document["verdict"] = !allocation.refusal ? "granted" : allocation.refusal->proven ? "refused" : "unknown";
  if (allocation.refusal) document["reason"] = allocation.refusal->reason;
  document["grants"] = Json::array();
  for (const local::Grant& grant : allocation.grants) document["grants"].push_back(grant_json(grant));
  document["findings"] = findings_json(allocation.findings);
  return document;
}

Page grant_check_page(const local::GrantCheck& check) {
  const auto& asked = check.expected.devices;
  const std::string verdict = fmt::format("{}: {} requested, {} visible", grant_verdict_name(check.verdict),
                                          asked ? counted(*asked, "GPU") : "no count",
                                          check.visible ? std::to_string(check.visible->size()) : "an unknown number");
  Table table{.columns = {{"DEVICE"}, {"UUID"}, {"PRODUCT"}, {"MEMORY", true}}};
  for (const local::SeenDevice& device : check.visible.value_or(std::vector<local::SeenDevice>{})) {
    table.rows.push_back({fmt::format("cuda:{}", table.rows.size()), device.uuid, device.product,
                          device_gibibytes(device.memory_bytes)});
  }
  Section section;
  section.add(Paragraph{.words = {verdict}});
  section.add(std::move(table));
  return page_of(std::move(section));
}

Json grant_check_json(const local::GrantCheck& check) {
  Json devices = Json::array();
  for (const local::SeenDevice& device : check.visible.value_or(std::vector<local::SeenDevice>{})) {
    devices.push_back({{"uuid", known_or_null(device.uuid)},
                       {"product", device.product},
                       {"memoryBytes", known_or_null(device.memory_bytes)}});
  }
  Json document = new_document();
  document.update({{"verdict", grant_verdict_name(check.verdict)},
                   {"fatal", check.is_fatal()},
                   {"requested", known_or_null(check.expected.devices)},
                   {"visible", check.visible ? Json(check.visible->size()) : Json()},
                   {"devices", devices},
                   {"findings", findings_json(check.findings)}});
  if (const local::Expectation& expected = check.expected; !expected.policy.empty())
    document["grant"] = {
        {"policy", expected.policy}, {"exclusive", expected.exclusive}, {"uuids", expected.granted_uuids}};
  return document;
}

}  // namespace gpupool::report
