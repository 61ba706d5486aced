# `kerf graph`.
package(default_visibility = ["//visibility:private"])

proto_library(
    name = "summary_proto",
    srcs = ["summary.proto"],
    visibility = ["//stored:__pkg__"],
)

cc_proto_library(
    name = "summary_cc_proto",
    deps = [":summary_proto"],
)

cc_library(
    name = "summary",
    srcs = ["summary.cc"],
    hdrs = ["summary.h"],
    deps = [
        ":summary_cc_proto",
        "//base:file",
        "//base:text",
        "//graph",
        "//graph:fingerprint",
        "//graph:op_traits",
        "//graph:type",
        "//graph:walk",
        "//graph:weights",
        "//tools/cli:style",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

cc_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":summary",
        ":summary_cc_proto",
        "//base:output",
        "//base:status_macros",
        "//graph",
        "//graph:load",
        "//graph:overrides",
        "//graph:proto_form",
        "//graph:text_form",
        "//tools/cli:style",
        "//tools/cli:tool",
        "//tools/planning:model_flags",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
    ],
)
