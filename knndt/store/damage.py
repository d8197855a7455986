"""Tells a damaged file of a study from a sound one."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from knndt.errors import UserError
from knndt.store.files import write_text

# What a parser raises over a file that is missing, cut or garbled.
SIGNS_OF_DAMAGE = (
    *(FileNotFoundError, EOFError, ValueError, LookupError, TypeError, AttributeError, NotImplementedError),
    *(zipfile.BadZipFile, zlib.error, yaml.YAMLError),
)
STUDY_MEND = "Run the study again to mend it, restore the file, or remove the study with `knndt delete`."


class DamagedFile(UserError):
    def __init__(self, path: Path, mend: str = STUDY_MEND) -> None:
        super().__init__(path, mend)
        self.path, self.mend = path, mend

    def __str__(self) -> str:
        return f"{self.path} is {'damaged' if self.path.exists() else 'missing'}. {self.mend}"


@contextmanager
def reading(path: Path, mend: str = STUDY_MEND) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except SIGNS_OF_DAMAGE as error:
        raise DamagedFile(path, mend) from error


def write_checksums(listing: Path, files: Iterable[Path]) -> None:
    checksums = {path.relative_to(listing.parent).as_posix(): zlib.crc32(path.read_bytes()) for path in files}
    write_text(listing, json.dumps(checksums))


def read_checksums(listing: Path) -> dict[Path, int]:
    """Empty if the list is missing or damaged itself."""
    with suppress(*SIGNS_OF_DAMAGE):
        return {
            listing.parent / name: checksum for name, checksum in json.loads(listing.read_bytes()).items()
        }
    return {}


def check_file(path: Path, checksum: int | None = None) -> None:
    """Without a checksum, as in format 1, the file must at least be a whole one of its type."""
    with reading(path):
        content = path.read_bytes()
        sound = _is_well_formed(path, content) if checksum is None else zlib.crc32(content) == checksum
    if not sound:
        raise DamagedFile(path)


def _is_well_formed(path: Path, content: bytes) -> bool:
    if path.suffix in (".npz", ".skops"):
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    text = content.decode()
    if path.suffix == ".json":
        return isinstance(json.loads(text), dict)
    if path.suffix in (".yaml", ""):
        return text.endswith("\n") and isinstance(yaml.safe_load(text), dict)
    return bool(text) and "\0" not in text
