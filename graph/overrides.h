// What the user says of a model's shapes, with --dim and --shape.

#ifndef KERF_GRAPH_OVERRIDES_H_
#define KERF_GRAPH_OVERRIDES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "graph/type.h"

namespace kerf::graph {

struct Overrides {
  // Sizes for named dimensions.
  std::map<std::string, int64_t, std::less<>> dims;
  // Types for values, which replace what the model says. An unknown dtype
  // keeps the model's.
  std::map<std::string, Type, std::less<>> types;

  // Adds "NAME=N", or several with commas between.
  absl::Status AddDims(std::string_view text);
  // Adds "VALUE=DTYPE[DIMS]" or "VALUE=[DIMS]".
  absl::Status AddType(std::string_view text);

  // The size that `dims` gives a name, or an expression of names such as "2*n".
  std::optional<int64_t> SizeOf(std::string_view dim_name) const;

  // Fails, with a suggestion, on a name that is not among the model's.
  absl::Status CheckNames(std::span<const std::string> dim_names,
                          std::span<const std::string> value_names) const;
};

}  // namespace kerf::graph

#endif  // KERF_GRAPH_OVERRIDES_H_
