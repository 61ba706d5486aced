// Which column of a histogram holds the batch sizes, and which the counts.

#ifndef KERF_CUDAGRAPHS_PLANNING_HISTOGRAM_HEADER_H_
#define KERF_CUDAGRAPHS_PLANNING_HISTOGRAM_HEADER_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kerf::cudagraphs {

struct Column {
  int index = 0;     // From 0.
  std::string name;  // Empty if it has none.
};

struct Columns {
  Column size, count;
};

// Whether a pandas series of this name may be what value_counts() gave.
bool MayNameCounts(std::string_view name);

// Finds the header among the lines above a table's first row.
class Header {
 public:
  // `row` is the cells of that row's `text`.
  Header(std::vector<std::string> row, std::string_view text);

  // Takes each line in turn, and says if it is the header so far: the one with
  // the most known names, and of those the last. OfferAligned is for a table
  // that only spaces divide, whose names may have spaces too.
  bool Offer(std::vector<std::string> names);
  bool OfferAligned(std::string line);

  // With no header the size comes first. Names that leave a doubt are an error.
  absl::StatusOr<Columns> Choose() const;

  size_t width() const { return names_.size(); }

 private:
  std::vector<std::string> row_, names_;
  std::string text_, previous_;
  ptrdiff_t known_ = 0;
};

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_HISTOGRAM_HEADER_H_
