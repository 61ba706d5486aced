// Writes JSON whose shape no proto describes, with simdjson's builder.

#ifndef KERF_PARTITION_RENDER_JSON_H_
#define KERF_PARTITION_RENDER_JSON_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace kerf::render {

class JsonWriter {
 public:
  using Contents = absl::FunctionRef<void()>;

  JsonWriter();
  ~JsonWriter();

  // Each adds one value. In an object, a Key comes before each.
  void Add(std::string_view text);
  void Add(int64_t number);
  void Array(Contents contents);
  void Object(Contents contents);
  JsonWriter& Key(std::string_view key);

  template <typename Items>
  void List(const Items& items) {
    Array([&] {
      for (const auto& item : items) Add(item);
    });
  }
  template <typename... Items>
  void Add(const Items&... items)
    requires(sizeof...(Items) > 1)
  {
    (Add(items), ...);
  }

  // Safe in a <script> and on a terminal.
  std::string Finish() const;

 private:
  struct Builder;
  Builder& Next();

  std::unique_ptr<Builder> builder_;
  bool needs_comma_ = false;
};

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_JSON_H_
