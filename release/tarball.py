"""Packs files as a .tar.gz. The same files give the same bytes."""

import gzip
import io
import tarfile
from collections.abc import Mapping


def file_mode(data: bytes) -> int:
    return 0o755 if data.startswith((b"\x7fELF", b"#!")) else 0o644


def tarball(
    folder: str, files: Mapping[str, bytes], links: Mapping[str, str] | None = None
) -> bytes:
    """Puts `files`, and symbolic `links` by name and target, in one `folder`."""
    out = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=out, mode="wb", compresslevel=6, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as archive,
    ):
        for name, data in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size, member.mode = len(data), file_mode(data)
            archive.addfile(member, io.BytesIO(data))
        for name, target in (links or {}).items():
            link = tarfile.TarInfo(f"{folder}/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    return out.getvalue()
