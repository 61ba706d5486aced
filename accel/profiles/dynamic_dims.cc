#include "accel/profiles/dynamic_dims.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/profiles/evaluate.h"
#include "accel/profiles/rule.h"
#include "accel/profiles/verdict.h"
#include "base/text.h"
#include "graph/data_files.h"
#include "graph/dim_expression.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::accel {
namespace {

constexpr std::string_view kUnnamed = "?";

// These keep the work for one node constant on a graph with countless inputs
// or names; past them, only the advice is less complete.
constexpr size_t kMostInputs = 256;
constexpr size_t kMostNames = 32;
constexpr size_t kMostFlags = 4;

using Names = std::vector<std::string_view>;

bool Contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void AddOnce(Names& names, std::string_view name) {
  if (names.size() < kMostNames && !Contains(names, name)) {
    names.push_back(name);
  }
}

// The dimensions of a graph's inputs that are not fixed.
struct InputDims {
  Names names;
  std::string_view input_with_unnamed;

  explicit InputDims(const graph::Graph& graph) {
    const std::span<const graph::ValueId> inputs = graph.inputs();
    for (const graph::ValueId input :
         inputs.first(std::min(inputs.size(), kMostInputs))) {
      const auto& shape = graph.type(input).shape;
      if (!shape) continue;
      for (const graph::Dim& dim : *shape) {
        if (dim.is_fixed()) continue;
        if (!dim.name.empty()) {
          AddOnce(names, dim.name);
        } else if (input_with_unnamed.empty()) {
          input_with_unnamed = graph.value_name(input);
        }
      }
    }
  }
};

// As shape inference and exporters name what they could not work out.
bool IsMadeUp(std::string_view name) {
  return name.starts_with("unk__") || absl::StrContains(name, "_dim_");
}

std::string DimFlag(std::string_view name) {
  return ShellFlag("dim", absl::StrCat(name, "=SIZE"));
}

std::string ChangeForUnnamed(const InputDims& inputs) {
  std::vector<std::string> flags;
  for (const std::string_view name : inputs.names) {
    flags.push_back(flags.size() < kMostFlags ? DimFlag(name) : "...");
    if (flags.size() > kMostFlags) break;
  }
  if (!inputs.input_with_unnamed.empty()) {
    flags.push_back(
        ShellFlag("shape", absl::StrCat(inputs.input_with_unnamed, "=[DIMS]")));
  }
  if (flags.empty()) {
    return "remove the data-dependent shapes, or state them with "
           "--shape='VALUE=[DIMS]'";
  }
  return absl::StrCat("fix the input shapes with ", absl::StrJoin(flags, " "));
}

class Blame {
 public:
  Blame(const graph::Graph& graph, std::string_view context)
      : graph_(graph), context_(context) {}

  void Add(std::string_view name) {
    if (name.empty()) return Fail(kUnnamed);
    const graph::DimExpression expression(name);
    if ((expression.is_one_word() && !IsMadeUp(name)) ||
        Contains(inputs().names, name)) {
      return Fail(name);
    }
    bool traced = false;
    for (const std::string_view part : expression.symbols()) {
      if (!Contains(inputs().names, part)) continue;
      traced = true;
      Fail(part);
    }
    if (!traced) Fail(kUnnamed);
  }

  std::vector<Failure> Finish() && {
    // A name says more, so it leads.
    std::ranges::stable_partition(failures_, [](const Failure& failure) {
      return failure.cause.subject != kUnnamed;
    });
    return std::move(failures_);
  }

 private:
  const InputDims& inputs() {
    if (!inputs_) inputs_.emplace(graph_);
    return *inputs_;
  }

  void Fail(std::string_view name) {
    if (blamed_.size() == kMostNames || Contains(blamed_, name)) return;
    blamed_.push_back(name);
    Failure& failure = failures_.emplace_back();
    failure.cause = {Cause::kDimension, std::string(name)};
    if (name != kUnnamed) {
      failure.detail = absl::StrCat("dimension ", name, " is not fixed");
      failure.change = absl::StrCat("fix ", name, " with ", DimFlag(name));
    } else {
      const Names& names = inputs().names;
      failure.detail = "an unnamed dimension is not fixed";
      if (!names.empty()) {
        absl::StrAppend(&failure.detail, ", perhaps through ",
                        absl::StrJoin(std::span(names).first(
                                          std::min(names.size(), kMostFlags)),
                                      ", "));
      }
      failure.change = ChangeForUnnamed(inputs());
      if (const std::string_view unread = UnreadConstants(graph_);
          !unread.empty()) {
        failure.change = unread;
      }
    }
    absl::StrAppend(&failure.detail, "; needs static shapes", context_);
  }

  const graph::Graph& graph_;
  const std::string_view context_;
  std::optional<InputDims> inputs_;  // Made on first need.
  Names blamed_;
  std::vector<Failure> failures_;
};

}  // namespace

std::vector<Failure> ExplainDynamicDims(const graph::Graph& graph,
                                        graph::NodeId node,
                                        const Tensors& tensors,
                                        std::string_view context) {
  Blame blame(graph, context);
  ForEachOperand(graph, node, tensors, [&](const Operand& operand) {
    const auto& shape = graph.type(operand.value).shape;
    if (!shape || graph.is_constant(operand.value)) return;
    for (const graph::Dim& dim : *shape) {
      if (!dim.is_fixed()) blame.Add(dim.name);
    }
  });
  return std::move(blame).Finish();
}

}  // namespace kerf::accel
