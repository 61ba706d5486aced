// Zip archives for tests.

#ifndef KERF_GRAPH_PT2_TESTING_H_
#define KERF_GRAPH_PT2_TESTING_H_

#include <string>
#include <utility>
#include <vector>

namespace kerf::graph::pt2 {

using Members = std::vector<std::pair<std::string, std::string>>;  // By name.

// The archive's bytes, or "" if it cannot be made.
std::string MakeZip(const Members& members, bool deflate = false);

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_TESTING_H_
