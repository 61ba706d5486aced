// A plan as it is drawn: a row of steps, and the values that pass between them.

#ifndef KERF_PARTITION_RENDER_SCENE_H_
#define KERF_PARTITION_RENDER_SCENE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::render {

// A partition, or the host's nodes between two partitions.
struct Step {
  partition::PartitionId partition = partition::kNoPartition;
  int backend = partition::kHost;    // An index into the report's.
  std::string title;                 // "Partition 2" or "Host".
  std::vector<graph::NodeId> nodes;  // Ascending.
};

// All the run-time values that one step makes and another reads.
struct Crossing {
  int32_t from = 0, to = 0;
  std::vector<graph::ValueId> values;
  partition::Bytes bytes;
};

inline constexpr int32_t kNoStep = -1;

struct Scene {
  // `report` must be of `graph`, and both must outlive this object. Linear.
  Scene(const graph::Graph& graph, const partition::Report& report);

  graph::NodeId Find(std::string_view name) const;  // Or kNoNode.

  std::vector<Step> steps;     // In run order.
  std::vector<Crossing> cuts;  // By `to`.
  // For each node: kNoStep for a folded constant, and null unless on the host.
  std::vector<int32_t> step_of;
  std::vector<const partition::Fallback*> fallback_of;

 private:
  void PlaceNodes(const graph::Graph& graph, const partition::Report& report);
  void FindCuts(const graph::Graph& graph);

  absl::flat_hash_map<std::string_view, graph::NodeId> by_name_;
};

// "#rrggbb", light enough for black text. The host's is orange.
std::string_view FillColour(int backend);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_SCENE_H_
