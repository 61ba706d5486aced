# CUDA graphs. planning/ writes a capture plan and runtime/ follows one; neither
# depends on the other.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")

package(default_visibility = ["//visibility:public"])

proto_library(
    name = "capture_plan_proto",
    srcs = ["capture_plan.proto"],
)

cc_proto_library(
    name = "capture_plan_cc_proto",
    deps = [":capture_plan_proto"],
)
