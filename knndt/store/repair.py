"""Finds the damage in a study's folder, and cuts it out, so that a run makes the rest again."""

import uuid
from collections.abc import Callable
from functools import partial

from knndt.errors import UserError
from knndt.store.damage import DamagedFile, check_file
from knndt.store.files import PARTIAL_PREFIX, remove
from knndt.store.folder import FinishedStudy, ResultFiles, StudyFolder
from knndt.store.trial_log import cut_to, sound_start


def find_damage(folder: StudyFolder) -> UserError | None:
    """The first thing that is wrong with a study. Every file is read, but for those that are redrawn."""
    try:
        _ = folder.record
        check_file(folder.folds)
        budgets = folder.budgets()  # before the journal, which a running study only makes longer
        trials, _, sound = sound_start(folder.journal)
        if not sound:
            return DamagedFile(folder.journal)
        for files in budgets:
            _check_budget(folder, files, trials)
        folder.finished()
    except UserError as error:
        return error
    return None


def is_sound(study: FinishedStudy, say: Callable[[str], None]) -> bool:
    if damage := find_damage(study.folder):
        say(f"Left out {study.record.label}: {damage}")
    return damage is None


def cut_out_damage(folder: StudyFolder) -> list[DamagedFile]:
    """Call it while holding the study. Results that are damaged are set aside, not deleted."""
    trials, size, sound = sound_start(folder.journal)
    found = [] if sound else [DamagedFile(folder.journal)]
    for files in folder.budgets():
        if damage := damage_in(partial(_check_budget, folder, files, trials)):
            found.append(damage)
            files.path.rename(folder.path / f"damaged-{uuid.uuid4().hex[:8]}-{files.path.name}")
    cut_to(folder.journal, size)  # also a last line that a kill has torn
    if not folder.budgets():
        remove(folder.last_run_file)
    for leftover in folder.path.glob(f"after-*/{PARTIAL_PREFIX}*"):
        if not ResultFiles(leftover.parent).result.exists():  # else another process may be drawing
            remove(leftover)
    return found


def damage_in(read: Callable[[], object]) -> DamagedFile | None:
    try:
        read()
    except DamagedFile as damage:
        return damage
    return None


def _check_budget(folder: StudyFolder, files: ResultFiles, trials_in_journal: int) -> None:
    files.check()
    folder.as_of(files)
    if trials_in_journal < files.trials:
        raise DamagedFile(folder.journal)
