#include "report/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "base/version.hpp"
#include "hardware/devices.hpp"
#include "hardware/profiles.hpp"
#include "report/findings.hpp"

namespace gpupool::report {
namespace {

using hardware::Examination;
using hardware::Outcome;

Span outcome_word(Outcome outcome) {
  return std::array{Span("passed", Tone::good), Span("failed", Tone::bad), Span("skipped", Tone::caution)}.at(
      static_cast<std::size_t>(outcome));
}

Span examination_verdict(const Examination& examination) {
  if (examination.verdict() == Examination::Verdict::unknown) return {"unknown", Tone::caution};
  return outcome_word(examination.verdict() == Examination::Verdict::passed ? Outcome::passed : Outcome::failed);
}

std::vector<local::DriverProfile> listed_profiles(const Examination& examination, const local::Device& card) {
  const auto* profiles =
      std::get_if<std::vector<local::DriverProfile>>(&examination.driver.cards.at(card.index).profiles);
  return profiles == nullptr ? std::vector<local::DriverProfile>{} : *profiles;
}

Fields machine_fields(const Examination& examination) {
  const auto known = [](const std::string& text) { return text.empty() ? "unknown" : text; };
  Fields fields{.label_width = 9,
                .items = {{"gpupool", std::string(program_version())},
                          {"system", examination.system},
                          {"driver", fmt::format("{}, CUDA {}", known(examination.driver.driver_version),
                                                 known(examination.cuda_version))}}};
  for (const local::Device& card : examination.cards) {
    fields.items.push_back(
        {hardware::name_of(card),
         fmt::format("{}, {} MiB, PCI id {}", card.product,
                     card.memory ? std::to_string(card.memory->total_bytes / bytes_per_mebibyte) : "unknown",
                     known(examination.driver.cards.at(card.index).pci_device_id))});
  }
  return fields;
}

Table driver_profile_table(const Examination& examination, const local::Device& card) {
  Table table{
      .columns = {{"PROFILE"}, {"COMPUTE SLICES", true}, {"INSTANCES", true}, {"MIB", true}, {"MEMORY SLICES"}}};
  for (const local::DriverProfile& profile : listed_profiles(examination, card)) {
    const auto* placements = std::get_if<local::Placements>(&profile.placements);
    table.rows.push_back({profile.name, std::to_string(profile.compute_slices), std::to_string(profile.max_instances),
                          std::to_string(profile.memory.value),
                          placements == nullptr ? "unknown" : hardware::placements_text(*placements)});
  }
  return table;
}

Json examined_card_json(const Examination& examination, const local::Device& card) {
  Json entry{{"index", card.index}, {"product", card.product}};
  if (card.memory) entry["memoryMiB"] = card.memory->total_bytes / bytes_per_mebibyte;
  if (const std::string& id = examination.driver.cards.at(card.index).pci_device_id; !id.empty())
    entry["pciDeviceId"] = id;
  entry["profiles"] = Json::array();
  for (const local::DriverProfile& profile : listed_profiles(examination, card)) {
    Json listed{{"name", profile.name},
                {"computeSlices", profile.compute_slices},
                {"maxInstances", profile.max_instances},
                {"memoryMiB", profile.memory.value}};
    if (const auto* placements = std::get_if<local::Placements>(&profile.placements))
      listed.update({{"placementSize", placements->size}, {"placementStarts", placements->starts}});
    entry["profiles"].push_back(std::move(listed));
  }
  return entry;
}

}  // namespace

Page examination_page(const Examination& examination) {
  Page page{.title = "gpupool hardware-check"};
  page.add(machine_fields(examination));
  // Not a table: a terminal would shorten the very words that we need.
  Fields checks{.label_width = 9};
  for (const hardware::Check& check : examination.checks)
    checks.items.push_back(
        {outcome_word(check.outcome), fmt::format("{}, {}: {}", check.topic, check.subject, check.text)});
  page.add(std::move(checks));
  std::set<std::string> products;
  for (const local::Device& card : examination.cards) {
    if (!listed_profiles(examination, card).empty() && products.insert(card.product).second)
      page.add(titled("The driver's profiles of " + card.product, driver_profile_table(examination, card)));
  }
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(examination.checks, outcome, &hardware::Check::outcome);
  };
  page.add(
      Paragraph{.words = {examination_verdict(examination),
                          fmt::format(": {} passed, {} failed and {} skipped, in {}.{}", count(Outcome::passed),
                                      count(Outcome::failed), count(Outcome::skipped), format_age(examination.took),
                                      examination.loads.empty() ? " No work was done on a GPU." : "")}});
  return page;
}

Json examination_json(const Examination& examination) {
  Json document = new_document();
  document.update({{"verdict", examination_verdict(examination).text},
                   {"version", program_version()},
                   {"system", examination.system},
                   {"seconds", std::chrono::duration<double>(examination.took).count()}});
  if (!examination.driver.driver_version.empty()) document["driverVersion"] = examination.driver.driver_version;
  if (!examination.cuda_version.empty()) document["cudaVersion"] = examination.cuda_version;
  for (const char* list : {"cards", "checks", "loads"}) document[list] = Json::array();
  for (const local::Device& card : examination.cards)
    document["cards"].push_back(examined_card_json(examination, card));
  for (const hardware::Check& check : examination.checks) {
    document["checks"].push_back({{"topic", check.topic},
                                  {"subject", check.subject},
                                  {"outcome", outcome_word(check.outcome).text},
                                  {"message", check.text}});
  }
  for (const local::LoadResult& load : examination.loads) {
    document["loads"].push_back(
        {{"device", load.device}, {"milliseconds", load.alone_ms}, {"copiesMilliseconds", load.copies_ms}});
  }
  return document;
}

}  // namespace gpupool::report
