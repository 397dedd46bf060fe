#include "cost/charges.hpp"

#include <algorithm>
#include <span>

#include "cost/parts.hpp"

namespace gpupool::cost {
namespace {

// Less is what is left of rounding.
constexpr double least_seconds = 1e-3;

double shrinking(double wanted, double there) { return wanted > 0 ? std::clamp(there / wanted, 0.0, 1.0) : 1; }

// Of one pod, by the exporter's word.
struct Account {
  Track on_devices;  // seconds, added up over its devices
  std::map<int, Charge> charged;
};

// One period of a pod's stay on a device.
struct Want {
  const ObjectRef* pod = nullptr;
  Account* account = nullptr;
  int period = 0;
  double amount = 0;
  std::optional<double> idle;  // from 0 to 1
  bool is_guess = false;
  bool by_name = false;
};

// Time that a pod held and the exporter did not give it.
struct Claim {
  const ObjectRef* pod = nullptr;
  Charge had;  // from the exporter, in the same period
  int period = 0;
  double amount = 0;   // once settled, the part that is of time without series
  double of_seen = 0;  // how much may be of cards that were seen without a holder
  bool from_snapshot = false;
};

class PoolCharger {
 public:
  PoolCharger(const CardPool& pool, const MigCatalog& catalog, const Window& window, const Charger& charger)
      : pool_(pool),
        window_(window),
        charger_(charger),
        parts_(pool, catalog, window),
        card_part_(parts_.of_device("")),
        rest_{Periods(window), Periods(window)},
        seen_(window),
        watched_(window),
        busy_(window),
        least_idle_(window),
        most_idle_(window) {}

  Remainder run(bool exporter_names_pods) && {
    for (int period = 0; period < window_.periods(); ++period) least_idle_[period] = 1;
    for (const Card& card : pool_.cards) {
      for (const Device& device : card.devices) survey(device);
    }
    for (const Card& card : pool_.cards) charge_card(card);
    for (const auto& [pod, tenant] : pool_.tenants) {
      claim_by_limits(pod, tenant, exporter_names_pods);
      claim_by_snapshot(pod, tenant, exporter_names_pods);
    }
    settle_claims();
    return std::move(rest_);
  }

 private:
  void survey(const Device& device) {
    const double whole = parts_.of_device(device.profile);
    Track idle;
    for (const Stay& stay : device.stays) {
      Account* account = stay.pod.name.empty() ? nullptr : &accounts_[stay.pod];
      for (const auto& [period, seconds] : stay.seconds.points()) {
        const auto rested = stay.idle.at(period);
        if (rested) idle.raise(period, std::min(*rested, seconds));
        if (account != nullptr) {
          account->on_devices.add(period, seconds);
        } else if (rested && !device.names_sharers) {
          busy_[period] += whole * std::max(seconds - *rested, 0.0);
        }
      }
    }
    for (const auto& [period, seconds] : device.seen.points()) {
      const double part = seconds > 0 ? std::min(idle.at(period).value_or(0) / seconds, 1.0) : 0;
      least_idle_[period] = std::min(least_idle_[period], part);
      most_idle_[period] = std::max(most_idle_[period], idle.at(period) ? part : 1);
    }
  }

  // What the stay is worth, if the device has room for all of its holders.
  void add_wants(std::vector<Want>& wants, const Stay& stay, const Device& device) {
    const auto& [pod, tenant] = *pool_.tenants.find(stay.pod);
    Account& account = accounts_.at(pod);
    const double whole = parts_.of_device(device.profile);
    const bool by_name = !parts_.knows(device.profile);
    for (const auto& [period, seconds] : stay.seconds.points()) {
      if (seconds <= 0) continue;
      const CardParts::Sharing sharing = parts_.sharing(device.profile, period);
      std::optional<double> part;
      if (sharing.is_shared || (tenant.has_claim && device.names_sharers)) {
        const double devices = *account.on_devices.at(period) / *tenant.named.at(period);
        const auto all = parts_.of_tenant(tenant, period);
        part = all ? std::optional(*all / devices) : sharing.part;
      }
      const auto idle = stay.idle.at(period);
      wants.push_back({&pod, &account, period, std::min(part.value_or(whole), whole) * seconds,
                       idle ? std::optional(std::min(*idle / seconds, 1.0)) : std::nullopt,
                       !part && (sharing.is_shared || device.names_sharers), by_name});
    }
  }

  static void fit_into(std::span<Want> wants, const Track& seen, double part) {
    if (wants.empty()) return;
    std::vector<double> sums(static_cast<std::size_t>(seen.last() - seen.first() + 1));
    const auto sum_of = [&](const Want& want) -> double& {
      return sums[static_cast<std::size_t>(want.period - seen.first())];
    };
    for (const Want& want : wants) sum_of(want) += want.amount;
    for (Want& want : wants) want.amount *= shrinking(sum_of(want), part * *seen.at(want.period));
  }

  void charge_card(const Card& card) {
    std::vector<Want> wants;
    for (const Device& device : card.devices) {
      const std::size_t first = wants.size();
      for (const Stay& stay : device.stays) {
        if (!stay.pod.name.empty()) add_wants(wants, stay, device);
      }
      fit_into(std::span(wants).subspan(first), device.seen, parts_.of_device(device.profile));
    }
    fit_into(wants, card.seen, card_part_);
    for (const auto& [period, seconds] : card.seen.points()) {
      rest_.unallocated[period] += card_part_ * seconds;
      seen_[period] += card_part_ * seconds;
      watched_[period] = std::max(watched_[period], seconds);
    }
    for (const Want& want : wants) {
      const Charge charge{want.amount, want.amount * want.idle.value_or(0), want.idle ? 0 : want.amount};
      charger_(*want.pod, want.period, charge);
      rest_.unallocated[want.period] -= want.amount;
      rest_.evenly_split += want.is_guess ? want.amount : 0;
      rest_.by_slice_name += want.by_name ? want.amount : 0;
      Charge& sum = want.account->charged[want.period];
      sum = {sum.held + charge.held, sum.idle + charge.idle, sum.unmeasured + charge.unmeasured};
    }
  }

  // The exporter names one of the pods that share a card, or none, and nobody while it is down.
  void claim_by_limits(const ObjectRef& pod, const Tenant& tenant, bool exporter_names_pods) {
    std::map<int, Claim> claims;
    for (const Booking* booking : tenant.bookings) {
      if (booking->node.empty()) continue;
      for (const auto& [period, seconds] : booking->seconds.points()) {
        const double part = parts_.of_booking(tenant, *booking, period).value_or(0);
        Claim& claim = claims[period];
        claim.amount += part * seconds;
        if (!exporter_names_pods || parts_.shares_any(period)) {
          claim.of_seen += part * std::min(seconds, watched_[period]);
        } else if (tenant.named.empty()) {
          // It would have been named, so a hole is the likelier place. One that was named has given its card back.
          claim.of_seen += part * std::max(seconds - (pool_.present[period] - watched_[period]), 0.0);
        }
      }
    }
    const Account& account = accounts_[pod];
    for (const auto& [period, claim] : claims) {
      const auto found = account.charged.find(period);
      const Charge had = found == account.charged.end() ? Charge{} : found->second;
      if (claim.amount - had.held < least_seconds) continue;
      claims_.push_back({&pod, had, period, claim.amount - had.held, std::max(claim.of_seen - had.held, 0.0)});
    }
  }

  void claim_by_snapshot(const ObjectRef& pod, const Tenant& tenant, bool exporter_names_pods) {
    if (tenant.live == nullptr || !tenant.named.empty() || !tenant.bookings.empty()) return;
    if (tenant.live->phase != Pod::Phase::running) return;
    const bool names_all = std::ranges::any_of(
        pool_.cards, [](const Card& card) { return std::ranges::any_of(card.devices, &Device::names_sharers); });
    const Time since = tenant.live->created.value_or(window_.start());
    for (int period = 0; period < window_.periods(); ++period) {
      const bool could_be_unnamed = !exporter_names_pods || tenant.has_claim || parts_.shares_any(period);
      const double seconds = std::min(static_cast<double>((window_.end_of(period) - since).count()), watched_[period]);
      if (!could_be_unnamed || names_all || seconds <= 0) continue;
      const double amount = parts_.of_tenant(tenant, period).value_or(0) * seconds;
      if (amount > 0) claims_.push_back({&pod, {}, period, amount, amount, true});
    }
  }

  void settle_claims() {
    Periods want_seen(window_);
    Periods want_unseen(window_);
    for (int period = 0; period < window_.periods(); ++period) {
      const double there = static_cast<double>(pool_.count) * card_part_ * pool_.present[period];
      rest_.no_data[period] = std::max(there - seen_[period], 0.0);
    }
    for (const Claim& claim : claims_) want_seen[claim.period] += claim.of_seen;
    for (Claim& claim : claims_) {
      claim.of_seen *= shrinking(want_seen[claim.period], rest_.unallocated[claim.period]);
      claim.amount = claim.from_snapshot ? 0 : claim.amount - claim.of_seen;
      want_unseen[claim.period] += claim.amount;
    }
    for (Claim& claim : claims_) claim.amount *= shrinking(want_unseen[claim.period], rest_.no_data[claim.period]);
    for (const Claim& claim : claims_) pay(claim);
    for (int period = 0; period < window_.periods(); ++period) {
      for (double* left : {&rest_.unallocated[period], &rest_.no_data[period]}) {
        if (*left < least_seconds) *left = 0;
      }
      rest_.busy_unnamed += std::clamp(busy_[period], 0.0, rest_.unallocated[period]);
    }
  }

  // Nothing says which card an unnamed pod was on, so it is idle only when all are.
  void pay(const Claim& claim) {
    if (claim.of_seen + claim.amount < least_seconds) return;
    const int period = claim.period;
    const bool was_named = claim.had.held > 0;
    const double idle = was_named ? claim.had.idle / claim.had.held : least_idle_[period];
    const double unsure = was_named ? claim.had.unmeasured / claim.had.held : std::max(most_idle_[period] - idle, 0.0);
    charger_(*claim.pod, period,
             {claim.of_seen + claim.amount, claim.of_seen * idle, claim.of_seen * unsure + claim.amount});
    rest_.unallocated[period] -= claim.of_seen;
    rest_.no_data[period] -= claim.amount;
    rest_.from_snapshot += claim.from_snapshot ? claim.of_seen : 0;
    if (claim.of_seen > 0 && parts_.shares_any(period)) busy_[period] = 0;
    busy_[period] -= claim.of_seen;
  }

  const CardPool& pool_;
  const Window& window_;
  const Charger& charger_;
  CardParts parts_;
  double card_part_;
  Remainder rest_;
  Periods seen_;     // card-seconds with series
  Periods watched_;  // seconds in which the exporter reported
  Periods busy_;     // card-seconds with load and no name
  Periods least_idle_;
  Periods most_idle_;  // of any device, from 0 to 1; one without a word on its load may have been idle
  std::map<ObjectRef, Account> accounts_;
  std::vector<Claim> claims_;
};

}  // namespace

Remainder charge_pool(const CardPool& pool, const MigCatalog& catalog, const Window& window, bool exporter_names_pods,
                      const Charger& charger) {
  return PoolCharger(pool, catalog, window, charger).run(exporter_names_pods);
}

}  // namespace gpupool::cost
