// The one way in which a user names operators.

#ifndef KERF_GRAPH_OPS_PATTERN_H_
#define KERF_GRAPH_OPS_PATTERN_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "re2/re2.h"

namespace kerf::graph {

// A regular expression for the whole of "Gelu", "com.microsoft::Gelu" or
// "com.microsoft.Gelu". Messages name the `flag` that it came from.
class OpPattern {
 public:
  static absl::StatusOr<OpPattern> Compile(std::string_view flag,
                                           std::string_view text);

  bool Matches(const Op& op) const;

  // A warning, with a suggestion, if it matches nothing in `graph` at any
  // depth.
  std::optional<std::string> CheckUseIn(const Graph& graph) const;

 private:
  std::string flag_;
  std::shared_ptr<const RE2> pattern_;
};

}  // namespace kerf::graph

#endif  // KERF_GRAPH_OPS_PATTERN_H_
