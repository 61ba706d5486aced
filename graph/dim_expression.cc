#include "graph/dim_expression.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace kerf::graph {
namespace {

constexpr size_t kMaxBytes = 256;  // Which bounds the recursion.

constexpr std::string_view kPunctuation = " +-*/%(),<>=!&|^";

struct Evaluator {
  std::string_view rest;
  DimExpression::Sizes size_of;
  bool failed = false;

  bool Take(std::string_view token) {
    rest = absl::StripLeadingAsciiWhitespace(rest);
    return absl::ConsumePrefix(&rest, token);
  }

  int64_t Operand() {
    if (Take("(")) {
      const int64_t inner = Sum();
      failed |= !Take(")");
      return inner;
    }
    const std::string_view word =
        rest.substr(0, rest.find_first_of(kPunctuation));
    rest.remove_prefix(word.size());
    if (const std::string name = absl::AsciiStrToLower(word);
        (name == "max" || name == "min") && Take("(")) {
      int64_t result = Sum();
      while (Take(",")) {
        result =
            name == "max" ? std::max(result, Sum()) : std::min(result, Sum());
      }
      failed |= !Take(")");
      return result;
    }
    if (int64_t number = 0; absl::SimpleAtoi(word, &number)) return number;
    const std::optional<int64_t> size =
        word.empty() ? std::nullopt : size_of(word);
    failed |= !size;
    return size.value_or(0);
  }

  int64_t Product() {
    for (int64_t result = Operand();;) {
      if (Take("*")) {
        failed |= __builtin_mul_overflow(result, Operand(), &result);
      } else if (const bool divides = Take("//"); divides || Take("%")) {
        const int64_t divisor = Operand();
        failed |= divisor <= 0 || result < 0;
        if (divisor > 0) result = divides ? result / divisor : result % divisor;
      } else {
        return result;
      }
    }
  }

  int64_t Sum() {
    for (int64_t result = Product();;) {
      if (Take("+")) {
        failed |= __builtin_add_overflow(result, Product(), &result);
      } else if (Take("-")) {
        failed |= __builtin_sub_overflow(result, Product(), &result);
      } else {
        failed |= result < 0;
        return result;
      }
    }
  }
};

}  // namespace

std::vector<std::string_view> DimExpression::symbols() const {
  std::vector<std::string_view> found;
  for (std::string_view rest = text_; !rest.empty();) {
    const size_t end = std::min(rest.find_first_of(kPunctuation), rest.size());
    if (end > 0 && !absl::ascii_isdigit(rest[0]) &&
        !rest.substr(end).starts_with('(')) {
      found.push_back(rest.substr(0, end));
    }
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return found;
}

bool DimExpression::is_one_word() const {
  return text_.find_first_of(kPunctuation) == std::string_view::npos;
}

std::optional<int64_t> DimExpression::Evaluate(Sizes size_of) const {
  if (const std::optional<int64_t> size = size_of(text_)) return size;
  // A name that is only a number, such as "0", is still a name.
  if (is_one_word() || text_.size() > kMaxBytes || symbols().empty()) {
    return std::nullopt;
  }
  Evaluator evaluator = {text_, size_of};
  const int64_t size = evaluator.Sum();
  if (evaluator.failed || !evaluator.rest.empty()) return std::nullopt;
  return size;
}

}  // namespace kerf::graph
