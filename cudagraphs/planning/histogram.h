// Reads a histogram of batch sizes, as people save and paste it.

#ifndef KERF_CUDAGRAPHS_PLANNING_HISTOGRAM_H_
#define KERF_CUDAGRAPHS_PLANNING_HISTOGRAM_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cudagraphs/planning/sizes.h"

namespace kerf::cudagraphs {

struct Column {
  int index = 0;     // From 0.
  std::string name;  // Empty if it has none.
};

struct Columns {
  Column size, count;
};

struct Histogram {
  std::vector<Bin> bins;  // Not empty, and within the limits of sizes.h.
  Columns columns;
};

// Reads a file or pipe in one pass, keeping only its titles and the bins.
// Cells are split at commas, semicolons, tabs, bars or spaces. A header says
// which columns hold the size and the count; without one there must be just
// those two, in that order. Titles, comments, rules, totals and footers are
// skipped, and repeated sizes add up.
//
// What could be read in two ways is an error. Errors start "line N: " if they
// can, and leave it to the caller to name the file.
absl::StatusOr<Histogram> ReadHistogram(const std::string& path);

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_HISTOGRAM_H_
