// Checks a profile's proto and parses its rules.

#ifndef KERF_ACCEL_PROFILES_COMPILE_H_
#define KERF_ACCEL_PROFILES_COMPILE_H_

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/profiles/judge.h"
#include "accel/profiles/pattern.h"
#include "accel/profiles/profile.pb.h"
#include "accel/profiles/rule.h"
#include "graph/graph.h"

namespace kerf::accel {

struct CompiledRules {
  graph::Dialect dialect = graph::Dialect::kOnnx;
  RuleSet every_op;
  std::vector<RuleSet> ops;                 // One for each `op` entry.
  std::vector<std::vector<Test>> removals;  // The `when` of each `removes`.
  std::vector<Pattern> load_failures;
};

// Errors are as Profile::Create describes them.
absl::StatusOr<CompiledRules> Compile(const ProfileProto& proto,
                                      std::string_view source,
                                      std::string_view text);

// The same kind of error, about a top-level `field` that is not repeated.
absl::Status FieldError(std::string_view source, std::string_view text,
                        std::string_view field, std::string_view message);

// An operator as a profile spells it. The domain is empty for ai.onnx, whether
// or not that is written.
struct OpName {
  std::string_view domain;
  std::string_view name;
};
OpName SplitOpName(std::string_view spelling);

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_COMPILE_H_
