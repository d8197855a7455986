"""Which MLflow store a workspace is projected into."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from filelock import FileLock

from knndt.errors import UserError
from knndt.store.files import write_text
from knndt.store.folder import StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking.store import OUR_NAMES

Backend = Literal["sqlite", "postgresql", "http"]

LONGEST_ROOT = 150  # PostgreSQL holds 200 characters of a run's artifact address
PREFIX_VARIABLE = "KNNDT_EXPERIMENT_PREFIX"
LONGEST_PREFIX = 100
SQLITE = "sqlite:///"
PATTERNS: dict[Backend, str] = {
    "sqlite": r"sqlite:///(?!:memory:).",
    "postgresql": r"postgresql(\+psycopg2?)?://",
    "http": r"https?://[^/]",
}
# Not a URL parser's job: a password with a bare `/`, `#` or `@` in it must be hidden too.
PASSWORD_OPTION = re.compile(r"(?<=[?&])\w*password=([^&]*)&?")
LOGIN = re.compile(r"(?<=://)[^:]*?(?::(.*))?@(?!.*@)")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def without_login(uri: str) -> str:
    return LOGIN.sub("", PASSWORD_OPTION.sub("", uri)).rstrip("?&")


def _as_prefix(given: str) -> str:
    """The prefix "ana" gives "ana knndt leaderboard", and "ana/" gives "ana/knndt leaderboard"."""
    prefix = given.strip()
    prefix += " " * prefix[-1:].isalnum()
    if len(prefix) > LONGEST_PREFIX or not prefix.isprintable() or OUR_NAMES in prefix:
        raise UserError(
            f"{given!r} cannot be a prefix for experiments. Give a short name, such as your login, "
            "without the word knndt."
        )
    return prefix


@dataclass(frozen=True)
class Destination:
    workspace: Workspace
    uri: str = field(repr=False)  # a SQLite file's path in it is absolute, and not quoted
    share_rows: bool = False
    prefix: str = ""  # of the names of our experiments

    @classmethod
    def own(cls, workspace: Workspace) -> "Destination":
        return cls(workspace, f"{SQLITE}{workspace.database}")

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        tracking_uri: str | None,
        share_rows: bool = False,
        prefix: str | None = None,
    ) -> "Destination":
        own = cls.own(workspace).uri
        uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or own
        if not any(re.match(pattern, uri) for pattern in PATTERNS.values()):
            raise UserError(
                f"knndt cannot track to '{without_login(uri)}'. Give --tracking-uri or MLFLOW_TRACKING_URI "
                "as http(s)://HOST, postgresql://HOST/DATABASE or sqlite:///FILE, or leave both out."
            )
        if uri.startswith(SQLITE) and uri != own:
            file = Path(unquote(uri.removeprefix(SQLITE).partition("?")[0])).resolve()
            uri = own if file == workspace.database.resolve() else f"{SQLITE}{file}"
        prefix = os.environ.get(PREFIX_VARIABLE, "") if prefix is None else prefix
        return cls(workspace, uri.rstrip("/"), share_rows, _as_prefix(prefix))

    @property
    def backend(self) -> Backend:
        return next(name for name, pattern in PATTERNS.items() if re.match(pattern, self.uri))

    @property
    def file(self) -> Path:
        """The database of a SQLite store."""
        return Path(self.uri.removeprefix(SQLITE))

    @property
    def is_own(self) -> bool:
        return self.backend == "sqlite" and self.file == self.workspace.database

    @property
    def is_missing(self) -> bool:
        return self.backend == "sqlite" and not self.file.exists()

    @property
    def takes_rows(self) -> bool:
        return self.is_own or self.share_rows

    @property
    def label(self) -> str:
        return str(self.file) if self.backend == "sqlite" else without_login(self.uri)

    @property
    def name(self) -> str:
        """Names the store in file names. The workspace's own keeps its name when it is moved."""
        return "own" if self.is_own else digest(self.label)[:12]

    @property
    def artifact_root(self) -> Path:
        """Where the files of a database's runs go. A server decides that for itself."""
        if self.backend == "sqlite":
            return self.file.with_name(
                "mlruns" if self.file.name == "mlflow.db" else f"{self.file.name}-runs"
            )
        root = Path(os.environ.get("MLFLOW_DEFAULT_ARTIFACT_ROOT") or self.workspace.mlruns / self.name)
        if not root.is_absolute() or len(root.as_uri()) > LONGEST_ROOT:
            raise UserError(
                f"its runs' files cannot go to {root}. Set MLFLOW_DEFAULT_ARTIFACT_ROOT to a folder's "
                f"absolute path, of at most {LONGEST_ROOT} characters, or track through an MLflow server."
            )
        return root

    def lock(self) -> FileLock:
        """The writers of one workspace take turns."""
        return self.workspace.lock(f"mlflow-{self.name}")

    def hide_passwords(self, text: str) -> str:
        if self.backend == "sqlite":
            return text
        text = text.replace(self.uri, self.label)
        found = PASSWORD_OPTION.findall(self.uri) + LOGIN.findall(PASSWORD_OPTION.sub("", self.uri))
        for password in filter(None, found):
            # A library that misreads such a password as a host or a port quotes a piece of it.
            pieces = [piece for piece in re.split(r"[/#?@:]", password) if len(piece) > 2]
            for secret in (password, unquote(password), *pieces):
                text = text.replace(secret, "***")
        return text

    def run_id(self, folder: StudyFolder) -> str | None:
        """The id of the study's run in this store, once it has been logged."""
        with suppress(FileNotFoundError):
            kept = self._run_id_file(folder).read_bytes()
            return kept.decode() if re.fullmatch(rb"[0-9a-f]{32}", kept) else None
        return None

    def keep_run_id(self, folder: StudyFolder, run_id: str) -> None:
        if self.run_id(folder) != run_id:
            write_text(self._run_id_file(folder), run_id)

    def forget_run_id(self, folder: StudyFolder) -> None:
        self._run_id_file(folder).unlink(missing_ok=True)

    def has_only_other_prefixes(self, folder: StudyFolder) -> bool:
        """Whether the study was logged to this store, but never with this prefix."""
        return any(folder.path.glob(f"mlflow-run-{self.name}*")) and not self._run_id_file(folder).exists()

    def _run_id_file(self, folder: StudyFolder) -> Path:
        return folder.path / f"mlflow-run-{self.name}{f'-{digest(self.prefix)[:8]}' * bool(self.prefix)}"
