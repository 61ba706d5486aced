# The IR and its own formats. The readers of other formats are below.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

cc_library(
    name = "topology",
    srcs = ["topology.cc"],
    hdrs = ["topology.h"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "sort",
    srcs = ["sort.cc"],
    hdrs = ["sort.h"],
    visibility = ["//graph/onnx:__pkg__"],
    deps = [":topology"],
)

cc_library(
    name = "name_index",
    hdrs = ["name_index.h"],
    deps = ["@com_google_absl//absl/hash"],
)

cc_library(
    name = "scanner",
    srcs = ["scanner.cc"],
    hdrs = ["scanner.h"],
    deps = [
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "type",
    srcs = ["type.cc"],
    hdrs = ["type.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":scanner",
        "//base:status_macros",
        "//base:suggest",
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "type_test",
    deps = [":type"],
)

cc_library(
    name = "graph",
    srcs = ["graph.cc"],
    hdrs = ["graph.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":topology",
        ":type",
        "//graph/ops:table",
    ],
)

cc_library(
    name = "sources",
    srcs = ["sources.cc"],
    hdrs = ["sources.h"],
    visibility = [
        ":__subpackages__",
        "//accel/runtimes/executorch:__pkg__",
        "//cudagraphs/planning:__pkg__",
        "//partition:__subpackages__",
    ],
    deps = [
        ":graph",
        ":topology",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "sources_test",
    deps = [
        ":graph",
        ":sources",
        ":testing",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "overrides",
    srcs = ["overrides.cc"],
    hdrs = ["overrides.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":dim_expression",
        ":type",
        "//base:status_macros",
        "//base:suggest",
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "overrides_test",
    deps = [":overrides"],
)

cc_library(
    name = "builder",
    srcs = [
        "builder.cc",
        "builder_constants.cc",
        "builder_order.cc",
    ],
    hdrs = ["builder.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":dim_expression",
        ":graph",
        ":name_index",
        ":overrides",
        ":sort",
        ":sources",
        ":topology",
        ":type",
        "//base:status_macros",
        "//base:text",
        "//graph/ops:nodes",
        "//graph/ops:table",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "builder_test",
    deps = [
        ":builder",
        ":fingerprint",
        ":graph",
        ":testing",
        ":text_form",
        ":topology",
        ":walk",
        ":weights",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "text_form",
    srcs = [
        "text_parser.cc",
        "text_printer.cc",
    ],
    hdrs = ["text_form.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":builder",
        ":graph",
        ":overrides",
        ":scanner",
        ":sources",
        ":type",
        "//base:status_macros",
        "//graph/ops:nodes",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "text_form_test",
    data = ["testdata/everything.txt"],
    deps = [
        ":graph",
        ":text_form",
        "//base:text_file",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    visibility = ["//:above_graph"],
    deps = [
        ":graph",
        ":text_form",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_library(
    name = "fingerprint",
    srcs = ["fingerprint.cc"],
    hdrs = ["fingerprint.h"],
    visibility = [
        "//partition/explain:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":graph",
        "@com_google_absl//absl/strings:str_format",
    ],
)

cc_library(
    name = "weights",
    srcs = ["weights.cc"],
    hdrs = ["weights.h"],
    visibility = [
        "//partition/cost:__pkg__",
        "//partition/explain:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":graph",
        ":type",
        "//graph/ops:table",
        "@com_google_absl//absl/container:flat_hash_set",
    ],
)

proto_library(
    name = "graph_proto",
    srcs = ["graph.proto"],
    visibility = ["//visibility:public"],
)

cc_proto_library(
    name = "graph_cc_proto",
    deps = [":graph_proto"],
)

cc_library(
    name = "proto_form",
    srcs = ["proto_form.cc"],
    hdrs = ["proto_form.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [
        ":builder",
        ":graph",
        ":graph_cc_proto",
        ":overrides",
        ":type",
        "//base:status_macros",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/functional:overload",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "proto_form_test",
    data = ["testdata/everything.txt"],
    deps = [
        ":graph",
        ":graph_cc_proto",
        ":proto_form",
        ":testing",
        ":text_form",
        "//base:text_file",
    ],
)

cc_library(
    name = "sniff",
    srcs = ["sniff.cc"],
    hdrs = ["sniff.h"],
    deps = [
        "//base:file",
        "//base:text",
        "//base:text_file",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "sniff_test",
    deps = [":sniff"],
)

cc_library(
    name = "load",
    srcs = ["load.cc"],
    hdrs = ["load.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":graph",
        ":model",
        ":overrides",
        ":sniff",
        "//base:file",
        "//base:status_macros",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_library(
    name = "data_files",
    srcs = ["data_files.cc"],
    hdrs = ["data_files.h"],
    visibility = [
        "//accel/profiles:__pkg__",
        "//graph/mend:__pkg__",
        "//graph/onnx:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":graph",
        ":walk",
    ],
)

cc_library(
    name = "walk",
    srcs = ["walk.cc"],
    hdrs = ["walk.h"],
    visibility = [
        "//graph/ops:__pkg__",
        "//partition/explain:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":dim_expression",
        ":graph",
        ":type",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
    ],
)

cc_library(
    name = "node_count",
    srcs = ["node_count.cc"],
    hdrs = ["node_count.h"],
    deps = [
        ":graph_cc_proto",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

kerf_cc_test(
    name = "node_count_test",
    data = ["testdata/everything.txt"],
    deps = [
        ":node_count",
        ":proto_form",
        ":testing",
        "//base:text_file",
    ],
)

proto_library(
    name = "summary_proto",
    srcs = ["summary.proto"],
    visibility = ["//stored:__pkg__"],
)

cc_proto_library(
    name = "summary_cc_proto",
    visibility = ["//tools:__pkg__"],
    deps = [":summary_proto"],
)

cc_library(
    name = "summary",
    srcs = ["summary.cc"],
    hdrs = ["summary.h"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":fingerprint",
        ":summary_cc_proto",
        ":type",
        ":walk",
        ":weights",
        "//base:file",
        "//base:style",
        "//base:text",
        "//graph",
        "//graph/ops:nodes",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

cc_library(
    name = "dim_expression",
    srcs = ["dim_expression.cc"],
    hdrs = ["dim_expression.h"],
    visibility = [
        "//accel/profiles:__pkg__",
        "//accel/runtimes/executorch:__pkg__",
        "//cudagraphs/planning:__pkg__",
        "//graph/onnx:__pkg__",
        "//partition/explain:__pkg__",
    ],
    deps = [
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "dim_expression_test",
    deps = [":dim_expression"],
)

cc_library(
    name = "model",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":builder",
        ":data_files",
        ":graph",
        ":graph_cc_proto",
        ":invalid",
        ":node_count",
        ":overrides",
        ":proto_form",
        ":sniff",
        ":text_form",
        "//base:file",
        "//base:status_macros",
        "//base:text_file",
        "//graph/onnx:model",
        "//graph/pt2:reader",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "model_test",
    deps = [
        ":model",
        ":testing",
        ":type",
    ],
)

cc_library(
    name = "thaw",
    srcs = ["thaw.cc"],
    hdrs = ["thaw.h"],
    visibility = ["//:above_graph"],
    deps = [
        ":graph",
        ":type",
        "//graph/ops:table",
    ],
)

kerf_cc_test(
    name = "thaw_test",
    deps = [
        ":builder",
        ":testing",
        ":thaw",
    ],
)

cc_library(
    name = "freeze",
    srcs = ["freeze.cc"],
    hdrs = ["freeze.h"],
    visibility = ["//:above_graph"],
    deps = [
        ":graph",
        "//graph/ops:table",
        "@com_google_absl//absl/container:flat_hash_map",
    ],
)

kerf_cc_test(
    name = "freeze_test",
    deps = [
        ":freeze",
        ":testing",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "invalid",
    hdrs = ["invalid.h"],
    visibility = [
        ":__subpackages__",
        "//partition/explain:__pkg__",
    ],
)

cc_library(
    name = "caches",
    srcs = ["caches.cc"],
    hdrs = ["caches.h"],
    visibility = [
        ":__subpackages__",
        "//partition:__subpackages__",
    ],
    deps = [
        ":dim_expression",
        ":graph",
        ":topology",
        ":type",
        "//graph/ops:table",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "caches_test",
    deps = [
        ":caches",
        ":graph",
        ":testing",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "places",
    srcs = ["places.cc"],
    hdrs = ["places.h"],
    visibility = [
        "//cudagraphs/planning:__pkg__",
        "//partition:__subpackages__",
    ],
    deps = [
        ":graph",
        "//base:text",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "places_test",
    deps = [":places"],
)
