// kerf graph: summarises a model, or converts it to one of Kerf's own forms.

#include <unistd.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/output.h"
#include "base/status_macros.h"
#include "graph/graph.h"
#include "graph/load.h"
#include "graph/overrides.h"
#include "graph/proto_form.h"
#include "graph/text_form.h"
#include "tools/cli/style.h"
#include "tools/cli/tool.h"
#include "tools/inspecting/summary.h"
#include "tools/inspecting/summary.pb.h"
#include "tools/planning/model_flags.h"

namespace kerf::tools {
namespace {

struct Request {
  graph::Overrides overrides;
  std::string to, out;
};

absl::Status CheckRequest(cli::Tool& tool, const Request& request) {
  if (request.to.empty() && !request.out.empty()) {
    return absl::InvalidArgumentError(
        "--out is for a conversion; add --to=text or --to=proto");
  }
  if (!request.to.empty() && tool.flags().WasGiven("format")) {
    return absl::InvalidArgumentError(
        "--format is for the summary; leave it out, or leave out --to");
  }
  if (request.to == "proto" && request.out.empty() &&
      isatty(STDOUT_FILENO) == 1) {
    return absl::InvalidArgumentError("the proto is binary; give --out=FILE");
  }
  return absl::OkStatus();
}

absl::Status Run(cli::Tool& tool, const Request& request,
                 const std::string& model) {
  KERF_RETURN_IF_ERROR(CheckRequest(tool, request));
  std::vector<std::string> files;
  KERF_ASSIGN_OR_RETURN(const graph::Graph graph,
                        graph::LoadGraph(model, request.overrides, files));
  KERF_RETURN_IF_ERROR(tool.Protect(files));
  if (request.to.empty()) {
    const GraphSummary summary = Summarize(graph, model);
    return tool.Print(summary, [&](const cli::Style& style) {
      return TextSummary(summary, style);
    });
  }
  std::string bytes;
  if (request.to == "text") {
    bytes = ToText(graph);
  } else if (!ToProto(graph).SerializeToString(&bytes)) {
    return absl::ResourceExhaustedError(
        "the graph is over a proto's 2 GiB; use --to=text");
  }
  return request.out.empty() || request.out == "-" ||
                 request.out == "/dev/stdout"
             ? cli::WriteStdout(bytes)
             : WriteOutputFile(request.out, bytes, tool.sources());
}

}  // namespace
}  // namespace kerf::tools

int main(int argc, char** argv) {
  kerf::cli::Tool tool({
      .name = "graph",
      .summary =
          "Summarises a model, or converts it to a weightless form that every "
          "planning tool reads.",
      .arguments = "MODEL",
      .min_arguments = 1,
      .max_arguments = 1,
      .examples = {"model.onnx --dim=batch=1", "model.pt2 --to=text",
                   "model.onnx --to=proto --out=model.graph"},
  });
  kerf::tools::Request request;
  kerf::tools::AddModelFlags(tool.flags(), &request.overrides);
  tool.flags().AddChoice("to", "convert instead of summarising",
                         {"text", "proto"}, &request.to);
  tool.flags().AddString("out=FILE", "where to write the conversion (stdout)",
                         &request.out);
  return tool.Main(
      argc, argv,
      [&](const std::vector<std::string>& arguments)
          -> absl::StatusOr<kerf::cli::Outcome> {
        KERF_RETURN_IF_ERROR(kerf::tools::Run(tool, request, arguments[0]));
        return kerf::cli::Outcome::kDone;
      });
}
