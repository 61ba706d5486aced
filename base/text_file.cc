#include "base/text_file.h"

#include <iconv.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace kerf {
namespace {

// Decodes one file, piece by piece. The first piece must hold any mark whole.
class Decoder {
 public:
  std::string Next(std::string_view bytes) {
    if (std::exchange(at_start_, false)) {
      if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
        utf16_.reset(iconv_open("UTF-8", "UTF-16"));
      }
      absl::ConsumePrefix(&bytes, "\xEF\xBB\xBF");
    }
    std::string text = utf16_ ? FromUtf16(bytes) : std::string(bytes);
    const bool ends_in_cr = text.ends_with('\r');
    if (std::exchange(after_cr_, ends_in_cr) && text.starts_with('\n')) {
      text.erase(0, 1);
    }
    if (text.find('\r') == std::string::npos) return text;
    return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  }

 private:
  std::string FromUtf16(std::string_view bytes) {
    pending_ += bytes;
    std::string text(2 * pending_.size(), '\0');
    char *in = pending_.data(), *out = text.data();
    size_t left = pending_.size(), room = text.size();
    // Half a surrogate pair becomes a byte that is no UTF-8.
    while (iconv(utf16_.get(), &in, &left, &out, &room) == SIZE_MAX &&
           errno == EILSEQ) {
      in += 2, left -= 2;
      *out++ = '\xFF', --room;
    }
    pending_.erase(0, pending_.size() - left);
    text.resize(text.size() - room);
    return text;
  }

  bool at_start_ = true, after_cr_ = false;
  std::unique_ptr<void, decltype(&iconv_close)> utf16_{nullptr, iconv_close};
  std::string pending_;  // A character that the last piece ended in.
};

}  // namespace

std::string DecodeNames(std::string_view bytes) {
  return Decoder().Next(bytes);
}

std::string DecodeText(std::string_view bytes) {
  std::string text = DecodeNames(bytes);
  if (!IsValidUtf8(text)) text = AsText(text);
  return text;
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path,
                                         int64_t max_bytes) {
  KERF_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, max_bytes));
  return DecodeText(bytes);
}

absl::Status ForEachLine(
    const std::string& path,
    absl::FunctionRef<absl::Status(std::string_view line)> visit) {
  constexpr size_t kLongestLine = 1 << 20;
  const auto give = [&](std::string_view line) {
    return IsValidUtf8(line) ? visit(line) : visit(AsText(line));
  };
  Decoder decoder;
  std::string text;
  KERF_RETURN_IF_ERROR(ForEachChunk(path, [&](std::string_view bytes) {
    text += decoder.Next(bytes);
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos;
         start = end + 1) {
      KERF_RETURN_IF_ERROR(
          give(std::string_view(text).substr(start, end - start)));
    }
    text.erase(0, start);
    if (text.size() <= kLongestLine) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(
        path, " has a line over the limit of ", HumanBytes(kLongestLine)));
  }));
  return text.empty() ? absl::OkStatus() : give(text);
}

}  // namespace kerf
