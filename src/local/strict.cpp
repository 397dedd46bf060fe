#include "local/strict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "local/packing.hpp"

namespace gpupool::local {
namespace {

// A device as the strict policy sees it.
struct Offer {
  const Device* device = nullptr;      // null for a card that could not be read
  bool whole = false;                  // may go to a whole-device request
  std::optional<std::int64_t> budget;  // MiB for sharers; nothing when its memory is unknown
  std::int64_t promised_bytes = 0;     // to other launchers' sharers, and not yet in use

  [[nodiscard]] bool one_process() const {
    return device != nullptr && device->compute_mode == ComputeMode::one_process;
  }
};
using Offers = std::vector<Offer>;

std::optional<Offer> offer_of(const Device& device, const std::vector<Hold>& holds, std::int64_t headroom_bytes) {
  Offer offer{.device = &device, .whole = device.mig != MigState::slice};
  for (const Hold& hold : holds) {
    if (hold.device != device.id()) continue;
    if (!hold.memory || offer.one_process()) return std::nullopt;
    offer.whole = false;
    offer.promised_bytes += std::max<std::int64_t>(hold.memory->value * bytes_per_mebibyte - hold.used_bytes, 0);
  }
  if (device.memory) {
    const std::int64_t free = device.memory->total_bytes - device.memory->used_bytes - offer.promised_bytes;
    offer.budget = free > headroom_bytes ? (free - headroom_bytes) / bytes_per_mebibyte : 0;
  }
  return offer;
}

struct Wanted {
  std::size_t cards = 0;
  std::vector<std::int64_t> shares;  // MiB
};

Wanted wanted_by(const std::vector<Request>& requests) {
  Wanted wanted;
  for (const Request& request : requests) {
    if (request.memory) {
      wanted.shares.push_back(request.memory->value);
    } else {
      wanted.cards += static_cast<std::size_t>(request.devices);
    }
  }
  return wanted;
}

using CardChoice = std::set<std::size_t>;  // places among the offers

// The sets of cards worth trying for the whole-device requests. The first is the idlest cards. The others leave the
// largest budgets to the sharers, so one of them works if any set does.
std::vector<CardChoice> card_choices(const Offers& offers, std::size_t cards) {
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if (offers[i].whole) candidates.push_back(i);
  }
  if (candidates.size() < cards) return {};
  const auto first = [](const std::vector<std::size_t>& places, std::size_t count) {
    return CardChoice(places.begin(), places.begin() + static_cast<std::ptrdiff_t>(count));
  };
  std::ranges::stable_sort(candidates, {}, [&](std::size_t i) {
    const Device* device = offers[i].device;
    // In whole GiB, so that the driver's reserve does not reorder idle cards.
    return std::pair(device != nullptr && !device->processes.empty(),
                     device != nullptr && device->memory ? device->memory->used_bytes >> 30 : 0);
  });
  std::vector<CardChoice> choices{first(candidates, cards)};

  std::ranges::stable_sort(candidates, {}, [&](std::size_t i) { return offers[i].budget.value_or(0); });
  std::vector<std::size_t> ordinary;
  std::vector<std::size_t> one_process;
  for (const std::size_t i : candidates) (offers[i].one_process() ? one_process : ordinary).push_back(i);
  for (std::size_t taken = 0; taken <= std::min(cards, one_process.size()); ++taken) {
    if (cards - taken > ordinary.size()) continue;
    CardChoice choice = first(one_process, taken);
    choice.merge(first(ordinary, cards - taken));
    if (choice != choices[0]) choices.push_back(std::move(choice));
  }
  return choices;
}

struct Fit {
  BinPacking::Outcome outcome = BinPacking::Outcome::impossible;
  CardChoice cards;
  std::vector<std::size_t> offer_of_share;
};

Fit fit_on(const Offers& offers, const Wanted& wanted) {
  Fit fit;
  for (const CardChoice& cards : card_choices(offers, wanted.cards)) {
    std::vector<std::size_t> rest;
    for (std::size_t i = 0; i < offers.size(); ++i) {
      if (!cards.contains(i)) rest.push_back(i);
    }
    // Devices that are shared already fill first, which keeps whole cards for the next launcher.
    std::ranges::stable_sort(rest, {}, [&](std::size_t i) { return offers[i].whole; });
    std::vector<Bin> bins;
    bins.reserve(rest.size());
    for (const std::size_t i : rest) bins.push_back({offers[i].budget.value_or(0), offers[i].one_process()});
    BinPacking packing = pack_bins(wanted.shares, bins);
    if (packing.outcome == BinPacking::Outcome::gave_up) fit.outcome = packing.outcome;
    if (packing.outcome != BinPacking::Outcome::packed) continue;
    for (std::size_t& bin : packing.bin_of) bin = rest[bin];
    return {packing.outcome, cards, std::move(packing.bin_of)};
  }
  return fit;
}

Assignment assignment_of(const Fit& fit, const Offers& offers, const std::vector<Request>& requests) {
  Assignment assignment;
  auto card = fit.cards.begin();
  auto share = fit.offer_of_share.begin();
  for (const Request& request : requests) {
    Devices& devices = assignment.emplace_back();
    for (std::int64_t i = 0; i < request.devices; ++i) {
      devices.push_back(*offers[request.memory ? *share++ : *card++].device);
    }
  }
  return assignment;
}

// Whether the answer could be yes if everything unknown turned out for the best.
bool unknowns_could_help(Offers offers, std::int64_t unreadable, const Wanted& wanted) {
  offers.resize(offers.size() + static_cast<std::size_t>(unreadable), {.whole = true});
  if (std::ranges::all_of(offers, [](const Offer& offer) { return offer.budget.has_value(); })) return false;
  const std::int64_t ample = std::accumulate(wanted.shares.begin(), wanted.shares.end(), std::int64_t{0});
  for (Offer& offer : offers) offer.budget = offer.budget.value_or(ample);
  return fit_on(offers, wanted).outcome != BinPacking::Outcome::impossible;
}

std::string budget_line(const Offer& offer, std::int64_t headroom_bytes) {
  const Device& device = *offer.device;
  if (!offer.budget) return fmt::format("\n  {}: its memory cannot be read", label_of(device));
  const auto size = [](std::int64_t bytes) { return to_string(Mebibytes{bytes / bytes_per_mebibyte}); };
  std::string line =
      fmt::format("\n  {}: {} = {}{} - {} in use - {} headroom", label_of(device), to_string(Mebibytes{*offer.budget}),
                  size(device.memory->total_bytes), device.integrated ? " of system memory" : "",
                  size(device.memory->used_bytes), size(headroom_bytes));
  if (offer.promised_bytes > 0) line += fmt::format(" - {} granted by other runs", size(offer.promised_bytes));
  return line + (offer.one_process() ? ", for one process only" : "");
}

Refusal shortage(const Offers& offers, const Wanted& wanted, std::int64_t headroom_bytes) {
  const auto free_cards = std::ranges::count_if(offers, &Offer::whole);
  const auto cards = static_cast<std::int64_t>(wanted.cards);
  if (free_cards < cards) {
    return {.reason = fmt::format("{} needed, and {} free", counted(cards, "whole GPU") + (cards == 1 ? " is" : " are"),
                                  fmt::format("{} {}", free_cards, free_cards == 1 ? "is" : "are")),
            .remedy = "Ask for fewer, declare memory in place of whole cards, or use --gpu-policy shared."};
  }
  std::vector<std::string> sizes;
  sizes.reserve(wanted.shares.size());
  for (const std::int64_t share : wanted.shares) sizes.push_back(to_string(Mebibytes{share}));
  std::string reason = fmt::format("{} ({}) cannot be placed{}", counted(std::ssize(sizes), "sharer"),
                                   abridged(sizes, 8), cards > 0 ? " beside " + counted(cards, "whole GPU") : "");
  reason += offers.empty() ? ": no GPU is free" : " within these budgets:";
  for (const Offer& offer : offers) reason += budget_line(offer, headroom_bytes);
  return {.reason = reason,
          .remedy = "Declare less memory, lower GPUPOOL_GPU_HEADROOM_BYTES, or use --gpu-policy shared."};
}

}  // namespace

std::variant<Assignment, Refusal> assign_strictly(const std::vector<Request>& requests, const Devices& usable,
                                                  std::int64_t unreadable, const std::vector<Hold>& holds,
                                                  std::int64_t headroom_bytes) {
  Offers offers;
  for (const Device& device : usable) {
    if (const auto offer = offer_of(device, holds, headroom_bytes)) offers.push_back(*offer);
  }
  const Wanted wanted = wanted_by(requests);
  const Fit fit = fit_on(offers, wanted);
  if (fit.outcome == BinPacking::Outcome::packed) return assignment_of(fit, offers, requests);
  if (fit.outcome == BinPacking::Outcome::gave_up) {
    return Refusal{.proven = false,
                   .reason = "the search for a packing ended with neither a packing nor a proof that there is none",
                   .remedy = "Round the memory demands to fewer distinct sizes."};
  }
  Refusal refusal = shortage(offers, wanted, headroom_bytes);
  if (unknowns_could_help(offers, unreadable, wanted)) {
    refusal.proven = false;
    refusal.reason = "part of the host cannot be read, and on the rest " + refusal.reason;
    refusal.remedy = "Check the cards with nvidia-smi, or use --gpu-policy shared.";
  }
  return refusal;
}

}  // namespace gpupool::local
