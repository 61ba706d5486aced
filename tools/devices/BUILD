# Public: `kerf accel`, for a binary with more accelerators linked in.
alias(
    name = "main",
    actual = "//tools:accel_main",
    visibility = ["//visibility:public"],
)
