# Chooses the rewrites that make a model's plan better. Start at fix.h.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

proto_library(
    name = "fix_proto",
    srcs = ["fix.proto"],
    visibility = [
        "//python/tests/split:__pkg__",
        "//stored:__pkg__",
    ],
    deps = ["//partition:report_proto"],
)

cc_proto_library(
    name = "fix_cc_proto",
    visibility = [
        "//partition/render:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [":fix_proto"],
)

cc_library(
    name = "trial",
    srcs = ["trial.cc"],
    hdrs = ["trial.h"],
    deps = [
        "//accel/profiles:cause",
        "//accel/runtimes:runtime",
        "//base:status_macros",
        "//graph",
        "//graph:topology",
        "//graph:type",
        "//graph/mend:edit",
        "//graph/mend:facts",
        "//graph/mend:ranges",
        "//graph/mend:revision",
        "//graph/mend:rule",
        "//graph/mend/rules",
        "//graph/ops:nodes",
        "//graph/ops:table",
        "//partition:plan",
        "//partition:report_cc_proto",
        "//partition/explain",
        "//partition/explain:options",
        "//partition/explain:pins",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "search",
    srcs = ["search.cc"],
    hdrs = ["search.h"],
    deps = [
        ":legalize",
        ":preview",
        ":trial",
        "//graph:topology",
        "//graph/mend:revision",
        "//graph/mend:rule",
    ],
)

cc_library(
    name = "fix",
    srcs = [
        "fix.cc",
        "recipes.cc",
    ],
    hdrs = ["fix.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":fix_cc_proto",
        ":preview",
        ":search",
        ":trial",
        "//accel/profiles:cause",
        "//base:file",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//graph:caches",
        "//graph:model",
        "//graph:overrides",
        "//graph:places",
        "//graph:topology",
        "//graph:type",
        "//graph/mend:revision",
        "//graph/mend:save",
        "//graph/mend/cache:fixed_cache",
        "//graph/onnx:model",
        "//graph/ops:table",
        "//partition:report_cc_proto",
        "//partition/explain:examples",
        "//partition/explain:options",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "legalize",
    srcs = ["legalize.cc"],
    hdrs = ["legalize.h"],
    deps = [
        ":trial",
        "//accel/profiles:cause",
        "//graph/mend:rule",
        "//graph/mend:schemas",
        "//graph/mend/rules",
        "//graph/ops:table",
        "//partition/explain:options",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "preview",
    srcs = ["preview.cc"],
    hdrs = ["preview.h"],
    deps = [
        ":legalize",
        ":trial",
        "//graph",
        "//graph:topology",
        "//graph/mend:facts",
        "//graph/mend:revision",
        "//graph/onnx:model",
        "//graph/ops:table",
        "//partition/explain:options",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "fix_test",
    deps = [
        ":fix",
        ":fix_cc_proto",
        "//base:file",
        "//graph",
        "//graph:model",
        "//graph:topology",
        "//graph/mend:testing",
        "//partition:report_cc_proto",
        "//partition/explain",
        "//partition/explain:options",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)
