"""A config's table, and the rows that test its models."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.data.labelled import LabelledRows, read_labelled
from knndt.data.loading import load_dataset
from knndt.data.overlap import seen_rows, without_seen
from knndt.errors import UserError


def reading_config(fields: Mapping[str, Any]) -> Config:
    """What a stored config says about reading its table. Its `code` stays off the import path."""
    columns = {key: fields["cv"].get(key) for key in ("time", "site")}
    return Config.model_validate({"data": fields["data"], "cv": columns})


def dataset_of(config: Config, frame: pd.DataFrame | None = None, *, target_required: bool = True) -> Dataset:
    options, site = config.data, config.cv.site
    if site:  # a held-out site is a category that its model never saw
        options = options.model_copy(update={"drop": [*options.drop, site]})
    return load_dataset(options, frame, target_required=target_required, time=config.cv.time)


def trained_on(config: Config, data_hash: str) -> Dataset:
    dataset = dataset_of(config)
    if dataset.hash != data_hash:
        raise UserError(
            f"{config.data.source} has changed since the study ran. Name the original with --data."
        )
    return dataset


def external_rows(config: Config, dataset: Dataset, frame: pd.DataFrame | None) -> LabelledRows | None:
    """Those that `data.test` names, or `frame`, less any that training has seen."""
    test = config.data.test
    source = frame if frame is not None else Path(test) if isinstance(test, str) else dataset.set_aside
    if source is None:
        return None
    # Another file may be saved another way, but a decimal mark that had to be named is likely the same.
    options = config.data.model_copy(update={"sheet": None, "separator": None})
    rows = read_labelled(source, dataset.summary, options)
    if frame is None and not isinstance(test, str | None):
        rows = replace(rows, source=test.words)
    return without_seen(rows, seen_rows(dataset, rows))
