"""`knndt predictions`: each held-out prediction, joined to its row of the table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.data.overlap import identifier_columns
from knndt.data.read.table import find_column
from knndt.errors import UserError, unknown
from knndt.store.export import stored_config
from knndt.store.folder import FinishedStudy
from knndt.store.workspace import Workspace
from knndt.workflow.datasets import trained_on


def stored_predictions(
    workspace: Workspace, dataset: str, models: Sequence[str], data: Path | None, keep: Sequence[str]
) -> pd.DataFrame:
    studies = {study.record.model: study for study in workspace.require_leaderboard([dataset])}
    for model in models:
        if model not in studies:
            raise unknown(f"model of {dataset}:", model, studies)
    chosen = [studies[model] for model in models or studies]
    fields = stored_config(chosen[0].folder)
    fields["data"]["source"] = source = str(data) if data else fields["data"]["source"]
    if source is None:
        raise UserError(
            "This study ran on a DataFrame. Use `result.predictions`, or save the frame as a Parquet file "
            "and name it with --data."
        )
    if Path(source).is_absolute() and not Path(source).exists():
        raise UserError(f"The table {source} is gone, and its rows are needed. Name it with --data.")
    table = trained_on(Config.model_validate(fields), chosen[0].record.data_hash)
    return pd.concat([held_out_table(study, table, keep) for study in chosen], ignore_index=True)


def held_out_table(study: FinishedStudy, table: Dataset, keep: Sequence[str] = ()) -> pd.DataFrame:
    """In the order of the rows, and then of the repeats."""
    held, protocol = study.held_out(), study.record.protocol
    repeat, fold = np.divmod(held.split, protocol.folds)
    labels = np.array(table.labels)
    own = {
        "repeat": repeat + 1,
        "fold": fold + 1,
        "model": study.record.model,
        "truth": labels[held.truth] if table.labels else held.truth,
        "prediction": labels[held.decisions] if table.labels else held.decisions,
        **{
            f"probability_{label}": held.predictions[:, code]
            for code, label in enumerate(table.summary.classes)
        },
    }
    names = dict.fromkeys(
        [*identifier_columns(table.summary), *(find_column(table.cells.columns, one) for one in keep)]
    )
    carried = {
        f"{name}_input" if name in (*own, "row") else name: table.cells[name].to_numpy(object)[held.rows]
        for name in names
    }
    joined = pd.DataFrame({"row": table.places[held.rows], **carried, **own})
    return joined.sort_values(["row", "repeat"], kind="stable", ignore_index=True)
