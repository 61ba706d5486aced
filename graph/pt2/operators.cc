#include "graph/pt2/operators.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "graph/graph.h"
#include "graph/op_traits.h"
#include "graph/pt2/program.h"
#include "graph/type.h"

namespace kerf::graph::pt2 {
namespace {

enum Trait : uint8_t {
  kViewsFirst = 1,  // Its outputs may share memory with its first argument.
  kViewsAny = 2,    // The same, with any argument.
  kDraws = 4,       // Unless its arguments switch that off.
  kUpdatesStatistics = 8,
  kWritesAll = 16,
};

// Names less the "aten." or "prims.", and less the "_" of an in-place form.
constexpr std::pair<Trait, std::string_view> kTraits[] = {
    {kViewsFirst,
     "_add_batch_dim _autocast_to_full_precision "
     "_autocast_to_reduced_precision _cast_Byte _cast_Char _cast_Double "
     "_cast_Float _cast_Half _cast_Int _cast_Long _cast_Short _coalesce _conj "
     "_fw_primal _indices _make_dual _neg_view _nested_get_values "
     "_nested_view_from_buffer _nested_view_from_jagged _remove_batch_dim "
     "_reshape_alias _saturate_weight_to_fp16 _sparse_broadcast_to _to_cpu "
     "_unpack_dual _unsafe_view _values adjoint alias alpha_dropout "
     "as_strided atleast_1d atleast_2d atleast_3d broadcast_in_dim "
     "broadcast_tensors broadcast_to cartesian_prod ccol_indices chunk "
     "coalesce col_indices collapse_view conj conj_physical contiguous "
     "crow_indices data dequantize detach diagonal dropout dsplit expand "
     "expand_as feature_alpha_dropout feature_dropout flatten "
     "flatten_dense_tensors hsplit imag indices lift lift_fresh "
     "linalg_diagonal mH mT matrix_H meshgrid moveaxis movedim narrow numpy_T "
     "permute pin_memory positive ravel real reshape reshape_as resolve_conj "
     "resolve_neg row_indices select slice slice_inverse split split_dim "
     "split_with_sizes squeeze sum_to_size swapaxes swapdims t tensor_split "
     "to to_dense to_sparse transpose type_as unbind unflatten "
     "unflatten_dense_tensors unfold unsafe_chunk unsafe_split "
     "unsafe_split_with_sizes unsqueeze values view view_as view_as_complex "
     "view_as_real view_of view_of_dtype vsplit"},
    {kViewsAny,
     "_sparse_coo_tensor_unsafe _sparse_coo_tensor_with_dims_and_tensors "
     "einsum set set_data sparse_coo_tensor"},
    {kDraws,
     "_cudnn_attention_backward _cudnn_attention_forward "
     "_cudnn_init_dropout_state _cudnn_rnn _efficient_attention_forward "
     "_fill_mem_eff_dropout_mask _flash_attention_forward "
     "_flash_attention_forward_no_dropout_inplace _fused_dropout "
     "_fused_sdp_choice _lstm_mps _nested_tensor_softmax_with_shape "
     "_sample_dirichlet _standard_gamma _triton_scaled_dot_attention "
     "alpha_dropout bernoulli binomial cauchy dropout exponential "
     "feature_alpha_dropout feature_dropout geometric gru log_normal lstm "
     "miopen_rnn multinomial native_dropout normal normal_functional poisson "
     "rand rand_like randint randint_like randn randn_like random randperm "
     "rnn_relu rnn_tanh rrelu rrelu_with_noise rrelu_with_noise_functional "
     "uniform"},
    {kUpdatesStatistics,
     "_batch_norm_impl_index _batch_norm_with_update "
     "_fused_moving_avg_obs_fq_helper _native_batch_norm_legit batch_norm "
     "batch_norm_update_stats cudnn_batch_norm fused_moving_avg_obs_fake_quant "
     "instance_norm miopen_batch_norm native_batch_norm"},
    {kWritesAll,
     "_amp_foreach_non_finite_check_and_unscale _amp_update_scale "
     "_cummax_helper _cummin_helper "
     "_flash_attention_forward_no_dropout_inplace "
     "_fused_adagrad _fused_adam _fused_adamw _fused_sgd "
     "_saturate_weight_to_fp16 copy_to rrelu_with_noise set_data"},
};

// Libraries whose operators only compute, unless they are named as in place.
constexpr std::string_view kKnownSpaces[] = {
    "aten",    "math",       "operator",
    "prims",   "pt2e_quant", "quantized_decomposed",
    "torchao", "torchvision"};
// These write nothing, whatever operator they are given to run.
constexpr std::string_view kFunctionalWrappers[] = {
    "auto_functionalized", "auto_functionalized_v2", "out_dtype",
    "with_effects"};
constexpr std::string_view kStatistics[] = {"running_max", "running_mean",
                                            "running_min", "running_var",
                                            "scale",       "zero_point"};
// Any other tensor that an overload takes by keyword is an out= argument.
constexpr std::string_view kReadKeywords[] = {
    "alibi_slopes", "atol",   "bias",    "input",  "lengths",
    "offsets",      "other",  "rtol",    "scales", "self",
    "seqused_k",    "sorter", "spacing", "weight", "zero_points"};

template <typename Names>
bool Has(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != std::ranges::end(names);
}

uint8_t TraitsOf(std::string_view name) {
  static const auto& table = *[] {
    auto* table = new absl::flat_hash_map<std::string_view, uint8_t>;
    for (const auto& [trait, names] : kTraits) {
      for (const std::string_view one : absl::StrSplit(names, ' ')) {
        (*table)[one] |= trait;
      }
    }
    return table;
  }();
  const auto found = table.find(name);
  return found == table.end() ? 0 : found->second;
}

// Absent if the call leaves the argument at its default.
std::optional<bool> IsOn(const Call& call, std::string_view name) {
  const Argument* argument = call.Find(name);
  if (argument == nullptr) return std::nullopt;
  if (!argument->constant) return true;
  if (const auto* n = std::get_if<int64_t>(&*argument->constant))
    return *n != 0;
  if (const auto* x = std::get_if<double>(&*argument->constant)) return *x != 0;
  return true;
}

bool IsTraining(const Call& call, bool otherwise) {
  for (const std::string_view name : {"train", "training", "use_input_stats"}) {
    if (const std::optional<bool> on = IsOn(call, name)) return *on;
  }
  return otherwise;
}

bool Draws(const Call& call, std::string_view name, uint8_t traits) {
  if (name.find("scaled_dot_product") != std::string_view::npos) {
    return IsOn(call, "dropout_p").value_or(false);
  }
  return (traits & kDraws) != 0 && IsOn(call, "dropout_p").value_or(true) &&
         IsOn(call, "dropout").value_or(true) &&
         IsTraining(call, /*otherwise=*/!name.starts_with("rrelu"));
}

// The tensors and objects, not the numbers, of the arguments that pass `test`.
template <typename Test>
std::vector<ValueId> Operands(const Function& function, const Call& call,
                              const Test& test) {
  std::vector<ValueId> operands;
  for (const Argument& argument : call.arguments) {
    if (argument.values.empty() || !test(argument)) continue;
    for (const ValueId v : argument.values) {
      if (v != kNoValue &&
          function.values[v].type.kind != Type::Kind::kScalar) {
        operands.push_back(v);
      }
    }
  }
  return operands;
}

// The sources and the outputs may all be one memory.
void AliasAll(const Call& call, const std::vector<ValueId>& sources,
              Behaviour& behaviour) {
  if (sources.empty()) return;
  for (const std::vector<ValueId>* values : {&sources, &call.outputs}) {
    for (const ValueId v : *values) {
      if (v != kNoValue) behaviour.aliases.emplace_back(v, sources[0]);
    }
  }
}

// Pairs each output with its own source if they are as many; else with all.
void Alias(const Call& call, const std::vector<ValueId>& sources,
           Behaviour& behaviour) {
  if (sources.size() != call.outputs.size()) {
    if (!call.outputs.empty()) AliasAll(call, sources, behaviour);
    return;
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (call.outputs[i] == kNoValue) continue;
    behaviour.aliases.emplace_back(call.outputs[i], sources[i]);
  }
}

// A conversion returns its input only if it has nothing to convert.
bool Converts(const Function& function, const Call& call, ValueId input) {
  if (call.outputs.size() != 1 || call.outputs[0] == kNoValue) return false;
  const Type& from = function.values[input].type;
  const Type& to = function.values[call.outputs[0]].type;
  return from.dtype != to.dtype || from.device != to.device;
}

bool IsAssertion(const Call& call) {
  return call.op.starts_with("aten._assert") ||
         call.op.starts_with("aten.sym_constrain_range");
}

bool ReturnsATensor(const Function& function, const Call& call) {
  return std::ranges::any_of(call.outputs, [&](ValueId v) {
    return v != kNoValue && function.values[v].type.kind != Type::Kind::kScalar;
  });
}

}  // namespace

bool ChecksNoElements(const Call& call) {
  return IsAssertion(call) && !call.op.starts_with("aten._assert_async");
}

Behaviour BehaviourOf(const Function& function, const Call& call,
                      bool decomposed) {
  Behaviour behaviour;
  if (IsAssertion(call) || call.op.starts_with("torch.sym") ||
      call.op.starts_with("torch._sym") || !call.bodies.empty()) {
    return behaviour;
  }
  const std::string_view packet = WithoutOverload(call.op);
  const std::string_view space = packet.substr(0, packet.find('.'));
  const std::string_view overload =
      std::string_view(call.op).substr(packet.size());
  std::string_view name = packet.substr(packet.find('.') + 1);
  const bool in_place = name.starts_with("__")
                            ? name.starts_with("__i") && name != "__invert__"
                            : name.ends_with('_');
  if (in_place && name.ends_with('_')) name.remove_suffix(1);
  const uint8_t traits =
      space == "aten" || space == "prims" ? TraitsOf(name) : 0;

  const auto operands = [&](const auto& test) {
    return Operands(function, call, test);
  };
  const auto any = [](const Argument&) { return true; };
  const auto first = [&](const Argument& a) {
    return &a == call.arguments.data();
  };
  const auto write = [&](const std::vector<ValueId>& values) {
    behaviour.writes.insert(behaviour.writes.end(), values.begin(),
                            values.end());
  };

  if (in_place || (traits & kViewsFirst) != 0) {
    const std::vector<ValueId> self = operands(first);
    const bool copies = (name == "to" || name == "type_as") &&
                        self.size() == 1 && Converts(function, call, self[0]);
    if (!copies) Alias(call, self, behaviour);
    // These two change only what autograd knows.
    if (in_place && name != "detach" && name != "requires_grad") write(self);
  }
  if ((traits & kViewsAny) != 0) {
    const std::vector<ValueId> all = operands(any);
    // An einsum of several tensors always computes.
    if (name != "einsum" || all.size() == 1) AliasAll(call, all, behaviour);
  }
  if (!overload.empty() && overload != ".default") {
    const std::vector<ValueId> out = operands([&](const Argument& a) {
      return a.keyword ? !Has(kReadKeywords, a.name)
                       : overload == ".out" && a.name == "output";
    });
    write(out);
    Alias(call, out, behaviour);
  }
  if ((traits & kUpdatesStatistics) != 0 && IsTraining(call, true)) {
    write(operands([](const Argument& a) { return Has(kStatistics, a.name); }));
  }
  if ((traits & kWritesAll) != 0) write(operands(any));
  behaviour.sequenced = Draws(call, name, traits);

  const bool higher_order = space == "higher_order";
  const bool unknown = higher_order ? !Has(kFunctionalWrappers, name)
                                    : !Has(kKnownSpaces, space);
  // Export keeps the Python functions that enter and leave a mode.
  behaviour.switches = space == "torch" && !ReturnsATensor(function, call);
  // Ranks must make their collectives in one order.
  behaviour.sequenced |= behaviour.switches || (unknown && higher_order) ||
                         absl::StrContains(space, "c10d");

  const bool returns = std::ranges::any_of(
      call.outputs, [](ValueId v) { return v != kNoValue; });
  if (!returns && (unknown || behaviour.writes.empty())) {
    // It is there for its effect.
    behaviour.sequenced = true;
    write(operands(any));
  } else if (unknown && !decomposed) {
    std::vector<ValueId> exposed = operands(any);
    std::erase_if(exposed, [&](ValueId v) {
      return function.values[v].role == Value::Role::kParameter;
    });
    write(exposed);
    if (ReturnsATensor(function, call)) AliasAll(call, exposed, behaviour);
  }
  return behaviour;
}

}  // namespace kerf::graph::pt2
