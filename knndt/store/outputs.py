"""The guard on `-o`: a command replaces only what it wrote itself, and nobody has changed since.

The proof travels with the file, so it holds in a copied workspace too. It is a checksum in a comment on the
last line or, where the format has no comments, in a hidden list in the same folder.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from knndt.errors import UserError
from knndt.store.files import append_lines, replacing, whole_lines

CHECKSUM_LIST = ".knndt-outputs"
MARKUP_COMMENT = "<!-- {} -->"
YAML_COMMENT = "# {}"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def is_stream(path: Path) -> bool:
    """A pipe, a device, or a name such as /dev/stdout, wherever the shell has pointed that."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):  # noqa: PTH100
        return True
    return path.exists() and not path.is_file()


def refusal(path: Path, reason: str) -> UserError:
    return UserError(f"{path} {reason}. Name another output, or replace it with --force.")


@dataclass(frozen=True)
class Output:
    """A file that the user named."""

    path: Path
    command: str
    comment: str | None

    @classmethod
    def claim(
        cls,
        path: Path,
        command: str,
        *,
        force: bool = False,
        comment: str | None = None,
        inputs: Iterable[Path] = (),
        is_no_loss: Callable[[bytes], bool] = lambda content: False,
    ) -> Self:
        """`inputs` are files that the command reads. `is_no_loss` may pass a file that lacks the proof."""
        output = cls(path, command, comment)
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name a file.")
        if force or output.is_stream or not path.exists():
            return output
        if any(source.is_file() and path.samefile(source) for source in inputs):
            raise refusal(path, "is the input file")
        content = path.read_bytes()
        if not content or output._wrote(content) or is_no_loss(content):
            return output
        raise refusal(path, f"exists, and is not as `knndt {command}` left it")

    @property
    def is_stream(self) -> bool:
        return is_stream(self.path)

    def write(self, text: str | bytes) -> None:
        """An existing file keeps its permissions, and a link stays a link."""
        content = text.encode() if isinstance(text, str) else text
        if self.is_stream:
            with self.path.open("ab") as stream:
                stream.write(content)
            return
        path = self.path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.comment:
            content = content.removesuffix(b"\n") + b"\n"
            content += self._checksum_line(content)
        elif not self._wrote(content):  # listed first, so that a kill leaves no file unlisted
            append_lines(path.with_name(CHECKSUM_LIST), [self._entry(content)])
        with replacing(path) as scratch:
            scratch.touch()
            if path.exists():
                shutil.copymode(path, scratch)
            scratch.write_bytes(content)

    def _wrote(self, content: bytes) -> bool:
        if self.comment:
            return content.endswith(self._checksum_line(content[: -len(self._checksum_line(b""))]))
        return self._entry(content).encode() in whole_lines(self.path.resolve().with_name(CHECKSUM_LIST))

    def _checksum_line(self, content: bytes) -> bytes:
        words = f"Written by knndt {self.command} (checksum {checksum(content)})."
        return f"{str(self.comment).format(words)}\n".encode()

    def _entry(self, content: bytes) -> str:
        return f"{self.command} {checksum(content)} {self.path.resolve().name!a}"
