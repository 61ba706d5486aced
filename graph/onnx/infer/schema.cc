#include "graph/onnx/infer/schema.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "graph/onnx/infer/call.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/protos.h"
#include "graph/onnx/infer/symbols.h"
#include "onnx/defs/data_type_utils.h"
#include "onnx/defs/schema.h"
#include "onnx/defs/shape_inference.h"
#include "onnx/onnx_pb.h"

// schema_list.inc is made from libonnx's headers: a KERF_SCHEMA line for each.
namespace onnx {
#define KERF_SCHEMA(domain, version, name)                          \
  class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name); \
  template <>                                                       \
  OpSchema                                                          \
  GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name)>();
#include "graph/onnx/infer/schema_list.inc"
#undef KERF_SCHEMA
}  // namespace onnx

namespace kerf::graph::onnx_reader {
namespace {

using onnx::OpSchema;

struct Entry {
  std::string_view domain;
  std::string_view op;
  int64_t version;
  OpSchema (*make)();
};

constexpr std::string_view kOnnx, kOnnxML = "ai.onnx.ml";
constexpr Entry kEntries[] = {
#define KERF_SCHEMA(domain, version, name)                      \
  {k##domain, #name, version,                                   \
   onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME( \
       domain, version, name)>},
#include "graph/onnx/infer/schema_list.inc"
#undef KERF_SCHEMA
};

constexpr int64_t NewestIn(std::string_view domain) {
  int64_t newest = 0;
  for (const Entry& entry : kEntries) {
    if (entry.domain == domain) newest = std::max(newest, entry.version);
  }
  return newest;
}

// Every version of `op`, in every domain.
std::span<const Entry* const> EntriesOf(std::string_view op) {
  static const auto& by_op = *[] {
    auto* index =
        new absl::flat_hash_map<std::string_view, std::vector<const Entry*>>;
    for (const Entry& entry : kEntries) (*index)[entry.op].push_back(&entry);
    return index;
  }();
  const auto found = by_op.find(op);
  if (found == by_op.end()) return {};
  return found->second;
}

// Presents a Call to libonnx. A symbolic dimension goes in as its place in a
// list, and comes out as itself.
class Context : public onnx::InferenceContext {
 public:
  explicit Context(const Call& call)
      : call_(call),
        inputs_(call.inputs.size()),
        data_(call.inputs.size()),
        outputs_(call.outputs.size()) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      ToProto(call.in(i), [&](SymInt dim) { return Spell(dim); }, inputs_[i]);
    }
  }

  Fact Output(size_t i) const {
    return FromProto(outputs_[i], [&](std::string_view name) {
      size_t index = 0;
      const bool ours = name.starts_with(kPrefix) &&
                        absl::SimpleAtoi(name.substr(1), &index) &&
                        index < dims_.size();
      return ours ? dims_[index] : SymInt();
    });
  }

  const onnx::AttributeProto* getAttribute(
      const std::string& name) const override {
    return call_.attribute(name);
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t i) const override {
    const onnx::TypeProto& type = inputs_.at(i);
    return call_.has(i) ? &type : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t i) const override {
    std::unique_ptr<onnx::TensorProto>& tensor = data_.at(i);
    if (tensor == nullptr && call_.in(i).is_evaluated()) {
      tensor = std::make_unique<onnx::TensorProto>();
      if (!ToProto(call_.in(i), *tensor)) tensor = nullptr;
    }
    return tensor.get();
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t i) override { return &outputs_.at(i); }
  onnx::GraphInferencer* getGraphAttributeInferencer(
      const std::string&) override {
    throw std::invalid_argument("Kerf has no rule for its body");
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t) const override {
    return nullptr;
  }
  const onnx::TensorShapeProto* getSymbolicInput(size_t) const override {
    return nullptr;
  }
  std::string getDisplayName() const override { return std::string(call_.op); }

 private:
  static constexpr char kPrefix = '#';

  std::string Spell(SymInt dim) {
    const auto [at, added] = places_.try_emplace(dim, dims_.size());
    if (added) dims_.push_back(dim);
    return absl::StrCat(std::string_view(&kPrefix, 1), at->second);
  }

  const Call& call_;
  std::vector<onnx::TypeProto> inputs_;
  mutable std::vector<std::unique_ptr<onnx::TensorProto>> data_;
  std::vector<onnx::TypeProto> outputs_;
  std::vector<SymInt> dims_;
  absl::flat_hash_map<SymInt, size_t> places_;
};

class LibonnxSchema : public Schema {
 public:
  explicit LibonnxSchema(OpSchema schema) : schema_(std::move(schema)) {
    schema_.Finalize();
    infer_ = schema_.GetTypeAndShapeInferenceFunction();
    for (const OpSchema::FormalParameter& output : schema_.outputs()) {
      output_types_.push_back(SourceOf(output));
    }
    for (const auto& [name, attribute] : schema_.attributes()) {
      attribute_types_[name] = attribute.type;
      if (attribute.required) required_.push_back(name);
    }
    std::ranges::sort(required_);
  }

  std::string Check(const Call& call) const override {
    if (std::cmp_less(call.inputs.size(), schema_.min_input()) ||
        std::cmp_greater(call.inputs.size(), schema_.max_input())) {
      return "it has the wrong number of inputs";
    }
    if (std::cmp_less(call.outputs.size(), schema_.min_output()) ||
        std::cmp_greater(call.outputs.size(), schema_.max_output())) {
      return "it has the wrong number of outputs";
    }
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const auto& input =
          schema_.inputs()[std::min(i, schema_.inputs().size() - 1)];
      if (!call.has(i) && input.GetOption() != OpSchema::Optional) {
        return absl::StrCat("it lacks the input ", input.GetName());
      }
    }
    for (const auto& [name, value] : call.attributes) {
      const auto expected = attribute_types_.find(name);
      if (expected == attribute_types_.end()) {
        if (name.starts_with("__")) continue;  // Reserved for runtimes.
        return absl::StrCat("the operator has no attribute ", name);
      }
      if (value->type() != expected->second) {
        return absl::StrCat("the attribute ", name, " has the wrong type");
      }
    }
    for (const std::string_view name : required_) {
      if (call.attribute(name) == nullptr) {
        return absl::StrCat("it lacks the attribute ", name);
      }
    }
    return "";
  }

  void InferElementTypes(Call& call) const override {
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const TypeSource& source =
          output_types_[std::min(i, output_types_.size() - 1)];
      Fact& out = call.outputs[i];
      out.dtype = source.dtype;
      for (const size_t input : source.inputs) {
        if (out.dtype == 0 && call.in(input).is_tensor()) {
          out.dtype = call.in(input).dtype;
        }
      }
    }
  }

  void Infer(Call& call) const override {
    // libonnx would only throw, which is slow.
    if (call.has(0) && call.in(0).dtype == 0 && call.in(0).exotic == nullptr) {
      return;
    }
    Context context(call);
    try {
      infer_(context);
    } catch (const std::exception& error) {
      return call.Fail(error.what());
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      Fact inferred = context.Output(i);
      if (inferred.is_tensor() && inferred.dtype == 0) {
        inferred.dtype = call.outputs[i].dtype;
      }
      call.outputs[i] = std::move(inferred);
    }
  }

  const OpSchema& definition() const override { return schema_; }

 private:
  // An output has the only element type allowed, or that of some inputs.
  struct TypeSource {
    int32_t dtype = 0;
    std::vector<size_t> inputs;
  };

  TypeSource SourceOf(const OpSchema::FormalParameter& output) const {
    TypeSource source;
    if (output.GetTypes().size() == 1) {
      source.dtype =
          onnx::Utils::DataTypeUtils::ToTypeProto(*output.GetTypes().begin())
              .tensor_type()
              .elem_type();
    }
    for (size_t i = 0; i < schema_.inputs().size(); ++i) {
      const OpSchema::FormalParameter& input = schema_.inputs()[i];
      if (input.GetTypeStr() == output.GetTypeStr() &&
          input.GetIsHomogeneous() && output.GetIsHomogeneous()) {
        source.inputs.push_back(i);
      }
    }
    return source;
  }

  OpSchema schema_;
  onnx::InferenceFunction infer_;
  std::vector<TypeSource> output_types_;
  // The names are schema_'s.
  absl::flat_hash_map<std::string_view, onnx::AttributeProto::AttributeType>
      attribute_types_;
  std::vector<std::string_view> required_;
};

}  // namespace

int64_t NewestOpset(std::string_view domain) {
  constexpr int64_t kNewest = NewestIn(kOnnx);
  return domain == kOnnx ? kNewest : NewestIn(domain);
}

const Schema* Schema::Load(std::string_view domain, std::string_view op,
                           int64_t version) {
  const Entry* best = nullptr;
  for (const Entry* entry : EntriesOf(op)) {
    if (entry->domain == domain && entry->version <= version &&
        (best == nullptr || entry->version > best->version)) {
      best = entry;
    }
  }
  if (best == nullptr) return nullptr;
  static auto& mutex = *new std::mutex;
  static auto& built =
      *new std::array<std::unique_ptr<const Schema>, std::size(kEntries)>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<const Schema>& schema = built[best - kEntries];
  if (schema == nullptr) schema = std::make_unique<LibonnxSchema>(best->make());
  return schema.get();
}

}  // namespace kerf::graph::onnx_reader
