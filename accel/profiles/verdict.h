// What a back end says of one node.

#ifndef KERF_ACCEL_PROFILES_VERDICT_H_
#define KERF_ACCEL_PROFILES_VERDICT_H_

#include <string>
#include <vector>

#include "accel/profiles/cause.h"

namespace kerf::accel {

// One rule that a node breaks.
struct Failure {
  Cause cause;
  // The rule and the value that broke it: "mode is reflect; needs constant".
  std::string detail;
  // That change, as an order: "fix N with --dim=N=SIZE".
  std::string change;
};

struct Verdict {
  // Every rule that the node breaks, the most basic first.
  std::vector<Failure> failures;
  // What could not be checked: a rule on an unknown rank, a note in the
  // profile.
  std::vector<std::string> caveats;

  bool supported() const { return failures.empty(); }
};

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_VERDICT_H_
