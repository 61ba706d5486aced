// Small readers of text that the parts of the report share.

#ifndef KERF_ENVINFO_STRINGS_H_
#define KERF_ENVINFO_STRINGS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerf::envinfo {

// The one group of the first match of an RE2 `pattern`.
std::optional<std::string> FirstMatch(std::string_view text,
                                      std::string_view pattern);

// The word or quoted word that Python `source` assigns to `name`; "" if it
// assigns None or nothing.
std::string AssignedValue(std::string_view source, std::string_view name);

// The lines that are not blank, without the white space around them.
std::vector<std::string> Lines(std::string_view text);

// The numbers that a version starts with, less its trailing zeros, so that
// versions compare as vectors: "2.5.0rc1+cu121" gives {2, 5}.
std::vector<int> Release(std::string_view version);

// The first of them; 0 if there is none.
int Major(std::string_view version);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_STRINGS_H_
