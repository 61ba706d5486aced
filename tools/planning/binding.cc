#include "tools/planning/binding.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "graph/graph.h"
#include "graph/overrides.h"
#include "graph/type.h"
#include "graph/walk.h"

namespace kerf::tools {
namespace {

// For a dimension that is not a batch: it survives five halvings, and is within
// the length that common transformers take.
constexpr int64_t kExampleSize = 224;

}  // namespace

Binding::Binding(const graph::Graph& graph, graph::Overrides overrides,
                 Reload reload)
    : dims_(InputDimNames(graph)),
      overrides_(std::move(overrides)),
      num_nodes_(graph.num_nodes()),
      reload_(std::move(reload)) {
  auto& sizes = overrides_.dims;
  for (const std::string& name : dims_) sizes[name] = kExampleSize;
  std::string shape_flags;
  for (const graph::ValueId input : graph.inputs()) {
    graph::Type type = graph.type(input);
    if (!type.shape || type.kind != graph::Type::Kind::kTensor) continue;
    for (graph::Dim& dim : *type.shape) {
      const bool leading = &dim == type.shape->data();
      if (!dim.name.empty()) {
        if (leading) sizes[dim.name] = 1;
      } else if (!dim.is_fixed()) {
        dim.size = leading ? 1 : kExampleSize;
      }
    }
    if (type == graph.type(input)) continue;
    const std::string& name = graph.value_name(input);
    absl::StrAppend(&shape_flags, " ",
                    ShellFlag("shape", name + "=" + ToString(type)));
    overrides_.types[name] = std::move(type);
  }
  for (const std::string& name : dims_) {
    absl::StrAppend(&flags_, " ",
                    ShellFlag("dim", absl::StrCat(name, "=", sizes[name])));
  }
  flags_ += shape_flags;
  if (!shape_flags.empty()) dims_.emplace_back("?");
}

std::string Binding::cause() const {
  if (dims_.empty()) return "";
  return absl::StrCat("dim:", dims_.size() == 1 ? dims_[0] : "*");
}

bool Binding::IsAskedFor(std::span<const std::string> fixed) const {
  const auto has = [&](const std::string& dim) {
    return std::ranges::find(fixed, "dim:" + dim) != fixed.end();
  };
  return !dims_.empty() && (has("*") || std::ranges::all_of(dims_, has));
}

const graph::Graph* Binding::BoundGraph() {
  if (const Reload reload = std::exchange(reload_, nullptr)) {
    absl::StatusOr<graph::Graph> graph = reload(overrides_);
    if (graph.ok() && graph->num_nodes() == num_nodes_) {
      bound_ = *std::move(graph);
    }
  }
  return bound_ ? &*bound_ : nullptr;
}

}  // namespace kerf::tools
