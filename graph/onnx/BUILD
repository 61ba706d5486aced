# Reads ONNX models without their weights. Start at reader.h.
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

cc_library(
    name = "model_file",
    srcs = ["model_file.cc"],
    hdrs = ["model_file.h"],
    visibility = [
        "//graph/mend:__pkg__",
        "//graph/onnx/write:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":packed_nodes",
        "//base:file",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//graph:builder",
        "//graph:data_files",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
        "@onnx",
    ],
)

kerf_cc_test(
    name = "model_file_test",
    deps = [
        ":model_file",
        "//graph",
        "@com_google_absl//absl/status:statusor",
        "@onnx",
    ],
)

cc_library(
    name = "weight_files",
    srcs = ["weight_files.cc"],
    hdrs = ["weight_files.h"],
    visibility = [
        "//graph/mend:__pkg__",
        "//graph/onnx/write:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":model_file",
        "//base:file",
        "//base:status_macros",
        "//base:text",
        "//graph:type",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "small_constants",
    srcs = ["small_constants.cc"],
    hdrs = ["small_constants.h"],
    deps = [
        ":model_file",
        ":weight_files",
        "//base:file",
        "//base:status_macros",
        "//graph/onnx/infer:fact",
        "//graph/onnx/infer:protos",
        "@com_google_absl//absl/status",
        "@onnx",
    ],
)

cc_library(
    name = "declarations",
    srcs = ["declarations.cc"],
    hdrs = ["declarations.h"],
    deps = [
        "//base:text",
        "//graph:dim_expression",
        "//graph:overrides",
        "//graph:type",
        "//graph/onnx/infer:fact",
        "//graph/onnx/infer:protos",
        "//graph/onnx/infer:symbols",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@onnx",
    ],
)

cc_library(
    name = "scope",
    srcs = ["scope.cc"],
    hdrs = ["scope.h"],
    deps = [
        ":model_file",
        ":packed_nodes",
        "//base:status_macros",
        "//graph",
        "//graph:builder",
        "//graph:sort",
        "//graph:topology",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_protobuf//:protobuf",
        "@onnx",
    ],
)

cc_library(
    name = "attributes",
    srcs = ["attributes.cc"],
    hdrs = ["attributes.h"],
    deps = [
        "//graph",
        "@onnx",
    ],
)

cc_library(
    name = "operator_id",
    hdrs = ["operator_id.h"],
    visibility = [
        "//graph/mend/rules:__pkg__",
        "//graph/onnx/write:__pkg__",
    ],
    deps = [
        "//graph/ops:nodes",
        "@onnx",
    ],
)

cc_library(
    name = "model_context",
    srcs = ["model_context.cc"],
    hdrs = ["model_context.h"],
    deps = [
        ":declarations",
        ":model_file",
        ":operator_id",
        "//base:text",
        "//graph",
        "//graph:builder",
        "//graph:data_files",
        "//graph:invalid",
        "//graph:overrides",
        "//graph/onnx/infer:fact",
        "//graph/onnx/infer:operator",
        "//graph/onnx/infer:schema",
        "//graph/onnx/infer:symbols",
        "//graph/ops:nodes",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:node_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "graph_reader",
    srcs = ["graph_reader.cc"],
    hdrs = ["graph_reader.h"],
    deps = [
        ":attributes",
        ":declarations",
        ":fact_table",
        ":index_check",
        ":model_context",
        ":model_file",
        ":operator_id",
        ":packed_nodes",
        ":scope",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//graph:builder",
        "//graph:sources",
        "//graph:type",
        "//graph/onnx/infer:call",
        "//graph/onnx/infer:fact",
        "//graph/onnx/infer:operator",
        "//graph/onnx/infer:protos",
        "//graph/onnx/infer:schema",
        "//graph/onnx/infer:symbols",
        "//graph/ops:nodes",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
        "@onnx",
    ],
)

cc_library(
    name = "model",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//graph:__pkg__",
        "//graph/mend:__pkg__",
        "//graph/onnx/write:__pkg__",
        "//partition/fix:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":declarations",
        ":graph_reader",
        ":model_context",
        ":model_file",
        ":small_constants",
        "//base:status_macros",
        "//graph",
        "//graph:freeze",
        "//graph:invalid",
        "//graph:overrides",
        "//graph:thaw",
        "//graph:type",
        "//graph/onnx/infer:fact",
        "//graph/onnx/infer:protos",
        "//graph/onnx/infer:symbols",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_protobuf//:protobuf",
        "@onnx",
    ],
)

kerf_cc_test(
    name = "reader_test",
    deps = [
        ":model",
        "//base:file",
        "//base:status_macros",
        "//graph",
        "//graph:model",
        "//graph:overrides",
        "//graph:testing",
        "//graph:text_form",
        "//graph:type",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "index_check",
    srcs = ["index_check.cc"],
    hdrs = ["index_check.h"],
    deps = [
        "//graph",
        "//graph:invalid",
        "//graph:topology",
        "//graph:type",
        "//graph/ops:table",
    ],
)

cc_library(
    name = "packed_nodes",
    srcs = ["packed_nodes.cc"],
    hdrs = ["packed_nodes.h"],
    visibility = ["//graph/mend:__pkg__"],
    deps = [
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
        "@onnx",
    ],
)

cc_library(
    name = "fact_table",
    hdrs = ["fact_table.h"],
    deps = [
        "//graph",
        "//graph/onnx/infer:fact",
    ],
)
