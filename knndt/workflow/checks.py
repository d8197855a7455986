"""External validation, subgroups and panels. They decide nothing, so asking for them repeats no search."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from knndt.analysis.ablation import Ablator, winners_to_refit
from knndt.analysis.validation import Subgroups, as_held_out, subgroup_scores, validate
from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.data.labelled import LabelledRows
from knndt.data.read.table import find_column
from knndt.data.subgroups import subgroups_of
from knndt.data.values.text import name_key
from knndt.errors import UserError
from knndt.models.predictions import Predictions
from knndt.parallel.workers import Workers
from knndt.records.checks import Checks
from knndt.search.final import fit_pipeline, predictions_of
from knndt.search.plan import StudyPlan
from knndt.steps.select import is_selecting
from knndt.store.folder import FinishedStudy
from knndt.workflow.datasets import external_rows


@dataclass(frozen=True, eq=False)
class Checker:
    """What one dataset's config asks for, checked before any search."""

    test: LabelledRows | None
    test_subgroups: Subgroups
    subgroups: Subgroups
    panels: dict[str, list[int]]

    @classmethod
    def of(cls, config: Config, dataset: Dataset, test_frame: pd.DataFrame | None = None) -> Self:
        test, site = external_rows(config, dataset, test_frame), config.cv.site
        columns = list(dict.fromkeys([*filter(None, [site]), *config.subgroups]))
        subgroups = {
            name: subgroups_of(dataset.cells, name, config.data, are_codes=name == site) for name in columns
        }
        test_subgroups = {}
        if test:
            as_held_out(test, Predictions(np.zeros((len(test.target), 1))), dataset.summary)  # refuses early
            there = [name for name in columns if name_key(name) in map(name_key, test.cells.columns)]
            test_subgroups = {
                name: subgroups_of(
                    test.cells, name, config.data, are_codes=name == site, training=dataset.cells
                )
                for name in there
            }
        panels = {name: _places(name, own, dataset) for name, own in config.panels.items()}
        return cls(test, test_subgroups, subgroups, panels)

    def complete(
        self, plan: StudyPlan, study: FinishedStudy, workers: Callable[[], AbstractContextManager[Workers]]
    ) -> FinishedStudy:
        """The study with these checks, which are stored with it in place of any others."""
        by_count = bool(self.panels) or (plan.record.ablation and is_selecting(plan.record.space))
        if not (self.test or self.subgroups or by_count):
            return study.with_checks(Checks())
        if study.has_checks(self._digest):
            return study
        data, result, held = plan.record.data, study.result, study.held_out()
        external, panels, columns_kept = None, [], {}
        if self.test:
            predictions = predictions_of(fit_pipeline(plan, result.best_params), self.test)
            external = validate(
                self.test, as_held_out(self.test, predictions, data), data, self.test_subgroups
            )
        if by_count:
            scores, winners = {name: own.value for name, own in result.headline.items()}, result.outer_params
            with workers() as ready:
                panels = Ablator(plan, winners, held, scores, ready).panels(self.panels)
                columns_kept = Ablator(plan, winners_to_refit(plan, winners), held, scores, ready).by_count()
        subgroups = subgroup_scores(held, data, self.subgroups, plan.record.protocol.test_share)
        checks = Checks(
            asked=self._digest,
            external=external,
            subgroups=subgroups,
            panels=panels,
            columns_kept=columns_kept,
        )
        return study.with_checks(checks)

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(repr(self.panels).encode())
        for subgroups in (self.subgroups, self.test_subgroups):
            for column, own in subgroups.items():
                digest.update(repr((column, list(own))).encode() + np.array(list(own.values())).tobytes())
        if test := self.test:
            digest.update(repr((test.source, test.notes, test.cautions)).encode())
            digest.update(test.features.tobytes() + test.target.tobytes())
        return digest.hexdigest()[:16]


def _places(panel: str, columns: list[str], dataset: Dataset) -> list[int]:
    names = [column.name for column in dataset.summary.features]
    try:
        places = sorted(
            {names.index(name if name in names else find_column(names, name)) for name in columns}
        )
    except UserError as error:
        raise UserError(f"panels.{panel} must list features. {error}") from None
    if not places:
        raise UserError(f"panels.{panel} has no columns. List at least one.")
    return places
