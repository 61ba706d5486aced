# Accelerators and their registry. Depend on :registry and on the accelerators
# that you want, or on :builtin for all of them.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

proto_library(
    name = "devices_proto",
    srcs = ["devices.proto"],
    visibility = [
        "//accel/report:__pkg__",
        "//stored:__pkg__",
    ],
)

cc_proto_library(
    name = "devices_cc_proto",
    visibility = ["//visibility:public"],
    deps = [":devices_proto"],
)

cc_library(
    name = "device_setting",
    srcs = ["device_setting.cc"],
    hdrs = ["device_setting.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "accelerator",
    srcs = ["accelerator.cc"],
    hdrs = ["accelerator.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":device_setting",
        ":devices_cc_proto",
        "//base:status_macros",
        "//base:text",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "registry",
    srcs = ["registry.cc"],
    hdrs = ["registry.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":accelerator",
        ":devices_cc_proto",
        "//base:status_macros",
        "//base:suggest",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/log:check",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "pci",
    srcs = ["pci.cc"],
    hdrs = ["pci.h"],
    visibility = ["//envinfo:__pkg__"],
    deps = [
        "//base/host",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

cc_library(
    name = "visible_devices",
    srcs = ["visible_devices.cc"],
    hdrs = ["visible_devices.h"],
    visibility = [
        "//envinfo:__pkg__",
        "//fuzz:__pkg__",
    ],
    deps = ["@com_google_absl//absl/strings"],
)

cc_library(
    name = "nvml",
    srcs = ["nvml.cc"],
    hdrs = ["nvml.h"],
    linkopts = ["-ldl"],
    deps = [
        ":accelerator",
        "//base/host",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
        "@cuda//:headers",
    ],
)

cc_library(
    name = "cuda_system",
    srcs = ["cuda_system.cc"],
    hdrs = ["cuda_system.h"],
    deps = [
        ":devices_cc_proto",
        ":nvml",
        "//base:text",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
        "@cuda//:cudart",
    ],
)

cc_library(
    name = "cuda",
    srcs = ["cuda.cc"],
    hdrs = ["cuda.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":accelerator",
        ":cuda_system",
        ":devices_cc_proto",
        ":nvml",
        ":pci",
        ":registry",
        ":visible_devices",
        "//base:status_macros",
        "//base:text",
        "//base/host",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    alwayslink = True,
)

# Bazel counts a test whose cases all skip as passed, so `//...` leaves it out.
kerf_cc_test(
    name = "cuda_device_test",
    tags = [
        "gpu",
        "manual",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        ":accelerator",
        ":cuda",
        ":devices_cc_proto",
        ":registry",
        "//base/host",
        "//base/host:process",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
        "@cuda//:cudart",
    ],
)

kerf_cc_test(
    name = "registry_test",
    deps = [
        ":accelerator",
        ":devices_cc_proto",
        ":registry",
        "@com_google_absl//absl/status",
    ],
)

cc_binary(
    name = "libfake_nvml.so",
    testonly = True,
    srcs = ["fake_nvml.cc"],
    linkshared = True,
    deps = ["@cuda//:headers"],
)

kerf_cc_test(
    name = "cuda_test",
    data = [":libfake_nvml.so"],
    deps = [
        ":accelerator",
        ":cuda",
        ":cuda_system",
        ":devices_cc_proto",
        ":nvml",
        ":testing",
        ":visible_devices",
        "//base/host:fake_host",
        "@com_google_absl//absl/status",
    ],
)

cc_library(
    name = "cgroups",
    srcs = ["cgroups.cc"],
    hdrs = ["cgroups.h"],
    deps = [
        "//base/host",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "cpu",
    srcs = ["cpu.cc"],
    hdrs = ["cpu.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":accelerator",
        ":cgroups",
        ":device_setting",
        ":devices_cc_proto",
        ":registry",
        "//base:status_macros",
        "//base/host",
        "//base/host:key_values",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    alwayslink = True,
)

cc_library(
    name = "ipu",
    srcs = ["ipu.cc"],
    hdrs = ["ipu.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":accelerator",
        ":device_setting",
        ":devices_cc_proto",
        ":pci",
        ":registry",
        "//base:status_macros",
        "//base/host",
        "//base/host:key_values",
        "//base/host:process",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
    alwayslink = True,
)

cc_library(
    name = "sysfs_gpus",
    srcs = ["sysfs_gpus.cc"],
    hdrs = ["sysfs_gpus.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":accelerator",
        ":devices_cc_proto",
        ":pci",
        ":registry",
        ":visible_devices",
        "//base:text",
        "//base/host",
        "@com_google_absl//absl/strings",
    ],
    alwayslink = True,
)

cc_library(
    name = "builtin",
    visibility = ["//visibility:public"],
    deps = [
        ":cpu",
        ":cuda",
        ":ipu",
        ":sysfs_gpus",
    ],
)

kerf_cc_test(
    name = "builtin_test",
    deps = [
        ":accelerator",
        ":builtin",
        ":cpu",
        ":devices_cc_proto",
        ":ipu",
        ":registry",
        ":sysfs_gpus",
        ":testing",
        "//base/host:fake_host",
        "//base/host:process",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing.h"],
    visibility = ["//envinfo:__pkg__"],
    deps = ["//base/host:fake_host"],
)
