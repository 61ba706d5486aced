#include "cudagraphs/planning/rules.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "cudagraphs/capture_plan.pb.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::cudagraphs {
namespace {

using graph::Graph;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

const int64_t* IntAttribute(const Graph& graph, NodeId node,
                            std::string_view name) {
  const graph::Attribute* attribute = graph.FindAttribute(node, name);
  return attribute == nullptr ? nullptr
                              : std::get_if<int64_t>(&attribute->value);
}

std::vector<ValueId> GivenInputs(const Graph& graph, NodeId node) {
  std::vector<ValueId> given(graph.inputs(node).begin(),
                             graph.inputs(node).end());
  std::erase(given, kNoValue);
  return given;
}

// A number that is worked out at run time is an input and not an attribute.
bool HasNumberInput(const Graph& graph, NodeId node) {
  return std::ranges::any_of(GivenInputs(graph, node), [&](ValueId v) {
    return graph.type(v).kind == graph::Type::Kind::kScalar;
  });
}

// The indices follow the tensor, and come before `kTrailing` other tensors.
template <size_t kTrailing>
bool HasMask(const Graph& graph, NodeId node) {
  const std::vector<ValueId> given = GivenInputs(graph, node);
  for (size_t i = 1; i + kTrailing < given.size(); ++i) {
    const graph::DType dtype = graph.type(given[i]).dtype;
    if (dtype == graph::DType::kBool || dtype == graph::DType::kUint8) {
      return true;
    }
  }
  return false;
}

bool LacksOutputSize(const Graph& graph, NodeId node) {
  return IntAttribute(graph, node, "output_size") == nullptr &&
         !HasNumberInput(graph, node);
}

bool LacksClasses(const Graph& graph, NodeId node) {
  const int64_t* classes = IntAttribute(graph, node, "num_classes");
  return classes != nullptr ? *classes < 0 : !HasNumberInput(graph, node);
}

// A negative power starts from the inverse.
bool MayInvert(const Graph& graph, NodeId node) {
  const int64_t* power = IntAttribute(graph, node, "n");
  return power == nullptr || *power < 0;
}

// The nuclear and spectral norms of a matrix come from its singular values.
bool NeedsSingularValues(const Graph& graph, NodeId node) {
  const graph::Attribute* order = graph.FindAttribute(node, "ord");
  if (order == nullptr) return false;
  const auto* name = std::get_if<std::string>(&order->value);
  const auto* whole = std::get_if<int64_t>(&order->value);
  const auto* real = std::get_if<double>(&order->value);
  return (name != nullptr && *name == "nuc") ||
         (whole != nullptr && (*whole == 2 || *whole == -2)) ||
         (real != nullptr && (*real == 2 || *real == -2));
}

struct Entry {
  std::string_view ops;  // With an overload, or without for all of them.
  Obstacle rule;
  bool (*only_if)(const Graph&, NodeId) = nullptr;
};

constexpr std::string_view kSized = "the output's size depends on the data";
constexpr std::string_view kMasked = "a boolean mask is counted on the host";

constexpr std::string_view kChecked =
    "the host waits to check the result for errors";

constexpr Entry kEntries[] = {
    {"aten._local_scalar_dense aten.item aten.is_nonzero aten.equal "
     "aten.allclose aten.tensor_split.tensor_indices_or_sections "
     "aten.narrow.Tensor",
     {Break::HOST_SYNC, "the host waits for a value from the GPU"}},
    {"aten._linalg_check_errors aten.cholesky aten.inverse "
     "aten.linalg_cholesky aten.linalg_inv aten.linalg_lu_factor "
     "aten.linalg_solve aten.linalg_ldl_factor",
     {Break::HOST_SYNC, kChecked,
      "use the _ex form, such as torch.linalg.solve_ex"}},
    {"aten._linalg_svd aten.linalg_svd aten.svd aten.linalg_svdvals "
     "aten.linalg_pinv aten.pinverse aten.linalg_matrix_rank aten.linalg_cond "
     "aten.linalg_eig aten.linalg_eigvals aten._linalg_eigvals "
     "aten.linalg_tensorinv aten.linalg_tensorsolve aten.nuclear_norm",
     {Break::HOST_SYNC, kChecked}},
    {"aten.linalg_matrix_power aten.matrix_power",
     {Break::HOST_SYNC, kChecked},
     MayInvert},
    {"aten.linalg_matrix_norm",
     {Break::HOST_SYNC, kChecked},
     NeedsSingularValues},
    {"aten.nonzero aten.nonzero_numpy aten.argwhere aten.where.default",
     {Break::DATA_DEPENDENT_SHAPE, kSized,
      "keep the mask and use torch.where(mask, a, b), or use "
      "torch.nonzero_static"}},
    {"aten.masked_select",
     {Break::DATA_DEPENDENT_SHAPE, kSized,
      "keep the shape, with torch.where(mask, x, 0)"}},
    {"aten.index.Tensor aten._unsafe_index.Tensor",
     {Break::DATA_DEPENDENT_SHAPE, kMasked,
      "write x[mask] as torch.where(mask, x, 0), or index with integers"},
     HasMask<0>},
    {"aten.index_put aten.index_put_ aten._unsafe_index_put "
     "aten._index_put_impl aten._index_put_impl_",
     {Break::DATA_DEPENDENT_SHAPE, kMasked,
      "write x[mask] = v as torch.where(mask, v, x) or x.masked_fill(mask, v)"},
     HasMask<1>},
    {"aten.repeat_interleave.Tensor aten.repeat_interleave.self_Tensor",
     {Break::DATA_DEPENDENT_SHAPE, "the repeats are added up on the host",
      "pass output_size"},
     LacksOutputSize},
    {"aten.one_hot",
     {Break::DATA_DEPENDENT_SHAPE, "the largest class is read on the host",
      "pass num_classes"},
     LacksClasses},
    {"aten.bincount",
     {Break::DATA_DEPENDENT_SHAPE, kSized,
      "add ones into a tensor of fixed length, with index_add"}},
    {"aten._unique aten._unique2 aten.unique_dim aten.unique_consecutive "
     "aten.unique_dim_consecutive Unique",
     {Break::DATA_DEPENDENT_SHAPE, kSized,
      "sort, and mask the elements that equal their neighbour"}},
    {"aten._ctc_loss aten.ctc_loss aten.linalg_lstsq "
     "aten._pack_padded_sequence",
     {Break::DATA_DEPENDENT_SHAPE, kSized}},
    {"higher_order.cond If",
     {Break::CONTROL_FLOW, "the host picks a branch",
      "compute both branches and choose with where"}},
    {"higher_order.while_loop higher_order.while_loop_stack_output Loop Scan",
     {Break::CONTROL_FLOW, "the host decides whether to go round again",
      "unroll a fixed number of passes, or run the body with Kerf's "
      "LoopRunner"}},
    {"prims.device_put MemcpyFromHost MemcpyToHost",
     {Break::DEVICE_COPY, "it copies between devices"}},
    {"aten._fused_moving_avg_obs_fq_helper "
     "aten._fused_moving_avg_obs_fq_helper_functional "
     "aten.fused_moving_avg_obs_fake_quant",
     {Break::UNSAFE_OPERATOR, "torch does not capture quantisation observers",
      "convert the model, so that it has no observers"}},
    {"fbgemm.dense_to_jagged fbgemm.jagged_to_padded_dense "
     "run_and_save_rng_state run_with_rng_state "
     "higher_order.run_and_save_rng_state higher_order.run_with_rng_state "
     "aten._linalg_eigh aten.linalg_eigh aten.linalg_eigvalsh",
     {Break::UNSAFE_OPERATOR, "torch does not capture this operator"}},
    {"aten._assert_scalar aten._print higher_order.print",
     {Break::UNSAFE_OPERATOR, "it acts on the host, which a replay skips",
      "move it out of the model"}},
    {"NonZero Compress",
     {Break::DATA_DEPENDENT_SHAPE, kSized, "keep the mask and use Where"}},
    {"NonMaxSuppression torchvision.nms",
     {Break::DATA_DEPENDENT_SHAPE, kSized,
      "end the model at the boxes and scores, and suppress afterwards"}},
    {"ImageDecoder StringNormalizer StringSplit",
     {Break::DATA_DEPENDENT_SHAPE, kSized, "do this before the model starts"}},
};

}  // namespace

const Obstacle* FindObstacle(const Graph& graph, NodeId node) {
  static const auto& entries = *[] {
    auto* index = new absl::flat_hash_map<std::string_view, const Entry*>;
    for (const Entry& entry : kEntries) {
      for (const std::string_view name : absl::StrSplit(entry.ops, ' ')) {
        (*index)[name] = &entry;
      }
    }
    return index;
  }();
  static constexpr Obstacle kClassical = {
      Break::HOST_TENSOR, "ONNX Runtime runs ai.onnx.ml on the host"};
  const graph::Op& op = graph.op(node);
  if (op.domain == "ai.onnx.ml") return &kClassical;
  if (!op.domain.empty()) return nullptr;
  auto found = entries.find(op.name);
  if (found == entries.end()) {
    found = entries.find(ops::WithoutOverload(op.name));
  }
  if (found == entries.end()) return nullptr;
  const Entry& entry = *found->second;
  return entry.only_if == nullptr || entry.only_if(graph, node) ? &entry.rule
                                                                : nullptr;
}

std::string_view UsualRewrite(Break::Reason reason) {
  switch (reason) {
    case Break::HOST_SYNC:
      return "keep the value in a tensor, and choose with where";
    case Break::HOST_TENSOR:
      return "keep the tensor on the GPU, or do this outside the model";
    case Break::DEVICE_COPY:
      return "copy before the model starts or after it ends";
    case Break::CONTROL_FLOW:
      return "unroll it, or compute every case and choose with where";
    case Break::DATA_DEPENDENT_SHAPE:
      return "pad to a fixed size, and mask the rest";
    case Break::SPLIT_AT:
      return "narrow --split_at if this operator can be captured";
    case Break::TOO_SMALL:
      return "remove a break next to it, or lower --min_nodes";
    case Break::TAINTED:
      return "rewrite the source";
    default:
      return "move it to the start or the end of the model";
  }
}

bool ReducesAll(const Graph& graph, NodeId node) {
  const int64_t* keeps = IntAttribute(graph, node, "noop_with_empty_axes");
  return graph.row(node).Has(ops::kReduces) &&
         GivenInputs(graph, node).size() == 1 &&
         graph.FindAttribute(node, "axes") == nullptr &&
         (keeps == nullptr || *keeps == 0);
}

}  // namespace kerf::cudagraphs
