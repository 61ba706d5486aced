// Weighs the types that a file declares, and those that the user gives, against
// the ones that inference finds.
//
// The user comes first, then the model's inputs, then inference. What a file
// says of other values is often stale, left from before someone made an input
// dynamic, and a wrong fixed size would be folded into a constant. So it only
// fills gaps, and gives sizes only where the gap is Kerf's own ignorance.

#ifndef KERF_GRAPH_ONNX_DECLARATIONS_H_
#define KERF_GRAPH_ONNX_DECLARATIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/symbols.h"
#include "graph/overrides.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph::onnx_reader {

// Fails, with a suggestion, on a name that no graph of the model has.
absl::Status CheckOverrideNames(const onnx::ModelProto& model,
                                const Overrides& overrides);

// Whether a dimension's name is made with a word for "any size", as `2*None`
// is, so that two of that name need not be equal.
bool MentionsPlaceholder(std::string_view name);

// How much of a declaration may fill a gap.
enum class Trust : uint8_t { kElementTypes, kRanks, kSizes };

class Declarations {
 public:
  // Where a value stands and how it came about.
  struct Origin {
    bool top_level = false;
    Trust limit = Trust::kSizes;
  };

  // The arguments must outlive this.
  Declarations(const Overrides& overrides, Symbols& symbols, Trust trust)
      : overrides_(overrides),
        symbols_(symbols),
        trust_(trust),
        deserved_(trust) {}

  // An input of the model. Call this for each before Refine.
  Fact Input(const onnx::ValueInfoProto& input);
  // Fills the gaps in `fact`, the inferred type of the value `declared` names.
  void Refine(const onnx::ValueInfoProto& declared, Origin origin, Fact& fact);
  // Applies the --shape for `name`, if there is one.
  void Override(std::string_view name, Fact& fact);

  // Set if declarations were used and then shown to be stale: the model should
  // be inferred again with this much trust.
  std::optional<Trust> lower_trust() const;
  // The first value whose declared shape inference contradicts, or "".
  const std::string& first_stale() const { return first_stale_; }

 private:
  bool NoteConflict(const Fact& declared, const Fact& actual);
  void FillSizes(const onnx::TypeProto& type, const Fact& declared,
                 Origin origin, Fact& fact);

  const Overrides& overrides_;
  Symbols& symbols_;
  const Trust trust_;
  Trust deserved_;
  Trust used_ = Trust::kElementTypes;
  bool dynamic_inputs_ = false;
  absl::flat_hash_set<std::string> input_dims_;
  std::string first_stale_;
};

}  // namespace kerf::graph::onnx_reader

#endif  // KERF_GRAPH_ONNX_DECLARATIONS_H_
