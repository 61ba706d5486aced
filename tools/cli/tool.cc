#include "tools/cli/tool.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/output.h"
#include "base/proto_io.h"
#include "base/status_macros.h"
#include "base/style.h"
#include "base/text.h"
#include "base/version.h"
#include "google/protobuf/message.h"

namespace kerf::cli {
namespace {

constexpr int kErrorExit = 2;

absl::Status EnterCallersFolder() {
  constexpr const char* kVariable = "BUILD_WORKING_DIRECTORY";
  const char* folder = std::getenv(kVariable);
  if (folder == nullptr) return absl::OkStatus();
  if (chdir(folder) != 0) return FileError(errno, "enter", folder);
  unsetenv(kVariable);
  return absl::OkStatus();
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

[[noreturn]] void ExitOutOfMemory() {
  constexpr std::string_view kMessage =
      "kerf: out of memory; raise the process's limit or use a smaller input\n";
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kErrorExit);
}

}  // namespace

bool ColorIsWanted() {
  return isatty(STDOUT_FILENO) == 1 && Variable("NO_COLOR").empty() &&
         Variable("TERM") != "dumb";
}

absl::Status WriteStdout(std::string_view text) {
  return WriteAll(STDOUT_FILENO, text, "the output");
}

Tool::Tool(ToolInfo info) : info_(std::move(info)) {
  std::vector<std::string> formats = {"text", "json", "textproto"};
  formats.insert(formats.end(), info_.extra_formats.begin(),
                 info_.extra_formats.end());
  flags_.AddChoice("format", "how to print the result (text)", formats,
                   &format_);
}

std::string Tool::Help() const {
  std::string help =
      absl::StrCat(info_.summary, "\n\nUsage: kerf ", info_.name, " ",
                   info_.arguments, info_.arguments.empty() ? "" : " ",
                   "[FLAGS]\n\n", flags_.Help(), "\nExamples:\n");
  for (const std::string& example : info_.examples) {
    absl::StrAppend(&help, "  kerf ", info_.name, example.empty() ? "" : " ",
                    example, "\n");
  }
  return help;
}

absl::StatusOr<Exit> Tool::Run(const std::vector<std::string>& words,
                               Body body) {
  for (const std::string& word : words) {
    if (word == "--") break;
    if (word != "--help" && word != "-h" && word != "--version") continue;
    KERF_RETURN_IF_ERROR(WriteStdout(
        word == "--version" ? absl::StrCat("kerf ", kVersion, "\n") : Help()));
    return Exit::kDone;
  }
  KERF_RETURN_IF_ERROR(EnterCallersFolder());
  KERF_ASSIGN_OR_RETURN(const std::vector<std::string> arguments,
                        flags_.Parse(words));
  if (arguments.size() < info_.min_arguments) {
    return absl::InvalidArgumentError(
        absl::StrCat("expected ", info_.arguments, "; --help has examples"));
  }
  if (arguments.size() > info_.max_arguments) {
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected argument '", arguments[info_.max_arguments],
                     "'; --help has examples"));
  }
  KERF_RETURN_IF_ERROR(Protect(arguments));
  KERF_RETURN_IF_ERROR(Protect(flags_.files_to_read()));
  return body(arguments);
}

absl::Status Tool::Protect(Sources files) {
  sources_.insert(sources_.end(), files.begin(), files.end());
  return CheckNotASource("/dev/stdout", files);
}

int Tool::Main(int argc, char** argv, Body body) {
  std::set_new_handler(ExitOutOfMemory);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes becomes an error.
  const absl::StatusOr<Exit> outcome = Run({argv + 1, argv + argc}, body);
  if (outcome.ok()) return static_cast<int>(*outcome);
  Say(outcome.status().message());
  return kErrorExit;
}

absl::Status Tool::Print(
    const google::protobuf::Message& result,
    absl::FunctionRef<std::string(const Style&)> text) const {
  if (format_ == "textproto") return WriteStdout(ToTextproto(result));
  if (format_ != "json") return WriteStdout(text(Style{ColorIsWanted()}));
  KERF_ASSIGN_OR_RETURN(const std::string json, ToJson(result));
  return WriteStdout(json);
}

void Tool::Say(std::string_view message) const {
  // A flag that is offered must be whole.
  const size_t longest =
      absl::StrContains(message, " --") ? message.npos : 2000;
  const std::string line = absl::StrCat("kerf ", info_.name, ": ",
                                        Printable(message, longest), "\n");
  WriteAll(STDERR_FILENO, line, "a message").IgnoreError();
}

}  // namespace kerf::cli
