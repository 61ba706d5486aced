// Prints a model, in the text form, as ONNX Runtime's passes leave it. Tests
// set this beside the real optimiser's output.

#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "accel/runtimes/runtime.h"
#include "base/status_macros.h"
#include "graph/graph.h"
#include "graph/model.h"
#include "graph/rewrite/pass.h"
#include "graph/rewrite/rewritten.h"
#include "graph/text_form.h"
#include "graph/thaw.h"

namespace kerf::runtimes {
namespace {

absl::Status Show(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const graph::Model model, graph::Model::Load(path));
  const graph::Graph graph = Thawed(model.graph()).value_or(model.graph());
  const auto stages = OnnxRuntimePasses(/*groups_quantized=*/true);
  KERF_ASSIGN_OR_RETURN(const rewrite::Rewritten result,
                        Rewrite(graph, stages));
  std::cout << ToText(result.graph);
  return absl::OkStatus();
}

}  // namespace
}  // namespace kerf::runtimes

int main(int argc, char** argv) {
  const absl::Status status = kerf::runtimes::Show(argc == 2 ? argv[1] : "");
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 2;
}
