// The wording of verdicts. Texts name no node or value, so that reports can
// group the nodes that share one.

#ifndef KERF_ACCEL_PROFILES_EXPLAIN_H_
#define KERF_ACCEL_PROFILES_EXPLAIN_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "accel/profiles/evaluate.h"
#include "accel/profiles/rule.h"
#include "accel/profiles/verdict.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

// "opset 9 to 20", "opset 13 or later".
std::string Describe(OpsetRange opsets);

// The model has `opset`, the back end wants `needed`, and `works` is in that.
Failure ExplainOpset(const graph::Op& op, int64_t opset,
                     std::string_view needed, int64_t works, bool profile_wide);

// `test`, the first alternative of `rule`, is false. There is a failure for
// each dimension or dtype to blame, and else just one.
std::vector<Failure> ExplainBreach(const graph::Graph& graph,
                                   graph::NodeId node, const Rule& rule,
                                   const Test& test, const Evaluation& outcome,
                                   bool profile_wide);

// `rule` hangs on `test`, which cannot be decided.
std::string ExplainDoubt(const Rule& rule, const Test& test,
                         const Evaluation& outcome);

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_EXPLAIN_H_
