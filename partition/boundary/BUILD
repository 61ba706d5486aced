load("//base:defs.bzl", "kerf_cc_test")

package(default_visibility = [
    "//cudagraphs:__subpackages__",
    "//partition:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "boundary",
    srcs = ["boundary.cc"],
    hdrs = ["boundary.h"],
    deps = [
        "//graph",
        "//graph:topology",
        "//graph:type",
        "//partition:labels",
        "//partition:plan",
    ],
)

kerf_cc_test(
    name = "boundary_test",
    deps = [
        ":boundary",
        "//graph",
        "//graph:testing",
        "//partition:plan",
    ],
)
