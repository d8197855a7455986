"""The errors that reach users as a message, without a traceback, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MOST_LISTED = 30


class UserError(ValueError):
    """A mistake in what was asked. The message names the cause and the mend. Exit status 2."""


class RunError(RuntimeError):
    """The work could not be finished, through no fault in the request. Exit status 1."""


def listing(names: Iterable[object], most: int = MOST_LISTED) -> str:
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def series(words: Sequence[str], last: str = "and") -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(what: str, given: object, choices: Iterable[object]) -> UserError:
    """The error for a name that is not among `choices`; it suggests the nearest."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    near = get_close_matches(str(given).casefold(), by_folded, n=1)
    hint = f" Did you mean '{by_folded[near[0]]}'?" if near else ""
    return UserError(f"Unknown {what} '{given}'.{hint} Choose from: {listing(by_folded.values())}.")
