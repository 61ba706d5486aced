#include "graph/onnx/declarations.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/text.h"
#include "graph/dim_expression.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/protos.h"
#include "graph/onnx/infer/symbols.h"
#include "graph/overrides.h"
#include "graph/type.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph::onnx_reader {
namespace {

// Words for "any size": two dimensions that share one need not be equal.
bool IsPlaceholder(std::string_view name) {
  constexpr std::string_view kWords[] = {"",     "?",       "*",       "-1",
                                         "None", "dynamic", "unknown", "unk"};
  return std::ranges::count(kWords, name) > 0;
}

// libonnx makes these up for dimensions that it cannot infer.
bool IsInvented(std::string_view name) { return name.starts_with("unk__"); }

Type::Kind WithoutOptional(Type::Kind kind) {
  if (kind == Type::Kind::kOptional) return Type::Kind::kTensor;
  return kind == Type::Kind::kOptionalSequence ? Type::Kind::kSequence : kind;
}

// The names that --dim and --shape may use.
class NameCollector {
 public:
  explicit NameCollector(bool with_values) : with_values_(with_values) {}

  void Visit(const onnx::GraphProto& graph, bool top_level) {
    for (const auto& input : graph.input()) Visit(input, top_level);
    for (const auto& output : graph.output()) Visit(output, false);
    for (const auto& value : graph.value_info()) AddDims(value.type(), false);
    for (const auto& weight : graph.initializer()) AddValue(weight.name());
    for (const auto& weight : graph.sparse_initializer()) {
      AddValue(weight.values().name());
    }
    for (const onnx::NodeProto& node : graph.node()) {
      for (const std::string& output : node.output()) AddValue(output);
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) Visit(attribute.g(), false);
      }
    }
  }

  std::vector<std::string> dims, values;

 private:
  void Visit(const onnx::ValueInfoProto& value, bool is_model_input) {
    AddValue(value.name());
    AddDims(value.type(), is_model_input);
  }

  void AddValue(const std::string& name) {
    if (with_values_ && !name.empty()) values.push_back(AsName(name));
  }

  void AddDim(std::string_view name) {
    if (seen_.emplace(name).second) dims.push_back(AsName(name));
  }

  void AddDims(const onnx::TypeProto& type, bool is_model_input) {
    FromProto(type, [&](const std::string& name) {
      if (name.empty() || seen_.contains(name) ||
          (!is_model_input && (IsInvented(name) || IsPlaceholder(name)))) {
        return SymInt();
      }
      AddDim(name);
      if (name.find_first_of("+*") != std::string::npos) {
        for (const std::string_view part : DimExpression(name).symbols())
          AddDim(part);
      }
      return SymInt();
    });
  }

  const bool with_values_;
  absl::flat_hash_set<std::string> seen_;
};

}  // namespace

bool MentionsPlaceholder(std::string_view name) {
  return std::ranges::any_of(DimExpression(name).symbols(), IsPlaceholder);
}

absl::Status CheckOverrideNames(const onnx::ModelProto& model,
                                const Overrides& overrides) {
  if (overrides.dims.empty() && overrides.types.empty()) {
    return absl::OkStatus();
  }
  NameCollector names(/*with_values=*/!overrides.types.empty());
  names.Visit(model.graph(), /*top_level=*/true);
  return overrides.CheckNames(names.dims, names.values);
}

Fact Declarations::Input(const onnx::ValueInfoProto& input) {
  Fact fact = FromProto(input.type(), [&](const std::string& name) -> SymInt {
    dynamic_inputs_ = true;
    if (!name.empty()) input_dims_.insert(name);
    if (const std::optional<int64_t> size = overrides_.SizeOf(name))
      return *size;
    if (!IsPlaceholder(name)) return symbols_.Named(name);
    return name.size() > 2 ? symbols_.Fresh(name) : SymInt();
  });
  dynamic_inputs_ |= !fact.is_static();
  return fact;
}

// `declared` has only the sizes that the file states as numbers.
bool Declarations::NoteConflict(const Fact& declared, const Fact& actual) {
  if (!declared.shape || !actual.shape) return false;
  if (declared.shape->size() != actual.shape->size()) {
    deserved_ = Trust::kElementTypes;
    return true;
  }
  for (size_t i = 0; i < actual.shape->size(); ++i) {
    const SymInt said = (*declared.shape)[i], is = (*actual.shape)[i];
    if (said.is_fixed() && said != is &&
        (is.is_fixed() || input_dims_.contains(symbols_.Name(is)))) {
      deserved_ = std::min(deserved_, Trust::kRanks);
      return true;
    }
  }
  return false;
}

void Declarations::Refine(const onnx::ValueInfoProto& value, Origin origin,
                          Fact& fact) {
  const Fact declared =
      FromProto(value.type(), [](const std::string&) { return SymInt(); });
  if (declared.is_blank()) return;
  if (fact.is_blank()) fact.exotic = declared.exotic;
  if (fact.kind != declared.kind) {
    if (!fact.is_blank() &&
        WithoutOptional(fact.kind) != WithoutOptional(declared.kind)) {
      return;
    }
    fact.kind = declared.kind;
    fact.elements = nullptr;
    fact.items = nullptr;
  }
  if (fact.dtype == 0) fact.dtype = declared.dtype;

  origin.limit = std::min(origin.limit, trust_);
  if (!declared.shape) return;
  if (origin.top_level && NoteConflict(declared, fact)) {
    if (first_stale_.empty()) first_stale_ = value.name();
    return;
  }
  if (!fact.shape && origin.limit >= Trust::kRanks) {
    used_ = std::max(used_, Trust::kRanks);
    fact.shape.emplace(declared.shape->size());
  }
  if (fact.shape && fact.shape->size() == declared.shape->size() &&
      !fact.is_static()) {
    FillSizes(value.type(), declared, origin, fact);
  }
}

void Declarations::FillSizes(const onnx::TypeProto& type, const Fact& declared,
                             Origin origin, Fact& fact) {
  // In a model with dynamic inputs, a wholly fixed shape is most likely that of
  // the example which it was traced with.
  const bool all_fixed =
      std::ranges::all_of(*declared.shape, &SymInt::is_fixed);
  const bool believed = fact.obscure && origin.limit == Trust::kSizes &&
                        !(dynamic_inputs_ && all_fixed && !fact.constant);
  const Fact named = FromProto(type, [&](const std::string& name) -> SymInt {
    if (IsPlaceholder(name)) return {};
    const std::optional<int64_t> size = overrides_.SizeOf(name);
    if (input_dims_.contains(name) ||
        (size && !overrides_.dims.contains(AsName(name)))) {
      if (!believed) return {};
      return size ? *size : symbols_.Named(name);
    }
    // The name is this value's own, as for a count of detections.
    if (IsInvented(name)) return {};
    if (size) return *size;
    return origin.top_level ? symbols_.Fresh(name) : SymInt();
  });
  for (size_t i = 0; i < fact.shape->size(); ++i) {
    SymInt& dim = (*fact.shape)[i];
    const SymInt said = (*named.shape)[i];
    const bool is_number = (*declared.shape)[i].is_fixed();
    if (dim.is_fixed() || !said.is_known() || (is_number && !believed))
      continue;
    const std::string_view name = symbols_.Name(dim);
    if (name.empty() || (said.is_fixed() && !input_dims_.contains(name))) {
      dim = said;
      if (believed) used_ = Trust::kSizes;
    }
  }
}

void Declarations::Override(std::string_view name, Fact& fact) {
  if (overrides_.types.empty()) return;
  const auto found = overrides_.types.find(AsName(name));
  if (found == overrides_.types.end()) return;
  const Type& type = found->second;
  Fact given = {
      .kind = type.kind == Type::Kind::kTensor ? fact.kind : type.kind,
      .dtype = type.dtype == DType::kUnknown ? fact.dtype
                                             : static_cast<int32_t>(type.dtype),
      .shape = fact.shape,
      .constant = fact.constant};
  if (type.shape && type.shape->size() <= kMaxRank) {
    Shape& shape = given.shape.emplace();
    for (const Dim& dim : *type.shape) {
      const std::optional<int64_t> size =
          dim.is_fixed() ? dim.size : overrides_.SizeOf(dim.name);
      dynamic_inputs_ |= !dim.is_fixed();
      if (!dim.name.empty()) input_dims_.insert(dim.name);
      shape.push_back(size               ? *size
                      : dim.name.empty() ? SymInt()
                                         : symbols_.Named(dim.name));
    }
  }
  NoteConflict(fact, given);
  if (given.kind != fact.kind || given.dtype != fact.dtype ||
      given.shape != fact.shape) {
    fact = given;
  }
}

std::optional<Trust> Declarations::lower_trust() const {
  if (used_ > deserved_) return deserved_;
  return std::nullopt;
}

}  // namespace kerf::graph::onnx_reader
