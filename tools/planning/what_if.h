// Plans a model as if some fixes were made.

#ifndef KERF_TOOLS_PLANNING_WHAT_IF_H_
#define KERF_TOOLS_PLANNING_WHAT_IF_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/planning/binding.h"
#include "tools/planning/planner.h"

namespace kerf::tools {

// Most fixes only clear failures; the one that binds the inputs' dimensions
// plans the bound model. Predicted fixes and --assume_fixed both come through
// here, which is why they agree.
class WhatIf {
 public:
  struct Result {
    const Planner* planner;  // The first one, or that of the bound model.
    Placement placement;
  };

  // The arguments are of one graph, and must outlive this.
  WhatIf(const Planner& planner, Binding& binding)
      : planner_(planner), binding_(binding) {}

  absl::StatusOr<Result> Solve(std::span<const std::string> fixed);

  // Splits lists at commas, and fails, with a suggestion, on a name that is no
  // cause and no failing operator.
  absl::StatusOr<std::vector<std::string>> Resolve(
      std::span<const std::string> typed);

  const Binding& binding() const { return binding_; }

 private:
  // Null if the model cannot be read again with the example sizes.
  absl::StatusOr<const Planner*> Bound();

  const Planner& planner_;
  Binding& binding_;
  std::unique_ptr<const Planner> bound_planner_;
};

}  // namespace kerf::tools

#endif  // KERF_TOOLS_PLANNING_WHAT_IF_H_
