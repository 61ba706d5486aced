#include "accel/runtimes/runtime.h"

#include <span>
#include <utility>
#include <vector>

#include "accel/runtimes/constants.h"
#include "accel/runtimes/functions.h"
#include "accel/runtimes/gelu.h"
#include "accel/runtimes/layer_norm.h"
#include "accel/runtimes/matmul_add.h"
#include "accel/runtimes/neighbours.h"
#include "accel/runtimes/no_ops.h"
#include "accel/runtimes/qnn_fusions.h"
#include "accel/runtimes/quantize_steps.h"
#include "accel/runtimes/reshapes.h"
#include "accel/runtimes/subexpressions.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/pass.h"

namespace kerf::runtimes {
namespace {

// ONNX Runtime fuses to an operator only in the opsets that have it.
template <int kOpset, void (*kFuse)(rewrite::Draft&)>
void Since(rewrite::Draft& draft) {
  if (draft.opset() >= kOpset) kFuse(draft);
}

}  // namespace

std::vector<std::vector<rewrite::Pass>> OnnxRuntimePasses(
    bool groups_quantized) {
  std::vector<rewrite::Pass> passes = {

      {"no_ops", RemoveNoOps},
      {"pairs", FusePairs},
      {"conv_fusion", FuseIntoConv},
      {"quantize_pairs", MergeQuantizePairs},
      {"common_subexpressions", MergeSubexpressions},
      {"constant_folding", FoldConstants},
      {"matmul_add", FuseMatMulAdd},
      {"reshape_fusion", FuseReshapes},
      {"gelu", Since<20, FuseGelu>},
      {"layer_norm", Since<17, FuseLayerNorm>},
      {"quantize_propagation", PropagateQuantizes}};
  if (groups_quantized)
    passes.insert(passes.begin(), {"unique_dequantize", CopyDequantizes});
  return {std::move(passes), {{kExpansion, ExpandFunctions}}};
}

std::span<const rewrite::Pass> Fusions() {
  static constexpr rewrite::Pass kFusions[] = {
      {"erf_gelu", FuseGeluIfFixed},
      {"spelt_layer_norm", FuseLayerNormIfFixed},
      {"rank6_transpose", FuseRank6Transpose},
      {"integer_matmul", FuseIntegerProduct}};
  return kFusions;
}

}  // namespace kerf::runtimes
