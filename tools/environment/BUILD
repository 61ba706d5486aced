# kerf envinfo. Its tests run the binary: see //python/tests/machine.

cc_library(
    name = "text_report",
    srcs = ["text_report.cc"],
    hdrs = ["text_report.h"],
    deps = [
        "//base:text",
        "//envinfo:report_cc_proto",
        "//envinfo:torch_layout",
        "//tools/cli:style",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":text_report",
        "//base:file",
        "//base:status_macros",
        "//base:text_file",
        "//base/host",
        "//envinfo:collect",
        "//envinfo:diff",
        "//envinfo:redact",
        "//envinfo:report_cc_proto",
        "//tools/cli:flags",
        "//tools/cli:style",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)
