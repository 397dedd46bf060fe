// Random fleets, whose true bill is added up minute by minute beside the ledger that their metrics would give.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "cost/bill.hpp"
#include "objects/catalog.hpp"
#include "support/cluster_text.hpp"

namespace gpupool::test {
namespace {

using cost::Track;

constexpr int fleet_hours = 12;
constexpr int fleet_minutes = fleet_hours * 60;

struct Stretch {
  int from = 0;
  int to = 0;
  [[nodiscard]] bool has(int minute) const { return minute >= from && minute < to; }
};

class RandomFleet {
 public:
  explicit RandomFleet(unsigned seed) : random_(seed), has_records_(pick(2) == 0) {
    ledger.window = cost::billing_window(Time(std::chrono::days(20'000)), std::chrono::hours(fleet_hours));
    std::string nodes;
    for (int node = 1 + pick(3); node > 0; --node) nodes += add_node(fmt::format("n{}", node));
    cluster = yaml::snapshot(nodes);
  }

  // Series and limits that contradict each other and the snapshot.
  void spoil() {
    for (int count = 1 + pick(12); count > 0; --count) {
      cost::Holding holding =
          ledger.holdings.at(static_cast<std::size_t>(pick(static_cast<int>(ledger.holdings.size()))));
      const Track seconds = track_of(stretch(), {});
      if (seconds.empty()) continue;
      if (pick(2) == 0) {
        const char* resource =
            std::array{"nvidia.com/gpu", "nvidia.com/mig-7g.80gb", "nvidia.com/gpu.shared"}.at(pick(3));
        const ObjectRef pod = pick(2) == 0 && !holding.pod.empty() ? ObjectRef{"Pod", holding.ns, holding.pod}
                                                                   : ObjectRef{"Pod", "liar", "p"};
        ledger.bookings.push_back({pod, holding.node, {{resource, 1 + pick(9)}}, seconds});
        continue;
      }
      holding.seconds = seconds;
      if (pick(2) == 0) std::tie(holding.ns, holding.pod) = std::pair("liar", std::to_string(count));
      if (pick(3) == 0)
        std::tie(holding.instance, holding.profile) = std::pair("99", pick(2) == 0 ? "4g.40gb" : "9g.1gb");
      ledger.holdings.push_back(std::move(holding));
    }
  }

  cost::Ledger ledger;
  Snapshot cluster;
  std::map<std::string, double> held;  // hours, by namespace
  double card_hours = 0;
  double unseen_hours = 0;

 private:
  enum class Cut { whole, slices, shares };

  int pick(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }

  Stretch stretch() {
    const int one = pick(fleet_minutes + 1);
    const int other = pick(fleet_minutes + 1);
    return {std::min(one, other), std::max(one, other)};
  }

  template <class Test>
  static Track track_where(Test is_there) {
    Track track;
    for (int minute = 0; minute < fleet_minutes; ++minute) {
      if (is_there(minute)) track.add(minute / 60, 60);
    }
    return track;
  }
  static Track track_of(Stretch time, Stretch hole) {
    return track_where([&](int minute) { return time.has(minute) && !hole.has(minute); });
  }

  std::string add_node(const std::string& name) {
    const int cards = 1 + pick(3);
    const auto cut = static_cast<Cut>(pick(3));
    // Counts do not tell how much of an hour a card was seen for when its sharers change in that hour too.
    Stretch hole = pick(2) == 0 ? stretch() : Stretch{};
    if (cut == Cut::shares) hole = {hole.from / 60 * 60, hole.to / 60 * 60};
    hole.from = std::max(hole.from, 60);
    hole.to = std::max(hole.to, hole.from);
    card_hours += cards * fleet_hours;
    unseen_hours += cards * (hole.to - hole.from) / 60.0;
    for (int card = 0; card < cards; ++card) {
      cost::Holding device{.node = name, .model = "NVIDIA A100-SXM4-80GB", .card = fmt::format("{}-{}", name, card)};
      if (cut == Cut::whole) add_device(device, 1, 1, "nvidia.com/gpu", hole);
      if (cut == Cut::shares) add_device(device, 0.25, 4, "nvidia.com/gpu", hole);
      for (const int size : cut == Cut::slices ? std::vector{3, 2, 1} : std::vector<int>{}) {
        device.instance = std::to_string(size);
        device.profile = fmt::format("{}g.{}gb", size, size == 3 ? 40 : size * 10);
        add_device(device, size / 7.0, 1, mig_resource(device.profile), hole);
      }
    }
    const std::string slices =
        fmt::format("nvidia.com/mig-3g.40gb: {0}, nvidia.com/mig-2g.20gb: {0}, nvidia.com/mig-1g.10gb: {0}", cards);
    return yaml::node(
        name, {yaml::a100_labels(cards) + (cut == Cut::shares ? ", nvidia.com/gpu.replicas: '4'" : ""),
               cut == Cut::slices ? slices : fmt::format("nvidia.com/gpu: {}", cards * (cut == Cut::shares ? 4 : 1))});
  }

  void add_device(const cost::Holding& device, double part, int seats, const std::string& resource, Stretch hole) {
    std::vector<Stretch> taken;
    for (int seat = 0; seat < seats; ++seat) {
      for (int minute = pick(90); minute < fleet_minutes; minute = taken.back().to + pick(2) * pick(120)) {
        taken.push_back({minute, std::min(minute + 1 + pick(240), fleet_minutes)});
        add_pod(device, part, resource, taken.back(), hole, seats > 1);
      }
    }
    cost::Holding unnamed = device;
    // A shared card has a series of its own beside its holders'.
    unnamed.seconds = track_where([&](int minute) {
      return !hole.has(minute) &&
             (seats > 1 || std::ranges::none_of(taken, [&](Stretch time) { return time.has(minute); }));
    });
    if (!unnamed.seconds.empty()) ledger.holdings.push_back(std::move(unnamed));
  }

  void add_pod(cost::Holding holding, double part, const std::string& resource, Stretch time, Stretch hole,
               bool shares) {
    holding.ns = fmt::format("team{}", pick(4));
    holding.pod = fmt::format("p{}", ++pods_);
    holding.seconds = track_of(time, hole);
    if (pick(2) == 0) holding.idle = holding.seconds;
    double seen = 0;
    for (const auto& point : holding.seconds.points()) seen += point.second / 3600;
    const double charged = has_records_ ? (time.to - time.from) / 60.0 : seen;
    if (charged > 0) held[holding.ns] += part * charged;
    unseen_hours -= part * (charged - seen);
    if (has_records_)
      ledger.bookings.push_back({{"Pod", holding.ns, holding.pod}, holding.node, {{resource, 1}}, track_of(time, {})});
    if (holding.seconds.empty() || (shares && has_records_ && pick(2) == 0)) return;
    for (int copy = pick(2); copy >= 0; --copy) ledger.holdings.push_back(holding);
  }

  std::mt19937 random_;
  bool has_records_;
  int pods_ = 0;
};

cost::Bill bill_at_two_an_hour(const RandomFleet& fleet) {
  return cost::bill_of(fleet.ledger, fleet.cluster, objects::built_in_catalog(),
                       {.prices = {"$", {{Price::Key::model, "A100-SXM4-80GB", 2}}}});
}

TEST(Bill, ChargesEachTeamWhatItHeldMinuteByMinute) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const RandomFleet fleet(seed);
    const cost::Bill bill = bill_at_two_an_hour(fleet);
    ASSERT_EQ(bill.rows.size(), fleet.held.size());
    for (const cost::Row& row : bill.rows) ASSERT_NEAR(row.all.amount.hours, fleet.held.at(row.name), 1e-4) << row.name;
    ASSERT_NEAR(bill.no_data.all.amount.hours, fleet.unseen_hours, 1e-4);
    ASSERT_NEAR(bill.fleet.all.amount.hours, fleet.card_hours, 1e-4);
  }
}

TEST(Bill, RowsUnallocatedAndNoDataAddUpToTheFleetWhateverTheSourcesClaim) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomFleet fleet(seed);
    fleet.spoil();
    fleet.ledger.grouping = {static_cast<cost::Grouping::By>(seed % 4), seed % 4 == 3 ? "team" : ""};
    const cost::Bill bill = bill_at_two_an_hour(fleet);
    cost::Row sum = bill.unallocated;
    sum += bill.no_data;
    for (const cost::Row& row : bill.rows) {
      const cost::Amount& amount = row.all.amount;
      ASSERT_LE(amount.idle_hours + amount.unmeasured_hours, amount.hours + 1e-9);
      sum += row;
    }
    ASSERT_NEAR(sum.all.amount.hours, fleet.card_hours, 1e-4);
    ASSERT_NEAR(sum.all.amount.money, 2 * fleet.card_hours, 1e-4);
    for (const double hours : sum.all.hours_by_span) ASSERT_NEAR(hours, fleet.card_hours / fleet_hours, 1e-4);
  }
}

TEST(Ledger, GivesBackTheNamesOfResources) {
  for (const char* name :
       {"nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb", "nvidia.com/mig-1g.10gb.me",
        "nvidia.com/mig-2g.20gb.shared", "nvidia.com/gpumem-percentage", "amd.com/cpx_nps4", "volcano.sh/vgpu-memory",
        "koordinator.sh/gpu-core", "aws.amazon.com/neuroncore"})
    EXPECT_EQ(cost::gpu_resource_spelled(advise::metric_spelling(name)), name);
  for (const char* name : {"cpu", "nvidia_com_hostdev", "vpc_amazonaws_com_efa"})
    EXPECT_EQ(cost::gpu_resource_spelled(name), "");
}

}  // namespace
}  // namespace gpupool::test
