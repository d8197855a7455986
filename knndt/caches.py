"""Gives the libraries a cache where the home folder is read-only or missing, as in many containers."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path


def ensure_cache_folder() -> None:
    """Numba refuses even to define a cached kernel without one. matplotlib and platformdirs follow it."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  (Path.home raises for a user who has none)
    if sys.platform != "linux" or _can_write(Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")):
        return
    with suppress(OSError):  # nothing at all can be written
        folder = _private_folder()
        os.environ["XDG_CACHE_HOME"] = str(folder)
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))


def _can_write(folder: Path) -> bool:
    with suppress(OSError):
        if folder.is_absolute():
            folder.mkdir(parents=True, exist_ok=True)
            return os.access(folder, os.W_OK | os.X_OK)
    return False


def _private_folder() -> Path:
    """Numba runs what it finds in its cache, so a folder that anyone else could have filled will not do."""
    import tempfile

    folder = Path(tempfile.gettempdir(), f"knndt-cache-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix="knndt-cache-"))
