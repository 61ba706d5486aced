// Kerf's own inference rules, by family.
//
// libonnx has a rule for nearly every standard operator, and most are used as
// they are. These replace the ones that shape arithmetic passes through, where
// libonnx drops a name, a rank or an element that is knowable. They also
// evaluate tiny tensors. A few more replace rules that can crash.

#ifndef KERF_GRAPH_ONNX_INFER_RULES_H_
#define KERF_GRAPH_ONNX_INFER_RULES_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/onnx/infer/call.h"
#include "graph/onnx/infer/fact.h"

namespace kerf::graph::onnx_reader {

std::span<const NamedRule> SourceRules();       // Constant, Shape, Range.
std::span<const NamedRule> ReshapingRules();    // Reshape, Squeeze, Transpose.
std::span<const NamedRule> SlicingRules();      // Slice, Gather, Concat, Pad.
std::span<const NamedRule> ElementwiseRules();  // Add, Where, Cast.
std::span<const NamedRule> ContractionRules();  // MatMul, Einsum, ReduceSum.
std::span<const NamedRule> WindowRules();       // Conv, MaxPool, Resize, STFT.
std::span<const NamedRule> LayerRules();        // LSTM, Attention, OneHot.
std::span<const NamedRule> SequenceRules();
std::span<const NamedRule> ControlFlowRules();
std::span<const NamedRule> MlRules();  // Of the domain ai.onnx.ml.

// Parts that the rules for ONNX Runtime's own operators share.

// Output 0 has the shape of input 0.
void InferSameShape(Call& call);
// Output 0 has the shape that these inputs broadcast to.
void InferBroadcast(Call& call, std::span<const size_t> inputs);
void InferMatMul(Call& call, const Shape* a, const Shape* b);
// With the attributes of Gemm.
void InferGemm(Call& call, const Shape* a, const Shape* b);
void InferReduce(Call& call);
// Of every `step`th input from `first`, along attribute "axis".
void InferConcat(Call& call, size_t first, size_t step);
void InferGather(Call& call, int64_t axis);
// A convolution of input 0 by `weights`; the attribute channels_last counts.
void InferConv(Call& call, const Shape* weights);
void InferPool(Call& call);
void InferRecurrent(Call& call);

}  // namespace kerf::graph::onnx_reader

#endif  // KERF_GRAPH_ONNX_INFER_RULES_H_
