// Plans by the objective that the user chose: joins a graph's sizes and the
// profiles' device figures to the algorithms of partition/objectives.

#ifndef KERF_PARTITION_EXPLAIN_SOLVER_H_
#define KERF_PARTITION_EXPLAIN_SOLVER_H_

#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/cost/cost_model.h"
#include "partition/explain/examples.h"
#include "partition/explain/options.h"
#include "partition/objectives/values.h"
#include "partition/objectives/weight_cap.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::partition {

class Solver {
 public:
  // `topology` is the graph's live one. Both must outlive this object.
  Solver(const graph::Graph& graph, const graph::Topology& topology,
         Examples& examples, std::span<const Target> targets,
         const ExplainOptions& options);

  // A checked plan. It is called again for each fix, with other takers.
  absl::StatusOr<Plan> Solve(const Problem& problem) const;
  // Adds what only the objective knows of `plan`: latency figures, warnings.
  void Annotate(const Plan& plan, Report& report) const;

 private:
  // The fewest partitions, cut to fit the cap.
  absl::StatusOr<Plan> Plain(const Problem& problem) const;
  absl::StatusOr<Plan> Optimise(const Problem& problem) const;
  void WarnOfUnweighed(const Plan& plan, Report& report) const;

  const graph::Graph& graph_;
  const graph::Topology& topology_;
  bool lower_bytes_;
  Values values_;
  std::optional<WeightCap> cap_;
  std::optional<CostModel> cost_model_;
  std::string guesses_;  // What stood in for sizes that the model leaves open.
};

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_SOLVER_H_
