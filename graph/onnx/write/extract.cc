#include "graph/onnx/write/extract.h"

#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "google/protobuf/repeated_ptr_field.h"
#include "graph/graph.h"
#include "graph/onnx/model.h"
#include "graph/onnx/operator_id.h"
#include "graph/onnx/write/part.h"
#include "graph/onnx/write/value_names.h"
#include "graph/ops/nodes.h"
#include "graph/ops/table.h"
#include "graph/overrides.h"
#include "graph/topology.h"
#include "graph/type.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Before this, every initializer must also be listed as an input.
constexpr int64_t kIrWithPlainInitializers = 4;

// As the Graph spells it, so that a manifest and its stages agree.
void Respell(std::string& name) {
  if (!IsValidUtf8(name)) name = AsName(name);
}

const Graph* FindBody(const Graph* graph, NodeId node, bool is_function,
                      std::string_view attribute = "") {
  if (graph == nullptr) return nullptr;
  for (const Body& body : graph->bodies(node)) {
    if (body.is_function != is_function) continue;
    if (is_function || body.name == attribute) return body.graph.get();
  }
  return nullptr;
}

// What a tensor and its axes stand for, such as an image and its channels.
void CopyDenotations(const onnx::TypeProto& from, onnx::TypeProto& to) {
  if (from.has_denotation()) to.set_denotation(from.denotation());
  const auto& dims = from.tensor_type().shape().dim();
  if (dims.size() != to.tensor_type().shape().dim_size()) return;
  for (int i = 0; i < dims.size(); ++i) {
    if (!dims[i].has_denotation()) continue;
    to.mutable_tensor_type()->mutable_shape()->mutable_dim(i)->set_denotation(
        dims[i].denotation());
  }
}

// Takes from `declared` the sizes, or the rank, that `inferred` contradicts,
// as a runtime would refuse them. The rest stay: a Loop of no trips sizes its
// outputs by them.
void KeepWhatHolds(const Type& inferred, onnx::TypeProto& declared) {
  onnx::TypeProto* type = &declared;
  if (type->has_optional_type()) {
    type = type->mutable_optional_type()->mutable_elem_type();
  }
  if (type->has_sequence_type()) {
    type = type->mutable_sequence_type()->mutable_elem_type();
  }
  if (!type->tensor_type().has_shape() || !inferred.shape) return;
  auto& dims = *type->mutable_tensor_type()->mutable_shape()->mutable_dim();
  if (dims.size() != std::ssize(*inferred.shape)) {
    type->mutable_tensor_type()->clear_shape();
    return;
  }
  for (int i = 0; i < dims.size(); ++i) {
    const Dim& dim = (*inferred.shape)[i];
    if (dim.is_fixed() && dims[i].dim_value() != dim.size) {
      dims[i].clear_dim_value();
    }
  }
}

// Sizes in a nested graph are often those of the example that was traced.
void DropStaleSizes(const Graph& body, onnx::GraphProto& proto) {
  absl::flat_hash_map<std::string_view, ValueId> ids;
  for (ValueId v = 0; v < body.num_values(); ++v) ids[body.value_name(v)] = v;
  for (auto* infos : {proto.mutable_input(), proto.mutable_output(),
                      proto.mutable_value_info()}) {
    for (onnx::ValueInfoProto& info : *infos) {
      const auto id = ids.find(info.name());
      if (id == ids.end() || !info.has_type()) continue;
      KeepWhatHolds(body.type(id->second), *info.mutable_type());
    }
  }
}

// All of `model` but its code, weights and training graphs.
onnx::ModelProto Shell(const onnx::ModelProto& model) {
  onnx::ModelProto shell;
  shell.set_ir_version(model.ir_version());
  if (model.has_producer_name()) shell.set_producer_name(model.producer_name());
  if (model.has_producer_version()) {
    shell.set_producer_version(model.producer_version());
  }
  if (model.has_domain()) shell.set_domain(model.domain());
  if (model.has_model_version()) shell.set_model_version(model.model_version());
  if (model.has_doc_string()) shell.set_doc_string(model.doc_string());
  *shell.mutable_metadata_props() = model.metadata_props();
  *shell.mutable_configuration() = model.configuration();

  const onnx::GraphProto& source = model.graph();
  onnx::GraphProto& graph = *shell.mutable_graph();
  graph.set_name(source.name().empty() ? "graph" : source.name());
  if (source.has_doc_string()) graph.set_doc_string(source.doc_string());
  *graph.mutable_metadata_props() = source.metadata_props();
  return shell;
}

}  // namespace

// The extraction of one part. It recurses over nested graphs, whose depth the
// reader has bounded.
class Extractor::Job {
 public:
  Job(const Extractor& extractor, const Part& part, onnx::ModelProto& out)
      : extractor_(extractor),
        model_(extractor.model_),
        graph_(model_.graph()),
        source_(model_.file().model()),
        part_(part),
        out_(out),
        top_(*out.mutable_graph()),
        inputs_(part.inputs.begin(), part.inputs.end()) {}

  void Run() {
    for (const ValueId v : part_.inputs) {
      Declare(v, *top_.add_input());
      Annotate(v);
    }
    for (const ValueId v : part_.outputs) Declare(v, *top_.add_output());
    for (const ValueId v : part_.weights) AddWeight(v);
    for (const ValueId v : part_.literals) AddLiteral(v);
    AddNodes();
    AddQuantizationParameters();
    RenameShadowingOutputs(top_);
    AddFunctions();
    AddOpsets();
  }

 private:
  using Call = std::pair<int32_t, const Graph*>;  // A function, and its body.

  void Declare(ValueId v, onnx::ValueInfoProto& info) const {
    if (const auto* stored = extractor_.stored_[v].info) info = *stored;
    info.set_name(graph_.value_name(v));
    *info.mutable_type() = extractor_.DeclaredType(v);
    if (!part_.unsized.contains(v) || !info.type().tensor_type().has_shape())
      return;
    auto& shape = *info.mutable_type()->mutable_tensor_type()->mutable_shape();
    for (auto& dim : *shape.mutable_dim()) dim.clear_value();
  }

  void Annotate(ValueId v) {
    if (const auto* annotation = extractor_.stored_[v].quantization) {
      *top_.add_quantization_annotation() = *annotation;
    }
  }

  void NameInitializer(ValueId v, onnx::TensorProto& tensor) {
    tensor.set_name(graph_.value_name(v));
    if (source_.ir_version() >= kIrWithPlainInitializers) return;
    onnx::ValueInfoProto& input = *top_.add_input();
    input.set_name(tensor.name());
    onnx::TypeProto::Tensor& type =
        *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(tensor.data_type());
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const int64_t size : tensor.dims()) {
      shape.add_dim()->set_dim_value(size);
    }
  }

  void AddWeight(ValueId v) {
    const Stored& stored = extractor_.stored_[v];
    if (stored.dense != nullptr) {
      NameInitializer(v, *top_.add_initializer() = *stored.dense);
    } else if (stored.sparse != nullptr) {
      onnx::SparseTensorProto& sparse = *top_.add_sparse_initializer();
      sparse = *stored.sparse;
      sparse.mutable_values()->set_name(graph_.value_name(v));
    }
    Annotate(v);
  }

  // An initializer, since a Constant holds no integers before opset 9.
  void AddLiteral(ValueId v) {
    const std::vector<int64_t>& ints = graph_.literal(v)->ints;
    onnx::TensorProto& tensor = *top_.add_initializer();
    tensor.set_data_type(onnx::TensorProto::INT64);
    if (!graph_.row(graph_.producer(v)).Has(ops::kGivesCount)) {
      tensor.add_dims(std::ssize(ints));
    }
    tensor.mutable_int64_data()->Add(ints.begin(), ints.end());
    NameInitializer(v, tensor);
  }

  void AddNodes() {
    const absl::flat_hash_set<ValueId> outputs(part_.outputs.begin(),
                                               part_.outputs.end());
    for (const NodeId n : part_.nodes) {
      onnx::NodeProto& node = *top_.add_node() = model_.node(n);
      RenameValues(node, Respell);
      Tidy(node, &graph_, n);
      for (int i = 0; i < node.output_size(); ++i) {
        const ValueId v = graph_.outputs(n)[i];
        if (v == kNoValue) continue;
        if (inputs_.contains(v)) {
          // The node is here for another of its outputs.
          node.set_output(i, absl::StrCat(node.output(i), "/kerf_unused"));
          continue;
        }
        Annotate(v);
        // The runtime infers the rest, as it does for the whole model.
        const Stored& stored = extractor_.stored_[v];
        if ((stored.info != nullptr || stored.overridden) &&
            graph_.type(v).dtype != DType::kUnknown && !outputs.contains(v) &&
            !part_.unsized.contains(v)) {
          Declare(v, *top_.add_value_info());
        }
      }
    }
  }

  // The weights that annotations name, which no node need read.
  void AddQuantizationParameters() {
    if (top_.quantization_annotation().empty()) return;
    absl::flat_hash_set<ValueId> held = inputs_;
    held.insert(part_.weights.begin(), part_.weights.end());
    // Not by range, as a weight may bring an annotation of its own.
    for (int i = 0; i < top_.quantization_annotation_size(); ++i) {
      for (const onnx::StringStringEntryProto& parameter :
           top_.quantization_annotation(i).quant_parameter_tensor_names()) {
        const auto id = extractor_.ids_.find(parameter.value());
        if (id != extractor_.ids_.end() &&
            graph_.kind(id->second) == ValueKind::kWeight &&
            held.insert(id->second).second) {
          AddWeight(id->second);
        }
      }
    }
  }

  // `graph`, unless it is null, is where the reader put `node`, as `n`.
  void Tidy(onnx::NodeProto& node, const Graph* graph, NodeId n) {
    if (graph != nullptr) node.set_name(graph->node_name(n));
    const std::string_view domain = CanonicalDomain(node.domain());
    domains_.emplace(domain);
    const auto function = extractor_.functions_.find(IdOf(node));
    if (function != extractor_.functions_.end()) {
      const Call call = {function->second, FindBody(graph, n, true)};
      if (called_.insert(call).second) calls_.push_back(call);
    }
    if (domain.empty()) node.clear_domain();
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      Tidy(attribute, FindBody(graph, n, false, attribute.name()));
    }
  }

  void Tidy(onnx::AttributeProto& attribute, const Graph* body) {
    if (attribute.has_g()) Tidy(*attribute.mutable_g(), body);
    for (onnx::GraphProto& g : *attribute.mutable_graphs()) Tidy(g, nullptr);
  }

  void Tidy(onnx::GraphProto& proto, const Graph* body) {
    if (proto.name().empty()) proto.set_name("graph");
    if (body != nullptr) DropStaleSizes(*body, proto);
    Tidy(*proto.mutable_node(), body);
  }

  void Tidy(Nodes& nodes, const Graph* body) {
    if (body != nullptr && body->num_nodes() != nodes.size()) body = nullptr;
    if (body != nullptr && !sorted_) {
      const std::vector<onnx::NodeProto*> listed(nodes.pointer_begin(),
                                                 nodes.pointer_end());
      for (NodeId n = 0; n < body->num_nodes(); ++n) {
        nodes.pointer_begin()[n] = listed[body->source_index(n)];
      }
    }
    for (NodeId n = 0; n < nodes.size(); ++n) Tidy(nodes[n], body, n);
  }

  void AddFunctions() {
    std::map<int32_t, onnx::FunctionProto> in_file_order;
    absl::flat_hash_set<int32_t> sorted;
    while (!calls_.empty()) {
      const auto [index, body] = calls_.back();
      calls_.pop_back();
      // Each call may contradict other declared sizes.
      onnx::FunctionProto& function =
          in_file_order.try_emplace(index, source_.functions(index))
              .first->second;
      sorted_ = body != nullptr && !sorted.insert(index).second;
      RenameValues(function, Respell);
      if (CanonicalDomain(function.domain()).empty()) function.set_domain("");
      for (onnx::OperatorSetIdProto& opset : *function.mutable_opset_import()) {
        if (CanonicalDomain(opset.domain()).empty()) opset.set_domain("");
      }
      Tidy(*function.mutable_node(), body);
      for (onnx::AttributeProto& fallback :
           *function.mutable_attribute_proto()) {
        Tidy(fallback, nullptr);
      }
    }
    for (auto& [index, function] : in_file_order) {
      *out_.add_functions() = std::move(function);
    }
  }

  // Runtimes expand other domains' operators into ai.onnx's, so that stays. So
  // does a second import of a domain, since they may differ on which counts.
  void AddOpsets() {
    domains_.emplace("");
    for (const onnx::OperatorSetIdProto& opset : source_.opset_import()) {
      const std::string_view domain = CanonicalDomain(opset.domain());
      if (!domains_.contains(domain)) continue;
      onnx::OperatorSetIdProto& kept = *out_.add_opset_import();
      kept.set_domain(domain);
      kept.set_version(opset.version());
    }
    // ai.onnx may be left unsaid, but a model must import something.
    if (out_.opset_import().empty()) {
      *out_.mutable_opset_import() = source_.opset_import();
    }
  }

  const Extractor& extractor_;
  const OnnxModel& model_;
  const Graph& graph_;
  const onnx::ModelProto& source_;
  const Part& part_;
  onnx::ModelProto& out_;
  onnx::GraphProto& top_;
  const absl::flat_hash_set<ValueId> inputs_;
  absl::flat_hash_set<std::string> domains_;
  absl::flat_hash_set<Call> called_;
  bool sorted_ = false;  // Whether the nodes at hand have been through Tidy.
  std::vector<Call> calls_;  // Of functions yet to be copied.
};

Extractor::Extractor(const OnnxModel& model, const Overrides& overrides)
    : model_(model),
      shell_(Shell(model.file().model())),
      stored_(model.graph().num_values()) {
  const onnx::ModelProto& source = model.file().model();
  ids_.reserve(stored_.size());
  for (ValueId v = 0; v < std::ssize(stored_); ++v) {
    ids_[model.source_name(v)] = v;
    stored_[v].overridden =
        overrides.types.contains(model.graph().value_name(v));
  }
  Stored unknown;
  const auto at = [&](std::string_view name) -> Stored& {
    const auto found = ids_.find(name);
    return found == ids_.end() ? unknown : stored_[found->second];
  };
  const onnx::GraphProto& graph = source.graph();
  for (const auto& dense : graph.initializer()) at(dense.name()).dense = &dense;
  for (const auto& sparse : graph.sparse_initializer()) {
    at(sparse.values().name()).sparse = &sparse;
  }
  for (const auto* infos :
       {&graph.value_info(), &graph.output(), &graph.input()}) {
    for (const auto& info : *infos) at(info.name()).info = &info;
  }
  for (const auto& annotation : graph.quantization_annotation()) {
    at(annotation.tensor_name()).quantization = &annotation;
  }
  for (int32_t i = 0; i < source.functions_size(); ++i) {
    functions_[IdOf(source.functions(i))] = i;
  }
}

onnx::TypeProto Extractor::DeclaredType(ValueId v) const {
  onnx::TypeProto type = model_.type(v);
  const Stored& stored = stored_[v];
  if (stored.info == nullptr) return type;
  const onnx::TypeProto& said = stored.info->type();
  if (model_.graph().is_output(v) && !stored.overridden &&
      said.tensor_type().has_shape() && type.has_tensor_type() &&
      !type.tensor_type().has_shape()) {
    onnx::TensorShapeProto& shape =
        *type.mutable_tensor_type()->mutable_shape();
    shape = said.tensor_type().shape();
    // These may be the sizes of the example that the model was traced with.
    for (auto& dim : *shape.mutable_dim()) dim.clear_dim_value();
  }
  CopyDenotations(said, type);
  return type;
}

void Extractor::Extract(const Part& part, onnx::ModelProto& out) const {
  out = shell_;
  Job(*this, part, out).Run();
}

}  // namespace kerf::graph
