#include "cudagraphs/planning/cuda_kernels.h"

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "accel/profiles/catalog.h"
#include "accel/profiles/cause.h"
#include "accel/profiles/profile.h"
#include "accel/profiles/verdict.h"
#include "accel/runtimes/functions.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"

namespace kerf::cudagraphs {

std::optional<std::string> WhyNoCudaKernel(const graph::Graph& graph,
                                           graph::NodeId node) {
  static const accel::Profile& cuda = *new accel::Profile(
      accel::LoadProfile("ort_cuda", graph::Dialect::kOnnx).value());
  const graph::Op& op = graph.op(node);
  // The runtime deletes or expands these first.
  if (!op.domain.empty() || !graph.row(node).Has(ops::kCore) ||
      op.name == "Identity" || op.name == "Dropout" ||
      runtimes::IsExpandable(op))
    return std::nullopt;
  const accel::Verdict verdict = cuda.Judge(graph, node);
  if (verdict.supported()) return std::nullopt;
  const accel::Failure& why = verdict.failures[0];
  return absl::StrCat(
      "ONNX Runtime has no CUDA kernel for it",
      why.cause.kind == accel::Cause::kOperator ? "" : ": " + why.detail);
}

}  // namespace kerf::cudagraphs
