// Example sizes for a model's open input dimensions, and the model under them.

#ifndef KERF_TOOLS_PLANNING_BINDING_H_
#define KERF_TOOLS_PLANNING_BINDING_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/overrides.h"

namespace kerf::tools {

// Fixing the inputs' sizes folds shape arithmetic, which only a second reading
// of the model shows. No back end bears on that, so plans can share one of
// these.
class Binding {
 public:
  using Reload =
      std::function<absl::StatusOr<graph::Graph>(const graph::Overrides&)>;

  // `graph` was read with `overrides`; `reload` reads it again with others.
  Binding(const graph::Graph& graph, graph::Overrides overrides,
          Reload reload = nullptr);

  // The open dimensions' names; "?" stands for all unnamed ones.
  const std::vector<std::string>& dims() const { return dims_; }
  // "dim:N", or "dim:*" for several; empty if there is nothing to bind.
  std::string cause() const;
  // Whether the causes `fixed` cover every open dimension, and there is one.
  bool IsAskedFor(std::span<const std::string> fixed) const;

  // The user's overrides, and the example sizes.
  const graph::Overrides& overrides() const { return overrides_; }
  // Those sizes as flags, each after a space.
  const std::string& flags() const { return flags_; }

  // The model under overrides(), read at the first call. Null if it cannot be,
  // or if its nodes are not those of the original.
  const graph::Graph* BoundGraph();

 private:
  std::vector<std::string> dims_;
  graph::Overrides overrides_;
  std::string flags_;
  graph::NodeId num_nodes_;
  Reload reload_;
  std::optional<graph::Graph> bound_;
};

}  // namespace kerf::tools

#endif  // KERF_TOOLS_PLANNING_BINDING_H_
