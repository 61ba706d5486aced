#include "partition/cost/cost_model.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/profiles/profile.pb.h"
#include "base/suggest.h"
#include "base/text.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "partition/cost/figures.h"
#include "partition/cost/node_times.h"
#include "partition/cost/shapes.h"
#include "partition/cost/sizes.h"
#include "partition/cost/work.h"
#include "partition/objectives/costs.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::partition {
namespace {

using graph::NodeId;

// A device is no faster at a few integers than the host is, and the host has to
// wait for them before it can size the next tensor.
constexpr double kShapeMathPenaltyUs = 1;

// To the nanosecond, which keeps the order of any two.
double Rounded(double us) { return std::round(us * 1000) / 1000; }

}  // namespace

CostModel::CostModel(const graph::Graph& graph, const NominalShapes& shapes,
                     std::span<const accel::ProfileProto* const> backends,
                     std::span<const FigureOverride> overrides,
                     const NodeTimes* measured)
    : graph_(graph), is_measured_(graph.num_nodes()) {
  costs_.values = LiveValues(graph, shapes, ShapeReads::kAreFree);
  costs_.is_shape_math = FindShapeMath(graph, shapes);
  const std::vector<Work> work = EstimateWork(graph, shapes);
  const auto times = [&](const accel::DeviceFigures& figures) {
    assumptions_.push_back(DescribeFigures(figures));
    std::vector<double> us(work.size());
    std::ranges::transform(work, us.begin(), [&](const Work& of_node) {
      return Microseconds(of_node, figures);
    });
    return us;
  };

  assumptions_.emplace_back("node times are estimates from shapes");
  costs_.host_us = times(HostFigures(overrides));
  if (measured != nullptr) UseMeasured(*measured);

  std::vector<std::string> owners = {"host"};
  for (const accel::ProfileProto* profile : backends) {
    if (profile != nullptr) {
      owners.push_back(profile->name());
      std::ranges::move(IgnoredFigures(*profile),
                        std::back_inserter(warnings_));
    }
    const accel::DeviceFigures figures = DeviceFiguresOf(profile, overrides);
    std::vector<double> us = times(figures);
    for (NodeId n = 0; n < graph.num_nodes(); ++n) {
      if (!costs_.is_shape_math[n]) continue;
      us[n] = std::max(us[n], costs_.host_us[n] + kShapeMathPenaltyUs);
    }
    costs_.devices.push_back({std::move(us),
                              1e6 / figures.link_bytes_per_second().value(),
                              figures.launch_us().value()});
  }
  std::set<std::string> unknown;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (!graph.is_constant_node(n) && !graph.row(n).Has(ops::kListed) &&
        graph.bodies(n).empty()) {
      unknown.insert(QualifiedName(graph.op(n)));
    }
  }
  if (!unknown.empty()) {
    assumptions_.push_back(
        "unknown operators are costed as one pass over their data: " +
        absl::StrJoin(unknown, ", "));
  }
  for (const FigureOverride& given : overrides) {
    if (given.owner.empty() || std::ranges::count(owners, given.owner) > 0)
      continue;
    warnings_.push_back(absl::StrCat("--figure=", given.owner, ".", given.name,
                                     " is not used, as '", given.owner,
                                     "' is no back end of this plan",
                                     DidYouMean(given.owner, owners)));
  }
}

void CostModel::UseMeasured(const NodeTimes& measured) {
  const std::vector<std::optional<double>> us = measured.For(graph_);
  int64_t live = 0, found = 0;
  for (NodeId n = 0; n < graph_.num_nodes(); ++n) {
    if (graph_.is_constant_node(n)) continue;
    ++live;
    if (const std::optional<double> time = us[n]) {
      ++found;
      is_measured_[n] = 1;
      costs_.host_us[n] = *time;
    }
  }
  const std::string share =
      absl::StrCat(WithCommas(found), " of ", Counted(live, "node"));
  assumptions_[0] = absl::StrCat("host times of ", share, " are measured, in ",
                                 measured.file(),
                                 "; all other times are estimates from shapes");
  if (10 * found < 9 * live) {
    warnings_.push_back(absl::StrCat(
        measured.file(), " has times for only ", share,
        "; profile this model with graph_optimization_level=ORT_DISABLE_ALL, "
        "which keeps its nodes and their names"));
  }
}

void CostModel::Describe(const Plan& plan, Report& report) const {
  const Estimate planned =
      EstimateLatency(costs_, plan.partition_of, plan.backend_of);
  Latency& latency = *report.mutable_latency();
  double host_only_us = 0;
  for (NodeId n = 0; n < graph_.num_nodes(); ++n) {
    if (graph_.is_constant_node(n)) continue;
    host_only_us += costs_.host_us[n];
    if (is_measured_[n]) {
      latency.set_measured_nodes(latency.measured_nodes() + 1);
    } else {
      latency.set_estimated_nodes(latency.estimated_nodes() + 1);
    }
    NodeTime& time = *latency.add_nodes();
    time.set_node(graph_.node_name(n));
    time.set_host_us(Rounded(costs_.host_us[n]));
    time.set_measured(is_measured_[n] != 0);
    if (const PartitionId p = plan.partition_of[n]; p != kNoPartition) {
      time.set_device_us(
          Rounded(costs_.devices[plan.backend_of[p]].node_us[n]));
    }
  }
  latency.set_host_only_us(Rounded(host_only_us));
  latency.set_planned_us(Rounded(planned.total_us()));
  latency.set_offloading_pays(planned.total_us() < host_only_us);
  latency.set_host_us(Rounded(planned.host_us));
  latency.set_device_us(Rounded(planned.device_us));
  latency.set_transfer_us(Rounded(planned.transfer_us));
  latency.set_launch_us(Rounded(planned.launch_us));
  for (const std::string& text : assumptions_) latency.add_assumptions(text);
  for (const std::string& text : warnings_) report.add_warnings(text);
}

}  // namespace kerf::partition
