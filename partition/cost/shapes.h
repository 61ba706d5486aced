#ifndef KERF_PARTITION_COST_SHAPES_H_
#define KERF_PARTITION_COST_SHAPES_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::partition {

// For an open dimension that is not a batch: it survives five halvings, and is
// within the length that common transformers take.
inline constexpr int64_t kExampleSize = 224;

// A shape for every value of a graph whose inputs have example sizes. What is
// still open depends on data, and is guessed from the node's inputs; a name
// keeps the size that it got first. Linear. `graph` must outlive this object.
class NominalShapes {
 public:
  explicit NominalShapes(const graph::Graph& graph);

  // These take kNoValue, which has no dimensions and no elements. All figures
  // are finite.
  std::span<const double> dims(graph::ValueId v) const;
  double elements(graph::ValueId v) const;
  double bytes(graph::ValueId v) const;

  const graph::Graph& graph() const { return graph_; }

 private:
  using Dims = absl::InlinedVector<double, 4>;

  void Settle(graph::ValueId v);
  graph::ValueId MainInput(graph::NodeId node) const;
  double GuessDim(graph::NodeId node, int axis, int rank) const;

  const graph::Graph& graph_;
  std::vector<Dims> dims_;
  absl::flat_hash_map<std::string_view, double> named_;
};

// Nonzero for each node that reads only shapes, or makes a few numbers from
// nothing but such results and small constants.
std::vector<uint8_t> FindShapeMath(const graph::Graph& graph,
                                   const NominalShapes& shapes);

// The product of `dims`, kept finite.
double Product(std::span<const double> dims);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_COST_SHAPES_H_
