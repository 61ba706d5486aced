#include "tools/objective/objective.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/profiles/profile.h"
#include "accel/profiles/profile.pb.h"
#include "base/status_macros.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "graph/weights.h"
#include "partition/objectives/bytes.h"
#include "partition/objectives/latency.h"
#include "partition/objectives/values.h"
#include "partition/objectives/weight_cap.h"
#include "partition/partitioner.h"
#include "partition/plan.h"
#include "partition/report.pb.h"
#include "tools/cli/flags.h"
#include "tools/objective/cost_model.h"
#include "tools/objective/figures.h"
#include "tools/objective/node_times.h"
#include "tools/objective/shapes.h"
#include "tools/objective/sizes.h"

namespace kerf::tools {
namespace {

using graph::NodeId;
using partition::Assignment;
using partition::Demotion;
using partition::kNoPartition;
using partition::Plan;
using partition::Problem;

// What stood in for the sizes that the model leaves open; empty if none is.
std::string DescribeGuesses(const NominalShapes& shapes,
                            const partition::Values& values) {
  constexpr size_t kNamed = 4;
  if (std::ranges::none_of(values.all, &partition::Values::Value::is_guess)) {
    return "";
  }
  if (shapes.assumed().empty()) {
    return "values of unknown size were weighed by guesses from their nodes' "
           "inputs; --shape states them";
  }
  std::string sizes;
  for (size_t i = 0; i < std::min(kNamed, shapes.assumed().size()); ++i) {
    const auto& [name, size] = shapes.assumed()[i];
    absl::StrAppend(&sizes, i == 0 ? "" : ", ", name, "=", size);
  }
  return absl::StrCat("values of unknown size were weighed as if ", sizes,
                      shapes.assumed().size() > kNamed ? " and so on" : "",
                      "; --dim gives the real sizes");
}

class ChosenObjective : public Objective {
 public:
  ChosenObjective(const graph::Graph& graph, const graph::Topology& topology,
                  std::span<const accel::ProfileProto* const> backends,
                  const ObjectiveRequest& request)
      : graph_(graph),
        topology_(topology),
        lower_bytes_(request.name == "bytes") {
    if (request.name == "fewest" && !request.max_weight_bytes) return;
    const NominalShapes shapes(graph);
    values_ = LiveValues(graph, shapes, ShapeReads::kCount);
    if (request.name != "fewest") guesses_ = DescribeGuesses(shapes, values_);
    if (request.max_weight_bytes) {
      cap_ = WeightCapOf(graph, *request.max_weight_bytes);
    }
    if (request.name == "latency") {
      cost_model_.emplace(graph, shapes, backends, request.figures,
                          request.node_times.get());
    }
  }

  absl::StatusOr<Plan> Solve(const Problem& problem) const override {
    if (!cap_) return Optimise(problem);
    const std::vector<NodeId> heavy = TooHeavy(topology_, problem, *cap_);
    std::vector<partition::BackendSet> takers(problem.takers.begin(),
                                              problem.takers.end());
    for (const NodeId n : heavy) takers[n] = 0;
    Problem lighter = problem;
    lighter.takers = takers;
    KERF_ASSIGN_OR_RETURN(Plan plan, Optimise(lighter));
    for (const NodeId n : heavy) plan.demotion[n] = Demotion::kTooHeavy;
    return plan;
  }

  void Annotate(const Plan& plan, partition::Report& report) const override {
    if (cost_model_) cost_model_->Describe(plan, report);
    if (!guesses_.empty() && cost_model_) {
      report.mutable_latency()->add_assumptions(guesses_);
    } else if (!guesses_.empty()) {
      report.add_warnings(guesses_);
    }
    if (cap_) WarnOfUnweighed(plan, report);
  }

 private:
  // The fewest partitions, cut to fit the cap.
  absl::StatusOr<Plan> Plain(const Problem& problem) const {
    KERF_ASSIGN_OR_RETURN(Plan plan, partition::Partition(topology_, problem));
    if (!cap_) return plan;
    Assignment capped = ApplyCap(topology_, problem, values_, *cap_,
                                 {plan.partition_of, plan.backend_of});
    for (NodeId n = 0; n < topology_.num_nodes(); ++n) {
      if (capped.partition_of[n] == kNoPartition &&
          plan.partition_of[n] != kNoPartition) {
        plan.demotion[n] = Demotion::kTooSmall;
      }
    }
    return MakePlan(topology_, std::move(capped), std::move(plan.demotion));
  }

  absl::StatusOr<Plan> Optimise(const Problem& problem) const {
    if (cost_model_) {
      return LowerLatency(topology_, problem, cost_model_->costs(),
                          [&](const Problem& part) { return Plain(part); });
    }
    KERF_ASSIGN_OR_RETURN(Plan plan, Plain(problem));
    if (!lower_bytes_) return plan;
    Assignment lower =
        LowerBytes(topology_, problem, values_,
                   {std::move(plan.partition_of), std::move(plan.backend_of)},
                   cap_ ? &*cap_ : nullptr);
    return MakePlan(topology_, std::move(lower), std::move(plan.demotion));
  }

  void WarnOfUnweighed(const Plan& plan, partition::Report& report) const {
    for (NodeId n = 0; n < graph_.num_nodes(); ++n) {
      if (plan.partition_of[n] == kNoPartition) continue;
      for (const graph::ValueId v : graph_.reads(n)) {
        if (v == graph::kNoValue || !graph_.is_constant(v) ||
            graph_.type(v).bytes() || ConstantBytes(graph_, v) > 0) {
          continue;
        }
        report.add_warnings(absl::StrCat(
            "--max_weight_bytes cannot count constants of unknown size, such "
            "as '",
            graph_.value_name(v), "'; --shape states one"));
        return;
      }
    }
  }

  const graph::Graph& graph_;
  const graph::Topology& topology_;
  bool lower_bytes_;
  partition::Values values_;
  std::optional<partition::WeightCap> cap_;
  std::optional<CostModel> cost_model_;
  std::string guesses_;
};

constexpr std::string_view kNames[] = {"fewest", "bytes", "latency"};

}  // namespace

void AddObjectiveFlags(cli::Flags& flags, ObjectiveRequest* request) {
  flags.AddChoice("objective", "what the plan keeps low",
                  {std::begin(kNames), std::end(kNames)}, &request->name);
  flags.AddBytes("max_weight_bytes=SIZE",
                 "the most that one partition holds: 8MiB",
                 &request->max_weight_bytes);
  flags.Add("figure=NAME=VALUE",
            "for latency: launch_us=50, host.peak_ops_per_second=2e11",
            [request](std::string_view text) {
              return ParseFigureOverrides(text, request->figures);
            });
  flags.Add("node_times=FILE", "for latency: ONNX Runtime's profiling JSON",
            [request](std::string_view path) -> absl::Status {
              KERF_ASSIGN_OR_RETURN(NodeTimes times,
                                    NodeTimes::Read(std::string(path)));
              request->node_times =
                  std::make_shared<const NodeTimes>(std::move(times));
              return absl::OkStatus();
            });
}

absl::StatusOr<std::unique_ptr<Objective>> MakeObjective(
    const graph::Graph& graph, const graph::Topology& topology,
    std::span<const accel::Profile* const> backends,
    const ObjectiveRequest& request) {
  if (std::ranges::count(kNames, request.name) == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", request.name, "' is no objective; use fewest, bytes or latency"));
  }
  if (request.name != "latency" &&
      (request.node_times != nullptr || !request.figures.empty())) {
    return absl::InvalidArgumentError(
        absl::StrCat(request.figures.empty() ? "--node_times" : "--figure",
                     " has no effect without --objective=latency"));
  }
  std::vector<const accel::ProfileProto*> protos;
  for (const accel::Profile* profile : backends) {
    protos.push_back(profile == nullptr ? nullptr : &profile->proto());
  }
  return std::make_unique<ChosenObjective>(graph, topology, protos, request);
}

}  // namespace kerf::tools
