#include "base/proto_io.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "base/text.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/message.h"
#include "google/protobuf/text_format.h"

namespace kerf {
namespace {

namespace protobuf = google::protobuf;

// A suggestion for the parser's: Message type "T" has no field named "F".
std::string SuggestField(std::string_view error) {
  const std::vector<std::string_view> parts = absl::StrSplit(error, '"');
  if (parts.size() != 5 || parts[2] != " has no field named ") return "";
  const protobuf::Descriptor* type =
      protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
          parts[1]);
  if (type == nullptr) return "";
  std::vector<std::string> fields;
  fields.reserve(type->field_count());
  for (int i = 0; i < type->field_count(); ++i) {
    fields.emplace_back(type->field(i)->name());
  }
  return DidYouMean(parts[3], fields);
}

std::string Reword(std::string_view error) {
  if (error.starts_with("Interpreting non ascii codepoint")) {
    return "a character outside ASCII, such as a curly quote or a no-break "
           "space; retype it, or put it in straight quotes";
  }
  return absl::StrCat(absl::StripSuffix(error, "."), SuggestField(error));
}

class FirstError : public protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, protobuf::io::ColumnNumber column,
                   absl::string_view message) override {
    if (!text_.empty()) return;
    text_ = absl::StrCat(line + 1, ":", column + 1, ": ", Reword(message));
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace

absl::StatusOr<std::string> ToJson(const protobuf::Message& message) {
  protobuf::json::PrintOptions options;
  options.add_whitespace = true;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  KERF_RETURN_IF_ERROR(
      protobuf::json::MessageToJsonString(message, &json, options));
  return EscapeControls(std::move(json));
}

std::string ToTextproto(const protobuf::Message& message) {
  protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(message, &text);
  return EscapeControls(std::move(text));
}

absl::Status ParseTextproto(std::string_view text, std::string_view source,
                            protobuf::Message& message) {
  constexpr int kDeepest = 100;
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kDeepest);
  if (parser.ParseFromString(text, &message)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(source, ":", error.text()));
}

absl::Status ParseJsonOrTextproto(std::string_view text,
                                  std::string_view source,
                                  protobuf::Message& message) {
  if (!absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
    return ParseTextproto(text, source, message);
  }
  const absl::Status status =
      protobuf::json::JsonStringToMessage(text, &message);
  if (status.ok()) return absl::OkStatus();
  // Protobuf varies the spacing of these messages from run to run on purpose.
  std::string reason(status.message());
  absl::RemoveExtraAsciiWhitespace(&reason);
  return absl::InvalidArgumentError(absl::StrCat(source, ": ", reason));
}

}  // namespace kerf
