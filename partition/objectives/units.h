// A plan seen with each of its groups as one node. Uses only the standard
// library.

#ifndef KERF_PARTITION_OBJECTIVES_UNITS_H_
#define KERF_PARTITION_OBJECTIVES_UNITS_H_

#include "graph/topology.h"
#include "partition/contraction.h"
#include "partition/plan.h"

namespace kerf::partition {

// The units of a valid `assignment` that splits none of the problem's groups.
// Each has the back end that it was assigned; problem.takers is not read.
Contraction UnitsOf(const graph::Topology& topology, const Problem& problem,
                    const Assignment& assignment);

// The reverse of Contraction::Expand.
Assignment Contract(const Contraction& units, const Assignment& of_nodes);

// Leaves out empty partitions. The others keep their order.
void RemoveEmpty(Assignment& assignment);

// Makes a partition of each part that edges hold together. A valid assignment
// stays valid. Linear.
void SplitIntoConnected(const graph::Topology& topology,
                        Assignment& assignment);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_OBJECTIVES_UNITS_H_
