#include "cost/demo.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <tuple>

namespace gpupool::cost {
namespace {

constexpr int demo_days = 31;
constexpr double full_hour = 3600;

// For an hour of the month, which begins on a Friday.
using When = std::function<bool(int hour)>;

bool at_any_hour(int /*hour*/) { return true; }
bool at_no_hour(int /*hour*/) { return false; }
bool on_weekdays(int hour) { return (hour / 24 + 4) % 7 < 5; }
bool at_night(int hour) { return hour % 24 < 6; }
bool out_of_office(int hour) { return !on_weekdays(hour) || hour % 24 < 9 || hour % 24 >= 18; }

// Days of the month, both included.
When from_day(int first, int last = demo_days) {
  return [=](int hour) { return hour / 24 + 1 >= first && hour / 24 + 1 <= last; };
}

struct DemoNode {
  const char* name;
  const char* model;
  int cards;
  When is_there = at_any_hour;
  When is_unseen = at_no_hour;
};

struct DemoPod {
  const char* team;
  ObjectRef workload;
  const char* name;
  const char* node;
  int first_card;
  int cards;
  When holds;
  When rests = at_no_hour;
  const char* slice = "";  // its id and its profile: "1 3g.40gb"
  bool is_share = false;
};

constexpr const char* demo_a100 = "NVIDIA-A100-SXM4-80GB";
constexpr const char* demo_h100 = "NVIDIA-H100-80GB-HBM3";
constexpr const char* demo_l4 = "NVIDIA-L4";

std::vector<DemoNode> demo_nodes() {
  return {{"a100-1", demo_a100, 2},
          {"a100-2", demo_a100, 2},
          {"a100-3", demo_a100, 2},
          {"h100-1", demo_h100, 8},
          {"h100-2", demo_h100, 8},
          {"h100-3", demo_h100, 8, at_any_hour, from_day(26, 27)},
          {"h100-burst", demo_h100, 8, from_day(11, 16)},
          {"l4-1", demo_l4, 2}};
}

std::vector<DemoPod> demo_pods() {
  const ObjectRef pretrain{"Job", "research", "pretrain"};
  const ObjectRef sweep{"Job", "research", "sweep"};
  const ObjectRef chat{"Deployment", "serving", "chat"};
  const ObjectRef tests{"Job", "dev", "tests"};
  const When weekday_batches = [](int hour) { return on_weekdays(hour) && hour / 24 < 29 && hour % 24 < 16; };
  return {{"foundation", pretrain, "pretrain-0", "h100-1", 0, 4, at_any_hour},
          {"foundation", sweep, "sweep-0", "h100-3", 0, 8, from_day(4, 20), from_day(19, 20)},
          {"foundation", sweep, "sweep-1", "h100-burst", 0, 8, from_day(11, 16)},
          {"vision", {"StatefulSet", "research", "notebook"}, "notebook-0", "h100-1", 4, 1, at_any_hour, out_of_office},
          {"vision", {"Job", "research", "segment"}, "segment-0", "h100-1", 5, 3, from_day(13, 28), from_day(23, 25)},
          {"vision", {"CronJob", "research", "relabel"}, "relabel-x7k2p", "a100-1", 0, 2, weekday_batches},
          {"assistant", chat, "chat-59c7d-w4tqn", "h100-2", 0, 3, from_day(1, 8), at_night},
          {"assistant", chat, "chat-b8f64-r9zlc", "h100-2", 0, 4, from_day(9, 21), at_night},
          {"assistant", chat, "chat-6d5f8-k2xwp", "h100-2", 0, 6, from_day(22), at_night},
          {"assistant",
           {"StatefulSet", "serving", "speech"},
           "speech-0",
           "a100-3",
           1,
           1,
           at_any_hour,
           at_night,
           "1 3g.40gb"},
          {"search", {"StatefulSet", "serving", "rerank"}, "rerank-0", "a100-3", 0, 1, at_any_hour},
          {"search",
           {"Deployment", "serving", "ranker-v1"},
           "ranker-v1-5fd9c-hj6vb",
           "a100-2",
           0,
           2,
           from_day(1, 24),
           from_day(6, 24)},
          {"search",
           {"Deployment", "serving", "ocr"},
           "ocr-7c9b4-m8tqz",
           "a100-3",
           1,
           1,
           at_any_hour,
           out_of_office,
           "7 1g.10gb"},
          {"platform", tests, "tests-0", "l4-1", 0, 1, at_any_hour, out_of_office, "", true},
          {"platform", tests, "tests-1", "l4-1", 0, 1, at_any_hour, out_of_office, "", true}};
}

void record_device(Ledger& ledger, const DemoNode& node, int card, const std::string& slice,
                   const std::vector<DemoPod>& pods) {
  const Holding device{.node = node.name,
                       .model = node.model,
                       .card = fmt::format("GPU-{}-{}", node.name, card),
                       .instance = slice.substr(0, slice.find(' ')),
                       .profile = slice.substr(slice.find(' ') + 1)};
  const auto record = [&](Holding holding, const When& holds, const When& rests) {
    for (int hour = 0; hour < ledger.window.periods(); ++hour) {
      if (!node.is_there(hour) || node.is_unseen(hour) || !holds(hour)) continue;
      holding.seconds.raise(hour, full_hour);
      holding.idle.raise(hour, rests(hour) ? full_hour : 0);
    }
    if (!holding.seconds.empty()) ledger.holdings.push_back(std::move(holding));
  };
  std::vector<const DemoPod*> holders;
  for (const DemoPod& pod : pods) {
    const bool on_card = card >= pod.first_card && card < pod.first_card + pod.cards;
    if (device.node != pod.node || !on_card || slice != pod.slice) continue;
    holders.push_back(&pod);
    Holding holding = device;
    std::tie(holding.ns, holding.pod) = std::tie(pod.workload.ns, pod.name);
    if (pod.is_share) holding.replica = std::to_string(holders.size());
    record(std::move(holding), pod.holds, pod.rests);
  }
  const auto is_free = [&](int hour) {
    return std::ranges::none_of(holders, [&](const DemoPod* pod) { return pod->holds(hour); });
  };
  record(device, is_free, at_any_hour);
}

}  // namespace

Ledger demo_ledger(const Grouping& grouping) {
  using namespace std::chrono;
  Ledger ledger{.window = billing_window(sys_days(2026y / June / 1), days(demo_days)),
                .grouping = grouping,
                .source = "the built-in example",
                .synthetic = true};
  const std::vector<DemoPod> pods = demo_pods();
  for (const DemoNode& node : demo_nodes()) {
    for (int card = 0; card < node.cards; ++card) {
      const bool is_cut = std::string_view(node.name) == "a100-3" && card == 1;
      for (const char* slice :
           is_cut ? std::vector{"1 3g.40gb", "7 1g.10gb", "8 1g.10gb", "9 1g.10gb"} : std::vector{""})
        record_device(ledger, node, card, slice, pods);
    }
  }
  for (const DemoPod& pod : pods) {
    const ObjectRef ref{"Pod", pod.workload.ns, pod.name};
    ledger.owners[ref] = pod.workload;
    if (grouping.label == "team") ledger.labels[ref] = {{pod.team}};
  }
  return ledger;
}

PriceList demo_prices() {
  return {"$",
          {{Price::Key::model, demo_h100, 6}, {Price::Key::model, demo_a100, 3}, {Price::Key::model, demo_l4, 0.8}}};
}

}  // namespace gpupool::cost
