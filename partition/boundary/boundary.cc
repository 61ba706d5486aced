#include "partition/boundary/boundary.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/topology.h"
#include "graph/type.h"
#include "partition/labels.h"
#include "partition/plan.h"

namespace kerf::partition {

using graph::Graph;
using graph::kNoValue;
using graph::Rows;
using graph::ValueId;

Crossings FindCrossings(const Graph& graph, const Plan& plan) {
  Crossings crossings;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (graph.is_constant_node(n)) continue;
    const PartitionId home = plan.partition_of[n];
    const auto elsewhere = [&](NodeId user) {
      return plan.partition_of[user] != home && !graph.is_constant_node(user);
    };
    for (const ValueId value : graph.outputs(n)) {
      if (value == kNoValue) continue;
      const bool cut = std::ranges::any_of(graph.users(value), elsewhere);
      if (cut) crossings.cut.push_back(value);
      if (home != kNoPartition && (cut || graph.is_output(value))) {
        crossings.outputs.push_back(value);
      }
    }
  }
  return crossings;
}

Rows<NodeId> Members(const Plan& plan) {
  return RowsByLabel(plan.partition_of, plan.num_partitions());
}

Rows<ValueId> OutsideReads(const Graph& graph, const Plan& plan) {
  const Rows<NodeId> members = Members(plan);
  Rows<ValueId> reads;
  std::vector<PartitionId> last_reader(graph.num_values(), kNoPartition);
  for (PartitionId p = 0; p < members.size(); ++p) {
    for (const NodeId n : members[p]) {
      for (const ValueId value : graph.reads(n)) {
        if (value == kNoValue || last_reader[value] == p) continue;
        last_reader[value] = p;
        const NodeId producer = graph.producer(value);
        if (producer == graph::kNoNode || plan.partition_of[producer] != p) {
          reads.items.push_back(value);
        }
      }
    }
    reads.EndRow();
  }
  return reads;
}

int64_t KnownBytes(const Graph& graph, std::span<const ValueId> values) {
  int64_t sum = 0;
  for (const ValueId value : values) {
    sum = graph::SaturatingAdd(sum, graph.type(value).bytes().value_or(0));
  }
  return sum;
}

}  // namespace kerf::partition
