"""What to say of a model that its dataset's config no longer has."""

import shlex
from collections.abc import Iterable

from knndt.records.study import StudyRecord
from knndt.store.folder import FinishedStudy


def retired_note(record: StudyRecord) -> str:
    command = shlex.join(["knndt", "delete", record.dataset, "--model", record.model])
    return f"{record.model} is no longer in the config; `{command}` removes it."


def retired_notes(studies: Iterable[FinishedStudy]) -> list[str]:
    return [retired_note(study.record) for study in studies if not study.folder.is_current]
