// Public. Says what part of a model its back ends run, why the rest falls back,
// and which change helps most.
//
//   absl::StatusOr<accel::Profile> qnn =
//       accel::LoadProfile("qnn", model.graph().dialect());
//   const Target mine("mine", [](const graph::Graph& g, graph::NodeId n) {
//     return g.op(n).name == "Conv" ? absl::OkStatus()
//                                   : absl::UnimplementedError("Conv only");
//   });
//   absl::StatusOr<Explanation> answer =
//       Explain(model, {*qnn, mine}, {.min_nodes = 1});
//   std::cout << answer->report.summary().partitions();

#ifndef KERF_PARTITION_EXPLAIN_EXPLAIN_H_
#define KERF_PARTITION_EXPLAIN_EXPLAIN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "graph/model.h"
#include "partition/comparison.pb.h"
#include "partition/explain/options.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::partition {

struct Explanation {
  Plan plan;  // By node id; a Backend is an index into the targets.
  Report report;
};

// `targets` are best first. With none, one called "device" takes what the
// options say. Messages name each option by its flag in `kerf partition`.
// Nearly linear. Thread-safe if the targets' tests are.
absl::StatusOr<Explanation> Explain(const graph::Model& model,
                                    const std::vector<Target>& targets,
                                    const ExplainOptions& options = {});

using Comparison = tools::Comparison;

// Plans for each of `targets` alone.
absl::StatusOr<Comparison> Compare(const graph::Model& model,
                                   const std::vector<Target>& targets,
                                   const ExplainOptions& options = {});

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_EXPLAIN_H_
