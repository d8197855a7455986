"""What came of writing to a store."""

from dataclasses import dataclass, field

from knndt.errors import RunError


@dataclass(frozen=True)
class Outcome:
    error: str | None = None  # the cause and the mend
    held_back: list[str] = field(default_factory=list)  # row-level things that were not sent
    written: int = 0  # runs created or brought up to date
    damage: list[str] = field(default_factory=list)  # why each study that was passed over could not be read
    logged: dict[str, int] = field(default_factory=dict)  # by study: how many of its runs the store holds

    def raise_failure(self) -> None:
        if self.error:
            raise RunError("\n".join([*self.damage, self.error]))
        if self.damage:
            raise RunError("\n".join([*self.damage, "The other studies are logged."]))
