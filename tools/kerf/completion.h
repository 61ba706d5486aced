// Shell completion.

#ifndef KERF_TOOLS_KERF_COMPLETION_H_
#define KERF_TOOLS_KERF_COMPLETION_H_

#include <span>
#include <string>
#include <string_view>

namespace kerf::tools {

inline constexpr char kCompletionHelp[] =
    "Prints a script that completes commands, flags and their values.\n\n"
    "Usage: kerf completion bash|zsh|fish\n\n"
    "Examples:\n"
    "  source <(kerf completion bash)\n"
    "  kerf completion fish | source\n";

// The script for bash, zsh or fish; empty for any other `shell`. It reads flags
// and their choices from each command's --help, so it cannot fall out of date.
std::string CompletionScript(std::string_view shell,
                             std::span<const std::string> commands);

}  // namespace kerf::tools

#endif  // KERF_TOOLS_KERF_COMPLETION_H_
