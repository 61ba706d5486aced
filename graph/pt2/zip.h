// Reads members of a zip archive, without trusting the sizes that it states.

#ifndef KERF_GRAPH_PT2_ZIP_H_
#define KERF_GRAPH_PT2_ZIP_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace kerf::graph::pt2 {

class Zip {
 public:
  // Reads only the directory.
  static absl::StatusOr<Zip> Open(const std::string& path);

  // Of the members, as the directory spells and orders them.
  const std::vector<std::string>& names() const { return names_; }

  // As the directory states it.
  bool IsEmpty(size_t index) const;

  // The stored or deflated member `names()[index]`, checked against its CRC.
  // Refuses one that is over kMaxModelBytes or that inflates hugely.
  absl::StatusOr<std::string> Read(size_t index) const;

 private:
  struct Reader;

  Zip() = default;

  std::shared_ptr<Reader> reader_;
  std::vector<std::string> names_;
};

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_ZIP_H_
