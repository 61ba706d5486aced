#include "partition/fixes/fixes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "partition/plan.h"

namespace kerf::partition {
namespace {

using Causes = std::vector<CauseId>;

// Lower is better.
auto Rank(const Score& after, const Score& before) {
  const int32_t gained = before.host_nodes() - after.host_nodes();
  const bool moves_most = 2 * int64_t{gained} > before.live_nodes;
  const bool idle = gained <= 0 && after.partitions >= before.partitions;
  return std::tuple(idle, !moves_most, after.inherited_partitions,
                    after.host_nodes(), after.partitions, after.cut_bytes);
}

class SequenceSearch {
 public:
  SequenceSearch(const Replan& replan, int64_t max_replans)
      : replan_(replan), replans_left_(max_replans) {}

  absl::StatusOr<std::vector<RankedFix>> Run(const Causes& causes,
                                             const Score& original) {
    KERF_ASSIGN_OR_RETURN(const Score best, Try(causes));
    // A lone scrap of a partition is not what anyone is after.
    most_on_host_ = std::min(original.host_nodes(),
                             best.host_nodes() + best.offloaded_nodes / 2);
    if (Arrived(original) || !Arrived(best)) return std::vector<RankedFix>();
    KERF_ASSIGN_OR_RETURN(Causes chosen, DropNeedless(causes));
    KERF_ASSIGN_OR_RETURN(chosen, FindShorter(causes, std::move(chosen)));
    return Order(std::move(chosen), original);
  }

 private:
  bool Arrived(const Score& outcome) const {
    return outcome.partitions == 1 && outcome.host_nodes() <= most_on_host_;
  }

  absl::StatusOr<Score> Try(Causes causes) {
    std::ranges::sort(causes);
    if (const auto known = tried_.find(causes); known != tried_.end()) {
      return known->second;
    }
    --replans_left_;
    KERF_ASSIGN_OR_RETURN(const Score outcome, replan_(causes));
    return tried_[causes] = outcome;
  }

  // Leaves out each cause that the rest can do without, the worst first.
  absl::StatusOr<Causes> DropNeedless(Causes chosen) {
    for (size_t before = 0; before != chosen.size();) {
      before = chosen.size();
      for (size_t i = chosen.size(); i-- > 0;) {
        Causes rest = chosen;
        rest.erase(rest.begin() + i);
        KERF_ASSIGN_OR_RETURN(const Score outcome, Try(rest));
        if (Arrived(outcome)) chosen = std::move(rest);
      }
    }
    return chosen;
  }

  // Tries all smaller sets, smallest first, with half of the replans left.
  absl::StatusOr<Causes> FindShorter(const Causes& causes, Causes chosen) {
    const int64_t reserve = replans_left_ / 2;
    for (size_t size = 1; size < chosen.size(); ++size) {
      std::vector<bool> picked(causes.size());
      std::fill_n(picked.begin(), size, true);
      do {
        if (replans_left_ <= reserve) return chosen;
        Causes subset;
        for (size_t i = 0; i < causes.size(); ++i) {
          if (picked[i]) subset.push_back(causes[i]);
        }
        KERF_ASSIGN_OR_RETURN(const Score outcome, Try(subset));
        if (Arrived(outcome)) return subset;
      } while (std::prev_permutation(picked.begin(), picked.end()));
    }
    return chosen;
  }

  // Takes the most helpful step each time, while there are replans to spare.
  absl::StatusOr<std::vector<RankedFix>> Order(Causes left,
                                               const Score& original) {
    const auto worth = [&](const Score& outcome) {
      const auto rank = Rank(outcome, original);
      return std::tuple(std::get<0>(rank), std::get<1>(rank),
                        outcome.partitions, outcome.host_nodes());
    };
    std::vector<RankedFix> steps;
    Causes done;
    while (!left.empty()) {
      RankedFix best;
      done.emplace_back();
      for (size_t i = 0; i < left.size() && (i == 0 || replans_left_ > 0);
           ++i) {
        done.back() = left[i];
        KERF_ASSIGN_OR_RETURN(const Score outcome, Try(done));
        if (i == 0 || worth(outcome) < worth(best.after))
          best = {left[i], outcome};
      }
      done.back() = best.cause;
      std::erase(left, best.cause);
      steps.push_back(best);
    }
    return steps;
  }

  const Replan& replan_;
  int64_t replans_left_;
  int32_t most_on_host_ = 0;
  std::map<Causes, Score> tried_;
};

}  // namespace

int32_t InheritedPartitions(const Plan& plan, const Plan& original) {
  std::vector<uint8_t> inherited(plan.num_partitions());
  for (size_t n = 0; n < plan.partition_of.size(); ++n) {
    if (plan.partition_of[n] != kNoPartition &&
        original.partition_of[n] != kNoPartition) {
      inherited[plan.partition_of[n]] = 1;
    }
  }
  return static_cast<int32_t>(std::ranges::count(inherited, 1));
}

absl::StatusOr<std::vector<RankedFix>> RankFixes(
    std::span<const CauseId> causes, const Score& original,
    const Replan& replan) {
  std::vector<RankedFix> fixes;
  fixes.reserve(causes.size());
  for (const CauseId& cause : causes) {
    KERF_ASSIGN_OR_RETURN(const Score after, replan({&cause, 1}));
    fixes.push_back({cause, after});
  }
  std::ranges::stable_sort(fixes, {}, [&](const RankedFix& fix) {
    return Rank(fix.after, original);
  });
  return fixes;
}

absl::StatusOr<std::vector<RankedFix>> ShortestFixSequence(
    std::span<const CauseId> causes, const Score& original,
    const Replan& replan, int64_t max_replans) {
  if (causes.empty()) return std::vector<RankedFix>();
  return SequenceSearch(replan, max_replans)
      .Run({causes.begin(), causes.end()}, original);
}

}  // namespace kerf::partition
