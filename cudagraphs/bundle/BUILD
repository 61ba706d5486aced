# The tests and the benchmark that need a GPU, packed to run without Bazel.
load("@kerf_toolchain//:prefix.bzl", "PREFIX")

PROGRAMS = [
    "//accel:cuda_device_test",
    "//bench/cudagraphs:replay",
    "//cudagraphs/runtime:gpu_contract_test",
]

genrule(
    name = "bundle",
    testonly = True,
    srcs = PROGRAMS + [
        "pack.py",
        "run",
        "//release:bundle",
    ],
    outs = ["kerf-gpu-checks.tar.gz"],
    cmd = " ".join([
        PREFIX + "/bin/python -E -s -B -m cudagraphs.bundle.pack",
        "$@ $(location run)",
    ] + ["$(location %s)" % program for program in PROGRAMS]),
    tags = ["manual"],
)

sh_test(
    name = "bundle_test",
    size = "small",
    srcs = ["bundle_test.sh"],
    args = ["$(rootpath :bundle)"],
    data = [":bundle"],
    tags = ["manual"],
)
