#include "cudagraphs/planning/histogram.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cudagraphs/planning/histogram_header.h"
#include "cudagraphs/planning/sizes.h"
#include "re2/re2.h"

namespace kerf::cudagraphs {
namespace {

// Blank lines, rules, code fences, prompts and the footers of SQL and pandas.
constexpr LazyRE2 kDecoration = {
    R"([-\s,;|:=+"─-╿]*|(```|>>>|\w+=[#>]|Time: |Length: |dtype: ).*|)"
    R"([\s|(\[]*\d+ rows?(\W*| in set.*|[ x×]+\d+ columns\W*))"};
constexpr LazyRE2 kSeries = {"Name: (.*?),.* dtype: .*"};
constexpr LazyRE2 kElision = {R"([\s,;|]*((\.\.+|…|·|⋮)[\s,;|]*)+)"};
constexpr LazyRE2 kComment = {R"([\s",;|]*#.*)"};
constexpr LazyRE2 kCellError = {
    R"(\W*(#[A-Z/0_]+[!?]|#N/?[AV]|###)[",;|\t].*)"};
constexpr LazyRE2 kTotal = {"(?i)(grand )?(totals?|sum|all):?"};
constexpr LazyRE2 kNumeric = {
    R"([-+]?\.?\d+([.,'_]\d+| \d{3})*\.?([eE][-+]?\d+)?)"};
constexpr LazyRE2 kAmbiguous = {R"([1-9]\d{0,2}\.\d{3})"};
constexpr LazyRE2 kGrouped = {R"(([1-9]\d{0,2}(?:[,' _]\d{3})+)(?:\.0+)?)"};
constexpr LazyRE2 kByPoints = {R"(([1-9]\d{0,2}(?:\.\d{3})+)(?:,0+)?)"};

struct Line {
  int64_t number = 0;
  std::string text;

  bool IsComment() const {
    return RE2::FullMatch(text, *kComment) &&
           !RE2::FullMatch(text, *kCellError);
  }
  absl::Status Error(const auto&... parts) const {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", number, ": ", parts...));
  }
};

// Meant as a number, though maybe not a valid one.
bool IsNumeric(std::string_view cell) {
  return !cell.empty() && (absl::c_all_of(cell, absl::ascii_isdigit) ||
                           RE2::FullMatch(cell, *kNumeric));
}

std::vector<std::string> Split(std::string_view line, char separator) {
  if (absl::ascii_isdigit(line[0])) line = line.substr(0, line.find(" #"));
  if (line[0] == '|') line.remove_prefix(1);
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || !(c == separator || (separator == ' ' && c == '\t'))) {
      cells.back() += c;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) {
    if (absl::c_all_of(cell, absl::ascii_isdigit)) continue;
    // No-break and thin spaces, and a curled apostrophe, between thousands.
    absl::StrReplaceAll(
        {{"\u00a0", " "}, {"\u202f", " "}, {"\u2009", " "}, {"\u2019", "'"}},
        &cell);
    absl::StripAsciiWhitespace(&cell);
  }
  if (separator == ' ' && cells.size() > 1 && cells.back().empty())
    cells.pop_back();
  return cells;
}

absl::StatusOr<int64_t> Number(const Line& line, const std::string& cell,
                               std::string_view what, int64_t min,
                               int64_t max) {
  if (cell.empty()) return line.Error("the ", what, " is missing");
  const auto bad = [&](const auto&... why) {
    return line.Error("the ", what, " '", Printable(cell, 40), "' ", why...);
  };
  int64_t number = 0;
  if (!absl::SimpleAtoi(cell, &number)) {
    if (RE2::FullMatch(cell, *kAmbiguous)) {
      return bad(
          "may have a decimal point or a thousands point; write it in plain "
          "digits");
    }
    std::string plain = absl::StrReplaceAll(cell, {{",", "."}});
    if (RE2::FullMatch(cell, *kGrouped, &plain) ||
        RE2::FullMatch(cell, *kByPoints, &plain)) {
      std::erase_if(plain, [](char c) { return !absl::ascii_isdigit(c); });
    }
    double real = NAN;
    if (!absl::SimpleAtod(plain, &real) || !std::isfinite(real))
      return bad("is not a number");
    if (real != std::floor(real)) return bad("is not a whole number");
    if (std::abs(real) > 0x1p53) return bad("is too large");
    number = static_cast<int64_t>(real);
  }
  if (number >= min && number <= max) return number;
  return bad("must be from ", min, " to ", WithCommas(max));
}

class Reader {
 public:
  absl::Status Add(std::string_view text) {
    Line line = {++lines_, absl::StrReplaceAll(
                               text, {{"│", "|"}, {"┃", "|"}, {"┆", "|"}})};
    if (text.find('\0') != std::string_view::npos) {
      return line.Error("this is not a text file; save the histogram as CSV");
    }
    if (RE2::FullMatch(line.text, *kDecoration)) return absl::OkStatus();
    if (width_ > 0) return AddRow(line);
    // Keep enough rows that a title with numbers in it cannot outvote them.
    head_cost_ += text.size() + (line.IsComment() ? 0 : 4096);
    head_.push_back(std::move(line));
    return head_cost_ < (1 << 20) ? absl::OkStatus() : ReadHead();
  }

  absl::StatusOr<Histogram> Finish() {
    if (width_ == 0) KERF_RETURN_IF_ERROR(ReadHead());
    if (counts_.empty()) return absl::InvalidArgumentError("every count is 0");
    Histogram histogram = {.columns = columns_};
    for (const auto [size, n] : counts_) histogram.bins.push_back({size, n});
    return histogram;
  }

 private:
  // Settles the separator and the columns, and adds the rows seen so far.
  absl::Status ReadHead() {
    const auto has = [](int numbers, char separator) {
      return [=](const Line& line) {
        return !line.IsComment() &&
               absl::c_count_if(Split(line.text, separator), IsNumeric) >=
                   numbers;
      };
    };
    // The least ambiguous come first, and win a tie.
    separator_ = std::ranges::max(std::string_view("\t;,| "), {}, [&](char c) {
      return absl::c_count_if(head_, has(2, c));
    });
    const auto full = absl::c_find_if(head_, has(2, separator_));
    if (full == head_.end()) {
      const auto lone = absl::c_find_if(head_, has(1, ','));
      if (lone == head_.end())
        return absl::InvalidArgumentError(
            "it has no rows with a batch size and a count, as in 8,120");
      return lone->Error(
          "expected a batch size and a count, as in 8,120, but there is only "
          "one number");
    }
    const std::vector<std::string> row = Split(full->text, separator_);
    Header header(row, full->text);
    auto named = full;
    for (auto line = head_.begin(); line != full; ++line) {
      const std::vector<std::string> cells = Split(line->text, separator_);
      // pandas calls a column with no name 0.
      if (absl::c_any_of(cells,
                         [](auto& c) { return IsNumeric(c) && c != "0"; }))
        continue;
      above_.push_back(cells);
      if (separator_ == ' ' ? header.OfferAligned(line->text)
                            : header.Offer(cells))
        named = line;
    }
    const absl::StatusOr<Columns> columns = header.Choose();
    if (!columns.ok()) return named->Error(columns.status().message());
    columns_ = *columns;
    width_ = header.width();
    // A row with one number may be damaged data, and must not pass for a title.
    bool started = false;
    for (auto line = head_.begin(); line != head_.end(); ++line) {
      const std::vector<std::string> cells = Split(line->text, separator_);
      const bool is_row =
          named != full
              ? line > named
              : IsNumeric(cells[0]) || (line->number + 1 == full->number &&
                                        cells.size() == width_);
      started =
          started || line == full || (is_row && has(1, separator_)(*line));
      if (started) KERF_RETURN_IF_ERROR(AddRow(*line));
    }
    return absl::OkStatus();
  }

  absl::Status AddRow(const Line& line) {
    std::vector<std::string> cells = Split(line.text, separator_);
    const bool repeats_header = absl::c_linear_search(above_, cells);
    cells.resize(std::max(cells.size(), width_));
    const std::string& size_cell = cells[columns_.size.index];
    if (!IsNumeric(size_cell) || !IsNumeric(cells[0])) {
      const auto first = std::find_if_not(cells.begin(), cells.end() - 1,
                                          std::mem_fn(&std::string::empty));
      if (repeats_header || line.IsComment() ||
          RE2::FullMatch(*first, *kTotal) ||
          RE2::FullMatch(size_cell, *kTotal)) {
        return absl::OkStatus();
      }
      if (std::string name; RE2::FullMatch(line.text, *kSeries, &name)) {
        if (MayNameCounts(name)) return absl::OkStatus();
        return line.Error(
            "'", Printable(name, 40),
            "' may be no count of batches; if it is one, delete this line");
      }
      if (RE2::FullMatch(line.text, *kElision)) {
        return line.Error(
            "rows were left out when this table was printed; save all of it as "
            "CSV");
      }
    }
    if (std::ranges::any_of(std::span(cells).subspan(width_), IsNumeric)) {
      return line.Error(
          "there are more numbers than columns; name each column, and put "
          "quotes round numbers with thousands commas");
    }
    KERF_ASSIGN_OR_RETURN(
        const int64_t count,
        Number(line, cells[columns_.count.index], "count", 0, kMaxRows));
    KERF_ASSIGN_OR_RETURN(
        const int64_t size,
        Number(line, size_cell, "batch size", count == 0 ? 0 : 1, kMaxBatch));
    if (count == 0) return absl::OkStatus();
    counts_[size] += count;
    batches_ += count;
    if (batches_ <= kMaxRows / counts_.rbegin()->first) return absl::OkStatus();
    return line.Error("the counts are too large; scale them all down");
  }

  int64_t lines_ = 0, batches_ = 0;
  size_t head_cost_ = 0, width_ = 0;  // The width is 0 until the head is read.
  std::vector<Line> head_;
  std::vector<std::vector<std::string>> above_;  // Joined files repeat these.
  char separator_ = ',';
  Columns columns_;
  std::map<int64_t, int64_t> counts_;
};

}  // namespace

absl::StatusOr<Histogram> ReadHistogram(const std::string& path) {
  Reader reader;
  KERF_RETURN_IF_ERROR(ForEachLine(
      path, [&](std::string_view line) { return reader.Add(line); }));
  return reader.Finish();
}

}  // namespace kerf::cudagraphs
