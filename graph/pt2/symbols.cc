#include "graph/pt2/symbols.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace kerf::graph::pt2 {
namespace {

constexpr int kMaxDepth = 100;

// Holds every int64 and every double exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

// How tightly a term's text binds.
enum class Level : uint8_t { kRelation, kSum, kProduct, kPower, kAtom };

struct Term {
  std::string text;
  Level level = Level::kAtom;
  std::optional<Number> value;
  std::optional<bool> taken;  // Of a branch of Piecewise, once that is known.
};

std::optional<int64_t> Whole(Number n) {
  if (!(std::fabs(n) < 0x1p63L) || n != std::floor(n)) return std::nullopt;
  return static_cast<int64_t>(n);
}

Term Constant(Number n) {
  const std::optional<int64_t> whole = Whole(n);
  return {whole ? absl::StrCat(*whole) : absl::StrCat(static_cast<double>(n)),
          Level::kAtom, n};
}

// A function of SymPy or of torch.utils._sympy.functions. One of two arguments
// is folded over more. A result that is not finite counts as unknown.
struct Function {
  std::string_view name;
  Number (*unary)(Number) = nullptr;
  Number (*binary)(Number, Number) = nullptr;
  std::string_view spelling;
  Level level = Level::kAtom;  // kAtom: spelled as a call; otherwise infix.
};

Number Modulo(Number a, Number b) {
  const Number rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
Number FloorDivide(Number a, Number b) { return (a - Modulo(a, b)) / b; }
// In double precision, as Python does it.
Number Divide(Number a, Number b) {
  return static_cast<double>(a) / static_cast<double>(b);
}
Number Power(Number a, Number b) { return std::pow(a, b); }
Number Same(Number a) { return a; }
Number Floor(Number a) { return std::floor(a); }
Number Ceiling(Number a) { return std::ceil(a); }
Number Truncate(Number a) { return std::trunc(a); }
// Python multiplies floats in double precision, and floor() can tell.
Number Rounded(Number exact, Number a, Number b) {
  return Whole(a) && Whole(b) ? exact : static_cast<double>(exact);
}
template <typename Operation>
Number Bitwise(Number a, Number b) {
  const std::optional<int64_t> x = Whole(a), y = Whole(b);
  return x && y ? static_cast<Number>(Operation()(*x, *y)) : NAN;
}

constexpr Function kFunctions[] = {
    {"Add", nullptr, [](Number a, Number b) { return Rounded(a + b, a, b); },
     "+", Level::kSum},
    {"Mul", nullptr, [](Number a, Number b) { return Rounded(a * b, a, b); },
     "*", Level::kProduct},
    {"FloorDiv", nullptr, FloorDivide, "//", Level::kProduct},
    {"CleanDiv", nullptr, FloorDivide, "//", Level::kProduct},
    {"Mod", nullptr, Modulo, "%", Level::kProduct},
    {"PythonMod", nullptr, Modulo, "%", Level::kProduct},
    {"Rational", nullptr, Divide, "/", Level::kProduct},
    {"IntTrueDiv", nullptr, Divide, "/", Level::kProduct},
    {"FloatTrueDiv", nullptr, Divide, "/", Level::kProduct},
    {"Pow", nullptr, Power, "**", Level::kPower},
    {"PowByNatural", nullptr, Power, "**", Level::kPower},
    {"FloatPow", nullptr, Power, "**", Level::kPower},
    {"Max", nullptr, [](Number a, Number b) { return std::max(a, b); }, "max"},
    {"Min", nullptr, [](Number a, Number b) { return std::min(a, b); }, "min"},
    {"Equality", nullptr, [](Number a, Number b) -> Number { return a == b; },
     "==", Level::kRelation},
    {"Unequality", nullptr, [](Number a, Number b) -> Number { return a != b; },
     "!=", Level::kRelation},
    {"GreaterThan", nullptr,
     [](Number a, Number b) -> Number { return a >= b; },
     ">=", Level::kRelation},
    {"StrictGreaterThan", nullptr,
     [](Number a, Number b) -> Number { return a > b; }, ">", Level::kRelation},
    {"LessThan", nullptr, [](Number a, Number b) -> Number { return a <= b; },
     "<=", Level::kRelation},
    {"StrictLessThan", nullptr,
     [](Number a, Number b) -> Number { return a < b; }, "<", Level::kRelation},
    {"And", nullptr,
     [](Number a, Number b) -> Number { return a != 0 && b != 0; }, "all"},
    {"Or", nullptr,
     [](Number a, Number b) -> Number { return a != 0 || b != 0; }, "any"},
    {"BitwiseFn_bitwise_and", nullptr, Bitwise<std::bit_and<>>, "bitand"},
    {"BitwiseFn_bitwise_or", nullptr, Bitwise<std::bit_or<>>, "bitor"},
    {"BitwiseFn_bitwise_xor", nullptr, Bitwise<std::bit_xor<>>, "bitxor"},
    {"Not", [](Number a) -> Number { return a == 0; }, nullptr, "not"},
    {"Abs", [](Number a) { return std::fabs(a); }, nullptr, "abs"},
    {"Identity", Same},
    {"ToFloat", Same, nullptr, "float"},
    {"floor", Floor, nullptr, "floor"},
    {"FloorToInt", Floor, nullptr, "floor"},
    {"ceiling", Ceiling, nullptr, "ceil"},
    {"CeilToInt", Ceiling, nullptr, "ceil"},
    {"TruncToInt", Truncate, nullptr, "int"},
    {"TruncToFloat", Truncate, nullptr, "trunc"},
    {"RoundToInt", [](Number a) { return std::nearbyint(a); }, nullptr,
     "round"},
    {"OpaqueUnaryFn_sqrt",
     [](Number a) -> Number { return std::sqrt(static_cast<double>(a)); },
     nullptr, "sqrt"},
};

std::optional<Number> Compute(const Function& function,
                              std::span<const Term> terms) {
  if (!std::ranges::all_of(terms, [](const Term& t) { return !!t.value; })) {
    return std::nullopt;
  }
  Number result = NAN;
  if (function.unary != nullptr && terms.size() == 1) {
    result = function.unary(terms[0].value.value_or(NAN));
  } else if (function.binary != nullptr && terms.size() >= 2) {
    result = terms[0].value.value_or(NAN);
    for (const Term& term : terms.subspan(1)) {
      result = function.binary(result, term.value.value_or(NAN));
    }
  }
  if (!(std::fabs(result) < 0x1p63L)) return std::nullopt;
  return result;
}

std::string SpellCall(std::string_view name, std::span<const Term> terms) {
  std::string text = absl::StrCat(name, "(");
  for (const Term& term : terms) {
    absl::StrAppend(&text, &term == terms.data() ? "" : ",", term.text);
  }
  return text + ")";
}

std::string SpellInfix(const Function& function, std::span<const Term> terms) {
  std::string text;
  for (const Term& term : terms) {
    const bool first = &term == terms.data();
    const bool chains = function.level == Level::kSum ||
                        (first && function.level == Level::kProduct);
    // So that a leading minus always negates the whole of a product.
    const bool signed_operand = term.text.starts_with('-') &&
                                function.level >= Level::kProduct &&
                                function.name != "Mul";
    const bool bare =
        !signed_operand && (term.level > function.level ||
                            (term.level == function.level && chains));
    if (function.name == "Mul" && text == "-1") {
      text = "-";
    } else if (!first &&
               !(function.name == "Add" && term.text.starts_with('-'))) {
      text += function.spelling;
    }
    absl::StrAppend(&text, bare ? "" : "(", term.text, bare ? "" : ")");
  }
  return text;
}

Term Branch(const Term& result, const Term& condition) {
  Term branch = result;
  if (condition.value) {
    branch.taken = *condition.value != 0;
  } else {
    branch = {absl::StrCat(condition.text, ":", result.text)};
  }
  return branch;
}

// The first branch that is taken, if those before it are known not to be.
Term Choose(std::span<const Term> branches) {
  while (!branches.empty() && branches[0].taken == false) {
    branches = branches.subspan(1);
  }
  if (!branches.empty() && branches[0].taken == true) return branches[0];
  return {SpellCall("cases", branches)};
}

Term Apply(std::string_view name, std::span<const Term> terms) {
  if (name == "ExprCondPair" && terms.size() == 2) {
    return Branch(terms[0], terms[1]);
  }
  if (name == "Piecewise") return Choose(terms);
  const Function* function =
      std::ranges::find(kFunctions, name, &Function::name);
  if (function == std::ranges::end(kFunctions)) return {SpellCall(name, terms)};
  if (const std::optional<Number> value = Compute(*function, terms)) {
    return Constant(*value);
  }
  if (function->level == Level::kAtom) {
    return {SpellCall(function->spelling, terms)};
  }
  return {SpellInfix(*function, terms), function->level};
}

// term: WORD | 'TEXT' | WORD(argument, ...)    argument: term | WORD=term
class Parser {
 public:
  Parser(std::string_view repr, const Symbols::Bindings& bindings,
         std::set<std::string>& seen)
      : rest_(repr), bindings_(bindings), seen_(seen) {}

  std::optional<Term> ParseAll() {
    std::optional<Term> term = Parse(0);
    return rest_.empty() ? std::move(term) : std::nullopt;
  }

 private:
  bool Take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::string_view Word() {
    const bool quoted = Take("'");
    size_t size = 0;
    while (size < rest_.size() &&
           (absl::ascii_isalnum(rest_[size]) ||
            std::string_view("_.+-").find(rest_[size]) != rest_.npos)) {
      ++size;
    }
    const std::string_view word = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return quoted && !Take("'") ? "" : word;
  }

  static Term Leaf(std::string_view word) {
    if (word == "true" || word == "True") return Constant(1);
    if (word == "false" || word == "False") return Constant(0);
    if (int64_t n = 0; absl::SimpleAtoi(word, &n)) return Constant(n);
    if (double d = 0; absl::SimpleAtod(word, &d) && std::isfinite(d)) {
      return Constant(d);
    }
    return {std::string(word)};
  }

  std::optional<Term> Parse(int depth) {
    const std::string_view name = Word();
    if (name.empty() || depth > kMaxDepth) return std::nullopt;
    if (!Take("(")) return Leaf(name);
    std::vector<Term> terms;
    do {
      std::optional<Term> term = Parse(depth + 1);
      if (!term) return std::nullopt;
      if (!Take("=")) {
        terms.push_back(*std::move(term));
      } else if (Word().empty()) {
        return std::nullopt;
      }
    } while (Take(","));
    if (!Take(")") || terms.empty()) return std::nullopt;
    if (name == "Integer" || name == "Float") return std::move(terms[0]);
    if (name != "Symbol") return Apply(name, terms);
    seen_.insert(terms[0].text);
    const auto bound = bindings_.find(terms[0].text);
    return bound == bindings_.end() ? std::move(terms[0])
                                    : Constant(bound->second);
  }

  std::string_view rest_;
  const Symbols::Bindings& bindings_;
  std::set<std::string>& seen_;
};

}  // namespace

const Expression& Symbols::Evaluate(std::string_view repr) {
  const auto [entry, fresh] = cache_.try_emplace(repr);
  if (fresh) {
    if (std::optional<Term> term = Parser(repr, bindings_, seen_).ParseAll()) {
      entry->second = {std::move(term->text), Whole(term->value.value_or(NAN))};
    }
  }
  return entry->second;
}

}  // namespace kerf::graph::pt2
