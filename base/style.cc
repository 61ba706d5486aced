#include "base/style.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace kerf {
namespace {

size_t Width(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string Style::Wrap(std::string_view code, std::string_view text) const {
  if (!color) return std::string(text);
  return absl::StrCat("\x1B[", code, "m", text, "\x1B[0m");
}

std::string TextTable(const std::vector<std::vector<std::string>>& rows,
                      std::string_view alignment) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - Width(row[i]), ' ');
      const bool right = i < alignment.size() && alignment[i] == 'r';
      absl::StrAppend(&line, "  ", right ? padding : row[i],
                      right ? row[i] : padding);
    }
    absl::StrAppend(&table, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return table;
}

}  // namespace kerf
