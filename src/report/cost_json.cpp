#include <cmath>
#include <nlohmann/json.hpp>

#include "report/cost.hpp"
#include "report/findings.hpp"

namespace gpupool::report {
namespace {

// Fine enough that thousands of rows still add up to their total to the cent.
double bill_figure(double value) { return std::round(value * 1e6) / 1e6; }

enum class Hours { held, other };

// Without a price there is no such key at all.
void add_amount(Json& json, const cost::Amount& amount, Hours hours, const cost::Bill& bill) {
  json["gpuHours"] = bill_figure(amount.hours);
  if (hours == Hours::held) {
    json["idleGpuHours"] = bill_figure(amount.idle_hours);
    json["unmeasuredGpuHours"] = bill_figure(amount.unmeasured_hours);
  }
  if (!bill.has_money()) return;
  if (amount.has_price() || amount.hours == 0) json["cost"] = bill_figure(amount.money);
  if (amount.has_price() && hours == Hours::held) json["idleCost"] = bill_figure(amount.idle_money);
  json["unpricedGpuHours"] = bill_figure(amount.unpriced_hours);
}

Json bill_row_json(Json json, const cost::Row& row, Hours hours, const cost::Bill& bill) {
  add_amount(json, row.all.amount, hours, bill);
  Json& models = json["models"] = Json::array();
  for (const auto& [name, spending] : row.by_model) {
    Json model{{"model", name}};
    add_amount(model, spending.amount, hours, bill);
    models.push_back(std::move(model));
  }
  return json;
}

Json with_shares(Json json, const cost::Row& row, const cost::Bill& bill) {
  json["share"] = bill_figure(bill.share(row));
  std::vector<double> shares = bill.share_by_span(row);
  for (double& share : shares) share = bill_figure(share);
  json["shareByPeriod"] = shares;
  return json;
}

Json bill_periods_json(const cost::Bill& bill) {
  Json periods = Json::array();
  for (std::size_t i = 0; i + 1 < bill.span_edges.size(); ++i) {
    Json period{{"start", format_time(bill.span_edges[i])},
                {"end", format_time(bill.span_edges[i + 1])},
                {"gpuHours", bill_figure(bill.fleet.all.hours_by_span[i])}};
    if (bill.has_money()) period["cost"] = bill_figure(bill.fleet.all.money_by_span[i]);
    periods.push_back(std::move(period));
  }
  return periods;
}

}  // namespace

Json cost_json(const cost::Bill& bill) {
  Json json = new_document();
  json["synthetic"] = bill.synthetic;
  json["source"] = bill.source;
  json["window"] = {{"start", format_time(bill.window.start())}, {"end", format_time(bill.window.end)}};
  json["by"] = to_string(bill.grouping);
  if (bill.has_money()) json["currency"] = bill.currency.empty() ? Json() : Json(bill.currency);
  json["shareOf"] = bill.shares_are_of_money() ? "cost" : "gpuHours";
  Json rows = Json::array();
  for (const cost::Row& row : bill.rows) {
    Json named{{"name", row.name}};
    if (!row.workload.kind.empty())
      named.update(
          {{"namespace", row.workload.ns}, {"kind", full_kind(row.workload)}, {"workload", row.workload.name}});
    rows.push_back(with_shares(bill_row_json(std::move(named), row, Hours::held, bill), row, bill));
  }
  json["rows"] = std::move(rows);
  for (const auto& [key, row] : {std::pair{"unallocated", &bill.unallocated}, {"noData", &bill.no_data}})
    json[key] = with_shares(bill_row_json(Json::object(), *row, Hours::other, bill), *row, bill);
  json["total"] = bill_row_json(Json::object(), bill.total, Hours::held, bill);
  json["fleet"] = bill_row_json(Json::object(), bill.fleet, Hours::other, bill);
  json["periods"] = bill_periods_json(bill);
  json["findings"] = findings_json(bill.findings);
  return json;
}

}  // namespace gpupool::report
