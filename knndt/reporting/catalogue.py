"""The figures of a study: what each is called, when it exists, and how to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from knndt.store.folder import FinishedStudy
from knndt.store.privacy import has_lone_class


@dataclass(frozen=True)
class FigureKind:
    name: str
    painter: str  # module:function under knndt.reporting.figures, named so that matplotlib loads late
    topic: Literal["scores", "settings", "columns", "model"]
    caption: str
    applies: Callable[[FinishedStudy], bool] = lambda study: True
    shared: bool = False  # one drawing for all the paired models of a dataset
    row_level: Callable[[FinishedStudy], bool] = lambda study: False  # whether it shows single rows

    @property
    def file(self) -> str:
        return f"{self.name}.svg"


def classifies(study: FinishedStudy) -> bool:
    return study.record.data.task == "classification"


def has_two_classes(study: FinishedStudy) -> bool:
    return study.record.data.positive is not None


def varies_complexity(study: FinishedStudy) -> bool:
    name = study.record.complexity
    if name is None:
        return False
    return len({trial.params.get(name) for trial in study.trials if trial.error is None} - {None}) > 1


KINDS = (
    FigureKind(
        "curves",
        "curves:held_out",
        "scores",
        "How well each model does on rows that it was not fitted on.",
        shared=True,
    ),
    FigureKind(
        "calibration",
        "predictions:calibration",
        "scores",
        "On the diagonal, a probability means what it says. Each point stands for a group of rows with "
        "similar predictions.",
        classifies,
        shared=True,
    ),
    FigureKind(
        "decision-curve",
        "decisions:decision_curve",
        "scores",
        "A model is worth using at the thresholds where it lies above both treating all and treating none. "
        "A threshold of 0.1 means that a miss is nine times as bad as a false alarm.",
        has_two_classes,
        shared=True,
    ),
    FigureKind(
        "external",
        "external:validation",
        "scores",
        "The same three checks on the test rows. Points above the diagonal mean that the risks are too low "
        "there.",
        lambda study: bool(study.checks.external and study.checks.external.curves),
        shared=True,
    ),
    FigureKind(
        "risks",
        "decisions:risks",
        "scores",
        "The less the two outcomes overlap, the better the model tells them apart. A dashed line is its "
        "threshold.",
        has_two_classes,
        shared=True,
    ),
    FigureKind(
        "thresholds",
        "predictions:thresholds",
        "scores",
        "A row is assigned to a class when its probability reaches the threshold. Raising it misses more "
        "members and raises fewer false alarms.",
        classifies,
        shared=True,
    ),
    FigureKind(
        "confusion",
        "predictions:confusion",
        "scores",
        "What the members of each class were taken for. The diagonal is correct.",
        classifies,
    ),
    FigureKind(
        "residuals",
        "predictions:residuals",
        "scores",
        "A slope or a funnel means that the error depends on the size of the prediction.",
        lambda study: not classifies(study),
        row_level=lambda study: True,
    ),
    FigureKind(
        "bias-variance",
        "search:bias_variance",
        "settings",
        "Where training and validation scores are both poor, the model is too simple (bias). Where they "
        "part, it is learning noise (variance).",
        varies_complexity,
    ),
    FigureKind(
        "curves-by-complexity",
        "curves:by_complexity",
        "settings",
        "The same model, made simpler and richer. The richer it is, the more closely it follows the rows.",
        varies_complexity,
    ),
    FigureKind(
        "search",
        "search:history",
        "settings",
        "How the search went. Importance is Optuna's estimate of how much a setting matters to a good score.",
        lambda study: study.result.trials - study.result.failed > 1,
    ),
    FigureKind(
        "ablation",
        "columns:ablation",
        "columns",
        "An interval that crosses zero shows no clear effect. Columns that carry the same information "
        "stand in for each other, so each can look needless alone.",
        lambda study: bool(study.result.ablations),
        shared=True,
    ),
    FigureKind(
        "columns-kept",
        "decisions:columns_kept",
        "columns",
        "Where the line flattens, further columns add little. Choosing a panel by these scores makes its own "
        "score a little too good.",
        lambda study: bool(study.checks.columns_kept),
        shared=True,
    ),
    FigureKind(
        "importances",
        "columns:importances",
        "columns",
        "The further right a bar reaches, the more the column matters; a coefficient matters in either "
        "direction. Each method has its own units, so compare the order of the columns.",
        lambda study: any(study.result.importances.values()),
        shared=True,
    ),
    FigureKind(
        "boundaries",
        "boundaries:surfaces",
        "model",
        "An illustration on two columns alone: the model that was scored uses them all.",
        lambda study: study.files.boundaries.exists(),
        row_level=lambda study: True,
    ),
    FigureKind(
        "tree",
        "tree:diagram",
        "model",
        "Start on the left, and follow the answers.",
        lambda study: study.result.tree is not None,
        row_level=lambda study: study.model_shows_rows,
    ),
)


def row_level_figures(study: FinishedStudy) -> set[str]:
    return {kind.file for kind in KINDS if kind.row_level(study) or has_lone_class(study.record.data)}


def kinds_for(study: FinishedStudy) -> list[FigureKind]:
    return [kind for kind in KINDS if kind.applies(study)]
