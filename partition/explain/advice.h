// Works out which change helps a plan most.

#ifndef KERF_PARTITION_EXPLAIN_ADVICE_H_
#define KERF_PARTITION_EXPLAIN_ADVICE_H_

#include <span>

#include "absl/status/status.h"
#include "accel/profiles/cause.h"
#include "partition/explain/what_if.h"
#include "partition/report.pb.h"

namespace kerf::partition {

// Fills report.fixes and report.fix_sequence for `current`, which is what
// `what_if` gave for `fixed`. The number of replans is bounded, so that a large
// model with very many causes still takes linear time; the report warns if
// causes were left untried.
absl::Status AddFixes(WhatIf& what_if, std::span<const accel::Cause> fixed,
                      const WhatIf::Result& current, Report& report);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_ADVICE_H_
