// Turns text as editors save it into UTF-8 with \n line ends: drops a
// byte-order mark, decodes UTF-16 that has one, and converts CRLF and CR.

#ifndef KERF_BASE_TEXT_FILE_H_
#define KERF_BASE_TEXT_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace kerf {

// What is not valid becomes U+FFFD.
std::string DecodeText(std::string_view bytes);

// DecodeText, except that invalid UTF-8 stays, for a parser that passes its
// names through AsName.
std::string DecodeNames(std::string_view bytes);

// ReadFile, then DecodeText.
absl::StatusOr<std::string> ReadTextFile(const std::string& path,
                                         int64_t max_bytes);

// Gives `visit` the lines of ReadTextFile, without their ends, in constant
// memory. A line over 1 MiB is an error.
absl::Status ForEachLine(
    const std::string& path,
    absl::FunctionRef<absl::Status(std::string_view line)> visit);

}  // namespace kerf

#endif  // KERF_BASE_TEXT_FILE_H_
