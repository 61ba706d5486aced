#include "graph/summary.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/style.h"
#include "base/text.h"
#include "google/protobuf/repeated_ptr_field.h"
#include "graph/fingerprint.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/summary.pb.h"
#include "graph/type.h"
#include "graph/walk.h"
#include "graph/weights.h"

namespace kerf::graph {
namespace {

using Values = google::protobuf::RepeatedPtrField<tools::GraphSummary::Value>;
using Cells = std::vector<std::vector<std::string>>;

constexpr size_t kLongestName = 80;

void ListValues(const Graph& graph, std::span<const ValueId> ids,
                Values& values) {
  for (const ValueId id : ids) {
    tools::GraphSummary::Value& value = *values.Add();
    value.set_name(graph.value_name(id));
    value.set_type(ToString(graph.type(id)));
  }
}

void CountOperators(const Graph& model, tools::GraphSummary& summary) {
  std::map<std::string, tools::GraphSummary::Operator> by_name;
  for (const Graph* graph : AllGraphs(model)) {
    std::vector<tools::GraphSummary::Operator*> by_id(graph->num_ops());
    for (OpId op = 0; op < graph->num_ops(); ++op) {
      by_id[op] = &by_name[QualifiedName(graph->op_by_id(op))];
    }
    for (NodeId n = 0; n < graph->num_nodes(); ++n) {
      tools::GraphSummary::Operator& entry = *by_id[graph->op_id(n)];
      entry.set_count(entry.count() + 1);
      if (graph->is_constant_node(n)) entry.set_constant(entry.constant() + 1);
    }
  }
  auto& all = *summary.mutable_operators();
  for (auto& [name, entry] : by_name) {
    entry.set_op(name);
    all.Add(std::move(entry));
  }
  std::stable_sort(
      all.pointer_begin(), all.pointer_end(), [](const auto* a, const auto* b) {
        return a->count() - a->constant() > b->count() - b->constant();
      });
}

void CountNodes(const Graph& graph, tools::GraphSummary& summary) {
  InnerNodeCounter counter;
  int32_t live = 0, unknown = 0;
  int64_t inner = 0;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (graph.is_constant_node(n)) continue;
    ++live;
    inner = SaturatingAdd(inner, counter.Count(graph, n));
    for (const ValueId value : graph.outputs(n)) {
      if (value != kNoValue && !graph.type(value).bytes()) ++unknown;
    }
  }
  summary.set_nodes(graph.num_nodes());
  summary.set_live_nodes(live);
  summary.set_constant_nodes(graph.num_nodes() - live);
  summary.set_inner_nodes(inner);
  summary.set_values_of_unknown_size(unknown);
}

std::string ValueTable(const Values& values) {
  constexpr int kShown = 12;
  Cells cells;
  for (int i = 0; i < std::min(kShown, values.size()); ++i) {
    cells.push_back({Printable(values[i].name(), kLongestName),
                     Printable(values[i].type(), kLongestName)});
  }
  if (values.size() > kShown) {
    cells.push_back(
        {absl::StrCat("and ", WithCommas(values.size() - kShown), " more")});
  }
  return TextTable(cells);
}

}  // namespace

tools::GraphSummary Summarize(const Graph& graph, const std::string& path) {
  tools::GraphSummary summary;
  summary.set_schema_version(1);
  summary.set_file(FileName(path));
  summary.set_name(graph.name());
  summary.set_dialect(DialectName(graph.dialect()));
  summary.set_fingerprint(Fingerprint(graph));
  for (const auto& [domain, version] : graph.opsets()) {
    tools::GraphSummary::Opset& opset = *summary.add_opsets();
    opset.set_domain(domain.empty() ? "ai.onnx" : domain);
    opset.set_version(version);
  }
  ListValues(graph, graph.inputs(), *summary.mutable_inputs());
  ListValues(graph, graph.outputs(), *summary.mutable_outputs());
  CountNodes(graph, summary);
  CountOperators(graph, summary);
  summary.set_weight_bytes(WeightBytes(graph));
  for (const std::string& warning : graph.warnings())
    summary.add_warnings(warning);
  return summary;
}

std::string TextSummary(const tools::GraphSummary& summary,
                        const Style& style) {
  std::string text =
      absl::StrCat(Printable(summary.file()), ": ",
                   style.Bold(absl::StrCat(
                       Counted(summary.nodes(), "node"), ", ",
                       HumanBytes(summary.weight_bytes()), " of weights")),
                   "\n  ", WithCommas(summary.live_nodes()), " live, ",
                   WithCommas(summary.constant_nodes()), " constant");
  if (summary.inner_nodes() > 0) {
    absl::StrAppend(&text, ", and ", WithCommas(summary.inner_nodes()),
                    " more inside them");
  }
  if (summary.values_of_unknown_size() > 0) {
    absl::StrAppend(&text, "; ",
                    Counted(summary.values_of_unknown_size(), "value"),
                    " of unknown size");
  }
  absl::StrAppend(&text, "\n  dialect ", summary.dialect());
  for (const tools::GraphSummary::Opset& opset : summary.opsets()) {
    absl::StrAppend(&text, ", opset ", Printable(opset.domain(), kLongestName),
                    " ", opset.version());
  }
  Cells cells = {{"", "live", "constant"}};
  for (const tools::GraphSummary::Operator& op : summary.operators()) {
    cells.push_back({Printable(op.op(), kLongestName),
                     WithCommas(op.count() - op.constant()),
                     WithCommas(op.constant())});
  }
  absl::StrAppend(&text, "\n\n", style.Bold("Inputs"), "\n",
                  ValueTable(summary.inputs()), "\n", style.Bold("Outputs"),
                  "\n", ValueTable(summary.outputs()), "\n",
                  style.Bold("Operators"), "\n", TextTable(cells, "lrr"));
  for (const std::string& warning : summary.warnings()) {
    absl::StrAppend(&text, style.Yellow("warning: "), Printable(warning), "\n");
  }
  return text;
}

}  // namespace kerf::graph
