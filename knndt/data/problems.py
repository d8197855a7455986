"""One refusal for all that is wrong with a table, so that it can be mended in one go."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knndt.errors import MOST_LISTED, UserError


class Problems:
    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.messages.append(str(error))

    def refuse(self) -> None:
        messages = list(dict.fromkeys(self.messages))
        if len(messages) == 1:
            raise UserError(messages[0])
        if messages:
            lines = [f"- {message}" for message in messages[:MOST_LISTED]]
            rest = [f"- and {len(messages) - MOST_LISTED:,} more."] * (len(messages) > MOST_LISTED)
            raise UserError("\n".join([f"The table has {len(messages):,} problems:", *lines, *rest]))


@contextmanager
def naming(source: str | Path | None) -> Iterator[None]:
    """Starts a refusal with the file's name, since a command may be reading several."""
    try:
        yield
    except UserError as error:
        if source is None or Path(source).name in str(error):
            raise
        raise UserError(f"{Path(source).name}: {error}") from error
