// The name of a dimension, which may be arithmetic: "past + 1", "max(1,2*s0)".

#ifndef KERF_GRAPH_DIM_EXPRESSION_H_
#define KERF_GRAPH_DIM_EXPRESSION_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace kerf::graph {

// The text must outlive this object.
class DimExpression {
 public:
  using Sizes = absl::FunctionRef<std::optional<int64_t>(std::string_view)>;

  explicit DimExpression(std::string_view text) : text_(text) {}

  // Its words, less numbers and the names of functions. Any text has these.
  std::vector<std::string_view> symbols() const;
  bool is_one_word() const;

  // The size that `size_of` gives the whole text. Failing that, what it comes
  // to, if it has symbols that `size_of` knows, and otherwise only whole
  // numbers, brackets, + - * // %, max and min, and is not negative.
  std::optional<int64_t> Evaluate(Sizes size_of) const;

 private:
  std::string_view text_;
};

}  // namespace kerf::graph

#endif  // KERF_GRAPH_DIM_EXPRESSION_H_
