# The environment report: see docs/environment.md. Start reading at collect.h.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

proto_library(
    name = "report_proto",
    srcs = ["report.proto"],
    visibility = ["//stored:__pkg__"],
)

cc_proto_library(
    name = "report_cc_proto",
    visibility = ["//tools:__pkg__"],
    deps = [":report_proto"],
)

cc_library(
    name = "strings",
    srcs = ["strings.cc"],
    hdrs = ["strings.h"],
    deps = [
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "fields",
    srcs = ["fields.cc"],
    hdrs = ["fields.h"],
    deps = [
        "@com_google_absl//absl/log:check",
        "@com_google_protobuf//:protobuf",
    ],
)

cc_library(
    name = "probes",
    srcs = ["probes.cc"],
    hdrs = ["probes.h"],
    deps = [
        ":report_cc_proto",
        ":strings",
        "//base:text",
        "//base/host",
        "//base/host:process",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)

cc_library(
    name = "system",
    srcs = ["system.cc"],
    hdrs = ["system.h"],
    deps = [
        ":fields",
        ":probes",
        ":report_cc_proto",
        ":strings",
        "//base/host",
        "//base/host:key_values",
        "//base/host:process",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "nvidia",
    srcs = ["nvidia.cc"],
    hdrs = ["nvidia.h"],
    deps = [
        ":fields",
        ":probes",
        ":report_cc_proto",
        ":strings",
        "//accel:pci",
        "//accel:visible_devices",
        "//base/host",
        "//base/host:key_values",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "python",
    srcs = ["python.cc"],
    hdrs = ["python.h"],
    deps = [
        "//base/host",
        "//base/host:key_values",
        "//base/host:process",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "packages",
    srcs = ["packages.cc"],
    hdrs = ["packages.h"],
    deps = [
        "//base/host",
        "//base/host:key_values",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:json_util",
        "@com_google_protobuf//:protobuf",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "conda",
    srcs = ["conda.cc"],
    hdrs = ["conda.h"],
    deps = [
        ":packages",
        ":python",
        ":strings",
        "//base/host",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "torch_build",
    srcs = ["torch_build.cc"],
    hdrs = ["torch_build.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        ":packages",
        ":strings",
        "//base/host",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

kerf_cc_test(
    name = "torch_build_test",
    deps = [":torch_build"],
)

cc_library(
    name = "libraries",
    srcs = ["libraries.cc"],
    hdrs = ["libraries.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        ":packages",
        ":probes",
        ":python",
        ":report_cc_proto",
        ":strings",
        ":torch_build",
        "//base/host",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "facts",
    hdrs = ["facts.h"],
    deps = [
        ":nvidia",
        ":packages",
        ":python",
        ":report_cc_proto",
        ":torch_build",
        "//accel:devices_cc_proto",
        "//base/host:process",
    ],
)

cc_library(
    name = "findings",
    srcs = [
        "checks.h",
        "findings.cc",
        "gpu_checks.cc",
        "package_checks.cc",
    ],
    hdrs = ["findings.h"],
    deps = [
        ":facts",
        ":nvidia",
        ":packages",
        ":report_cc_proto",
        ":strings",
        ":torch_build",
        "//accel:devices_cc_proto",
        "//base/host",
        "//base/host:process",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)

cc_library(
    name = "torch_fields",
    srcs = ["torch_fields.cc"],
    hdrs = ["torch_fields.h"],
    deps = [
        ":facts",
        ":fields",
        ":findings",
        ":report_cc_proto",
        ":strings",
        ":torch_build",
        "//accel:devices_cc_proto",
        "//base/host",
    ],
)

cc_library(
    name = "redact",
    srcs = ["redact.cc"],
    hdrs = ["redact.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [
        "//base:text",
        "//base/host",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
        "@com_googlesource_code_re2//:re2",
    ],
)

kerf_cc_test(
    name = "redact_test",
    deps = [
        ":redact",
        ":report_cc_proto",
        "//base/host:fake_host",
    ],
)

cc_library(
    name = "collect",
    srcs = ["collect.cc"],
    hdrs = ["collect.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":conda",
        ":facts",
        ":fields",
        ":findings",
        ":libraries",
        ":nvidia",
        ":packages",
        ":probes",
        ":python",
        ":redact",
        ":report_cc_proto",
        ":system",
        ":torch_build",
        ":torch_fields",
        "//accel:devices_cc_proto",
        "//accel:sysfs_gpus",
        "//base:status_macros",
        "//base:text",
        "//base/host",
        "//base/host:process",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)

kerf_cc_test(
    name = "collect_test",
    deps = [
        ":collect",
        ":report_cc_proto",
        "//accel:testing",
        "//base/host",
        "//base/host:fake_host",
        "//base/host:process",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)

cc_library(
    name = "torch_layout",
    srcs = ["torch_layout.cc"],
    hdrs = ["torch_layout.h"],
    deps = [
        ":fields",
        ":report_cc_proto",
        ":strings",
        "//base:status_macros",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "diff",
    srcs = ["diff.cc"],
    hdrs = ["diff.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [
        ":fields",
        ":packages",
        ":report_cc_proto",
        ":strings",
        ":torch_layout",
        "//base:proto_io",
        "//base:status_macros",
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:json_util",
        "@com_google_protobuf//:protobuf",
        "@com_googlesource_code_re2//:re2",
    ],
)

kerf_cc_test(
    name = "diff_test",
    deps = [
        ":diff",
        ":report_cc_proto",
        ":torch_layout",
        "//base:proto_io",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "text_report",
    srcs = ["text_report.cc"],
    hdrs = ["text_report.h"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":report_cc_proto",
        ":torch_layout",
        "//base:style",
        "//base:text",
        "@com_google_absl//absl/strings",
    ],
)
