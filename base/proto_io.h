// The two text encodings of every proto that Kerf prints or reads. What is
// printed cannot steer a terminal.

#ifndef KERF_BASE_PROTO_IO_H_
#define KERF_BASE_PROTO_IO_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message.h"

namespace kerf {

// Indented JSON with proto field names. Empty lists and zeros are printed, an
// unset `optional` field is not, and 64-bit integers are numbers where a double
// holds them exactly.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message);

std::string ToTextproto(const google::protobuf::Message& message);

// Errors start "`source`:LINE:COLUMN: ", and a mistyped field gets a
// suggestion.
absl::Status ParseTextproto(std::string_view text, std::string_view source,
                            google::protobuf::Message& message);

// JSON if `text` starts with a brace, else textproto. Unknown fields are
// errors.
absl::Status ParseJsonOrTextproto(std::string_view text,
                                  std::string_view source,
                                  google::protobuf::Message& message);

}  // namespace kerf

#endif  // KERF_BASE_PROTO_IO_H_
