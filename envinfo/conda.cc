#include "envinfo/conda.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/host/host.h"
#include "envinfo/packages.h"
#include "envinfo/python.h"
#include "envinfo/strings.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

// Name, version, build and channel.
using Row = std::array<std::string, 4>;

// A record runs to megabytes, since it lists every file, but conda and mamba
// both put the channel near the start.
std::string ReadChannel(const Host& host, const std::string& record) {
  static const LazyRE2 kChannel = {R"re("channel":\s*"([^"]*)")re",
                                   RE2::Latin1};
  static const LazyRE2 kAround = {
      R"(^\w+://(.*@)?[^/]*/(t/[^/]*/)?|/(noarch|(linux|osx|win)-\w+)/?$|/$)"};
  std::string channel;
  for (const size_t bytes : {size_t{4096}, 64 * Host::kSmallFile}) {
    if (RE2::PartialMatch(host.ReadText(record, bytes), *kChannel, &channel))
      break;
  }
  RE2::GlobalReplace(&channel, *kAround, "");
  const bool is_default = channel == "defaults" || channel.starts_with("pkgs/");
  return is_default ? "" : channel;
}

std::map<std::string, Row> ReadRows(const Host& host,
                                    const std::string& prefix) {
  static const LazyRE2 kRecord = {R"((.+)-([^-]+)-([^-]+)\.json)"};
  std::map<std::string, Row> rows;
  for (const std::string& file : host.List(prefix + "/conda-meta")) {
    Row row;
    if (!RE2::FullMatch(file, *kRecord, &row[0], &row[1], &row[2])) continue;
    row[3] = ReadChannel(host, absl::StrCat(prefix, "/conda-meta/", file));
    rows[row[0]] = row;
  }
  for (const auto& [name, package] :
       ListPackages(host, SitePackages(host, prefix))) {
    const std::string installer =
        host.ReadValue(package.metadata_folder + "/INSTALLER");
    // Some conda packages were made with pip, and still say so.
    const bool from_conda =
        installer.empty() || installer == "conda" ||
        (rows.contains(name) && rows[name][1] == package.version);
    if (!from_conda) rows[name] = {name, package.version, "pypi_0", "pypi"};
  }
  return rows;
}

}  // namespace

std::string FindConda(const Host& host) {
  return host.FindProgram(host.Variable("CONDA_EXE").value_or("conda"));
}

bool IsCondaPrefix(const Host& host, const std::string& prefix) {
  return !prefix.empty() && host.Exists(prefix + "/conda-meta");
}

std::string DefaultCondaPrefix(const Host& host) {
  for (const std::string& prefix :
       {host.Variable("CONDA_PREFIX").value_or(""),
        ParentFolder(ParentFolder(host.RealPath(FindConda(host))))}) {
    if (IsCondaPrefix(host, prefix)) return prefix;
  }
  return "";
}

std::string ListCondaPackages(const Host& host, const std::string& prefix) {
  const std::map<std::string, Row> rows = ReadRows(host, prefix);
  // conda's columns have these least widths, and grow to fit.
  std::array<int, 3> widths = {23, 15, 15};
  for (const auto& [name, row] : rows) {
    for (size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max<int>(widths[i], row[i].size());
    }
  }
  std::string listing;
  for (const auto& [name, row] : rows) {
    absl::StrAppendFormat(&listing, "%-*s    %-*s  %-*s  %s\n", widths[0],
                          row[0], widths[1], row[1], widths[2], row[2], row[3]);
  }
  return listing;
}

std::string RelevantCondaRows(std::string_view listing) {
  std::vector<std::string> rows = Lines(listing);
  std::erase_if(rows,
                [](const std::string& row) { return !IsRelevantToConda(row); });
  return absl::StrJoin(rows, "\n");
}

}  // namespace kerf::envinfo
