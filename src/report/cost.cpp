#include "report/cost.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "report/advice.hpp"
#include "report/cost_figures.hpp"

namespace gpupool::report {
namespace {

using cost::Amount;
using cost::Bill;

std::string grouping_noun(const Bill& bill) {
  return bill.grouping.by == cost::Grouping::By::label ? bill.grouping.label : to_string(bill.grouping);
}

std::string money_to_the_cent(double amount, const std::string& currency) {
  const std::int64_t cents = std::llround(amount * 100);
  const std::int64_t whole = cents / 100;
  const std::string digits = fmt::format("{}.{:02}", money(static_cast<double>(whole), ""), cents % 100);
  return currency == "$" ? "$" + digits : currency.empty() ? digits : digits + " " + currency;
}

// A plus marks a sum that leaves out hours without a price.
std::string cost_text(const Amount& amount, const Bill& bill) {
  if (!amount.has_price()) return amount.hours > 0 ? "no price" : "-";
  return money_to_the_cent(amount.money, bill.currency) + (amount.unpriced_hours > 0 ? "+" : "");
}

class BillTable {
 public:
  explicit BillTable(const Bill& bill)
      : bill_(bill),
        has_models_(bill.grouping.by != cost::Grouping::By::models),
        has_kinds_(bill.grouping.by == cost::Grouping::By::workloads),
        has_unmeasured_(bill.total.all.amount.unmeasured_hours >= 0.005) {
    std::string title = grouping_noun(bill);
    for (char& c : title) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    table_.columns = {{title}};
    if (has_kinds_) table_.columns.push_back({"KIND"});
    if (has_models_) table_.columns.push_back({"MODEL"});
    table_.columns.insert(table_.columns.end(), {{"GPU-HOURS", true}, {"IDLE", true}});
    if (has_unmeasured_) table_.columns.push_back({"UNMEASURED", true});
    if (bill.has_money()) table_.columns.insert(table_.columns.end(), {{"COST", true}, {"IDLE COST", true}});
    table_.columns.push_back({"SHARE", true});
  }

  Table run() && {
    for (const cost::Row& row : bill_.rows) add(row, Tone::plain);
    add(bill_.unallocated, Tone::faint);
    add(bill_.total, Tone::strong);
    add(bill_.no_data, Tone::caution);
    if (!bill_.no_data.by_model.empty()) add(bill_.fleet, Tone::strong);
    return std::move(table_);
  }

 private:
  // A row of several models has a line for their sum, and one for each below it.
  void add(const cost::Row& row, Tone tone) {
    if (row.by_model.empty()) return;
    const bool is_single = row.by_model.size() == 1;
    const std::string& first = row.by_model.begin()->first;
    const bool is_rest = &row == &bill_.unallocated || &row == &bill_.no_data;
    const std::string name = is_single && is_rest && !has_models_ ? row.name + " " + first : row.name;
    add_line(row, {name, tone}, is_single ? first : "all", row.all.amount, percent_text(bill_.share(row)));
    if (is_single || &row == &bill_.fleet) return;
    for (const auto& [model, spending] : row.by_model) {
      add_line(row, {has_models_ ? "" : "  " + model, Tone::faint}, model, spending.amount, "");
    }
  }

  void add_line(const cost::Row& row, const Cell& name, const std::string& model, const Amount& amount,
                const std::string& share) {
    const bool is_held = &row != &bill_.unallocated && &row != &bill_.no_data && &row != &bill_.fleet;
    std::vector<std::string> texts{name.text};
    if (has_kinds_) texts.push_back(share.empty() ? "" : full_kind(row.workload));
    if (has_models_) texts.push_back(model);
    texts.insert(texts.end(), {hours_text(amount.hours), is_held ? hours_text(amount.idle_hours) : ""});
    if (has_unmeasured_) texts.push_back(is_held ? hours_text(amount.unmeasured_hours) : "");
    if (bill_.has_money()) {
      texts.insert(texts.end(),
                   {cost_text(amount, bill_),
                    is_held && amount.has_price() ? money_to_the_cent(amount.idle_money, bill_.currency) : ""});
    }
    texts.push_back(share);
    std::vector<Cell>& cells = table_.rows.emplace_back();
    cells.reserve(texts.size());
    for (std::string& text : texts) {
      const Tone tone = text.empty() ? Tone::plain : name.tone;
      cells.emplace_back(std::move(text), tone);
    }
  }

  const Bill& bill_;
  bool has_models_;
  bool has_kinds_;
  bool has_unmeasured_;
  Table table_;
};

Tiles bill_tiles(const Bill& bill) {
  const Amount& fleet = bill.fleet.all.amount;
  const Amount& total = bill.total.all.amount;
  const Amount& unallocated = bill.unallocated.all.amount;
  const bool in_money = bill.shares_are_of_money();
  Tiles tiles;
  const auto add = [&](const char* title, double hours, double sum) {
    const std::string part = percent_text(in_money ? sum / fleet.money : hours / fleet.hours) + " of the fleet";
    tiles.items.push_back({in_money ? money(sum, bill.currency) : hours_text(hours), title,
                           in_money ? fmt::format("{} GPU-hours, {}", hours_text(hours), part) : "GPU-hours, " + part});
  };
  if (fleet.hours <= 0) return tiles;
  add("held", std::max(total.hours - unallocated.hours, 0.0), std::max(total.money - unallocated.money, 0.0));
  add("of that, idle", total.idle_hours, total.idle_money);
  add("unallocated", unallocated.hours, unallocated.money);
  if (!bill.no_data.by_model.empty()) add("without data", bill.no_data.all.amount.hours, bill.no_data.all.amount.money);
  return tiles;
}

Section charts_section(const Bill& bill) {
  Section section{.title = {"Share over time"}};
  if (bill.fleet.by_model.empty()) return section;
  section.add(
      titled(bill.shares_are_of_money() ? "Of the fleet's cost" : "Of the fleet's GPU-hours", share_chart(bill)));
  if (bill.fleet.by_model.size() < 2 || bill.grouping.by == cost::Grouping::By::models) return section;
  for (const auto& [model, spending] : bill.fleet.by_model) {
    Section panel = titled(model, share_chart(bill, model));
    panel.badge = {hours_text(spending.amount.hours) + " GPU-hours", Tone::faint};
    section.add(std::move(panel));
  }
  return section;
}

std::string bill_key(const Bill& bill) {
  std::string text = fmt::format(
      "A slice or a share counts as its part of a card. Idle is held with a load under 1%. A share is of the fleet's "
      "{}.",
      bill.shares_are_of_money() ? "cost" : "GPU-hours");
  if (bill.total.all.amount.unmeasured_hours >= 0.005) text += " Unmeasured is held with no data on the load.";
  if (!bill.has_money()) return text + " Give --prices FILE for money.";
  return bill.fleet.all.amount.unpriced_hours > 0 ? text + " A cost with + leaves out hours that have no price." : text;
}

}  // namespace

Page cost_page(const Bill& bill, const Screen& screen) {
  Page page{.title = "GPU cost by " + grouping_noun(bill)};
  if (bill.synthetic) page.add(synthetic_notice());
  page.add(Paragraph{.words = {fmt::format("From {} to {}, read from {}.", format_time(bill.window.start()),
                                           format_time(bill.window.end), bill.source)},
                     .role = Paragraph::Role::lead});
  Table table = BillTable(bill).run();
  if (screen.medium() == Medium::browser) {
    page.add(bill_tiles(bill));
    page.add(charts_section(bill));
    page.add(titled(bill.has_money() ? "Hours and cost" : "Hours", std::move(table)));
    page.add(titled("Each one's share", share_gallery(bill)));
  } else {
    page.add(std::move(table));
  }
  page.add(Paragraph{.words = {{bill_key(bill), Tone::faint}}});
  page.add(captioned("Findings", Findings{bill.findings}));
  return page;
}

std::string cost_csv(const Bill& bill) {
  Table table{.columns = {{"start"},
                          {"end"},
                          {"type"},
                          {"name"},
                          {"kind"},
                          {"model"},
                          {"gpu_hours"},
                          {"idle_gpu_hours"},
                          {"unmeasured_gpu_hours"}}};
  if (bill.has_money())
    table.columns.insert(table.columns.end(), {{"unpriced_gpu_hours"}, {"cost"}, {"idle_cost"}, {"currency"}});
  const auto add = [&](const cost::Row& row, const char* type, bool is_held) {
    const auto figure = [](bool is_known, double value) { return is_known ? fmt::format("{:.4f}", value) : ""; };
    for (const auto& [model, spending] : row.by_model) {
      const Amount& amount = spending.amount;
      std::vector<Cell>& cells = table.rows.emplace_back(
          std::vector<Cell>{format_time(bill.window.start()), format_time(bill.window.end), type, row.name,
                            full_kind(row.workload), model, figure(true, amount.hours),
                            figure(is_held, amount.idle_hours), figure(is_held, amount.unmeasured_hours)});
      if (!bill.has_money()) continue;
      cells.insert(cells.end(), {figure(true, amount.unpriced_hours), figure(amount.has_price(), amount.money),
                                 figure(is_held && amount.has_price(), amount.idle_money), bill.currency});
    }
  };
  for (const cost::Row& row : bill.rows) add(row, "held", true);
  add(bill.unallocated, "unallocated", false);
  add(bill.no_data, "no-data", false);
  return table.csv();
}

}  // namespace gpupool::report
