// Ranks changes by what planning again with them gives.

#ifndef KERF_PARTITION_FIXES_FIXES_H_
#define KERF_PARTITION_FIXES_FIXES_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "partition/plan.h"

namespace kerf::partition {

// The caller's number for something that could be changed.
using CauseId = int32_t;

// A plan, in figures.
struct Score {
  int32_t partitions = 0;
  // Those that hold a node which the original plan offloads too. The others
  // are pure gain, such as a piece that was too small and now counts.
  int32_t inherited_partitions = 0;
  int32_t live_nodes = 0;
  int32_t offloaded_nodes = 0;
  int64_t cut_bytes = 0;
  int64_t output_bytes = 0;

  int32_t host_nodes() const { return live_nodes - offloaded_nodes; }
};

// Score::inherited_partitions of `plan`.
int32_t InheritedPartitions(const Plan& plan, const Plan& original);

// Plans with these causes cleared.
using Replan = std::function<absl::StatusOr<Score>(std::span<const CauseId>)>;

struct RankedFix {
  CauseId cause = 0;
  Score after;
};

// Plans once for each cause, and returns them best first: those that move most
// of the model off the host, then by inherited partitions, nodes left on the
// host, partitions and bytes. Those that change nothing come last.
absl::StatusOr<std::vector<RankedFix>> RankFixes(
    std::span<const CauseId> causes, const Score& original,
    const Replan& replan);

// A short sequence of `causes`, given best first, after which one partition
// holds the bulk of what can be offloaded. Each step's outcome includes the
// steps before it. No step can be left out, and the sequence is the shortest
// there is if `max_replans` lets all shorter ones be tried; a few replans for
// each cause are made in any case. Empty if the original is there already or
// nothing leads there.
absl::StatusOr<std::vector<RankedFix>> ShortestFixSequence(
    std::span<const CauseId> causes, const Score& original,
    const Replan& replan, int64_t max_replans);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_FIXES_FIXES_H_
