# Infers the outputs of one ONNX node. Start at operator.h.

load("@kerf_toolchain//:prefix.bzl", "PREFIX")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

cc_library(
    name = "symbols",
    srcs = ["symbols.cc"],
    hdrs = ["symbols.h"],
    visibility = ["//graph/onnx:__pkg__"],
    deps = [
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "symbols_test",
    deps = [":symbols"],
)

cc_library(
    name = "fact",
    srcs = ["fact.cc"],
    hdrs = ["fact.h"],
    visibility = [
        "//graph/mend:__pkg__",
        "//graph/onnx:__pkg__",
    ],
    deps = [
        ":symbols",
        "//graph",
        "//graph:type",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "protos",
    srcs = ["protos.cc"],
    hdrs = ["protos.h"],
    visibility = [
        "//graph/mend:__pkg__",
        "//graph/onnx:__pkg__",
    ],
    deps = [
        ":fact",
        ":symbols",
        "//graph:type",
        "@com_google_absl//absl/functional:function_ref",
        "@onnx",
    ],
)

cc_library(
    name = "call",
    srcs = ["call.cc"],
    hdrs = ["call.h"],
    visibility = ["//graph/onnx:__pkg__"],
    deps = [
        ":fact",
        ":symbols",
        "//graph:invalid",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "rules",
    srcs = [
        "contraction_rules.cc",
        "contrib_rules.cc",
        "control_flow_rules.cc",
        "elementwise_rules.cc",
        "layer_rules.cc",
        "ml_rules.cc",
        "reshaping_rules.cc",
        "sequence_rules.cc",
        "slicing_rules.cc",
        "source_rules.cc",
        "window_rules.cc",
    ],
    hdrs = [
        "contrib_rules.h",
        "rules.h",
    ],
    deps = [
        ":call",
        ":fact",
        ":protos",
        ":symbols",
        "//graph:type",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

# PREFIX names the environment's pins, so this is made again when libonnx changes.
genrule(
    name = "schema_list",
    outs = ["schema_list.inc"],
    cmd = "sed -n 's/^class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME\\(.*\\);/KERF_SCHEMA\\1/p' " +
          "'%s'/include/onnx/defs/operator_sets{,_ml}.h > $@" % PREFIX,
)

cc_library(
    name = "schema",
    srcs = [
        "schema.cc",
        "schema_list.inc",
    ],
    hdrs = ["schema.h"],
    visibility = [
        "//graph/mend:__pkg__",
        "//graph/onnx:__pkg__",
    ],
    deps = [
        ":call",
        ":fact",
        ":protos",
        ":symbols",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "operator",
    srcs = ["operator.cc"],
    hdrs = ["operator.h"],
    visibility = ["//graph/onnx:__pkg__"],
    deps = [
        ":call",
        ":fact",
        ":rules",
        ":schema",
        ":symbols",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "operator_test",
    deps = [
        ":call",
        ":fact",
        ":operator",
        ":symbols",
        "//graph:type",
        "@onnx",
    ],
)
