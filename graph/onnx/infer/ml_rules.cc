// Operators of ai.onnx.ml that libonnx leaves without shapes, in some or all of
// their versions.

#include <cstdint>
#include <iterator>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "graph/onnx/infer/call.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/rules.h"
#include "graph/onnx/infer/symbols.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph::onnx_reader {
namespace {

// Input 0 is a matrix with a row for each example, or a vector that is one.
SymInt Examples(const Call& call) {
  const Shape* input = call.shape(0);
  if (input == nullptr || input->empty()) return {};
  return input->size() == 1 ? 1 : input->front();
}

void SetTable(Call& call, SymInt columns) {
  call.SetShape(0, {Examples(call), columns});
}

// Gives output 0 the labels' type and shape. Returns the number of classes.
int64_t InferLabels(Call& call, std::string_view integer_labels) {
  const onnx::AttributeProto* strings = call.attribute("classlabels_strings");
  const bool named = strings != nullptr && !strings->strings().empty();
  call.out().dtype =
      named ? onnx::TensorProto::STRING : onnx::TensorProto::INT64;
  call.SetShape(0, {Examples(call)});
  return named ? strings->strings_size()
               : std::ssize(call.Ints(integer_labels));
}

void InferTreeClassifier(Call& call) {
  call.SetShape(1, {Examples(call), InferLabels(call, "classlabels_int64s")});
}

void InferSvmClassifier(Call& call) {
  const int64_t classes = InferLabels(call, "classlabels_ints");
  // Raw scores are for each class in the standard, and for each pair of classes
  // in ONNX Runtime, which gives a lone pair two.
  const bool agreed =
      !call.Floats("prob_a").empty() || classes == 2 || classes == 3;
  call.SetShape(1, {Examples(call), agreed ? classes : SymInt()});
}

void InferFeatureVectorizer(Call& call) {
  const std::span<const int64_t> widths = call.Ints("inputdimensions");
  const auto add = [&](SymInt a, SymInt b) { return call.symbols.Add(a, b); };
  SetTable(call, std::accumulate(widths.begin(), widths.end(), SymInt(0), add));
}

void InferArrayFeatureExtractor(Call& call) {
  const Shape *input = call.shape(0), *indices = call.shape(1);
  if (input == nullptr || input->empty()) return;
  Shape result = input->size() == 1 ? Shape{1, SymInt()} : *input;
  result.back() = indices == nullptr ? SymInt() : call.Product(*indices);
  call.SetShape(0, std::move(result));
}

constexpr NamedRule kRules[] = {
    {"ArrayFeatureExtractor", InferArrayFeatureExtractor},
    {"Binarizer Imputer Normalizer Scaler", InferSameShape},
    {"FeatureVectorizer", InferFeatureVectorizer},
    {"LinearRegressor", [](Call& c) { SetTable(c, c.Int("targets", 1)); }},
    {"SVMClassifier", InferSvmClassifier},
    {"SVMRegressor", [](Call& c) { SetTable(c, 1); }},
    {"TreeEnsembleClassifier", InferTreeClassifier},
    {"TreeEnsembleRegressor",
     [](Call& c) { SetTable(c, c.IntOrUnknown("n_targets")); }},
};

}  // namespace

std::span<const NamedRule> MlRules() { return kRules; }

}  // namespace kerf::graph::onnx_reader
