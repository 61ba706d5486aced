// What each back end says of each node, with bodies, weights and pins weighed.

#ifndef KERF_PARTITION_EXPLAIN_VERDICTS_H_
#define KERF_PARTITION_EXPLAIN_VERDICTS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "accel/profiles/cause.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/explain/policy.h"
#include "partition/explain/view.h"

namespace kerf::partition {

// A reason why a back end refuses a node, or a caveat with which it takes one.
// Nodes that have the same one share it.
struct Remark {
  std::string_view reason;  // As Fallback.reason; empty for a caveat.
  accel::Cause cause;
  std::string op;  // Of the node at fault, which may be an inner one.
  std::string detail;
  std::string change;  // Empty if no fix applies, as for a pin.
};

using RemarkId = int32_t;

// Rows are by the file's nodes, and empty for one that does not run itself. Of
// the constant nodes, most back ends judge only those that dequantise a weight;
// where the back end groups quantised nodes, their readers share their
// failures.
struct Verdicts {
  struct OfBackend {
    graph::Rows<RemarkId> failures;
    graph::Rows<RemarkId> caveats;
  };

  std::vector<Remark> remarks;
  std::vector<OfBackend> backends;
};

// `views` has one for each back end. Linear in the nodes of the graph and of
// its distinct bodies.
Verdicts Judge(std::span<const View> views, const Policy& policy);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_VERDICTS_H_
