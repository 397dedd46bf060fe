#include "report/usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace gpupool::report {
namespace {

Cell count_cell(std::int64_t count, Tone tone = Tone::plain) {
  return {std::to_string(count), count == 0 ? Tone::faint : tone};
}

std::string age_cell(std::optional<Time> since, Time as_of) {
  return since ? format_age(std::max(Duration(0), Duration(as_of - *since))) : "";
}

Cell idle_cell(std::optional<Duration> idle) {
  if (!idle) return {"?", Tone::faint};
  return *idle == Duration(0) ? Cell("busy") : Cell(format_age(*idle), Tone::caution);
}

std::string owner_cell(const ObjectRef& owner) { return owner.kind == "Pod" ? "" : owner.kind + "/" + owner.name; }

// A column that is empty from top to bottom only takes room.
Table without_empty_columns(Table table) {
  for (auto column = std::ssize(table.columns) - 1; column >= 0; --column) {
    const auto index = static_cast<std::size_t>(column);
    if (std::ranges::any_of(table.rows, [&](const auto& row) { return !row[index].text.empty(); })) continue;
    table.columns.erase(table.columns.begin() + column);
    for (auto& row : table.rows) row.erase(row.begin() + column);
  }
  return table;
}

// Held, free and unavailable units. Whatever is there at all gets a cell.
std::string usage_bar(const UsageRow& row) {
  constexpr int cells = 8;
  const auto all = static_cast<double>(std::max({row.capacity, row.allocatable, row.used}));
  const auto share = [&](std::int64_t units) {
    return units == 0 ? 0 : std::max(1, static_cast<int>(std::lround(cells * (static_cast<double>(units) / all))));
  };
  const bool some_lost = static_cast<double>(row.used) + static_cast<double>(row.free) < all;
  const int room = cells - (some_lost ? 1 : 0);
  const int held = std::min(share(row.used), room - (row.free > 0 ? 1 : 0));
  const int free = some_lost ? std::min(share(row.free), room - held) : cells - held;
  std::string bar;
  for (int i = 0; i < cells; ++i) bar += i < held ? "█" : i < held + free ? "░" : "×";
  return bar;
}

std::string unit_cell(const UsageRow& row) {
  std::string text(to_string(row.unit.kind));
  if (!row.unit.profile.empty() && !contains(row.resource, row.unit.profile)) text += " " + row.unit.profile;
  return row.unit.replicas > 1 ? fmt::format("{} 1/{}", text, row.unit.replicas) : text;
}

std::vector<std::string> taint_texts(const std::vector<Taint>& taints) {
  std::vector<std::string> texts;
  texts.reserve(taints.size());
  for (const Taint& taint : taints) texts.push_back(to_string(taint));
  return texts;
}

Table node_rows_table(const Usage& usage, const Screen& screen) {
  const bool narrow = screen.width > 0 && screen.width < 110 && !screen.wide;
  Table table{.columns = {{"NODE"},
                          {"RESOURCE"},
                          {"UNIT"},
                          {narrow ? "CAP" : "CAPACITY", true},
                          {narrow ? "ALLOC" : "ALLOCATABLE", true},
                          {narrow ? "USED" : "IN USE", true},
                          {"FREE", true},
                          {"", true},
                          {"STATUS"},
                          {"MODEL"},
                          {"UNIT MEMORY", true},
                          {"TAINTS"}}};
  for (const NodeUsage& node : usage.nodes) {
    const Cell status(narrow && !node.status.empty() ? node.status.front() : join(node.status, ", "),
                      node.takes_pods ? Tone::caution : Tone::bad);
    const std::string product = screen.wide ? node.product : "";
    const std::string taints = screen.wide ? join(taint_texts(node.taints), ",") : "";
    if (node.rows.empty())
      table.rows.push_back({node.name, "none", "-", "0", "0", "0", "0", "", status, product, "", taints});
    for (const UsageRow& row : node.rows) {
      const Tone tone = node.takes_pods && row.free > 0 ? Tone::good : Tone::plain;
      // Cut from the right, every name would read "nvidia.com…".
      const std::string resource = narrow && row.resource.starts_with("nvidia.com/")
                                       ? row.resource.substr(row.resource.find('/') + 1)
                                       : row.resource;
      table.rows.push_back({node.name, resource, unit_cell(row), std::to_string(row.capacity),
                            std::to_string(row.allocatable), count_cell(row.used), count_cell(row.free, tone),
                            Cell(usage_bar(row), tone), status, product,
                            screen.wide && row.unit.memory ? to_string(*row.unit.memory) : "", taints});
    }
  }
  return without_empty_columns(std::move(table));
}

std::string holder_name(const Holder& holder) {
  return holder.ns + "/" + (holder.pod.empty() ? "(no pod)" : holder.pod);
}

Table holders_table(const Usage& usage, Time as_of) {
  Table table{
      .columns = {{"HOLDER"}, {"NODE"}, {"HOLDS"}, {"OWNER"}, {"DEVICES"}, {"AGE", true}, {"IDLE", true}, {"STATE"}}};
  for (const NodeUsage& node : usage.nodes) {
    const auto add = [&](const Holder& holder, const std::string& holds) {
      table.rows.push_back({holder_name(holder), node.name, holds, owner_cell(holder.owner), join(holder.devices, ","),
                            age_cell(holder.created, as_of), usage.measured ? idle_cell(holder.idle) : Cell(""),
                            Cell(holder.state, Tone::caution)});
    };
    for (const UsageRow& row : node.rows) {
      for (const Holder& holder : row.holders) {
        add(holder, holder.memory ? fmt::format("{} of {} {}", to_string(*holder.memory), holder.units, row.resource)
                                  : fmt::format("{} {}", holder.units, row.resource));
      }
    }
    for (const Holder& holder : node.uncounted)
      add(holder, !holder.claim.empty() ? "claim " + holder.claim
                  : holder.memory       ? to_string(*holder.memory) + " of a card"
                                        : "part of a card");
  }
  return without_empty_columns(std::move(table));
}

Table shared_cards_table(const Usage& usage) {
  Table table{.columns = {{"NODE"}, {"CARD"}, {"STATE"}, {"MEMORY GIVEN", true}, {"CORES GIVEN", true}, {"HOLDERS"}}};
  for (const NodeUsage& node : usage.nodes) {
    for (std::size_t index = 0; index < node.shared_cards.size(); ++index) {
      const CardUsage& card = node.shared_cards[index];
      std::vector<std::string> holders;
      for (const CardHolder& holder : card.holders) {
        if (!holder.is_reservation) holders.push_back(holder.ns + "/" + holder.pod);
      }
      const Tone tone = card.state == CardUsage::State::free  ? Tone::good
                        : card.state > CardUsage::State::full ? Tone::caution
                                                              : Tone::plain;
      constexpr std::size_t enough_of_an_id = 12;
      table.rows.push_back(
          {node.name,
           fmt::format("{} {}", index, card.id == std::to_string(index) ? "" : card.id.substr(0, enough_of_an_id)),
           Cell(std::string(to_string(card.state)), tone),
           card.state == CardUsage::State::unknown ? "?"
           : card.memory ? fmt::format("{} of {} MiB", card.memory_given->value, card.memory->value)
                         : fmt::format("{:.0f}%", card.part_given * 100),
           card.cores > 0 ? fmt::format("{} of {}", card.cores_given, card.cores) : "", abridged(holders, 3)});
    }
  }
  return without_empty_columns(std::move(table));
}

// Empty where no card is partly given out.
std::string largest_share_text(const Usage& usage) {
  std::string text;
  std::int64_t most = 0;
  for (const NodeUsage& node : usage.nodes) {
    for (const CardUsage& card : node.shared_cards) {
      // What the slicer has left comes in slices, which have their own rows.
      if (card.state != CardUsage::State::shared || !card.memory || !node.takes_pods || node.cards.sliced > 0) continue;
      if (const std::int64_t left = card.memory->value - card.memory_given->value; left > most) {
        most = left;
        text = fmt::format("Most left on a shared card: {} MiB, on {}.", left, node.name);
      }
    }
  }
  return text;
}

Table waiting_table(const Usage& usage, Time as_of) {
  Table table{.columns = {{"WAITING"}, {"WANTS"}, {"OWNER"}, {"AGE", true}}};
  for (const WaitingPod& pod : usage.waiting) {
    std::vector<std::string> wants;
    for (const auto& [resource, units] : pod.wants) wants.push_back(fmt::format("{} {}", units, resource));
    table.rows.push_back({Cell(pod.ns + "/" + pod.name, Tone::caution),
                          wants.empty() ? "part of a card" : join(wants, ", "), owner_cell(pod.owner),
                          age_cell(pod.created, as_of)});
  }
  return without_empty_columns(std::move(table));
}

Table models_table(const Usage& usage, bool for_people) {
  Table table{.columns = {{"MODEL"},
                          {"NODES", true},
                          {"CARDS", true},
                          {"HELD", true},
                          {"SLICED", true},
                          {"SHARED", true},
                          {"FREE", true},
                          {"STRANDED", true},
                          {"UNKNOWN", true}}};
  const auto add = [&](const Cell& name, std::int64_t nodes, const CardTally& cards) {
    const std::string total = std::to_string(cards.total());
    const bool partial = for_people && cards.uncounted_nodes > 0;
    table.rows.push_back({name, std::to_string(nodes), partial ? total + "+?" : total, count_cell(cards.held),
                          count_cell(cards.sliced), count_cell(cards.shared), count_cell(cards.free, Tone::good),
                          count_cell(cards.stranded, Tone::bad),
                          usage.cards.unknown > 0 || !for_people ? count_cell(cards.unknown) : Cell("")});
    if (!for_people) table.rows.back().push_back(count_cell(cards.uncounted_nodes));
    if (partial && cards.total() == 0) std::fill(table.rows.back().begin() + 2, table.rows.back().end() - 1, Cell("?"));
  };
  for (const ModelUsage& model : usage.models)
    add(model.product.empty() ? "(not labelled)" : model.product, model.nodes, model.cards);
  if (!for_people) {
    table.columns.push_back({"UNCOUNTED NODES", true});
    return table;
  }
  std::int64_t nodes = 0;
  for (const ModelUsage& model : usage.models) nodes += model.nodes;
  if (usage.models.size() > 1) add(Cell("Total", Tone::strong), nodes, usage.cards);
  return without_empty_columns(std::move(table));
}

std::string group_cards_cell(const HolderGroup& group) {
  std::string text = fmt::format("{:.2f}", group.cards);
  return group.cards_complete ? text : group.cards == 0 ? "?" : text + "+?";
}

Table groups_table(const Usage& usage, GroupBy by, Time as_of) {
  Table table{
      .columns = {
          {"NAMESPACE"}, {"WORKLOAD"}, {"PODS", true}, {"CARDS", true}, {"WAITING", true}, {"AGE", true}, {"HOLDS"}}};
  for (const HolderGroup& group : group_holders(usage, by)) {
    std::vector<std::string> holds;
    for (const auto& [what, units] : group.units) {
      const bool plain =
          what.second == UnitKind::whole || (what.second == UnitKind::mig && contains(what.first, "mig"));
      holds.push_back(fmt::format("{} {}", units, what.first) +
                      (plain ? "" : fmt::format(" ({})", to_string(what.second))));
    }
    table.rows.push_back({group.owner.ns, group.owner.kind + "/" + group.owner.name, count_cell(group.pods),
                          group_cards_cell(group), count_cell(group.waiting, Tone::caution),
                          age_cell(group.oldest, as_of), join(holds, ", ")});
    if (usage.measured) table.rows.back().push_back(group.pods == 0 ? Cell("") : idle_cell(group.idle));
    if (by == GroupBy::namespaces) table.rows.back().erase(table.rows.back().begin() + 1);
  }
  if (usage.measured) table.columns.push_back({"IDLE", true});
  if (by == GroupBy::namespaces) table.columns.erase(table.columns.begin() + 1);
  return table;
}

GroupBy grouping_of(UsageView view) { return view == UsageView::namespaces ? GroupBy::namespaces : GroupBy::workloads; }

std::string largest_pod_text(const LargestPod& pod) {
  std::string text = fmt::format("{} {}", pod.units, pod.resource);
  if (pod.kind != UnitKind::whole) text += fmt::format(" ({})", to_string(pod.kind));
  text += " on " + pod.node;
  if (pod.left.contains("cpu") && pod.left.contains("memory")) {
    text += fmt::format(", with up to {} CPUs and {} GiB",
                        amount_of(pod.left, "cpu") < 1000 ? format_amount("cpu", amount_of(pod.left, "cpu"))
                                                          : std::to_string(amount_of(pod.left, "cpu") / 1000),
                        amount_of(pod.left, "memory") >> 30);
  }
  return pod.taints.empty() ? text : text + ", if it tolerates " + join(taint_texts(pod.taints), ", ");
}

std::vector<std::string> usage_conclusions(const Usage& usage, UsageView view) {
  if (usage.nodes.empty()) return {"No GPU nodes."};
  if (view != UsageView::nodes && view != UsageView::models) {
    return group_holders(usage, GroupBy::namespaces).empty()
               ? std::vector<std::string>{"No pod holds a GPU or waits for one."}
               : std::vector<std::string>{};
  }
  std::vector<std::string> lines;
  std::vector<std::string> smaller;
  for (const LargestPod& pod : usage.largest) {
    if (lines.empty() || pod.kind == UnitKind::whole) {
      lines.push_back("Largest pod that still fits: " + largest_pod_text(pod) + ".");
    } else {
      smaller.push_back(fmt::format("{} {} ({})", pod.units, pod.resource, to_string(pod.kind)));
    }
  }
  if (std::string share = largest_share_text(usage); !share.empty()) lines.push_back(std::move(share));
  const bool in_doubt = std::ranges::any_of(usage.nodes, [](const NodeUsage& node) {
    return (!node.layer.empty() && node.shared_cards.empty()) ||
           std::ranges::count(node.shared_cards, CardUsage::State::unknown, &CardUsage::state) > 0;
  });
  if (lines.empty()) lines.emplace_back(in_doubt ? "No GPU pod is known to fit now." : "No GPU pod fits now.");
  if (!smaller.empty()) lines.push_back("A pod could also get " + join(smaller, " or ") + ".");
  if (!usage.waiting.empty()) {
    lines.push_back(fmt::format("{} waiting; 'gpupool why' says what for.", counted(std::ssize(usage.waiting), "pod")));
  }
  return lines;
}

// Every column always, with numbers apart from words.
Table node_rows_sheet(const Usage& usage) {
  Table table{.columns = {{"NODE"},
                          {"RESOURCE"},
                          {"KIND"},
                          {"CAPACITY"},
                          {"ALLOCATABLE"},
                          {"USED"},
                          {"FREE"},
                          {"MODEL"},
                          {"PROFILE"},
                          {"REPLICAS"},
                          {"STATUS"},
                          {"HOLDERS"}}};
  for (const NodeUsage& node : usage.nodes) {
    for (const UsageRow& row : node.rows.empty() ? std::vector<UsageRow>(1) : node.rows) {
      std::vector<std::string> holders;
      for (const Holder& holder : row.holders)
        holders.push_back(fmt::format("{}={}", holder_name(holder), holder.units));
      table.rows.push_back({node.name, row.resource, std::string(to_string(row.unit.kind)), count_cell(row.capacity),
                            count_cell(row.allocatable), count_cell(row.used), count_cell(row.free), node.product,
                            row.unit.profile, count_cell(row.unit.replicas), join(node.status, ", "),
                            join(holders, " ")});
    }
  }
  return table;
}

}  // namespace

Page usage_page(const Usage& usage, UsageView view, Time as_of, const Screen& screen) {
  Page page;
  if (view == UsageView::nodes) {
    page.add(captioned("Nodes", node_rows_table(usage, screen)));
    page.add(captioned("Shared cards", shared_cards_table(usage)));
    page.add(captioned("Holders", holders_table(usage, as_of)));
    page.add(captioned("Waiting pods", waiting_table(usage, as_of)));
  }
  if (view == UsageView::nodes || view == UsageView::models) {
    page.add(captioned("Physical cards", models_table(usage, true)));
  } else {
    page.add(captioned("Holders", without_empty_columns(groups_table(usage, grouping_of(view), as_of))));
  }
  Section closing;
  for (const std::string& line : usage_conclusions(usage, view)) closing.add(Paragraph{.words = {line}, .hang = 2});
  page.add(std::move(closing));
  page.add(captioned("Findings", Findings{usage.findings}));
  return page;
}

std::string usage_csv(const Usage& usage, UsageView view, Time as_of) {
  if (view == UsageView::nodes) return node_rows_sheet(usage).csv();
  return (view == UsageView::models ? models_table(usage, false) : groups_table(usage, grouping_of(view), as_of)).csv();
}

}  // namespace gpupool::report
