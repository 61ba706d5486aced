// Tells the fixes in a report that are worth showing.

#ifndef KERF_PARTITION_HELPS_H_
#define KERF_PARTITION_HELPS_H_

#include "partition/report.pb.h"

namespace kerf::partition {

// Whether `fix`, alone, leaves fewer partitions or fewer nodes on the host.
inline bool Helps(const Fix& fix, const Report& report) {
  return fix.partitions_after() < report.partitions_size() ||
         fix.fallbacks_after() < report.fallbacks_size();
}

}  // namespace kerf::partition

#endif  // KERF_PARTITION_HELPS_H_
