#ifndef KERF_PARTITION_RENDER_PAGE_DATA_H_
#define KERF_PARTITION_RENDER_PAGE_DATA_H_

#include <string>

#include "graph/graph.h"
#include "partition/report.pb.h"

namespace kerf::render {

// The JSON that the page's scripts draw; page/model.js reads it. It is safe
// inside a script element.
std::string PageData(const graph::Graph& graph,
                     const partition::Report& report);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_PAGE_DATA_H_
