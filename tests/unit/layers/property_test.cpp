// Seeded clusters of each layer, against a search that knows only that a card has eight eighths.
#include <bit>
#include <functional>

#include "unit/layers/layered.hpp"

namespace gpupool::test::layered {
namespace {

struct Want {
  int eighths = 1;
  int cards = 1;
};

// How a layer writes down a node, a holder of some eighths from `start` on, and a pod that asks.
struct Dialect {
  std::string name;
  std::string (*node)(const std::string&, int cards) = nullptr;
  std::string (*holder)(const std::string& name, const std::string& node, int card, int start, int eighths) = nullptr;
  yaml::PodFields (*asker)(Want) = nullptr;
  bool has_positions = false;
  bool gives_one_card = false;
};

std::ostream& operator<<(std::ostream& out, const Dialect& dialect) { return out << dialect.name; }

constexpr int eighth = card_mebibytes / 8;

std::string profile_of(int eighths) {
  return eighths == 1 ? "1g.10gb" : eighths == 2 ? "2g.20gb" : eighths == 4 ? "3g.40gb" : "7g.80gb";
}

std::vector<Dialect> dialects() {
  const auto of_hami = [](const std::string& name, const std::string& node, int card, int, int eighths) {
    return hami_holder(name, node, card, eighths * eighth);
  };
  const auto asks_hami = [](Want want) {
    return yaml::PodFields{
        .limits = fmt::format("nvidia.com/gpu: {}, nvidia.com/gpumem: {}", want.cards, want.eighths * eighth)};
  };
  return {{"Hami", [](const std::string& name, int cards) { return hami_node(name, cards); }, of_hami, asks_hami},
          {"HamiJson", hami_json_node, of_hami, asks_hami},
          {"Volcano", volcano_node,
           [](const std::string& name, const std::string& node, int card, int, int eighths) {
             return yaml::pod(name, {node, "volcano.sh/vgpu-number: 1", "",
                                     fmt::format("annotations: {{volcano.sh/vgpu-ids-new: '{},NVIDIA,{},0:'}}",
                                                 card_id(node, card), eighths * eighth)});
           },
           [](Want want) {
             return yaml::PodFields{.limits = fmt::format("volcano.sh/vgpu-number: {}, volcano.sh/vgpu-memory: {}",
                                                          want.cards, want.eighths * eighth),
                                    .spec = "schedulerName: volcano"};
           }},
          {"Koordinator",
           [](const std::string& name, int cards) {
             std::string node = koordinator_node(name, cards);
             const std::string shared = fmt::format("koordinator.sh/gpu.shared: {}00, ", cards);
             return node.insert(node.rfind("nvidia.com/gpu:"), shared).insert(node.find("nvidia.com/gpu:"), shared);
           },
           [](const std::string& name, const std::string& node, int card, int, int eighths) {
             if (eighths == 8 && card == 0) return yaml::pod(name, {node});
             const int size = eighths * eighth;
             return yaml::pod(
                 name, {node, fmt::format("koordinator.sh/gpu-memory: {}Mi", size), "",
                        fmt::format(R"(annotations: {{scheduling.koordinator.sh/device-allocated: '{{"gpu": )"
                                    R"([{{"minor": {}, "resources": {{"koordinator.sh/gpu-memory": "{}Mi"}}}}]}}'}})",
                                    card, size)});
           },
           [](Want want) {
             return yaml::PodFields{
                 .limits = fmt::format("koordinator.sh/gpu.shared: {}, koordinator.sh/gpu-memory: {}Mi", want.cards,
                                       want.cards * want.eighths * eighth),
                 .spec = "schedulerName: koord-scheduler"};
           }},
          {"Kai", plain_node,
           [](const std::string& name, const std::string& node, int card, int start, int eighths) {
             if (eighths == 8) return yaml::pod(name, {node});
             return (start == 0 ? kai_reservation(node, card) : "") + kai_holder(name, node, card, eighths / 8.0);
           },
           [](Want want) {
             if (want.eighths == 8) return yaml::PodFields{.limits = fmt::format("nvidia.com/gpu: {}", want.cards)};
             return yaml::PodFields{"", "", "schedulerName: kai-scheduler",
                                    fmt::format("annotations: {{gpu-fraction: '{}', gpu-fraction-num-devices: '{}'}}",
                                                want.eighths / 8.0, want.cards)};
           }},
          {"Gpushare",
           [](const std::string& name, int cards) {
             return yaml::node(name, {.resources = fmt::format("aliyun.com/gpu-count: {}, aliyun.com/gpu-mem: {}",
                                                               cards, cards * card_mebibytes)});
           },
           [](const std::string& name, const std::string& node, int card, int, int eighths) {
             return yaml::pod(name, {node, fmt::format("aliyun.com/gpu-mem: {}", eighths * eighth), "",
                                     fmt::format("annotations: {{ALIYUN_COM_GPU_MEM_IDX: '{}'}}", card)});
           },
           [](Want want) {
             return yaml::PodFields{.limits = fmt::format("aliyun.com/gpu-mem: {}", want.eighths * eighth)};
           },
           false, true},
          {"Slicer", slicer_node,
           [](const std::string& name, const std::string& node, int card, int start, int eighths) {
             return slice_holder(name, node, card, profile_of(eighths), start, eighths);
           },
           [](Want want) { return yaml::PodFields{.limits = "nvidia.com/mig-" + profile_of(want.eighths) + ": 1"}; },
           true}};
}

// By node, then card: a bit for each eighth that is given out.
using Fleet = std::vector<std::vector<unsigned>>;

class EachLayer : public testing::TestWithParam<Dialect> {
 protected:
  struct Drawn {
    Fleet fleet;
    std::string objects;
    std::map<std::string, std::tuple<int, int, unsigned>> holders;  // node, card and eighths
  };

  static std::vector<unsigned> places(unsigned taken, int eighths) {
    std::vector<unsigned> found;
    const unsigned block = (1U << eighths) - 1;
    if (!GetParam().has_positions) {
      const int used = std::popcount(taken);
      return used + eighths <= 8 ? std::vector{((1U << (used + eighths)) - 1)} : found;
    }
    // Only the two largest profiles reach the last eighth.
    for (int start = 0; start + eighths <= (eighths < 4 ? 7 : 8); start += eighths) {
      if ((taken & (block << start)) == 0) found.push_back(taken | block << start);
    }
    return found;
  }

  static Want some_want(Dice& dice) {
    if (GetParam().has_positions) return {dice.one_of(std::vector{1, 2, 2, 4, 8})};
    return {dice.between(1, 8), dice.one_in(4) && !GetParam().gives_one_card ? 2 : 1};
  }

  static Drawn draw(Dice& dice) {
    Drawn drawn{Fleet(dice.between(1, 2))};
    for (int node = 0; node < std::ssize(drawn.fleet); ++node) {
      const std::string name = fmt::format("n{}", node);
      drawn.fleet[node].resize(dice.between(1, 3));
      drawn.objects += GetParam().node(name, static_cast<int>(drawn.fleet[node].size()));
      for (int card = 0; card < std::ssize(drawn.fleet[node]); ++card) {
        unsigned& taken = drawn.fleet[node][card];
        for (int tries = dice.between(0, 3); tries > 0; --tries) {
          const int eighths = some_want(dice).eighths;
          const std::vector<unsigned> open = places(taken, eighths);
          if (open.empty()) continue;
          const unsigned own = dice.one_of(open) & ~taken;
          const std::string pod = fmt::format("p{}", drawn.holders.size());
          drawn.objects += GetParam().holder(pod, name, card, std::countr_zero(own), eighths);
          drawn.holders[pod] = {node, card, own};
          taken |= own;
        }
      }
    }
    return drawn;
  }

  // The fleet after one more pod, in each way.
  static std::vector<Fleet> after(const Fleet& fleet, Want want) {
    std::vector<Fleet> fleets;
    const std::function<void(const Fleet&, std::size_t, std::size_t, int)> take =
        [&](const Fleet& now, std::size_t node, std::size_t first, int cards) {
          if (cards == 0) fleets.push_back(now);
          for (std::size_t card = first; cards > 0 && card < now[node].size(); ++card) {
            for (const unsigned taken : places(now[node][card], want.eighths)) {
              Fleet next = now;
              next[node][card] = taken;
              take(next, node, card + 1, cards - 1);
            }
          }
        };
    for (std::size_t node = 0; node < fleet.size(); ++node) take(fleet, node, 0, want.cards);
    return fleets;
  }

  static bool packs(const Fleet& fleet, std::span<const Want> pods) {
    return pods.empty() ||
           std::ranges::any_of(after(fleet, pods[0]), [&](const Fleet& next) { return packs(next, pods.subspan(1)); });
  }

  // A stranded pod may as well be the last, and the others' order does not matter.
  static bool leaves_room(const Fleet& fleet, std::span<const Want> others, Want last) {
    if (others.empty()) return !after(fleet, last).empty();
    const std::vector<Fleet> ways = after(fleet, others[0]);
    return !ways.empty() &&
           std::ranges::all_of(ways, [&](const Fleet& next) { return leaves_room(next, others.subspan(1), last); });
  }
};

TEST_P(EachLayer, NoCardIsCountedTwiceOrShownWithRoomThatItLacks) {
  for (int seed = 0; seed < case_count(40); ++seed) {
    Dice dice(seed);
    const Drawn drawn = draw(dice);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, drawn.objects));
    const Usage usage = usage_in(drawn.objects);
    int given = 0;
    for (std::size_t node = 0; node < drawn.fleet.size(); ++node) {
      const NodeUsage& shown = usage.nodes.at(node);
      EXPECT_EQ(shown.cards.total(), std::ssize(drawn.fleet[node]));
      EXPECT_LE(shown.cards.free, std::ranges::count(drawn.fleet[node], 0U));
      std::vector<long> eighths;
      for (const unsigned card : drawn.fleet[node])
        given += static_cast<int>(eighths.emplace_back(std::popcount(card)));
      std::vector<long> shown_eighths;
      for (const CardUsage& card : shown.shared_cards) {
        EXPECT_LE(card.memory_given, card.memory);
        shown_eighths.push_back(std::lround(card.part_given * 8));
      }
      if (!shown.layer.empty()) {
        EXPECT_THAT(shown_eighths, testing::UnorderedElementsAreArray(eighths));
      }
    }
    double held = 0;
    for (const HolderGroup& group : group_holders(usage, GroupBy::namespaces)) held += group.cards;
    if (!GetParam().has_positions) {
      EXPECT_NEAR(held, given / 8.0, 1e-9);
    }
    EXPECT_THAT(yaml::codes(usage.findings), testing::IsEmpty());
  }
}

TEST_P(EachLayer, APlanSaysYesExactlyWhereNoCardIsGivenOutPastItsMemory) {
  std::map<std::string, int> answers;
  for (int seed = 0; seed < case_count(80); ++seed) {
    Dice dice(seed);
    const Drawn drawn = draw(dice);
    std::vector<Want> pods;
    std::string manifests;
    for (int n = dice.between(1, 2); n > 0; --n) {
      const Want want = some_want(dice);
      const int replicas = dice.between(1, 2);
      pods.insert(pods.end(), replicas, want);
      manifests += workload(fmt::format("w{}", n), replicas, GetParam().asker(want));
    }
    SCOPED_TRACE(fmt::format("seed {}\n{}{}", seed, drawn.objects, manifests));
    const Plan plan = planned(drawn.objects, manifests);
    ASSERT_EQ(room_in(plan), packs(drawn.fleet, pods) ? "yes" : "no");
    ++answers[room_in(plan)];
    // The slicer's order of places is fixed, which the search does not know.
    if (plan.verdict_if_modelled.value_or(plan.verdict) != Verdict::fits || GetParam().has_positions) continue;
    for (std::size_t turn = 0; turn < pods.size(); ++turn) {
      std::rotate(pods.begin(), pods.begin() + 1, pods.end());
      EXPECT_TRUE(leaves_room(drawn.fleet, std::span(pods).subspan(1), pods[0]));
    }
  }
  EXPECT_GT(answers["yes"], 10);
  EXPECT_GT(answers["no"], 10);
}

TEST_P(EachLayer, AFixStopsOnlyHoldersAndAllThatMustGo) {
  int fixed = 0;
  for (int seed = 0; seed < case_count(80); ++seed) {
    Dice dice(seed);
    const Drawn drawn = draw(dice);
    const Want want = some_want(dice);
    const auto is_large_enough = [&](const auto& cards) { return std::ssize(cards) >= want.cards; };
    if (packs(drawn.fleet, {&want, 1}) || std::ranges::none_of(drawn.fleet, is_large_enough)) continue;
    yaml::PodFields waiter = GetParam().asker(want);
    if (GetParam().has_positions) waiter.limits = "mig.das.com/" + profile_of(want.eighths) + ": 1";
    SCOPED_TRACE(fmt::format("seed {}\n{}{}", seed, drawn.objects, yaml::pod("waiter", waiter)));
    const std::vector<std::string> stopped =
        stopped_by(block_in(drawn.objects + yaml::pod("waiter", waiter)).fixes.at(0));
    const auto fits_but_for = [&](const std::string& spared) {
      Fleet fleet = drawn.fleet;
      for (const std::string& pod : stopped) {
        const auto [node, card, eighths] = drawn.holders.at(pod);
        if (pod != spared) fleet[node][card] &= ~eighths;
      }
      return packs(fleet, {&want, 1});
    };
    EXPECT_TRUE(fits_but_for(""));
    for (const std::string& pod : stopped) EXPECT_FALSE(fits_but_for(pod)) << pod;
    ++fixed;
  }
  EXPECT_GT(fixed, 5);
}

INSTANTIATE_TEST_SUITE_P(Layers, EachLayer, testing::ValuesIn(dialects()), testing::PrintToStringParamName());

}  // namespace
}  // namespace gpupool::test::layered
