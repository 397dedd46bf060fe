#include "report/cost_figures.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "report/html.hpp"

namespace gpupool::report {
namespace {

constexpr std::size_t coloured_rows = 8;

struct Band {
  std::string name;
  std::string style;
  std::vector<double> values;
};

const std::vector<double>& values_by_span(const cost::Bill& bill, const cost::Row& row, const std::string& model) {
  static const std::vector<double> none;
  if (model.empty()) return bill.shares_are_of_money() ? row.all.money_by_span : row.all.hours_by_span;
  const auto found = row.by_model.find(model);
  return found == row.by_model.end() ? none : found->second.hours_by_span;
}

double sum_over_spans(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// From the bottom up.
std::vector<Band> bands_of(const cost::Bill& bill, const std::string& model) {
  std::vector<Band> bands;
  Band others{"all others", "others", std::vector<double>(bill.span_edges.size() - 1)};
  for (std::size_t i = 0; i < bill.rows.size(); ++i) {
    const std::vector<double>& values = values_by_span(bill, bill.rows[i], model);
    if (i < coloured_rows) {
      bands.push_back({bill.rows[i].name, fmt::format("row{}", i), values});
      continue;
    }
    for (std::size_t span = 0; span < values.size(); ++span) others.values[span] += values[span];
  }
  bands.push_back(std::move(others));
  bands.push_back({"unallocated", "rest", values_by_span(bill, bill.unallocated, model)});
  bands.push_back({"no data", "unseen", values_by_span(bill, bill.no_data, model)});
  std::erase_if(bands, [](const Band& band) { return sum_over_spans(band.values) <= 0; });
  return bands;
}

// "4 May", or "4 May 06:00" for spans of less than a day.
std::string span_name(const cost::Bill& bill, std::size_t span) {
  using namespace std::chrono;
  constexpr std::array months{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const bool in_days = bill.span_edges[1] - bill.span_edges[0] > hours(12);
  // A month's days begin at its time zone's midnight, which in UTC may be the evening before.
  const Time time = bill.span_edges[span] + (in_days ? hours(12) : hours(0));
  const year_month_day date(floor<days>(time));
  const std::string day =
      fmt::format("{} {}", static_cast<unsigned>(date.day()), months.at(static_cast<unsigned>(date.month()) - 1));
  return in_days ? day : day + " " + format_time(time).substr(11, 5);
}

}  // namespace

std::string hours_text(double hours) {
  if (hours < 0.005) return hours < 1e-6 ? "0" : "<0.01";
  std::string digits = fmt::format("{:.{}f}", hours, hours < 0.995 ? 2 : 1);
  for (auto at = static_cast<std::ptrdiff_t>(digits.find('.')) - 3; at > 0; at -= 3)
    digits.insert(static_cast<std::size_t>(at), ",");
  return digits;
}

std::string percent_text(double share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", share * 100);
}

Gallery share_gallery(const cost::Bill& bill) {
  constexpr std::size_t most_rows = 100;
  Gallery gallery{.titles = {"Row", "Share over time", "In all", "At most"}};
  if (bill.rows.size() <= coloured_rows) return gallery;
  for (const cost::Row& row : std::span(bill.rows).first(std::min(bill.rows.size(), most_rows))) {
    const std::vector<double> shares = bill.share_by_span(row);
    const auto peak = std::ranges::max_element(shares);
    std::string path = "M0 100";
    for (const double share : shares) path += fmt::format("V{:.0f}h1", *peak > 0 ? 100 * (1 - share / *peak) : 100);
    const Markup chart = html(R"(<div class="chart"><svg viewBox="0 0 {} 100" preserveAspectRatio="none" role="img" )"
                              R"(aria-label="Share of {} over time"><path class="used" d="{}V100z"/></svg></div>)",
                              shares.size(), row.name, path);
    gallery.rows.push_back(
        {.name = row.name,
         .figure = {chart.source},
         .badge = percent_text(bill.share(row)),
         .text = percent_text(*peak) + ", " + span_name(bill, static_cast<std::size_t>(peak - shares.begin()))});
  }
  return gallery;
}

Figure share_chart(const cost::Bill& bill, const std::string& model) {
  const std::vector<double>& whole = values_by_span(bill, bill.fleet, model);
  const std::vector<Band> bands = bands_of(bill, model);
  Markup bars;
  for (std::size_t span = 0; span < whole.size(); ++span) {
    Markup pieces;
    for (const Band& band : bands) {
      if (band.values[span] <= 0) continue;
      const double share = band.values[span] / whole[span];
      pieces += html(R"(<i class="{}" style="height:{:.2f}%" title="{}: {}, {}"></i>)", band.style, share * 100,
                     span_name(bill, span), band.name, percent_text(share));
    }
    bars += html("<div>{}</div>\n", pieces);
  }
  Markup legend;
  std::string description;
  for (const Band& band : bands) {
    const std::string share = percent_text(sum_over_spans(band.values) / sum_over_spans(whole));
    legend += html(R"(<li><i class="{}"></i>{} <b>{}</b></li>)", band.style, band.name, share);
    description += fmt::format("{}{} {}", description.empty() ? "" : ", ", band.name, share);
  }
  Markup dates;
  const std::size_t stride = std::max<std::size_t>((whole.size() + 3) / 4, 1);
  for (std::size_t span = 0; span < whole.size(); span += stride) {
    dates += html(R"(<span style="flex:{}">{}</span>)", std::min(stride, whole.size() - span), span_name(bill, span));
  }
  const Markup chart = html(
      R"(<div class="shares{}"><div class="scale"><span>100%</span><span>50%</span><span>0</span></div>)"
      R"(<div class="bars" role="img" aria-label="Shares over time. In all: {}">{}</div><div class="dates">{}</div>)"
      R"(<ul>{}</ul></div>)",
      model.empty() ? "" : " small", description, bars, dates, legend);
  return {chart.source, description};
}

}  // namespace gpupool::report
