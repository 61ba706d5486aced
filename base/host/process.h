// Runs short programs side by side, under one deadline and with no shell.

#ifndef KERF_BASE_HOST_PROCESS_H_
#define KERF_BASE_HOST_PROCESS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace kerf {

// A program, then its arguments.
using Command = std::vector<std::string>;

// A program that prints more than this on stdout is ended. Of stderr, this much
// of the end is kept.
inline constexpr size_t kMaxProcessOutput = size_t{1} << 20;

struct ProcessResult {
  enum class End : uint8_t {
    kMissing,     // There is no such program.
    kNotStarted,  // `code` is the errno.
    kExited,      // `code` is the exit status.
    kSignaled,    // `code` is the signal.
    kTimedOut,
    kOverflowed,
  };

  bool succeeded() const { return end == End::kExited && code == 0; }

  // "exited with status 18", "was killed by SIGSEGV".
  std::string Describe() const;

  // `out` as valid UTF-8 with \n line ends.
  std::string Text() const;

  End end = End::kMissing;
  int code = 0;
  std::string out = {};  // Raw bytes, kept however the program ended.
  std::string err = {};
};

// Runs each command, whose program must be a path, with nothing on stdin, and
// returns within 0.3 s of `timeout`. An empty command is kMissing.
//
// Nothing that a command started outlives the call, whether the command exits,
// hangs or leaves its process group, and whether or not this process is
// interrupted or killed. Thread-safe; installs no signal handler.
std::vector<ProcessResult> RunProcesses(std::span<const Command> commands,
                                        absl::Duration timeout);

}  // namespace kerf

#endif  // KERF_BASE_HOST_PROCESS_H_
