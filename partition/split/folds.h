// Finds the inferred sizes that nothing would check at run time.

#ifndef KERF_PARTITION_SPLIT_FOLDS_H_
#define KERF_PARTITION_SPLIT_FOLDS_H_

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/onnx/model.h"
#include "graph/topology.h"
#include "partition/split/placement.h"

namespace kerf::split {

// The values that follow from an input of `placement` whose contents inference
// knew, such as the target of a Reshape. The part may be given other contents.
absl::flat_hash_set<graph::ValueId> SteeredValues(const graph::OnnxModel& model,
                                                  const Placement& placement);

// The folded Shape and Size nodes whose results do not follow from the sizes of
// the model's inputs. They rest on the file's value_info, on a --dim or --shape
// for an inner value, on the sizes in a sequence, on two input dimensions being
// equal as they share a name, or on one of the SteeredValues.
absl::StatusOr<absl::flat_hash_set<graph::NodeId>> UnprovedFolds(
    const graph::OnnxModel& model, const Placement& placement);

}  // namespace kerf::split

#endif  // KERF_PARTITION_SPLIT_FOLDS_H_
