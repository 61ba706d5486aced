// kerf graph: summarises a model, or converts it to one of Kerf's own forms.

#include <unistd.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/output.h"
#include "base/status_macros.h"
#include "base/style.h"
#include "graph/graph.h"
#include "graph/model.h"
#include "graph/overrides.h"
#include "graph/proto_form.h"
#include "graph/summary.h"
#include "graph/summary.pb.h"
#include "graph/text_form.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/tool.h"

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
  KERF_ASSIGN_OR_RETURN(const graph::Model loaded,
                        LoadModel(tool, model, request.overrides));
  const graph::Graph& graph = loaded.graph();
  if (request.to.empty()) {
    const GraphSummary summary = Summarize(graph, model);
    return tool.Print(summary, [&](const Style& style) {
      return graph::TextSummary(summary, style);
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
  AddModelFlags(tool.flags(), &request.overrides);
  tool.flags().AddChoice("to", "convert instead of summarising",
                         {"text", "proto"}, &request.to);
  tool.flags().AddString("out=FILE", "where to write the conversion (stdout)",
                         &request.out);
  return tool.Main(
      argc, argv,
      [&](const std::vector<std::string>& arguments)
          -> absl::StatusOr<kerf::cli::Exit> {
        KERF_RETURN_IF_ERROR(kerf::tools::Run(tool, request, arguments[0]));
        return kerf::cli::Exit::kDone;
      });
}
