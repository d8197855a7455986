"""How a chosen model is handed over: as a folder or as code, and to MLflow's registry."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from knndt.errors import UserError, unknown
from knndt.records import Params
from knndt.records.results import Estimate
from knndt.records.study import StudyRecord
from knndt.store.export import exporting, winner_config
from knndt.store.folder import MODEL_FILES, FinishedStudy, shows_rows
from knndt.store.outputs import Output
from knndt.tracking import registry
from knndt.tracking.artifacts import model_without_rows
from knndt.tracking.destination import Destination
from knndt.tracking.store import ModelVersion

if TYPE_CHECKING:  # copying a stored model needs neither scikit-learn nor Optuna
    from sklearn.pipeline import Pipeline

    from knndt.search.plan import StudyPlan

FOLDER = "folder"
ENDINGS = {"python": ".py", "sql": ".sql"}


@dataclass(frozen=True, eq=False)
class ChosenModel:
    record: StudyRecord
    config: dict[str, Any]
    files: Path
    shows_rows: bool
    pipeline: "Pipeline | None" = None
    scratch: object = None  # holds the files of a refitted one

    @classmethod
    def stored(cls, study: FinishedStudy) -> Self:
        study.files.check()
        return cls(study.record, winner_config(study), study.files.model, study.model_shows_rows)

    @classmethod
    def refitted(
        cls,
        plan: "StudyPlan",
        record: StudyRecord,
        params: Params,
        config: dict[str, Any],
        scores: dict[str, Estimate],
    ) -> Self:
        from knndt.search.final import explained, fit_pipeline
        from knndt.store.model import save_model

        pipeline, scratch = fit_pipeline(plan, params), TemporaryDirectory()
        files, explanation = Path(scratch.name, "model"), explained(plan, params, pipeline)
        save_model(files, pipeline, record, params, scores)
        fewest = explanation.fewest_rows if explanation else None
        return cls(record, config, files, shows_rows(record, fewest), pipeline, scratch)


class ExportRequest(NamedTuple):
    """What was asked for. Making one checks it, before any work."""

    output: Path | None
    format: str
    register: str | None
    keep: Sequence[str]
    force: bool

    @classmethod
    def of(
        cls, output: Path | None, format: str | None, register: str | None, keep: Sequence[str], force: bool
    ) -> Self:
        """Without a format, the output's ending tells."""
        by_ending = {ending: name for name, ending in ENDINGS.items()}.get(
            output.suffix.lower() if output else ""
        )
        if format not in (None, FOLDER, *ENDINGS):
            raise unknown("format", format, [FOLDER, *ENDINGS])
        if format in ENDINGS and by_ending not in (None, format):
            raise UserError(f"{output} is no name for {format} code. End it in {ENDINGS[format]}.")
        if output is None and (format or register is None):
            raise UserError("Say where the model goes: -o PATH, --register NAME, or both.")
        if keep and (format or by_ending) != "sql":
            raise UserError("--keep is for --format sql, where it carries a column such as an id along.")
        if register is not None:
            registry.check_name(register)
        return cls(output, format or by_ending or FOLDER, register, keep, force)


def ship(
    model: ChosenModel, asked: ExportRequest, destination: Destination | None, trust: Sequence[str] = ()
) -> ModelVersion | None:
    """Whatever is refused is refused before anything is written."""
    files = {}
    if asked.register:
        if destination is None:
            raise UserError("This study ran with track=False, so it has no MLflow store to register in.")
        files = _files_for(destination, model)
    if asked.output and asked.format == FOLDER:
        with exporting(asked.output, model.config, asked.force) as folder:
            shutil.copytree(model.files, folder, copy_function=shutil.copyfile)
    elif asked.output:
        _write_code(model, asked, asked.output, trust)
    if asked.register and destination:
        return registry.register(destination, asked.register, model.record, files)
    return None


def _files_for(destination: Destination, model: ChosenModel) -> dict[str, bytes]:
    replacements = (
        {} if destination.takes_rows else model_without_rows(model.files, model.record, model.shows_rows)
    )
    if replacements is None:
        raise UserError(
            f"The {model.record.model} model holds values of single training rows, and {destination.label} "
            "is outside the workspace. If the data may go there, add --share-rows. Nothing was written."
        )
    return {name: (model.files / name).read_bytes() for name in MODEL_FILES} | replacements


def _write_code(model: ChosenModel, asked: ExportRequest, path: Path, trust: Sequence[str]) -> None:
    from knndt.standalone.python import PythonProgram
    from knndt.standalone.sql import SqlProgram
    from knndt.standalone.translation import translated
    from knndt.store.model import open_model
    from knndt.workflow.predict import allow_own_code

    allow_own_code(trust)
    pipeline, record = model.pipeline or open_model(model.files, trust).pipeline, model.record
    heading = [f"The model {record.model!r} of {record.dataset!r}, from study {record.id}."]
    heading.append(f"It predicts {record.data.target!r}.")
    known = heading, pipeline.classes_.tolist() if record.data.classes else [], list(record.data.classes)
    program = SqlProgram(*known, asked.keep) if asked.format == "sql" else PythonProgram(*known)
    text = translated(pipeline, program)
    Output.claim(path, "export", force=asked.force, comment=program.COMMENT).write(text)
