"""Reads the trials in a study's journal, without Optuna.

optuna-dashboard writes to the journal too. To rename a study it copies every trial, so a trial's first line
is the one that counts.
"""

import json
import os
import re
from pathlib import Path

from knndt.records.study import Trial
from knndt.store.damage import SIGNS_OF_DAMAGE, DamagedFile, reading
from knndt.store.files import whole_lines

TRIAL_NUMBER = re.compile(rb'"user_attrs": ?\{"number": ?(\d+)')


def read_trials(journal: Path, start: int = 0, most: int | None = None) -> list[Trial]:
    lines: list[bytes] = []
    for line in whole_lines(journal):
        if (number := _trial_number(line)) > len(lines):
            raise DamagedFile(journal)
        if number == len(lines):
            lines.append(line)
    with reading(journal):
        return [Trial.model_validate(json.loads(line)["user_attrs"]) for line in lines[start:][:most]]


def sound_start(journal: Path) -> tuple[int, int, bool]:
    """The trials and the bytes before the first damaged line, and whether there is no such line."""
    trials = size = 0
    for line in whole_lines(journal):
        try:
            fields, number = json.loads(line), _trial_number(line)
            if number > trials or "op_code" not in fields:
                return trials, size, False
            if number == trials:
                Trial.model_validate(fields["user_attrs"])
                trials += 1
        except SIGNS_OF_DAMAGE:
            return trials, size, False
        size += len(line) + 1
    return trials, size, True


def cut_to(journal: Path, size: int) -> None:
    if journal.exists() and journal.stat().st_size != size:
        os.truncate(journal, size)


def first_study_name(journal: Path) -> str:
    """Empty if it cannot be read."""
    try:
        return str(json.loads(whole_lines(journal)[0])["study_name"])
    except SIGNS_OF_DAMAGE:
        return ""


def _trial_number(line: bytes) -> int:
    found = TRIAL_NUMBER.search(line)
    return int(found[1]) if found else -1
