#ifndef KERF_PARTITION_RENDER_MARKDOWN_H_
#define KERF_PARTITION_RENDER_MARKDOWN_H_

#include <string>

#include "partition/report.pb.h"

namespace kerf::render {

// A summary for a pull request, in GitHub's dialect. Lists are cut to fit in a
// comment, and names make no markup, links or mentions.
std::string Markdown(const partition::Report& report);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_MARKDOWN_H_
