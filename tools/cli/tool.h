// What every tool does the same way: help, errors, exit codes and output.
//
//   int main(int argc, char** argv) {
//     cli::Tool tool({.name = "graph", .arguments = "MODEL", ...});
//     tool.flags().AddBool(...);
//     return tool.Main(argc, argv, [&](const auto& arguments) { ... });
//   }

#ifndef KERF_TOOLS_CLI_TOOL_H_
#define KERF_TOOLS_CLI_TOOL_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/output.h"
#include "base/style.h"
#include "google/protobuf/message.h"
#include "tools/cli/flags.h"

namespace kerf::cli {

// How a run that met no error ended; an error exits with 2.
enum class Exit : uint8_t { kDone = 0, kGateFailed = 1 };

struct ToolInfo {
  std::string name;
  std::string summary;    // One sentence.
  std::string arguments;  // As the usage line shows them: "MODEL".
  size_t min_arguments = 0;
  size_t max_arguments = 0;
  std::vector<std::string> examples;       // What follows "kerf NAME ".
  std::vector<std::string> extra_formats;  // Beyond text, json and textproto.
};

class Tool {
 public:
  using Body = absl::FunctionRef<absl::StatusOr<Exit>(
      const std::vector<std::string>& arguments)>;

  // Declares --format.
  explicit Tool(ToolInfo info);
  Tool(const Tool&) = delete;
  Tool& operator=(const Tool&) = delete;

  Flags& flags() { return flags_; }
  const std::string& format() const { return format_; }

  // Moves to the caller's folder under `bazel run`, parses the flags,
  // protects the files that they and the arguments name, runs `body`, and
  // returns the exit code. An error is one line on stderr.
  int Main(int argc, char** argv, Body body);

  // Adds to the files that no output may replace. Fails if standard output is
  // one of them, as after `>> model.onnx`.
  absl::Status Protect(Sources files);
  Sources sources() const { return sources_; }

  // Prints `result` as JSON or textproto, or, in any other format, what `text`
  // returns.
  absl::Status Print(const google::protobuf::Message& result,
                     absl::FunctionRef<std::string(const Style&)> text) const;

  // Prints "kerf NAME: `message`" on stderr, made safe for a terminal.
  void Say(std::string_view message) const;

 private:
  absl::StatusOr<Exit> Run(const std::vector<std::string>& words, Body body);
  std::string Help() const;

  ToolInfo info_;
  Flags flags_;
  std::string format_ = "text";
  std::vector<std::string> sources_;
};

// Only if standard output is a terminal and NO_COLOR is unset or empty.
bool ColorIsWanted();

// Unbuffered, so that a full disk is an error. A closed pipe ends the process
// quietly, by SIGPIPE.
absl::Status WriteStdout(std::string_view text);

}  // namespace kerf::cli

#endif  // KERF_TOOLS_CLI_TOOL_H_
