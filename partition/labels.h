// Groups nodes by a number that each carries, such as its partition.

#ifndef KERF_PARTITION_LABELS_H_
#define KERF_PARTITION_LABELS_H_

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "graph/topology.h"

namespace kerf::partition {

// Row i lists, ascending, the places in `labels` that hold i. Negative labels
// are left out. Linear.
inline graph::Rows<graph::NodeId> RowsByLabel(std::span<const int32_t> labels,
                                              int32_t num_labels) {
  graph::Rows<int32_t> rows = {std::vector<int32_t>(labels.size() + 1),
                               {labels.begin(), labels.end()}};
  std::iota(rows.offsets.begin(), rows.offsets.end(), 0);
  return graph::Transpose(rows, num_labels);
}

}  // namespace kerf::partition

#endif  // KERF_PARTITION_LABELS_H_
