#include "graph/pt2/testing.h"

#include <miniz/miniz.h>

#include <cstddef>
#include <string>

namespace kerf::graph::pt2 {

std::string MakeZip(const Members& members, bool deflate) {
  mz_zip_archive zip = {};
  bool ok = mz_zip_writer_init_heap(&zip, 0, 0);
  for (const auto& [name, bytes] : members) {
    ok = ok &&
         mz_zip_writer_add_mem(&zip, name.c_str(), bytes.data(), bytes.size(),
                               deflate ? MZ_DEFAULT_LEVEL : MZ_NO_COMPRESSION);
  }
  void* data = nullptr;
  size_t size = 0;
  std::string made;
  if (ok && mz_zip_writer_finalize_heap_archive(&zip, &data, &size)) {
    made.assign(static_cast<const char*>(data), size);
  }
  mz_free(data);
  mz_zip_writer_end(&zip);
  return made;
}

}  // namespace kerf::graph::pt2
