#include "local/grants.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "local/mask.hpp"
#include "local/packing.hpp"

namespace gpupool::local {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int64_t gib = std::int64_t{1} << 30;
constexpr AllocationRules strict{.policy = Policy::strict};

Device card_of(int index, std::int64_t total_gib, std::int64_t used_gib = 0) {
  return {
      .index = index, .uuid = "GPU-" + std::to_string(index), .memory = DeviceMemory{total_gib * gib, used_gib * gib}};
}

Request whole(std::int64_t devices) { return {.worker = "whole", .devices = devices}; }
Request sharer(std::int64_t size_gib) {
  return {.worker = "sharer", .devices = 1, .memory = Mebibytes{size_gib * 1024}};
}

std::vector<std::string> masks_of(const Allocation& allocation) {
  std::vector<std::string> masks;
  masks.reserve(allocation.grants.size());
  for (const Grant& grant : allocation.grants) masks.push_back(mask_for(grant.devices));
  return masks;
}

TEST(SharedPolicy, GivesEachWorkerItsOwnBlockAndThenWrapsRound) {
  const Devices host{card_of(0, 16), card_of(1, 16), card_of(2, 16)};
  const Allocation roomy = allocate({whole(2), whole(0), sharer(4)}, host, {}, {});
  EXPECT_THAT(masks_of(roomy), ElementsAre("GPU-0,GPU-1", "", "GPU-2"));
  EXPECT_TRUE(roomy.findings.empty());
  EXPECT_FALSE(roomy.grants[0].shared);
  EXPECT_FALSE(roomy.grants[0].exclusive());

  const Allocation crowded = allocate({whole(2), whole(2), whole(5)}, host, {}, {});
  EXPECT_THAT(masks_of(crowded), ElementsAre("GPU-0,GPU-1", "GPU-2,GPU-0", "GPU-1,GPU-2,GPU-0"));
  EXPECT_TRUE(crowded.grants[0].shared);
  EXPECT_EQ(crowded.findings.at(0).message, "whole asked for 5 GPUs and gets 3");
  EXPECT_EQ(crowded.findings.at(1).code, "devices-shared");
}

TEST(SharedPolicy, PrefersFreeCardsAndKeepsOffAStrictLaunchersCard) {
  const Devices host{card_of(0, 16), card_of(1, 16), card_of(2, 16)};
  const std::vector<Hold> holds{{.device = "GPU-0"}, {.device = "GPU-1", .policy = Policy::shared}};
  EXPECT_THAT(masks_of(allocate({whole(1), whole(1), whole(1)}, host, holds, {})),
              ElementsAre("GPU-2", "GPU-1", "GPU-2"));
}

TEST(StrictPolicy, PacksWhatFirstFitWouldRefuse) {
  const Devices host{card_of(0, 11), card_of(1, 12, 1)};
  const auto allocation =
      allocate({sharer(4), sharer(4), sharer(3), sharer(3), sharer(3), sharer(3)}, host, {}, strict);
  EXPECT_THAT(masks_of(allocation), ElementsAre("GPU-0", "GPU-1", "GPU-0", "GPU-0", "GPU-1", "GPU-1"));
}

TEST(StrictPolicy, LeavesTheLargeCardToTheSharerThatNeedsIt) {
  const auto allocation = allocate({whole(1), sharer(40)}, Devices{card_of(0, 80), card_of(1, 16)}, {}, strict);
  EXPECT_THAT(masks_of(allocation), ElementsAre("GPU-1", "GPU-0"));
  EXPECT_TRUE(allocation.grants[0].exclusive());
  EXPECT_FALSE(allocation.grants[1].exclusive());
}

TEST(StrictPolicy, PrefersAnIdleCardAndOwnsUpToABusyOne) {
  Devices host{card_of(0, 80, 30), card_of(1, 80)};
  host[0].processes = {{4242, 30 * gib}};
  const auto allocation = allocate({whole(1)}, host, {}, strict);
  EXPECT_THAT(masks_of(allocation), ElementsAre("GPU-1"));
  const auto both = allocate({whole(2)}, host, {}, strict);
  EXPECT_FALSE(both.grants.at(0).exclusive());
  EXPECT_THAT(both.findings.at(0).message, HasSubstr("process 4242"));
}

TEST(StrictPolicy, ARefusalShowsTheSum) {
  const auto refusal = allocate({sharer(10)}, Devices{card_of(0, 16, 2)}, {{"GPU-0", Mebibytes{4096}}}, strict).refusal;
  ASSERT_TRUE(refusal);
  EXPECT_TRUE(refusal->proven);
  EXPECT_THAT(refusal->reason,
              HasSubstr("9 GiB = 16 GiB - 2 GiB in use - 1 GiB headroom - 4 GiB granted by other runs"));
}

TEST(StrictPolicy, WhatCannotBeReadIsUnknownOnlyWhereItCouldMatter) {
  Devices host{card_of(0, 16), card_of(1, 16)};
  host[1].memory.reset();
  EXPECT_FALSE(allocate({whole(1), sharer(8)}, host, {}, strict).refusal);
  EXPECT_FALSE(allocate({sharer(20)}, host, {}, strict).refusal.value().proven);
  EXPECT_TRUE(allocate({whole(3)}, host, {}, strict).refusal.value().proven);
  host[1].fault = "lost";
  EXPECT_FALSE(allocate({whole(2)}, host, {}, strict).refusal.value().proven);
  EXPECT_TRUE(allocate({whole(3)}, host, {}, strict).refusal.value().proven);
}

// The rules once more, as plainly as they can be put, for the property test to judge by.
struct PlainHost {
  struct Card {
    std::int64_t budget_gib = 0;
    int tenants = 0;
    bool taken = false;
    bool one_process = false;
  };
  std::vector<Card> cards;

  [[nodiscard]] bool admit(std::size_t index, const Request& request) {
    Card& card = cards[index];
    const bool alone = !request.memory || card.one_process;
    if (card.taken || (alone && card.tenants > 0)) return false;
    card.taken = alone;
    ++card.tenants;
    if (request.memory) card.budget_gib -= request.memory->value / 1024;
    return !request.memory || card.budget_gib >= 0;
  }

  [[nodiscard]] bool can_hold(std::vector<Request> requests) const {
    if (requests.empty()) return true;
    const Request next = requests.back();
    if (--requests.back().devices == 0) requests.pop_back();
    for (std::size_t i = 0; i < cards.size(); ++i) {
      if (PlainHost after = *this; after.admit(i, next) && after.can_hold(requests)) return true;
    }
    return false;
  }
};

TEST(StrictPolicy, NeverExceedsABudgetAndNeverRefusesWhatFits) {
  std::mt19937 random(6);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(random() % (most + 1)); };
  std::map<bool, int> outcomes;
  for (int round = 0; round < 4000; ++round) {
    SCOPED_TRACE(round);
    Devices host;
    std::vector<Hold> holds;
    PlainHost plain;
    for (std::int64_t count = 1 + up_to(3); count > 0; --count) {
      const std::int64_t total = round % 2 == 0 ? 13 : 6 + up_to(14);
      const std::int64_t used = round % 2 == 0 ? 0 : up_to(4);
      Device& device = host.emplace_back(card_of(static_cast<int>(host.size()), total, used));
      auto& card =
          plain.cards.emplace_back(PlainHost::Card{.budget_gib = total - used - 1, .one_process = up_to(7) == 0});
      if (card.one_process) device.compute_mode = ComputeMode::one_process;
      if (up_to(5) > 0) continue;
      const Request earlier = up_to(2) == 0 ? whole(1) : sharer(1 + up_to(3));
      (void)plain.admit(host.size() - 1, earlier);
      holds.push_back({device.uuid, earlier.memory});
    }
    std::vector<Request> requests;
    for (auto count = 1 + up_to(6); count > 0; --count)
      requests.push_back(up_to(7) == 0 ? whole(1 + up_to(1)) : sharer(1 + up_to(7)));

    const Allocation allocation = allocate(requests, host, holds, strict);
    ASSERT_EQ(!allocation.refusal, plain.can_hold(requests));
    ASSERT_TRUE(!allocation.refusal || allocation.refusal->proven);
    ++outcomes[allocation.refusal.has_value()];
    for (const Grant& grant : allocation.grants) {
      ASSERT_EQ(std::ssize(grant.devices), grant.request.devices);
      for (const Device& device : grant.devices)
        ASSERT_TRUE(plain.admit(static_cast<std::size_t>(device.index), grant.request));
    }
  }
  EXPECT_GT(outcomes[true], 1000);
  EXPECT_GT(outcomes[false], 1000);
}

TEST(BinPacking, RefillsEightCardsThatWereCutIntoPiecesWithNothingToSpare) {
  std::mt19937 random(8);
  for (int round = 0; round < 40; ++round) {
    std::vector<std::int64_t> sizes;
    for (int card = 0; card < 8; ++card) {
      for (std::int64_t left = 79; left > 0; left -= sizes.back()) {
        sizes.push_back(std::min<std::int64_t>(left, 7 + static_cast<std::int64_t>(random() % 30)));
      }
    }
    const BinPacking packing = pack_bins(sizes, std::vector<Bin>(8, {79}));
    ASSERT_EQ(packing.outcome, BinPacking::Outcome::packed) << round;
    std::vector<std::int64_t> loads(8);
    for (std::size_t i = 0; i < sizes.size(); ++i) loads.at(packing.bin_of[i]) += sizes[i];
    EXPECT_THAT(loads, testing::Each(79));
  }
}

TEST(BinPacking, RunningOutOfStepsIsNotAProof) {
  EXPECT_EQ(pack_bins({4, 4, 3, 3, 3, 3}, {{10}, {10}}, 2).outcome, BinPacking::Outcome::gave_up);
  EXPECT_EQ(pack_bins({4, 4, 4, 4, 4}, {{10}, {10}}, 2).outcome, BinPacking::Outcome::impossible);
}

}  // namespace
}  // namespace gpupool::local
