// Verdicts as text, for tests.

#ifndef KERF_ACCEL_PROFILES_TEST_SUPPORT_H_
#define KERF_ACCEL_PROFILES_TEST_SUPPORT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "accel/profiles/profile.h"
#include "accel/profiles/verdict.h"
#include "graph/graph.h"
#include "graph/testing.h"

namespace kerf::accel {

// The verdict on the node named y of a graph in the text form.
inline Verdict JudgeY(const Profile& profile, std::string_view graph_text) {
  const graph::Graph graph = graph::ParseOrDie(graph_text);
  return profile.Judge(graph, graph::NodeNamed(graph, "y"));
}

// The causes of failure, else "caveat", else "ok".
inline std::string Gist(const Verdict& verdict) {
  if (verdict.supported()) return verdict.caveats.empty() ? "ok" : "caveat";
  std::vector<std::string> causes;
  for (const Failure& failure : verdict.failures)
    causes.push_back(failure.cause.ToString());
  return absl::StrJoin(causes, " ");
}

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_TEST_SUPPORT_H_
