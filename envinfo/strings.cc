#include "envinfo/strings.h"

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace kerf::envinfo {

std::optional<std::string> FirstMatch(std::string_view text,
                                      std::string_view pattern) {
  std::string group;
  if (!RE2::PartialMatch(text, RE2(pattern, RE2::Latin1), &group)) {
    return std::nullopt;
  }
  return group;
}

std::string AssignedValue(std::string_view source, std::string_view name) {
  const std::string text =
      FirstMatch(source, absl::StrCat(R"((?m)^[ \t]*)", name,
                                      R"( *(?::[^=\n]*)?= *['"]?([^'"\s#]*))"))
          .value_or("");
  return text == "None" ? "" : text;
}

std::vector<std::string> Lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line :
       absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    lines.emplace_back(absl::StripAsciiWhitespace(line));
  }
  return lines;
}

std::vector<int> Release(std::string_view version) {
  std::vector<int> numbers;
  for (const std::string_view part : absl::StrSplit(version, '.')) {
    int number = 0;
    const auto [stop, error] =
        std::from_chars(part.data(), part.data() + part.size(), number);
    if (error != std::errc() || number < 0) break;
    numbers.push_back(number);
    if (stop != part.data() + part.size()) break;
  }
  while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
  return numbers;
}

int Major(std::string_view version) {
  const std::vector<int> numbers = Release(version);
  return numbers.empty() ? 0 : numbers[0];
}

}  // namespace kerf::envinfo
