// Applies rules to one node, and puts what they find into words.

#ifndef KERF_ACCEL_PROFILES_JUDGE_H_
#define KERF_ACCEL_PROFILES_JUDGE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "accel/profiles/evaluate.h"
#include "accel/profiles/rule.h"
#include "accel/profiles/verdict.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

// An OpRules message, parsed.
struct RuleSet {
  struct Caveat {
    std::vector<Test> conditions;
    std::string text;
  };

  std::optional<OpsetRange> opsets;
  std::vector<Rule> rules;
  std::vector<Caveat> caveats;
  std::string advice;
  // One export clears an opset failure of these rules for every operator, so
  // such failures share a cause.
  bool profile_wide = false;
};

// Gathers the verdict on one node. `graph` must outlive it.
class NodeJudge {
 public:
  NodeJudge(const graph::Graph& graph, graph::NodeId node)
      : graph_(graph), node_(node) {}

  // Whether all of `conditions` are known to hold.
  bool Holds(std::span<const Test> conditions) const;
  void Apply(const RuleSet& rules);
  Verdict Finish() &&;

 private:
  // A test with its outcome.
  struct Tested {
    const Test* test = nullptr;
    Evaluation outcome;
  };

  // kTrue, kFalse, or kUnknown with the reason in `doubt`.
  Truth AllHold(std::span<const Test> conditions, Tested& doubt) const;
  void Apply(const Rule& rule, bool profile_wide);
  void Apply(OpsetRange opsets, bool profile_wide);
  void Fail(const Rule& rule, const Tested& breach, bool profile_wide);
  void Doubt(const Rule& rule, const Tested& doubt);
  bool IsFirstDoubt(uint32_t kind);
  void Add(Failure failure);

  const graph::Graph& graph_;
  const graph::NodeId node_;
  Verdict verdict_;
  uint32_t doubted_ = 0;  // A bit for each kind of unknown already reported.
};

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_JUDGE_H_
