"""Which command did a study's work, and at which commit of the user's own folder.

A study's folder keeps a line for each command that worked on it, so that `sync` can tag the runs again.
"""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from knndt.store.files import append_lines, cut_torn_line, whole_lines
from knndt.store.folder import StudyFolder
from knndt.tracking.destination import without_login
from knndt.tracking.store import Run, now_in_milliseconds

LOG = "commands.log"
LONGEST_COMMAND = 2000
GIT_SECONDS = 5
GIT_STATUS = [
    *("git", "--no-optional-locks", "-c", "core.fsmonitor=false"),
    *("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no"),
    # A workspace that is kept in git changes with every run.
    *("--", ":/", ":(top,glob,exclude)**/mlruns/**", ":(top,glob,exclude)**/mlflow.db"),
]


class Provenance(NamedTuple):
    command: str
    commit: str | None = None
    dirty: bool = False  # whether tracked files differed from the commit

    @classmethod
    def of_this_process(cls) -> Self:
        return cls(_command_line(), *_git_state())

    def keep(self, folder: StudyFolder) -> None:
        """Call it before working on the study."""
        cut_torn_line(folder.path / LOG)
        append_lines(folder.path / LOG, [json.dumps({"since": now_in_milliseconds(), **self._asdict()})])

    def tags(self, with_command: bool) -> dict[str, str]:
        source = {"mlflow.source.name": self.command, "mlflow.source.type": "LOCAL"} if with_command else {}
        git = {
            "mlflow.source.git.commit": str(self.commit),
            "mlflow.source.git.dirty": "true" if self.dirty else "false",
        }
        return source | git if self.commit else source


def _command_line() -> str:
    program = Path(sys.argv[0])
    if program.stem != "knndt" and program.parts[-2:] != ("knndt", "__main__.py"):
        line = program.name or "python"  # another program's arguments may hold any secret
    else:
        # An address's query can hold a token.
        words = (re.sub(r"(://[^\s?]*)\?\S*", r"\1", without_login(word)) for word in sys.argv[1:])
        line = shlex.join(["knndt", *words])
    line = line.encode(errors="replace").decode()
    return line if len(line) <= LONGEST_COMMAND else f"{line[:LONGEST_COMMAND]}…"


def _git_state() -> tuple[str | None, bool]:
    with suppress(OSError, subprocess.SubprocessError):  # no git, or no repository
        status = subprocess.check_output(
            GIT_STATUS, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=GIT_SECONDS
        )
        if commit := re.search(rb"^# branch\.oid ([0-9a-f]+)$", status, re.MULTILINE):
            return commit[1].decode(), any(not line.startswith(b"#") for line in status.splitlines())
    return None, False


def tag_with_provenance(runs: Iterable[Run], folder: StudyFolder, with_command: bool = True) -> None:
    """Each run gets the tags of the last command that began before it ended."""
    commands = []
    for line in whole_lines(folder.path / LOG):
        with suppress(ValueError, TypeError, KeyError, AttributeError):  # a damaged line tags nothing
            fields = json.loads(line)
            commands.append((int(fields.pop("since")), Provenance(**fields).tags(with_command)))
    for run in runs if commands else ():
        run.tags |= next((tags for since, tags in reversed(commands) if since <= run.end), {})
