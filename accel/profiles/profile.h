// Public. A back end's rules, ready to judge nodes. catalog.h has Kerf's own.
//
//   absl::StatusOr<Profile> npu =
//       Profile::Parse("name: 'npu' op { name: 'Conv' dtypes: 'int8' }");
//   const Verdict verdict = npu->Judge(graph, node);

#ifndef KERF_ACCEL_PROFILES_PROFILE_H_
#define KERF_ACCEL_PROFILES_PROFILE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/profiles/profile.pb.h"
#include "accel/profiles/verdict.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

// What a profile says of one operator, for people.
struct OperatorSummary {
  std::string op;  // As the profile spells it.
  bool supported = false;
  // A line for each rule, profile-wide ones last: "opsets 9-20", "input[1]
  // constant". Empty if the operator is always taken, or never.
  std::vector<std::string> rules;
  std::vector<std::string> caveats;
  std::vector<std::string> notes;  // With the advice, if it is unsupported.
};

// Nodes that fit one of a profile's `load_failures`. Not public.
struct Hazard {
  const LoadFailureRule* rule = nullptr;  // It lives as long as the profile.
  std::vector<graph::NodeId> nodes;       // The pattern's root is the first.
};

// Immutable, so safe to share between threads, and cheap to copy.
class Profile {
 public:
  // Checks and compiles the rules. Errors start "`source`:LINE: FIELD: " if
  // `text` is the textproto that `proto` came from, else "`source`: FIELD: ".
  // `extends` is for LoadProfile to resolve, and is ignored here.
  static absl::StatusOr<Profile> Create(ProfileProto proto,
                                        std::string_view source = "profile",
                                        std::string_view text = "");
  // Create, from textproto.
  static absl::StatusOr<Profile> Parse(std::string_view text,
                                       std::string_view source = "profile");

  const std::string& name() const;
  const ProfileProto& proto() const;
  graph::Dialect dialect() const;

  // Whether the back end takes `op` at least sometimes.
  bool Names(const graph::Op& op) const;

  // Judges the node alone: not its bodies, its group, or whether it is folded.
  // What the graph does not say (a dtype, a rank, a value) gives a caveat and
  // never a failure. Allocates only for failures and caveats.
  Verdict Judge(const graph::Graph& graph, graph::NodeId node) const;

  // In the order of their roots, wherever those are placed. Not public.
  std::vector<Hazard> FindHazards(const graph::Graph& graph) const;

  // A warning for each ONNX operator that looks misspelt.
  std::vector<std::string> Misspellings() const;

  // Every operator that Names, as the profile spells it, sorted.
  std::vector<std::string> Operators() const;

  // The entries that a person means by `op`: case is ignored, and a name
  // without its domain, "aten." or overload finds each entry that has one.
  // Empty if the profile says nothing of it, which means unsupported.
  std::vector<OperatorSummary> LookUp(std::string_view op) const;

 private:
  struct Compiled;
  explicit Profile(std::shared_ptr<const Compiled> compiled);

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_PROFILE_H_
