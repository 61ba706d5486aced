#include "partition/fixes/fixes.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "partition/plan.h"

namespace kerf::partition {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

auto IsFix(CauseId cause) { return Field(&RankedFix::cause, cause); }

TEST(RankFixesTest, ANewPartitionIsNotHeldAgainstAFix) {
  const Score original = {2, 2, 100, 80};
  const std::vector<Score> after = {
      original, {2, 2, 100, 81}, {3, 2, 100, 85}, {1, 1, 100, 81}};
  const std::vector<CauseId> causes = {0, 1, 2, 3};
  EXPECT_THAT(
      RankFixes(causes, original,
                [&](std::span<const CauseId> c) { return after[c[0]]; }),
      IsOkAndHolds(ElementsAre(IsFix(3), IsFix(2), IsFix(1), IsFix(0))));
}

TEST(InheritedPartitionsTest, CountsThoseWithAnOldNode) {
  EXPECT_EQ(InheritedPartitions({{0, 0, 1, -1, 2}, {0, 0, 0}},
                                {{0, -1, -1, -1, 1}, {0, 0}}),
            2);
}

// A chain in which each node is blocked by a set of causes, as a bit mask.
Score PlanChain(const std::vector<uint32_t>& chain, uint32_t cleared) {
  Score outcome = {.live_nodes = static_cast<int32_t>(chain.size())};
  bool inside = false;
  for (const uint32_t blockers : chain) {
    const bool taken = (blockers & ~cleared) == 0;
    outcome.partitions += taken && !inside ? 1 : 0;
    outcome.offloaded_nodes += taken ? 1 : 0;
    inside = taken;
  }
  return outcome;
}

TEST(ShortestFixSequenceTest, IsAsShortAsBruteForceFinds) {
  const std::vector<CauseId> causes = {0, 1, 2, 3, 4, 5};
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint32_t> chain(12);
    for (uint32_t& blockers : chain) {
      if (random() % 3 == 0) blockers = 1U << random() % 6 | 1U << random() % 6;
    }
    const Score original = PlanChain(chain, 0);
    int shortest = 6;
    for (uint32_t set = 0; set < 64; ++set) {
      const Score outcome = PlanChain(chain, set);
      if (outcome.partitions == 1 && outcome.offloaded_nodes >= 6) {
        shortest = std::min(shortest, std::popcount(set));
      }
    }
    const Replan replan = [&](std::span<const CauseId> cleared) {
      uint32_t set = 0;
      for (const CauseId cause : cleared) set |= 1U << cause;
      return PlanChain(chain, set);
    };
    KERF_ASSERT_OK_AND_ASSIGN(
        const std::vector<RankedFix> steps,
        ShortestFixSequence(causes, original, replan, 500));
    ASSERT_EQ(steps.size(), shortest) << "seed " << seed;
    if (shortest == 0) continue;
    EXPECT_EQ(steps.back().after.partitions, 1) << "seed " << seed;
    // With no replans to spare it still arrives.
    KERF_ASSERT_OK_AND_ASSIGN(const std::vector<RankedFix> hurried,
                              ShortestFixSequence(causes, original, replan, 0));
    EXPECT_EQ(hurried.back().after.partitions, 1) << "seed " << seed;
  }
}

}  // namespace
}  // namespace kerf::partition
