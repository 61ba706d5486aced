#include "graph/onnx/infer/operator.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "graph/onnx/infer/call.h"
#include "graph/onnx/infer/contrib_rules.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/rules.h"
#include "graph/onnx/infer/schema.h"
#include "graph/onnx/infer/symbols.h"

namespace kerf::graph::onnx_reader {
namespace {

// Of the operators left to libonnx, those whose data decides a size.
constexpr std::string_view kDataDependent[] = {
    "Compress",         "ImageDecoder", "NonMaxSuppression",
    "StringNormalizer", "StringSplit",  "Unique"};

Rule FindOwnRule(std::string_view op) {
  for (const std::span<const NamedRule> family :
       {SourceRules(), ReshapingRules(), SlicingRules(), ElementwiseRules(),
        ContractionRules(), WindowRules(), LayerRules(), SequenceRules(),
        ControlFlowRules()}) {
    if (const Rule rule = FindRule(family, op)) return rule;
  }
  return nullptr;
}

}  // namespace

Operator::Operator(std::string_view domain, std::string_view op,
                   int64_t version)
    : schema_(Schema::Load(domain, op, version)) {
  if (schema_ == nullptr) {
    rule_ = FindContribRule(domain, op);
  } else if (domain.empty()) {
    rule_ = FindOwnRule(op);
    sizes_vary_ = std::ranges::count(kDataDependent, op) > 0;
    is_from_newer_opset_ = version > NewestOpset(domain);
  } else {
    rule_ = FindRule(MlRules(), op);
  }
}

void Operator::Infer(Call& call) const {
  call.sizes_vary = sizes_vary_;
  bool understood = false;
  if (schema_ != nullptr) {
    call.error = schema_->Check(call);
    understood = call.error.empty();
  }
  if (understood) schema_->InferElementTypes(call);
  if (rule_ != nullptr && call.error.empty()) {
    rule_(call);
  } else if (understood) {
    schema_->Infer(call);
  }

  for (Fact& out : call.outputs) {
    if (!out.shape) continue;
    for (const SymInt dim : *out.shape) {
      if (dim.is_fixed() && dim.value() < 0) {
        call.Fail(absl::StrCat("a dimension would be ", dim));
      }
    }
    if (out.shape->size() > kMaxRank) out = TypeOnly(out);
  }
  bool obscure = !understood, from_constants = true, unranked = false;
  for (const Fact* input : call.inputs) {
    if (input == nullptr) continue;
    obscure |= input->obscure;
    from_constants &= input->constant;
    unranked |= input->is_tensor() && !input->shape;
  }
  const bool unsure = !call.error.empty() || (is_from_newer_opset_ && unranked);
  obscure |= unsure && is_from_newer_opset_;
  for (Fact& out : call.outputs) {
    if (unsure) out = TypeOnly(out);
    if (out.is_static()) {
      out.obscure = from_constants && out.tiny_size() && !out.is_evaluated();
    } else {
      out.obscure |= obscure || (!out.shape && rule_ == nullptr);
    }
  }
}

}  // namespace kerf::graph::onnx_reader
