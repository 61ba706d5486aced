#include "cudagraphs/planning/histogram_header.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "re2/re2.h"

namespace kerf::cudagraphs {
namespace {

// What a name means, from surely a size to surely a count. Those from kShare to
// kN are a size beside a surer count, and a count beside a surer size.
enum Role : uint8_t {
  kSize,
  kTokens,
  kUnknown,
  kShare,
  kItems,
  kAmount,
  kN,
  kSteps,
  kCount,
  kNeither
};

// The first match holds. Names are in lower case, with spaces between words.
constexpr struct {
  Role role;
  LazyRE2 pattern;
} kRoles[] = {
    {kNeither,
     {R"(latenc|stamp|durat|elapsed|throughput|\bcum|\b([mun]?s|secs?|seconds?|)"
      R"(time|ts|ids?|rate|date|ttft|tpot|[tqr]ps|p\d\d|[kmg]i?b)$|)"
      "^(step|iter|iteration|epoch|batch) (no|num|number)$"}},
    {kTokens, {R"(\btok(en)?s? ?(count|cnt)|\bper (batch|step|iter))"}},
    {kItems,
     {R"(\b(req|request|row|seq|sequence|sample|item)s? ?(count|cnt))"}},
    {kCount,
     {R"(count(s|er)?\b|fr[eé]c?[qu]|occur|\bcnt\b|anzahl|ufigkeit|nombre|)"
      "cantidad|quantidade|recuento|aantal|次数|数量"}},
    {kSize, {"size|^bsz?$|^batch$"}},
    {kSteps,
     {R"(batches|steps|calls|\b(n?iter(ation)?s|times|hits|runs|passes|seen|)"
      "forwards|invocations|launches|executions|replays|n?obs|observations|"
      R"(observed|events|tally|hist|histogram|distribution|(n|num) batch)\b)"}},
    {kTokens,
     {R"(batch|tokens|rows|seq|running|concurren|\b(len|length|bucket|bin|x)$)"}},
    {kN, {"^n$"}},
    {kAmount,
     {"weight|^(total|sum|num|number|no|nr|qty|quantity|amount|volume|traffic|"
      "0)$"}},
    {kItems, {R"(requests|samples|\b(reqs|items|queries|records|entries)\b)"}},
    {kShare, {"^(percent|percentage|pct|share|proportion|values?|y)$"}},
};

Role RoleOf(std::string name) {
  static constexpr LazyRE2 kGap = {R"(([a-z])([A-Z])|[^\pL\d]+)"};
  RE2::GlobalReplace(&name, *kGap, R"(\1 \2)");
  name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  for (const auto& each : kRoles) {
    if (RE2::PartialMatch(name, *each.pattern)) return each.role;
  }
  return kUnknown;
}

bool IsKnown(const std::string& name) { return RoleOf(name) != kUnknown; }

}  // namespace

bool MayNameCounts(std::string_view name) {
  // Before pandas 2, the counts had the name of what was counted.
  const Role role = RoleOf(std::string(name));
  return role != kUnknown && role != kNeither;
}

Header::Header(std::vector<std::string> row, std::string_view text)
    : row_(std::move(row)), text_(text) {
  while (row_.back().empty()) row_.pop_back();
  names_.resize(row_.size());
}

bool Header::Offer(std::vector<std::string> names) {
  // Neither a title in a spreadsheet's first cell nor a sentence is a header.
  if (names.size() < 2) return false;
  const bool prose = names[0].starts_with('#') || names[1].empty();
  names[0].erase(0, names[0].find_first_not_of("# "));
  for (const std::string& name : names) {
    const bool doubtful = prose && (!IsKnown(name) || names[1].empty());
    if (absl::c_count(name, ' ') > (doubtful ? 0 : 5)) return false;
  }
  if (absl::c_count_if(names, IsKnown) < known_) return false;
  while (!names.empty() && names.back().empty()) names.pop_back();
  known_ = absl::c_count_if(names, IsKnown);
  names_ = std::move(names);
  names_.resize(std::max<size_t>(names_.size(), 2));
  return true;
}

bool Header::OfferAligned(std::string line) {
  static constexpr LazyRE2 kApart = {R"([\s#"]*(\S+(?: \S+)*))"};
  static constexpr LazyRE2 kWord = {
      R"((?i)[\s#"]*((?:batch |number of )?[^\s"]+(?: \(.*?\))?))"};
  // pandas prints the name of its index under the other names, or not at all.
  const std::string above = std::exchange(previous_, line);
  if (above.starts_with(' ') && above.size() == text_.size())
    line += "  " + above;
  const bool indexed =
      row_.size() > 2 &&
      (row_[0] == "0" || (line[0] == ' ' && line.size() == text_.size()));
  for (const LazyRE2* pattern : {&kApart, &kWord}) {
    std::vector<std::string> names;
    std::string_view rest = line;
    for (std::string name; RE2::Consume(&rest, **pattern, &name);)
      names.push_back(name);
    if (indexed && names.size() + 1 == row_.size())
      names.emplace(names.begin());
    // Names that do not match the row are a sentence, unless they start well.
    if (names.size() == row_.size() ||
        (pattern == &kWord && names.size() >= 2 && IsKnown(names[0]) &&
         IsKnown(names[1]))) {
      return Offer(std::move(names));
    }
  }
  return false;
}

absl::StatusOr<Columns> Header::Choose() const {
  std::vector<std::pair<Role, int>> used;
  for (int i = 0; std::cmp_less(i, width()); ++i) {
    const Role role = RoleOf(names_[i]);
    if ((std::cmp_less(i, row_.size()) && !row_[i].empty()) || role == kSize ||
        role == kCount)
      used.emplace_back(role, i);
  }
  const bool wide = used.size() > 2;
  std::string doubt =
      absl::StrCat("there are ", used.size(),
                   " columns, and no header names one size and one count");
  if (wide)
    std::erase_if(used, [](auto c) {
      return c.first == kUnknown || c.first == kNeither;
    });
  absl::c_sort(used);
  if (used.size() >= 2) {
    const auto [size, i] = used.front();
    const auto [count, j] = used.back();
    const auto name = [&](int k) {
      return names_[k].empty()
                 ? absl::StrCat("column ", k + 1)
                 : absl::StrCat("'", Printable(names_[k], 40), "'");
    };
    const Role next = used[used.size() - 2].first;
    const bool sure = size == kSize || (count >= kSteps && size < kAmount) ||
                      (count >= kAmount && size == kTokens);
    // uniq -c puts the count first, in a field of 7.
    static constexpr LazyRE2 kUniq = {R"( +\d+ \d+)"};
    if (count == kNeither) {
      doubt = name(j) + " is neither a batch size nor a count of batches";
    } else if (size < kUnknown && count <= kUnknown &&
               !(i < j && names_[j].empty())) {
      doubt = name(j) + " may be no count of batches";
    } else if (wide && (size == used[1].first || count == next ||
                        (count == kSteps && next == kN && used.size() > 2))) {
      doubt = "several columns may be the size or the count";
    } else if ((i > j && !sure) || (size == count && size == kItems) ||
               (known_ == 0 && RE2::FullMatch(text_, *kUniq) &&
                text_.rfind(' ') == 7)) {
      doubt = absl::StrCat("either ", name(std::min(i, j)), " or ",
                           name(std::max(i, j)), " may be the batch size");
    } else {
      return Columns{{i, names_[i]}, {j, names_[j]}};
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat(doubt,
                   "; in a header, call the sizes batch_size and the number of "
                   "batches of each size count"));
}

}  // namespace kerf::cudagraphs
