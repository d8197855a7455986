"""What is asked of a study. docs/config.md describes each key."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from knndt.data.options import DataOptions
from knndt.errors import UserError, unknown
from knndt.families import DEFAULT_MODELS
from knndt.metric_names import find_metric
from knndt.records import Evaluation, Scores
from knndt.records.study import StudyRecord

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Folding(Section):
    folds: int = Field(default=5, ge=1, le=100)  # 1 is a single 80/20 validation split
    repeats: int | None = Field(default=None, ge=1, le=100)  # None decides by the number of rows
    inner_folds: int = Field(default=5, ge=2, le=100)
    time: str | None = None  # a column: earlier rows train, and later ones score
    site: str | None = None  # a column: each of its values is held out in turn


class Search(Section):
    sampler: Literal["auto", "grid", "tpe", "random"] = "auto"
    trials: int | None = Field(default=None, ge=1)
    timeout: float | None = Field(default=None, gt=0)  # seconds


class Aim(Section):
    """What a threshold is chosen for."""

    sensitivity: float | None = Field(default=None, gt=0, le=1)
    specificity: float | None = Field(default=None, gt=0, le=1)


def path_keys(fields: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """The sections and keys of a dumped config that name a file or a folder."""
    keys = [(fields["data"], "source"), (fields["data"], "test"), (fields, "code")]
    return [(section, key) for section, key in keys if isinstance(section.get(key), str)]


class Origin(Section):
    """Where an exported config came from."""

    dataset: str
    data_hash: str
    study: str
    trial: int
    cv: Scores = {}
    nested: Scores = {}  # of the whole search, not of this one configuration


class Config(Section):
    name: str | None = Field(default=None, min_length=1, max_length=200)
    data: DataOptions = Field(default_factory=DataOptions)
    metric: str | None = None
    evaluation: Evaluation = "nested"
    selection: Literal["best", "one_standard_error"] = "best"
    cv: Folding = Field(default_factory=Folding)
    search: Search = Field(default_factory=Search)
    threshold: float | Aim | None = None
    subgroups: list[str] = []
    panels: dict[str, list[str]] = {}
    ablation: bool = True
    seed: Seed = 0
    seeds: list[Seed] = Field(default=[], max_length=100)  # a study for each, and their scores pooled
    jobs: int | None = Field(default=None, ge=1, le=1024)
    models: dict[str, dict[str, Any]] = Field(default={name: {} for name in DEFAULT_MODELS}, min_length=1)
    code: str | None = None  # the folder with the modules that `module:attribute` names
    origin: Origin | None = None
    _left_out: dict[str, dict[str, Any]] = {}  # the sections that `--model` passed over

    @classmethod
    def of(cls, record: StudyRecord) -> Self:
        return cls.model_validate(record.config)

    def section(self, model: str) -> dict[str, Any]:
        """A model's own settings, even if it is not to be run."""
        return dict((self._left_out | self.models).get(model, {}))

    def only(self, models: dict[str, dict[str, Any]]) -> Self:
        narrowed = self.model_copy(update={"models": models})
        narrowed._left_out = self.models
        return narrowed

    def each_seed(self) -> list[Self]:
        return [self.model_copy(update={"seed": seed}) for seed in self.seeds] or [self]

    @field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str | None) -> str | None:
        return None if metric is None else find_metric(metric)

    @field_validator("threshold", mode="before")
    @classmethod
    def _one_rule(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given.keys() - Aim.model_fields.keys():
                raise unknown("threshold key", key, Aim.model_fields)
        values = [one for one in given.values() if one is not None] if isinstance(given, Mapping) else [given]
        is_share = (
            len(values) == 1
            and isinstance(values[0], int | float)
            and values[0] is not True
            and 0 < values[0] <= 1
        )
        if given is not None and not is_share:
            raise UserError(
                "threshold takes a probability such as 0.2, or one aim such as {sensitivity: 0.9} or "
                f"{{specificity: 0.95}}; got {given!r}."
            )
        return given

    @field_validator("subgroups", "panels", mode="before")
    @classmethod
    def _one_column_is_a_list(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: cls._one_column_is_a_list(columns) for name, columns in given.items()}
        return [given] if isinstance(given, str) else given

    @property
    def threshold_rule(self) -> float | dict[str, float] | None:
        return (
            self.threshold.model_dump(exclude_none=True)
            if isinstance(self.threshold, Aim)
            else self.threshold
        )

    @field_validator("models", mode="before")
    @classmethod
    def _bare_name_means_default_space(cls, models: Any) -> Any:
        return (
            {name: {} if space is None else space for name, space in models.items()}
            if isinstance(models, Mapping)
            else models
        )

    @model_validator(mode="after")
    def _splits_are_possible(self) -> Self:
        if self.cv.time and self.cv.site:
            raise UserError(
                "Give cv.time or cv.site, not both. data.test can hold out a site or the latest rows."
            )
        if self.cv.site and self.evaluation == "holdout":
            raise UserError("cv.site holds out every site in turn. To hold out one, use data.test.")
        if self.cv.folds == 1 and self.evaluation != "holdout":
            raise UserError(
                "cv.folds must be 2 or more; 1, a single validation split, needs evaluation: holdout."
            )
        return self


def validated(fields: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(fields)
    except ValidationError as error:
        raise _explained(error.errors()[0]) from None


def _explained(problem: ErrorDetails) -> UserError:
    if isinstance(cause := problem.get("ctx", {}).get("error"), UserError):
        return cause
    section: Any = Config
    path: list[str] = []
    for key in map(str, problem["loc"]):
        if key not in section.model_fields:
            return unknown(f"{'.'.join(path) or 'config'} key", key, section.model_fields)
        path.append(key)
        kind = section.model_fields[key].annotation
        inner = [k for k in (kind, *get_args(kind)) if isinstance(k, type) and issubclass(k, BaseModel)]
        if not inner:
            break
        section = inner[0]
    where, given = ".".join(path), problem["input"]
    if problem["type"] == "missing":
        return UserError(f"{where} is missing.")
    if problem["type"] == "literal_error":
        return unknown(f"value for {where}:", given, _literals(kind))
    reason = (
        "it should hold keys and values" if problem["type"] in ("model_type", "dict_type") else problem["msg"]
    )
    return UserError(f"{where} cannot be {given!r}: {reason[0].lower()}{reason[1:]}.")


def _literals(kind: Any) -> list[str]:
    return [kind] if isinstance(kind, str) else [text for part in get_args(kind) for text in _literals(part)]
