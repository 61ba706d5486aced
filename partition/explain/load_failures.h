// Says why a planned model would not load, or not run.

#ifndef KERF_PARTITION_EXPLAIN_LOAD_FAILURES_H_
#define KERF_PARTITION_EXPLAIN_LOAD_FAILURES_H_

#include "partition/explain/planner.h"
#include "partition/report.pb.h"

namespace kerf::partition {

// Fills report.load_failures: an entry for each rule that the plan meets, and
// for each cause of refusal where a back end takes all or nothing. Linear.
void DescribeLoadFailures(const Planner& planner, const Solution& solution,
                          Report& report);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_LOAD_FAILURES_H_
