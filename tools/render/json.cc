#include "tools/render/json.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/text.h"

namespace kerf::render {

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (absl::ascii_iscntrl(c) || c == '"' || c == '\\' || c == '<' ||
        c == '>' || c == '&') {
      absl::StrAppendFormat(&json, "\\u%04x", c);
    } else {
      json += c;
    }
  }
  json += '"';
  return EscapeControls(std::move(json));
}

}  // namespace kerf::render
