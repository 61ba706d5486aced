#include "partition/cost/node_times.h"

#include <simdjson.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::partition {
namespace {

constexpr int64_t kMaxFileBytes = int64_t{1} << 30;
constexpr double kMaxMicroseconds = 1e15;

absl::Status NoProfile(std::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat(
      why,
      "; give the file that ONNX Runtime writes with "
      "SessionOptions.enable_profiling, after a run on CPUExecutionProvider"));
}

}  // namespace

absl::StatusOr<NodeTimes> NodeTimes::Read(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const std::string text,
                        ReadTextFile(path, kMaxFileBytes));
  simdjson::dom::parser parser;
  simdjson::dom::array events;
  if (parser.parse(text).get(events) != simdjson::SUCCESS) {
    return NoProfile("it is not a whole JSON list of events");
  }

  absl::flat_hash_map<std::string_view, std::vector<double>> runs;
  std::string_view elsewhere;
  for (const simdjson::dom::element event : events) {
    std::string_view name, provider;
    if (event["name"].get(name) != simdjson::SUCCESS ||
        !absl::ConsumeSuffix(&name, "_kernel_time")) {
      continue;
    }
    // Other providers' times cover only the call that starts a kernel.
    if (event["args"]["provider"].get(provider) == simdjson::SUCCESS &&
        provider != "CPUExecutionProvider") {
      elsewhere = provider;
      continue;
    }
    double us = 0;
    if (event["dur"].get(us) != simdjson::SUCCESS || us < 0 ||
        us > kMaxMicroseconds) {
      return NoProfile(absl::StrCat("the event for '", name,
                                    "' has no \"dur\" in microseconds"));
    }
    runs[name].push_back(us);
  }
  if (runs.empty()) {
    return NoProfile(elsewhere.empty()
                         ? "it has no node times"
                         : absl::StrCat("its nodes ran on ", elsewhere));
  }

  NodeTimes times;
  times.file_ = FileName(path);
  for (auto& [name, us] : runs) {
    // The lower of two, since a first run is slow.
    const auto median =
        us.begin() + static_cast<ptrdiff_t>((us.size() - 1) / 2);
    std::ranges::nth_element(us, median);
    times.us_.emplace(name, *median);
  }
  return times;
}

std::vector<std::optional<double>> NodeTimes::For(
    const graph::Graph& graph) const {
  std::vector<graph::NodeId> in_file_order(graph.num_nodes());
  std::iota(in_file_order.begin(), in_file_order.end(), 0);
  std::ranges::sort(in_file_order, {},
                    [&](graph::NodeId n) { return graph.source_index(n); });

  // ONNX Runtime calls an unnamed node by its operator and its place among the
  // nodes other than Constant. That can be what Kerf calls another node, so
  // the spelling that matches more of the graph is tried first.
  std::vector<std::optional<double>> by_name(graph.num_nodes());
  std::vector<std::optional<double>> by_place(graph.num_nodes());
  int64_t place = 0, lead_of_names = 0;
  const auto find = [&](std::string_view name) -> std::optional<double> {
    const auto found = us_.find(name);
    if (found == us_.end()) return std::nullopt;
    return found->second;
  };
  for (const graph::NodeId n : in_file_order) {
    if (graph.op(n).name == "Constant") continue;
    by_name[n] = find(graph.node_name(n));
    by_place[n] = find(absl::StrCat(graph.op(n).name, "_", place++));
    lead_of_names += int{by_name[n].has_value()} - int{by_place[n].has_value()};
  }
  if (lead_of_names < 0) by_name.swap(by_place);
  for (graph::NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (!by_name[n]) by_name[n] = by_place[n];
  }
  return by_name;
}

}  // namespace kerf::partition
