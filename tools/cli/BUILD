# What the tools share: flags, help, errors and output.
load("//base:defs.bzl", "kerf_cc_test")

package(default_visibility = ["//tools:__subpackages__"])

cc_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    deps = [
        "//base:suggest",
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

kerf_cc_test(
    name = "flags_test",
    deps = [
        ":flags",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_library(
    name = "style",
    srcs = ["style.cc"],
    hdrs = ["style.h"],
    deps = ["@com_google_absl//absl/strings"],
)

cc_library(
    name = "tool",
    srcs = ["tool.cc"],
    hdrs = ["tool.h"],
    deps = [
        ":flags",
        ":style",
        "//base:file",
        "//base:output",
        "//base:proto_io",
        "//base:status_macros",
        "//base:text",
        "//base:version",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)
