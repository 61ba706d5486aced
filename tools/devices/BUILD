# kerf accel. Its tests run the binary: see //python/tests/machine.

proto_library(
    name = "report_proto",
    srcs = ["report.proto"],
    visibility = ["//stored:__pkg__"],
    deps = ["//accel:devices_proto"],
)

cc_proto_library(
    name = "report_cc_proto",
    deps = [":report_proto"],
)

cc_library(
    name = "hardware",
    srcs = ["hardware.cc"],
    hdrs = ["hardware.h"],
    deps = [
        ":report_cc_proto",
        "//accel:accelerator",
        "//accel:devices_cc_proto",
        "//accel:registry",
        "//base:status_macros",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_library(
    name = "backends",
    srcs = ["backends.cc"],
    hdrs = ["backends.h"],
    deps = [
        ":report_cc_proto",
        "//accel/profiles:catalog",
        "//accel/profiles:profile",
        "//base:status_macros",
        "//base:suggest",
        "//graph",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "text_report",
    srcs = ["text_report.cc"],
    hdrs = ["text_report.h"],
    deps = [
        ":report_cc_proto",
        "//accel:devices_cc_proto",
        "//base:text",
        "//tools/cli:style",
        "@com_google_absl//absl/strings",
    ],
)

# Public, so that a binary can be this tool with more accelerators linked in.
cc_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":backends",
        ":hardware",
        ":report_cc_proto",
        ":text_report",
        "//accel:builtin",
        "//accel:registry",
        "//accel/profiles:profile",
        "//base:status_macros",
        "//tools/cli:flags",
        "//tools/cli:style",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)
