// Makes ONNX models out of parts of one.

#ifndef KERF_GRAPH_ONNX_WRITE_EXTRACT_H_
#define KERF_GRAPH_ONNX_WRITE_EXTRACT_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/graph.h"
#include "graph/onnx/model.h"
#include "graph/onnx/operator_id.h"
#include "graph/onnx/write/part.h"
#include "graph/overrides.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {

class Extractor {
 public:
  // Indexes `model`, which was read under `overrides` and must outlive this
  // object. Linear.
  Extractor(const OnnxModel& model, const Overrides& overrides);

  // Fills the empty `out` with the part, the functions and opsets that it
  // needs, and the model's metadata. Nodes at every depth are sorted, and named
  // as the Graph names them. Weights stay references: see Encode. The time
  // follows the part, not the model.
  void Extract(const Part& part, onnx::ModelProto& out) const;

  // The type that a part declares for `v`: the inferred one, with the file's
  // denotations. An output of the model has at least the file's rank.
  onnx::TypeProto DeclaredType(ValueId v) const;

 private:
  class Job;

  // What the file holds under a top-level value's name.
  struct Stored {
    const onnx::TensorProto* dense = nullptr;
    const onnx::SparseTensorProto* sparse = nullptr;
    const onnx::ValueInfoProto* info = nullptr;
    const onnx::TensorAnnotation* quantization = nullptr;
    bool overridden = false;
  };

  const OnnxModel& model_;
  onnx::ModelProto shell_;  // What every part starts from.
  std::vector<Stored> stored_;
  absl::flat_hash_map<std::string_view, ValueId> ids_;  // By source name.
  absl::flat_hash_map<OperatorId, int32_t> functions_;
};

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_WRITE_EXTRACT_H_
