#include "graph/sniff.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"

namespace kerf::graph {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kExport =
    "export the model with torch.onnx.export or torch.export.save";
constexpr std::string_view kConvert = "convert the model to ONNX first";
constexpr std::string_view kUnpack = "unpack it first";

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view what;
  std::string_view advice;
};

constexpr Signature kSignatures[] = {
    {4, "ORTM", "an ONNX Runtime .ort file",
     "pass the .onnx file that it was converted from"},
    {4, "TFL3", "a TensorFlow Lite model", kConvert},
    {4, "ET12", "an ExecuTorch .pte program",
     "pass the .pt2 file from before it was lowered"},
    {0, "GGUF", "a GGUF file, which holds weights and no graph", kExport},
    {0, "ftrt", "a TensorRT engine",
     "pass the .onnx file that it was built from"},
    {0, "\x80\x02", "a Python pickle", kExport},
    {0, "\x80\x03", "a Python pickle", kExport},
    {0, "\x80\x04", "a Python pickle", kExport},
    {0, "\x80\x05", "a Python pickle", kExport},
    {0, "\x89HDF", "an HDF5 file, as Keras writes", kConvert},
    {0, "\x93NUMPY", "a NumPy array", "pass the model instead"},
    {0, "\x1F\x8B", "a gzip archive", kUnpack},
    {0, "\x28\xB5\x2F\xFD", "a Zstandard archive", kUnpack},
    {0, "\xFD\x37zXZ", "an xz archive", kUnpack},
    {0, "BZh9", "a bzip2 archive", kUnpack},
    {257, "ustar", "a tar archive", kUnpack},
};

absl::Status NoModel(std::string_view what, std::string_view advice) {
  return absl::InvalidArgumentError(absl::StrCat(
      "this is ", what, ", not a model that Kerf reads; ", advice));
}

bool IsText(std::string_view bytes) {
  return std::ranges::none_of(bytes, [](unsigned char c) {
    return c < 0x20 && !absl::ascii_isspace(c);
  });
}

absl::StatusOr<FileFormat> SniffText(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (text.empty())
    return NoModel("a blank file", "export or download it again");
  if (text.starts_with("(dp0")) return NoModel("a Python pickle", kExport);
  if (text.starts_with("version https://git-lfs")) {
    return NoModel("a Git LFS pointer",
                   "run `git lfs pull` to fetch the real file");
  }
  if (text.starts_with('<') && absl::StrContainsIgnoreCase(text, "html")) {
    return NoModel("an HTML page",
                   "download the raw file, not the page that shows it");
  }
  if (text.starts_with("ir_version") ||
      (text.starts_with('<') && absl::StrContains(text, "ir_version"))) {
    return NoModel("ONNX written as text", "save it as binary with onnx.save");
  }
  if (text.starts_with('<')) return NoModel("XML or HTML", kConvert);
  if (text.starts_with('{') || text.starts_with('[')) {
    return NoModel("JSON", "pass the .onnx or .pt2 file");
  }
  // Even the shortest graph defines a value, but comments may fill the head.
  if (absl::StrContains(text, '=') || text.starts_with('#') ||
      text.starts_with("dialect ")) {
    return FileFormat::kText;
  }
  constexpr size_t kShown = 60;
  const std::string_view line =
      text.substr(0, std::min(text.find('\n'), kShown));
  return NoModel(absl::StrCat("text that starts \"", Printable(line), "\""),
                 "pass an .onnx or .pt2 file");
}

}  // namespace

absl::StatusOr<FileFormat> Sniff(std::string_view head) {
  if (head.empty())
    return NoModel("an empty file", "export or download it again");
  if (head.starts_with("\x0A\x0Akerf.graph")) return FileFormat::kProto;
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) {
    return FileFormat::kZip;
  }
  // A little-endian length, then JSON. The length may start as any other does.
  if (head.size() > 8 && head.substr(4, 5) == "\0\0\0\0{"sv) {
    return NoModel("a safetensors file, which holds weights and no graph",
                   kExport);
  }
  // Exporters write ir_version, field 1, first.
  const bool like_onnx =
      head.size() > 1 && head[0] == '\x08' && head[1] != '\0';
  // Text may spell a signature by chance.
  const bool may_be_signed = !like_onnx && !IsText(head);
  for (const Signature& signature : kSignatures) {
    if (may_be_signed && head.size() > signature.offset &&
        head.substr(signature.offset).starts_with(signature.bytes)) {
      return NoModel(signature.what, signature.advice);
    }
  }
  const std::string text = DecodeText(std::string(head));
  if (IsText(text)) return SniffText(text);
  return FileFormat::kOnnx;
}

absl::StatusOr<FileFormat> Sniff(const UniqueFd& fd, const std::string& path) {
  std::string head(kSniffBytes, '\0');
  const ssize_t count = pread(fd.get(), head.data(), head.size(), 0);
  if (count < 0 && errno == ESPIPE) {
    return absl::InvalidArgumentError(absl::StrCat(
        path, " is a pipe, in which weights cannot be skipped; pass a file"));
  }
  if (count < 0) return FileError(errno, "read", path);
  head.resize(count);
  const absl::StatusOr<FileFormat> format = Sniff(head);
  return format.ok() ? format : InFile(path, format.status());
}

}  // namespace kerf::graph
