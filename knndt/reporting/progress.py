"""Notes and progress bars, on standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

WIDTH_OFF_A_TERMINAL = 160


def printable(text: object) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3)):
        if seconds >= (2 * size if size > 1 else size):
            return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"
    return f"{seconds * 1000:.2f} ms"


def plain_console(*, stderr: bool = False, quiet: bool = False) -> Console:
    """A console that reads no markup into users' text."""
    stream = sys.stderr if stderr else sys.stdout
    console = Console(
        stderr=stderr,
        quiet=quiet,
        markup=False,
        emoji=False,
        highlight=False,
        force_jupyter=False,
        # A notebook sets FORCE_COLOR, but cannot redraw a line: each frame of a bar would stay.
        force_terminal=bool(stream and stream.isatty()),
    )
    if not console.is_terminal:
        console.width = WIDTH_OFF_A_TERMINAL
    return console


class Progress:
    def __init__(self, *, quiet: bool = False, notes: TextIO | None = None) -> None:
        """With `notes`, what is said goes there, and nothing is shown."""
        self.console = plain_console(stderr=True, quiet=quiet or notes is not None)
        self._notes = notes
        self._said: set[str] = set()

    def say(self, text: str, style: str | None = None) -> None:
        if self._notes:
            print(text, file=self._notes)
        self.console.print(printable(text), style=style, soft_wrap=not self.console.is_terminal)

    def say_once(self, text: str, style: str | None = None) -> None:
        """Texts that differ only in their numbers count as one."""
        if (gist := re.sub(r"[\d.e+-]+", "", text)) not in self._said:
            self._said.add(gist)
            self.say(text, style)

    @contextmanager
    def bar(
        self, subject: str, phase: str, total: int | None = None, done: int = 0, in_numbers: bool = False
    ) -> Iterator[Callable[[int], None]]:
        """Yield a function that advances the bar. Off a terminal, the phase is one line."""
        label = printable(f"{subject}: {phase}")
        if self.console.quiet or not self.console.is_terminal:
            self.console.print(label, soft_wrap=True)
            yield lambda steps: None
            return
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn() if in_numbers else TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        with Bars(
            *columns, console=self.console, transient=True, refresh_per_second=5, redirect_stdout=False
        ) as bars:
            task = bars.add_task(label, total=total, completed=done)
            yield lambda steps: bars.advance(task, steps)
