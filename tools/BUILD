# One small binary for each command, and the `kerf` front door that runs them.
#
# Their folders have no BUILD files: a package //tools/split would need the path
# of the binary //tools:split for its outputs.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "accel_main",
    srcs = ["accel/main.cc"],
    visibility = ["//tools/devices:__pkg__"],
    deps = [
        "//accel:builtin",
        "//accel:registry",
        "//accel/profiles:profile",
        "//accel/report:backends",
        "//accel/report:hardware",
        "//accel/report:report_cc_proto",
        "//accel/report:text_report",
        "//base:status_macros",
        "//base:style",
        "//tools/cli:flags",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_binary(
    name = "accel",
    deps = [":accel_main"],
)

cc_binary(
    name = "capture",
    srcs = ["capture/main.cc"],
    deps = [
        "//base:file",
        "//base:status_macros",
        "//base:style",
        "//cudagraphs:capture_plan_cc_proto",
        "//cudagraphs/planning:capture",
        "//cudagraphs/planning:histogram",
        "//cudagraphs/planning:text_report",
        "//graph",
        "//graph:model",
        "//graph:overrides",
        "//tools/cli:flags",
        "//tools/cli:model_flags",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_binary(
    name = "envinfo",
    srcs = ["envinfo/main.cc"],
    deps = [
        "//base:status_macros",
        "//base:style",
        "//base:text_file",
        "//base/host",
        "//envinfo:collect",
        "//envinfo:diff",
        "//envinfo:redact",
        "//envinfo:report_cc_proto",
        "//envinfo:text_report",
        "//tools/cli:flags",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)

cc_binary(
    name = "fix",
    srcs = ["fix/main.cc"],
    deps = [
        "//base:status_macros",
        "//base:style",
        "//graph:model",
        "//partition:report_cc_proto",
        "//partition/fix",
        "//partition/fix:fix_cc_proto",
        "//partition/render:fix_text",
        "//tools/cli:flags",
        "//tools/cli:model_flags",
        "//tools/cli:plan_flags",
        "//tools/cli:progress",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_binary(
    name = "graph",
    srcs = ["graph/main.cc"],
    deps = [
        "//base:output",
        "//base:status_macros",
        "//base:style",
        "//graph",
        "//graph:model",
        "//graph:overrides",
        "//graph:proto_form",
        "//graph:summary",
        "//graph:summary_cc_proto",
        "//graph:text_form",
        "//tools/cli:model_flags",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_binary(
    name = "partition",
    srcs = ["partition/main.cc"],
    deps = [
        "//accel/profiles:catalog",
        "//base:status_macros",
        "//base:style",
        "//graph:model",
        "//partition/explain",
        "//partition/fix",
        "//partition/render",
        "//partition/render:text",
        "//tools/cli:model_flags",
        "//tools/cli:plan_flags",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "python_command",
    srcs = ["kerf/python.cc"],
    hdrs = ["kerf/python.h"],
    visibility = ["//visibility:private"],
    deps = ["//base:os"],
)

cc_binary(
    name = "profile",
    srcs = [
        "profile/main.cc",
        "profile/probe.cc",
        "profile/probe.h",
    ],
    data = [
        "//python/kerf/_executorch",
        "//python/kerf/onnx",
    ],
    deps = [
        ":python_command",
        "//accel/profiles:catalog",
        "//accel/profiles:profile",
        "//accel/profiles:profile_cc_proto",
        "//accel/profiles/lists:from_list",
        "//base:file",
        "//base:os",
        "//base:output",
        "//base:proto_io",
        "//base:status_macros",
        "//base:style",
        "//base:text",
        "//base:text_file",
        "//base/host",
        "//base/host:keeper",
        "//base/host:process",
        "//graph",
        "//graph:model",
        "//tools/cli:flags",
        "//tools/cli:tool",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_binary(
    name = "split",
    srcs = [
        "split/main.cc",
    ],
    deps = [
        "//base:file",
        "//base:status_macros",
        "//base:style",
        "//base:text",
        "//graph:model",
        "//partition:report_cc_proto",
        "//partition/explain",
        "//partition/split",
        "//partition/split:manifest_cc_proto",
        "//partition/split:plan_file",
        "//tools/cli:flags",
        "//tools/cli:model_flags",
        "//tools/cli:plan_flags",
        "//tools/cli:progress",
        "//tools/cli:tool",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_binary(
    name = "kerf",
    srcs = [
        "kerf/completion.cc",
        "kerf/completion.h",
        "kerf/main.cc",
    ],
    data = [
        ":accel",
        ":capture",
        ":envinfo",
        ":fix",
        ":graph",
        ":partition",
        ":profile",
        ":split",
        "//python/kerf/onnx",
    ],
    deps = [
        ":python_command",
        "//base:suggest",
        "//base:version",
    ],
)
