"""Writes that a kill or a full disk cannot leave half done."""

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


def file_name(text: str) -> str:
    """A name for `text` that is safe on any file system and in a URL."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:40] or "x"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `path` if the block succeeds."""
    scratch = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        if scratch.is_dir():
            remove(path)
        else:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        remove(scratch)


def remove(path: Path) -> None:
    if path.is_dir():
        # Renamed first, so that a kill cannot leave half a folder under its own name.
        shutil.rmtree(path.rename(path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}")))
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def link_or_copy(source: Path, path: Path) -> None:
    """Give a large file a second name, which takes no room where the file system allows it."""
    with replacing(path) as scratch:
        try:
            scratch.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, scratch)


def has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def whole_lines(path: Path) -> list[bytes]:
    """The lines of an append-only file, less a last one that is torn or still being written."""
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def cut_torn_line(path: Path) -> None:
    if path.exists():
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)


def append_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("ab") as file:
        file.write("".join(f"{line}\n" for line in lines).encode())
        file.flush()
        os.fsync(file.fileno())
