#include "local/nvidia_smi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gpupool::local {
namespace {

// "[N/A]", "[Insufficient Permissions]", "[Unknown Error]".
bool is_placeholder(std::string_view field) { return field.starts_with('[') || field == "N/A"; }

bool is_not_applicable(std::string_view field) {
  return field == "[N/A]" || field == "N/A" || field == "[Not Supported]";
}

bool is_uuid(std::string_view field) {
  constexpr std::string_view allowed = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-/";
  return !field.empty() && field.find_first_not_of(allowed) == std::string_view::npos;
}

std::optional<std::int64_t> smi_bytes(std::string_view mebibytes) {
  const auto value = parse_integer(mebibytes);
  if (!value || *value < 0 || *value > std::int64_t{1} << 40) return std::nullopt;
  return *value * bytes_per_mebibyte;
}

std::optional<DeviceMemory> smi_memory(std::string_view total_field, std::string_view used_field,
                                       std::string_view free_field) {
  const auto total = smi_bytes(total_field);
  const auto used = smi_bytes(used_field);
  const auto free = smi_bytes(free_field);
  if (!total || *total == 0 || (!used && !free)) return std::nullopt;
  // "used" leaves out the driver's reserve; "free" allows for it.
  return DeviceMemory{*total, std::max(used.value_or(0), *total - free.value_or(*total))};
}

std::optional<Device> smi_card(std::string_view line, SmiColumns columns) {
  std::vector<std::string> fields = split(line, ',');
  for (std::string& field : fields) field = std::string(trim(field));
  // A product name may hold commas, so the columns after it are counted from the end.
  const std::size_t after_name = columns == SmiColumns::all ? 5 : 4;
  if (fields.size() < after_name + 3) return std::nullopt;
  const auto memory = fields.end() - static_cast<std::ptrdiff_t>(after_name);
  const auto index = parse_integer(fields[0]);
  const std::string& uuid = fields[1];
  const std::string& mig = fields.back();
  if (!index || *index < 0 || *index > 4096 || !(is_uuid(uuid) || is_placeholder(uuid))) return std::nullopt;
  if (mig != "Enabled" && mig != "Disabled" && !is_placeholder(mig)) return std::nullopt;

  Device card{.index = static_cast<int>(*index),
              .uuid = is_uuid(uuid) && !is_placeholder(uuid) ? uuid : "",
              .product = join({fields.begin() + 2, memory}, ", "),
              .memory = smi_memory(memory[0], memory[1], memory[2])};
  if (columns == SmiColumns::all && !is_placeholder(memory[3])) card.compute_capability = memory[3];
  if (!is_placeholder(mig)) card.mig = mig == "Enabled" ? MigState::enabled : MigState::disabled;
  if (is_placeholder(mig) && !is_not_applicable(mig)) card.fault = "nvidia-smi gives its MIG mode as " + mig;
  if (is_placeholder(uuid) && !is_not_applicable(uuid)) card.fault = "nvidia-smi gives its UUID as " + uuid;
  return card;
}

std::string first_line(std::string_view text) {
  constexpr std::size_t longest = 200;
  text = trim(text);
  return std::string(trim(text.substr(0, std::min(text.find('\n'), longest))));
}

std::string listed_uuid(std::string_view line) {
  constexpr std::string_view mark = "(UUID:";
  const std::size_t start = line.rfind(mark);
  if (start == std::string_view::npos) return {};
  line.remove_prefix(start + mark.size());
  const std::string_view uuid = trim(line.substr(0, line.find(')')));
  return is_uuid(uuid) ? std::string(uuid) : "";
}

Duration smi_time_limit() {
  const auto typed = environment_variable("GPUPOOL_NVIDIA_SMI_TIMEOUT");
  if (!typed || typed->empty()) return std::chrono::seconds(10);
  if (const auto limit = parse_duration(*typed)) return *limit;
  throw bad_input({}, fmt::format("GPUPOOL_NVIDIA_SMI_TIMEOUT: '{}' cannot be used", *typed),
                  "Give a length of time such as 30s.");
}

ProcessResult run_smi(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "nvidia-smi");
  ProcessSpec spec{.arguments = std::move(arguments), .time_limit = smi_time_limit()};
  ProcessResult result = run_process(spec);
  if (result.end != ProcessResult::End::not_started) return result;
  spec.arguments[0] = "/usr/lib/wsl/lib/nvidia-smi";
  return run_process(spec);
}

ProcessResult query_smi(SmiColumns columns) {
  return run_smi({fmt::format("--query-gpu=index,uuid,name,memory.total,memory.used,memory.free,{}mig.mode.current",
                              columns == SmiColumns::all ? "compute_cap," : ""),
                  "--format=csv,noheader,nounits"});
}

}  // namespace

Observed<Devices> parse_nvidia_smi(std::string_view csv, SmiColumns columns) {
  Devices cards;
  std::set<std::string> seen;
  for (const std::string& line : split(csv, '\n')) {
    if (trim(line).empty()) continue;
    auto card = smi_card(line, columns);
    if (!card || !seen.insert(card->id()).second) {
      return Unobservable{fmt::format("nvidia-smi printed '{}', which is not one more GPU", first_line(line))};
    }
    cards.push_back(std::move(*card));
  }
  if (cards.empty()) return Unobservable{"nvidia-smi printed nothing"};
  return cards;
}

Devices with_listed_slices(const Devices& cards, std::string_view listing) {
  Devices devices = cards;
  auto card = cards.end();
  for (const std::string& untrimmed : split(listing, '\n')) {
    const std::string_view line = trim(untrimmed);
    const std::string uuid = listed_uuid(line);
    if (line.starts_with("GPU ")) card = std::ranges::find(cards, uuid, &Device::uuid);
    if (!line.starts_with("MIG ") || uuid.empty() || card == cards.end()) continue;
    const std::string_view rest = trim(line.substr(4));
    devices.push_back({.index = card->index,
                       .uuid = card->uuid,
                       .mig_uuid = uuid,
                       .mig_profile = std::string(rest.substr(0, rest.find(' '))),
                       .product = card->product,
                       .mig = MigState::slice});
  }
  std::ranges::stable_sort(devices, {}, &Device::index);
  return devices;
}

Observed<Devices> read_nvidia_smi() {
  SmiColumns columns = SmiColumns::all;
  ProcessResult result = query_smi(columns);
  if (result.end == ProcessResult::End::exited && result.exit_code != 0) {
    columns = SmiColumns::without_compute_capability;
    result = query_smi(columns);
  }
  if (result.end == ProcessResult::End::not_started) {
    return Unobservable{"no NVIDIA driver was found (neither libnvidia-ml.so.1 nor nvidia-smi)"};
  }
  if (result.end == ProcessResult::End::timed_out) {
    return Unobservable{"nvidia-smi did not answer within " + format_age(smi_time_limit())};
  }
  if (result.exit_code != 0) {
    return Unobservable{
        fmt::format("nvidia-smi exited with {}: {}", result.exit_code, first_line(result.err + "\n" + result.out))};
  }
  Observed<Devices> observed = parse_nvidia_smi(result.out, columns);
  const auto* cards = std::get_if<Devices>(&observed);
  if (cards == nullptr || std::ranges::count(*cards, MigState::enabled, &Device::mig) == 0) return observed;
  return with_listed_slices(*cards, run_smi({"-L"}).out);
}

}  // namespace gpupool::local
