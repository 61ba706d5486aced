#include "partition/render/json.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "simdjson.h"

namespace kerf::render {

struct JsonWriter::Builder : simdjson::builder::string_builder {};

JsonWriter::JsonWriter() : builder_(std::make_unique<Builder>()) {}
JsonWriter::~JsonWriter() = default;

JsonWriter::Builder& JsonWriter::Next() {
  if (std::exchange(needs_comma_, true)) builder_->append_comma();
  return *builder_;
}

void JsonWriter::Add(std::string_view text) {
  Next().escape_and_append_with_quotes(text);
}
void JsonWriter::Add(int64_t number) { Next().append(number); }

void JsonWriter::Array(Contents contents) {
  Next().start_array();
  needs_comma_ = false;
  contents();
  builder_->end_array();
  needs_comma_ = true;
}

void JsonWriter::Object(Contents contents) {
  Next().start_object();
  needs_comma_ = false;
  contents();
  builder_->end_object();
  needs_comma_ = true;
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  Add(key);
  builder_->append_colon();
  needs_comma_ = false;
  return *this;
}

std::string JsonWriter::Finish() const {
  return EscapeControls(absl::StrReplaceAll(
      builder_->view().value(),
      {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}}));
}

}  // namespace kerf::render
