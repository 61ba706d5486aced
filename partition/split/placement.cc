#include "partition/split/placement.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "accel/profiles/cause.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "graph/fingerprint.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/checker.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::split {
namespace {

using graph::Graph;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;
using partition::kNoPartition;
using partition::PartitionId;

using Index = absl::flat_hash_map<std::string_view, int>;

Index IndexNodes(const Graph& graph) {
  Index index(graph.num_nodes());
  for (NodeId n = 0; n < graph.num_nodes(); ++n) index[graph.node_name(n)] = n;
  return index;
}

Index IndexValues(const Graph& graph) {
  Index index(graph.num_values());
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    index[graph.value_name(v)] = v;
  }
  return index;
}

std::string Suggest(std::string_view typed, const Index& index) {
  std::vector<std::string> names;
  for (const auto& [name, id] : index) names.emplace_back(name);
  std::ranges::sort(names);
  return DidYouMean(typed, names);
}

Placement OnTheHost(const Graph& graph) {
  return {.partition_of = std::vector(graph.num_nodes(), kNoPartition),
          .inputs = {graph.inputs().begin(), graph.inputs().end()},
          .outputs = {graph.outputs().begin(), graph.outputs().end()}};
}

// "the else_branch of 'n' (If)" for the body that defines `name`; else "".
std::string BodyThatHolds(const Graph& graph, std::string_view name,
                          absl::flat_hash_set<const Graph*>& seen) {
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    for (const graph::Body& body : graph.bodies(n)) {
      const Graph& inner = *body.graph;
      if (!seen.insert(&inner).second) continue;
      std::string here = absl::StrCat(
          body.is_function ? "the function " : "the ", body.name, " of node '",
          graph.node_name(n), "' (", graph.op(n).name, ")");
      for (ValueId v = 0; v < inner.num_values(); ++v) {
        if (inner.value_name(v) == name &&
            inner.kind(v) != graph::ValueKind::kCaptured) {
          return here;
        }
      }
      const std::string deeper = BodyThatHolds(inner, name, seen);
      if (!deeper.empty()) return absl::StrCat(deeper, ", in ", here);
    }
  }
  return "";
}

absl::Status NoSuchValue(const Graph& graph, std::string_view flag,
                         std::string_view name, const Index& values) {
  absl::flat_hash_set<const Graph*> seen;
  if (const std::string body = BodyThatHolds(graph, name, seen);
      !body.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        flag, ": '", name, "' is inside ", body,
        ", which moves whole; name a value that goes into or comes out of it"));
  }
  std::string hint = Suggest(name, values);
  const Index nodes = IndexNodes(graph);
  if (const auto node = nodes.find(name); node != nodes.end()) {
    for (const ValueId v : graph.outputs(node->second)) {
      if (v == kNoValue) continue;
      hint = absl::StrCat("; that is a node, which makes '",
                          graph.value_name(v), "'");
      break;
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat(flag, ": the model has no value named '", name, "'", hint));
}

// Each value once, in the order named.
absl::StatusOr<std::vector<ValueId>> FindValues(
    const Graph& graph, std::string_view flag,
    std::span<const std::string> lists) {
  const Index index = IndexValues(graph);
  std::vector<ValueId> values;
  absl::flat_hash_set<ValueId> seen;
  for (const std::string& list : lists) {
    std::vector<std::string_view> names = {list};
    if (!index.contains(list)) names = absl::StrSplit(list, ',');
    for (std::string_view name : names) {
      if (!index.contains(name)) name = absl::StripAsciiWhitespace(name);
      const auto found = index.find(name);
      if (found == index.end()) return NoSuchValue(graph, flag, name, index);
      if (seen.insert(found->second).second) values.push_back(found->second);
    }
  }
  return values;
}

absl::Status CheckCuttable(const Graph& graph, ValueId v) {
  std::string_view fault;
  if (graph.is_constant(v)) {
    fault = "is a constant, which is copied into each stage that reads it";
  } else if (graph.producer(v) == graph::kNoNode) {
    fault = "is an input of the model, so nothing comes before it";
  } else if (std::ranges::all_of(graph.users(v), [&](NodeId user) {
               return graph.is_constant_node(user);
             })) {
    fault = "is read by no node, so nothing comes after it";
  } else {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--at: '", graph.value_name(v), "' ", fault,
                   "; name a value that passes between two nodes"));
}

std::string BackendOf(const partition::Report& plan, PartitionId p) {
  const std::string_view named =
      absl::StripAsciiWhitespace(plan.partitions(p).backend());
  if (absl::EqualsIgnoreCase(named, kHostName)) return std::string(kHostName);
  if (!named.empty()) return std::string(named);
  return plan.backends_size() == 1 ? plan.backends(0).name() : "device";
}

}  // namespace

absl::StatusOr<Placement> PlaceByPlan(const Graph& graph,
                                      const partition::Plan& plan,
                                      const partition::Report& report) {
  if (report.model().fingerprint() != graph::Fingerprint(graph)) {
    return absl::FailedPreconditionError(
        "the plan was made for a different model");
  }
  // Such a plan is for example sizes, which no stage should be tied to.
  for (const std::string& cause : report.assumed_fixed()) {
    if (accel::Cause::Parse(cause).kind != accel::Cause::kDimension) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("--assume_fixed=", cause,
                     " does not say what size the stages are for; give it with "
                     "--dim=NAME=N or --shape='INPUT=[DIMS]'"));
  }
  Placement placement = OnTheHost(graph);
  placement.partition_of = plan.partition_of;
  for (const auto& info : report.partitions())
    placement.backend_of.push_back(info.backend());
  return placement;
}

absl::StatusOr<Placement> PlaceByNames(const Graph& graph,
                                       const partition::Report& plan) {
  const partition::ModelInfo& model = plan.model();
  if (!model.fingerprint().empty() &&
      model.fingerprint() != graph::Fingerprint(graph)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the plan was made for a different model",
        model.file().empty() ? "" : absl::StrCat(" (", model.file(), ")"),
        ", with other nodes or edges; run kerf partition on this one, or "
        "delete the plan's fingerprint to match nodes by name alone"));
  }
  const Index nodes = IndexNodes(graph);
  Placement placement = OnTheHost(graph);
  std::vector<PartitionId>& partition_of = placement.partition_of;
  for (PartitionId p = 0; p < plan.partitions_size(); ++p) {
    placement.backend_of.push_back(BackendOf(plan, p));
    for (const std::string& name : plan.partitions(p).nodes()) {
      const auto found = nodes.find(name);
      if (found == nodes.end()) {
        return absl::InvalidArgumentError(
            absl::StrCat("partition ", p, " has the unknown node '", name,
                         "', which the model lacks", Suggest(name, nodes)));
      }
      if (graph.is_constant_node(found->second)) continue;
      PartitionId& home = partition_of[found->second];
      if (home != kNoPartition) {
        return absl::InvalidArgumentError(
            absl::StrCat("node '", name, "' is placed twice, in partition ",
                         home, " and in partition ", p, "; remove one"));
      }
      home = p;
    }
  }
  for (PartitionId& p : partition_of) {
    if (p != kNoPartition && placement.backend_of[p] == kHostName) {
      p = kNoPartition;
    }
  }
  const partition::Schedule schedule = partition::Check(
      graph::LiveTopology(graph), partition_of, plan.partitions_size());
  if (schedule.ok()) return placement;
  return absl::InvalidArgumentError(absl::StrCat(
      "the partitions form a cycle, so no order can run them: ",
      partition::DescribeCycle(schedule.cycle, partition_of,
                               [&](NodeId n) { return graph.node_name(n); }),
      "; divide a partition, or move the nodes between into it"));
}

absl::StatusOr<Placement> PlaceAtValues(const Graph& graph,
                                        std::span<const std::string> values) {
  KERF_ASSIGN_OR_RETURN(const std::vector<ValueId> cuts,
                        FindValues(graph, "--at", values));
  std::vector<bool> is_cut(graph.num_values());
  for (const ValueId v : cuts) {
    KERF_RETURN_IF_ERROR(CheckCuttable(graph, v));
    is_cut[v] = true;
  }
  // The most cuts on any path from each node onwards.
  std::vector<PartitionId> ahead(graph.num_nodes(), 0);
  PartitionId most = 0;
  for (NodeId n = graph.num_nodes() - 1; n >= 0; --n) {
    if (graph.is_constant_node(n)) continue;
    most = std::max(most, ahead[n]);
    for (const NodeId before : graph.after(n)) {
      ahead[before] = std::max(ahead[before], ahead[n]);
    }
    for (const ValueId v : graph.reads(n)) {
      if (v == kNoValue || graph.producer(v) == graph::kNoNode) continue;
      PartitionId& before = ahead[graph.producer(v)];
      before = std::max(before, ahead[n] + (is_cut[v] ? 1 : 0));
    }
  }
  Placement placement = OnTheHost(graph);
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    placement.partition_of[n] = most - ahead[n];
  }
  placement.backend_of.assign(most + 1, std::string(kHostName));
  return placement;
}

absl::StatusOr<Placement> PlaceBetween(const Graph& graph,
                                       std::span<const std::string> inputs,
                                       std::span<const std::string> outputs) {
  Placement placement = OnTheHost(graph);
  placement.exact_outputs = true;
  placement.exact_inputs = !inputs.empty();
  if (!inputs.empty()) {
    KERF_ASSIGN_OR_RETURN(placement.inputs,
                          FindValues(graph, "--inputs", inputs));
  }
  if (!outputs.empty()) {
    KERF_ASSIGN_OR_RETURN(placement.outputs,
                          FindValues(graph, "--outputs", outputs));
  }
  return placement;
}

}  // namespace kerf::split
