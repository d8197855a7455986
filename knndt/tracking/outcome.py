"""What came of writing to a store."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Outcome:
    error: str | None = None  # the cause and the mend
    held_back: list[str] = field(default_factory=list)  # row-level things that were not sent
    written: int = 0  # runs created or brought up to date
