#!/usr/bin/env python3
"""Writes compile_commands.json for clangd and other editor tools."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def bazel(*arguments: str) -> str:
    return subprocess.check_output([ROOT / "bazelw", *arguments], cwd=ROOT, text=True)


def main() -> None:
    bazel("build", "//...")  # Makes the generated headers.
    folder = bazel("info", "execution_root").strip()
    external = Path(bazel("info", "output_base").strip(), "external")
    # What the toolchain's script adds, since an editor does not run it.
    compiler = external / "kerf_toolchain" / "cc"
    toolchain = subprocess.check_output([compiler, "--flags"], text=True).splitlines()
    actions = json.loads(
        bazel("aquery", "mnemonic(CppCompile, //...)", "--output=jsonproto")
    )
    commands = {}
    for action in actions["actions"]:
        # The execution root links only the repositories of the last build.
        arguments = [
            f"{external.parent}/{word}" if word.startswith("external/") else word
            for word in action["arguments"][1:]
        ]
        source = ROOT / arguments[arguments.index("-c") + 1]
        if source.is_file() and not source.is_relative_to(ROOT / "bazel-out"):
            commands[source] = {
                "directory": folder,
                "file": str(source),
                "arguments": ["clang", *toolchain, *arguments],
            }
    partial = ROOT / "compile_commands.json.partial"
    partial.write_text(json.dumps(list(commands.values()), indent=1))
    partial.replace(ROOT / "compile_commands.json")
    print(f"compile_commands.json has {len(commands)} files")


if __name__ == "__main__":
    main()
