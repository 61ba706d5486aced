// The latency objective's view of a graph on given devices.

#ifndef KERF_PARTITION_COST_COST_MODEL_H_
#define KERF_PARTITION_COST_COST_MODEL_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "accel/profiles/profile.pb.h"
#include "graph/graph.h"
#include "partition/cost/figures.h"
#include "partition/cost/node_times.h"
#include "partition/cost/shapes.h"
#include "partition/objectives/costs.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::partition {

class CostModel {
 public:
  // `backends` may hold nulls, and `measured` may be null. `graph` must outlive
  // this object.
  CostModel(const graph::Graph& graph, const NominalShapes& shapes,
            std::span<const accel::ProfileProto* const> backends,
            std::span<const FigureOverride> overrides,
            const NodeTimes* measured);

  const Costs& costs() const { return costs_; }

  // Fills report.latency, and warns of what was given and could not be used.
  void Describe(const Plan& plan, Report& report) const;

 private:
  void UseMeasured(const NodeTimes& measured);

  const graph::Graph& graph_;
  Costs costs_;
  std::vector<uint8_t> is_measured_;  // For each node.
  std::vector<std::string> assumptions_, warnings_;
};

}  // namespace kerf::partition

#endif  // KERF_PARTITION_COST_COST_MODEL_H_
