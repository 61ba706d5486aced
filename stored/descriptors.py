"""The protos of this build, and those that stored/ has recorded.

`./bazelw run //stored:descriptors` records the protos that have something new.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

Member = tuple[str | int, ...]


def _read(pattern: str) -> list[FileDescriptorProto]:
    sets = [FileDescriptorSet.FromString(p.read_bytes()) for p in Path().glob(pattern)]
    return [file for found in sets for file in found.file]


def current() -> list[FileDescriptorProto]:
    return _read("**/*-descriptor-set.proto.bin")


def recorded() -> list[FileDescriptorProto]:
    # That one described a table inside the binary, which nobody could store.
    files = _read("stored/v*/descriptors*.pb")
    return [file for file in files if not file.name.endswith("operator_facts.proto")]


def _members(
    scope: str,
    messages: Iterable[DescriptorProto],
    enums: Iterable[EnumDescriptorProto],
) -> Iterator[Member]:
    for enum in enums:
        for value in enum.value:
            yield (scope, enum.name, value.name, value.number)
    for message in messages:
        name = f"{scope}.{message.name}"
        for f in message.field:
            yield (name, f.name, f.number, f.type, f.type_name, f.label)
        yield from _members(name, message.nested_type, message.enum_type)


def members(files: Iterable[FileDescriptorProto]) -> set[Member]:
    """Everything that a reader of the binary, JSON or text encoding relies on."""
    return {m for f in files for m in _members(f.package, f.message_type, f.enum_type)}


def main() -> None:
    known = members(recorded())
    grown = [file for file in current() if not members([file]) <= known]
    if not grown:
        print("every field is recorded already")
        return
    stored = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "stored")
    newest = max(stored.glob("v*"), key=lambda folder: int(folder.name[1:]))
    path = newest / f"descriptors_{len(list(newest.glob('descriptors*'))) + 1}.pb"
    grown.sort(key=lambda file: file.name)
    path.write_bytes(FileDescriptorSet(file=grown).SerializeToString())
    print(f"wrote {path}:", *(file.name for file in grown))


if __name__ == "__main__":
    main()
