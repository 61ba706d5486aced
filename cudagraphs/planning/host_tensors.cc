#include "cudagraphs/planning/host_tensors.h"

#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cudagraphs/planning/rules.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::cudagraphs {
namespace {

using graph::Graph;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

bool IsHost(std::string_view device) { return device.starts_with("cpu"); }

bool IsTensor(const Graph& graph, ValueId v) {
  return v != kNoValue && graph.type(v).kind != graph::Type::Kind::kScalar;
}

bool MovesToHost(const Graph& graph, NodeId node) {
  if (!graph.row(node).Has(ops::kMoves)) return false;
  const graph::Attribute* device = graph.FindAttribute(node, "device");
  if (device == nullptr) return graph.op(node).name.starts_with("aten.cpu");
  const auto* name = std::get_if<std::string>(&device->value);
  return name != nullptr && IsHost(*name);
}

// Sets of tensors that must share a device, because a node uses them together.
class Regions {
 public:
  explicit Regions(const Graph& graph) : parent_(graph.num_values()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    for (NodeId n = 0; n < graph.num_nodes(); ++n) {
      if (MovesToHost(graph, n)) continue;
      std::span<const ValueId> reads = graph.reads(n);
      // x.type_as(y) and y.copy_(x) take x from wherever it is.
      const std::string& name = graph.op(n).name;
      if (reads.size() >= 2 && name.starts_with("aten.type_as")) {
        reads = reads.subspan(1);
      } else if (reads.size() >= 2 && graph.row(n).Has(ops::kMoves)) {
        reads = reads.first(1);
      }
      ValueId first = kNoValue;
      for (const auto values : {reads, graph.outputs(n)}) {
        for (const ValueId v : values) {
          if (!IsTensor(graph, v)) continue;
          if (first == kNoValue) first = v;
          parent_[Of(v)] = Of(first);
        }
      }
    }
  }

  ValueId Of(ValueId v) {
    while (parent_[v] != v) v = parent_[v] = parent_[parent_[v]];
    return v;
  }

 private:
  std::vector<ValueId> parent_;
};

}  // namespace

bool NamesADevice(const Graph& graph) {
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    const std::string& device = graph.type(v).device;
    if (!device.empty() && !IsHost(device) && device != "meta") return true;
  }
  return false;
}

std::vector<bool> HostTensors(const Graph& graph, bool devices_named) {
  std::vector<bool> host(graph.num_values());
  if (devices_named) {
    for (ValueId v = 0; v < graph.num_values(); ++v) {
      host[v] = IsTensor(graph, v) && IsHost(graph.type(v).device);
    }
    return host;
  }

  enum class Place : uint8_t { kUnknown, kDevice, kHost };
  Regions regions(graph);
  std::vector<Place> place(graph.num_values());
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    if (graph.producer(v) == graph::kNoNode)
      place[regions.Of(v)] = Place::kDevice;
  }
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (!MovesToHost(graph, n) || graph.inputs(n).empty() ||
        graph.outputs(n).empty()) {
      continue;
    }
    const ValueId from = graph.inputs(n)[0], to = graph.outputs(n)[0];
    if (from == kNoValue || to == kNoValue) continue;
    Place& source = place[regions.Of(from)];
    if (source == Place::kUnknown) source = Place::kDevice;
    Place& target = place[regions.Of(to)];
    if (target != Place::kUnknown) continue;
    target = source == Place::kHost ? Place::kDevice : Place::kHost;
  }
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    host[v] = place[regions.Of(v)] == Place::kHost;
  }
  return host;
}

}  // namespace kerf::cudagraphs
