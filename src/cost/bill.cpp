#include "cost/bill.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "cluster/node_price.hpp"
#include "cost/charges.hpp"
#include "cost/payers.hpp"

namespace gpupool::cost {
namespace {

constexpr double seconds_an_hour = 3600;
// Less than this is not worth a finding.
constexpr double noticeable_hours = 0.005;

void add_by_span(std::vector<double>& sums, const std::vector<double>& more) {
  sums.resize(std::max(sums.size(), more.size()));
  for (std::size_t i = 0; i < more.size(); ++i) sums[i] += more[i];
}

// Hours for a day or two, days for a month or two, and weeks for a year.
int periods_a_span(const Window& window) {
  constexpr int most_spans = 62;
  int periods = 1;
  for (const int hours : {1, 2, 3, 6, 24, 48, 72, 168}) {
    periods = std::max(static_cast<int>(std::chrono::hours(hours) / window.step), 1);
    if (divide_up(window.periods(), periods) <= most_spans) break;
  }
  return periods;
}

std::optional<double> card_price(const CardPool& pool, const PriceList& prices, const MigCatalog& catalog) {
  const std::int64_t count = std::max<std::int64_t>(pool.count, 1);
  Node node = pool.node;
  for (const Price& price : prices.prices) {
    if (price.key != Price::Key::label || pool.is_listed || pool.record == nullptr) continue;
    node.labels.emplace(price.label, recorded_label(pool.record->labels, price.label));
  }
  const Cards labelled = cards_of(node, catalog);
  auto price = node_price(prices, node, pool.model, count);
  if (!price && pool.count >= labelled.count) price = node_price(prices, node, labelled.product, count);
  if (!price) return std::nullopt;
  return *price / static_cast<double>(count) * static_cast<double>(labelled.parts_per_card);
}

// Card-hours that a finding is about, and their nodes.
struct Remark {
  double hours = 0;
  std::vector<std::string> nodes;

  void add(double seconds, const CardPool& pool) {
    if (seconds / seconds_an_hour < noticeable_hours) return;
    hours += seconds / seconds_an_hour;
    if (nodes.empty() || nodes.back() != pool.node.name) nodes.push_back(pool.node.name);
  }
  [[nodiscard]] std::string words() const { return fmt::format("{:.2f} GPU-hours on {}", hours, abridged(nodes)); }
};

class Biller {
 public:
  Biller(const Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog, const BillOptions& options)
      : ledger_(ledger),
        catalog_(catalog),
        options_(options),
        pools_(pools_of(ledger, cluster, catalog)),
        payers_(ledger, cluster, pools_),
        periods_a_span_(periods_a_span(ledger.window)),
        bill_{.window = ledger.window,
              .grouping = ledger.grouping,
              .source = ledger.source,
              .synthetic = ledger.synthetic,
              .currency = options.prices.currency,
              .unallocated = {.name = "(unallocated)"},
              .no_data = {.name = "(no data)"},
              .total = {.name = "(total)"},
              .fleet = {.name = "(fleet)"},
              .findings = ledger.findings} {
    const Window& window = ledger.window;
    for (int period = 0; period < window.periods(); period += periods_a_span_)
      bill_.span_edges.push_back(std::max(window.end_of(period - 1), window.start()));
    bill_.span_edges.push_back(window.end);
  }

  Bill run() && {
    const bool names_pods =
        std::ranges::any_of(ledger_.holdings, [](const Holding& holding) { return !holding.pod.empty(); });
    for (const CardPool& pool : pools_) bill_pool(pool, names_pods);
    add_up();
    add_findings();
    return std::move(bill_);
  }

 private:
  Spending& spending_of(Row& row, const std::string& model) const {
    Spending& spending = row.by_model[model];
    spending.hours_by_span.resize(bill_.span_edges.size() - 1);
    spending.money_by_span.resize(bill_.span_edges.size() - 1);
    return spending;
  }

  void enter(Spending& spending, int period, const Charge& charge, std::optional<double> price) const {
    const double hours = charge.held / seconds_an_hour;
    const double idle = charge.idle / seconds_an_hour;
    const double rate = price.value_or(0);
    spending.amount += {hours, idle, charge.unmeasured / seconds_an_hour, price ? 0 : hours, hours * rate, idle * rate};
    const auto span = static_cast<std::size_t>(period / periods_a_span_);
    spending.hours_by_span[span] += hours;
    spending.money_by_span[span] += hours * rate;
  }

  [[nodiscard]] std::vector<Payers::Payer> payers_of(const ObjectRef& pod, const std::string& model) const {
    if (!options_.only_namespace.empty() && pod.ns != options_.only_namespace) return {{"(other namespaces)"}};
    if (ledger_.grouping.by == Grouping::By::models) return {{model}};
    return payers_.of(pod);
  }

  void bill_pool(const CardPool& pool, bool names_pods) {
    const std::string model = pool.model.empty() ? "(unknown model)" : pool.model;
    const std::optional<double> price = card_price(pool, options_.prices, catalog_);
    const ObjectRef* current = nullptr;
    std::vector<Payers::Payer> payers;
    std::vector<Spending*> spendings;
    double all = 0;
    const auto charge = [&](const ObjectRef& pod, int period, const Charge& amount) {
      if (&pod != current) {
        current = &pod;
        payers = payers_of(pod, model);
        spendings.clear();
        for (const Payers::Payer& payer : payers)
          spendings.push_back(&spending_of(rows_[{payer.name, payer.workload}], model));
      }
      enter(*spendings[Payers::turn_in(payers, period)], period, amount, price);
      all += amount.held;
    };
    const Remainder rest = charge_pool(pool, catalog_, ledger_.window, names_pods, charge);
    Spending& unallocated = spending_of(bill_.unallocated, model);
    Spending& no_data = spending_of(bill_.no_data, model);
    double unseen = 0;
    for (int period = 0; period < ledger_.window.periods(); ++period) {
      enter(unallocated, period, {rest.unallocated[period]}, price);
      enter(no_data, period, {rest.no_data[period]}, price);
      all += rest.unallocated[period];
      unseen += rest.no_data[period];
    }
    unseen_.add(unseen, pool);
    unpriced_.add(price ? 0 : all + unseen, pool);
    evenly_split_.add(rest.evenly_split, pool);
    by_slice_name_.add(rest.by_slice_name, pool);
    from_snapshot_.add(rest.from_snapshot, pool);
    busy_unnamed_.add(rest.busy_unnamed, pool);
    if (pool.count == 0) uncounted_.push_back(pool.node.name);
  }

  void settle(Row& row) const {
    std::erase_if(row.by_model, [](const auto& entry) { return entry.second.amount.hours <= 0; });
    row.all.hours_by_span.resize(bill_.span_edges.size() - 1);
    row.all.money_by_span.resize(bill_.span_edges.size() - 1);
    for (const auto& entry : row.by_model) row.all += entry.second;
  }

  void add_up() {
    for (auto& [key, row] : rows_) {
      std::tie(row.name, row.workload) = key;
      settle(row);
      bill_.total += row;
      if (!row.by_model.empty()) bill_.rows.push_back(std::move(row));
    }
    settle(bill_.unallocated);
    settle(bill_.no_data);
    bill_.total += bill_.unallocated;
    bill_.fleet += bill_.total;
    bill_.fleet += bill_.no_data;
    // In hundredths, so that rounding does not put equals out of the order of their names.
    std::ranges::stable_sort(bill_.rows, std::greater<>(), [](const Row& row) {
      return std::pair(std::llround(row.all.amount.money * 100), std::llround(row.all.amount.hours * 100));
    });
  }

  void add_findings() {
    const auto tell = [&](const Remark& remark, const char* code, Severity severity, std::string_view what,
                          std::string remedy) {
      if (remark.nodes.empty()) return;
      bill_.findings.push_back({code, severity, fmt::format("{} {}", remark.words(), what), std::move(remedy)});
    };
    tell(unseen_, "no-data", Severity::warning, "have no data, and count as neither held nor free.",
         "Check that dcgm-exporter runs there, and that Prometheus keeps data for the whole window.");
    if (bill_.has_money() || !options_.prices.prices.empty()) {
      tell(unpriced_, "unpriced-nodes", Severity::warning, "have no price, and are in no sum of money.",
           "Give a price for their model. For a node that is gone, a price by instance type or pool needs that label "
           "in kube-state-metrics' --metric-labels-allowlist.");
    }
    tell(busy_unnamed_, "unnamed-use", Severity::warning, "are unallocated although the card had load.",
         "Turn on the exporter's pod mapping (DCGM_EXPORTER_KUBERNETES), or scrape kube-state-metrics.");
    tell(evenly_split_, "share-unknown", Severity::warning,
         "are of shared cards whose shares nothing sizes, so the pods on each card split it evenly.",
         "Give the cluster or a --snapshot, or scrape kube-state-metrics.");
    tell(by_slice_name_, "slice-unknown", Severity::note,
         "are of slices that the catalog lacks, each counted by the compute in its name.", "Give a --mig-catalog.");
    tell(from_snapshot_, "holders-from-cluster", Severity::note,
         "are charged to pods that no metric names, from the time that each was made. Such pods that are gone are "
         "missing.",
         "Scrape kube-state-metrics.");
    if (!uncounted_.empty()) {
      bill_.findings.push_back(
          {"cards-unknown", Severity::warning,
           fmt::format("Left out, since nothing says how many cards they have: {}.", abridged(uncounted_))});
    }
    if (ledger_.grouping.by == Grouping::By::label && bill_.rows.size() == 1 && bill_.rows.front().name == no_label) {
      bill_.findings.push_back(
          {"label-unknown", Severity::warning,
           fmt::format("No pod, workload or namespace is known to have the label {}.", ledger_.grouping.label),
           fmt::format("For pods that are gone, kube-state-metrics needs "
                       "--metric-labels-allowlist=pods=[{0}],namespaces=[{0}].",
                       ledger_.grouping.label)});
    }
    std::ranges::stable_sort(bill_.findings, std::greater<>(), &Finding::severity);
  }

  const Ledger& ledger_;
  const MigCatalog& catalog_;
  const BillOptions& options_;
  std::vector<CardPool> pools_;
  Payers payers_;
  int periods_a_span_;
  Bill bill_;
  std::map<std::pair<std::string, ObjectRef>, Row> rows_;
  Remark unseen_;
  Remark unpriced_;
  Remark evenly_split_;
  Remark by_slice_name_;
  Remark from_snapshot_;
  Remark busy_unnamed_;
  std::vector<std::string> uncounted_;
};

}  // namespace

Amount& Amount::operator+=(const Amount& more) {
  hours += more.hours;
  idle_hours += more.idle_hours;
  unmeasured_hours += more.unmeasured_hours;
  unpriced_hours += more.unpriced_hours;
  money += more.money;
  idle_money += more.idle_money;
  return *this;
}

Spending& Spending::operator+=(const Spending& more) {
  amount += more.amount;
  add_by_span(hours_by_span, more.hours_by_span);
  add_by_span(money_by_span, more.money_by_span);
  return *this;
}

Row& Row::operator+=(const Row& more) {
  all += more.all;
  for (const auto& [model, spending] : more.by_model) by_model[model] += spending;
  return *this;
}

double Bill::share(const Row& row) const {
  const auto measure = shares_are_of_money() ? &Amount::money : &Amount::hours;
  return fleet.all.amount.*measure > 0 ? row.all.amount.*measure / fleet.all.amount.*measure : 0;
}

std::vector<double> Bill::share_by_span(const Row& row) const {
  const auto measure = shares_are_of_money() ? &Spending::money_by_span : &Spending::hours_by_span;
  std::vector<double> shares = row.all.*measure;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double whole = (fleet.all.*measure)[i];
    shares[i] = whole > 0 ? shares[i] / whole : 0;
  }
  return shares;
}

Bill bill_of(const Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog, const BillOptions& options) {
  return Biller(ledger, cluster, catalog, options).run();
}

}  // namespace gpupool::cost
