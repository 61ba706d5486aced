// Colour and columns for text reports.

#ifndef KERF_BASE_STYLE_H_
#define KERF_BASE_STYLE_H_

#include <string>
#include <string_view>
#include <vector>

namespace kerf {

// Wraps text in terminal colours; the default Style leaves it plain.
struct Style {
  std::string Bold(std::string_view text) const { return Wrap("1", text); }
  std::string Dim(std::string_view text) const { return Wrap("2", text); }
  std::string Red(std::string_view text) const { return Wrap("31", text); }
  std::string Green(std::string_view text) const { return Wrap("32", text); }
  std::string Yellow(std::string_view text) const { return Wrap("33", text); }
  std::string Wrap(std::string_view code, std::string_view text) const;

  bool color = false;
};

// Lays plain-text cells out in columns, each line indented by two spaces.
// `alignment` has an 'l' or 'r' for each column; missing ones are 'l'.
std::string TextTable(const std::vector<std::vector<std::string>>& rows,
                      std::string_view alignment = "");

}  // namespace kerf

#endif  // KERF_BASE_STYLE_H_
