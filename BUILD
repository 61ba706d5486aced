exports_files([
    ".clang-tidy",
    "LICENSE",
    "README.md",
    "pyproject.toml",
])

# The packages that may use the graph's internals. docs/architecture.md has the
# layers; elsewhere, a target that is not public names each package that uses it.
package_group(
    name = "above_graph",
    packages = [
        "//accel/profiles/...",
        "//accel/report/...",
        "//accel/runtimes/...",
        "//bench/...",
        "//cudagraphs/planning/...",
        "//fuzz/...",
        "//graph/...",
        "//partition/...",
        "//python/...",
        "//tools/...",
    ],
)
