"""The datasets that have a name. The command line imports this module, so heavy imports wait until used."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from knndt.data.options import DataOptions
from knndt.errors import UserError

if TYPE_CHECKING:
    from knndt.data.read.table import RawTable

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    columns: list[str]
    labels: dict[str, str]  # the target's codes, in words
    categorical: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class BuiltIn:
    target: str
    credit: str
    positive: str | None = None
    download: Download | None = None  # None: scikit-learn ships the table


_HEPATITIS_SIGNS = [
    *("sex", "steroid", "antivirals", "fatigue", "malaise", "anorexia", "liver_big", "liver_firm"),
    *("spleen_palpable", "spiders", "ascites", "varices"),
]
_HEPATITIS_TESTS = ["bilirubin", "alk_phosphate", "sgot", "albumin", "protime"]

BUILT_IN = {
    "breast_cancer": BuiltIn(
        "diagnosis",
        "Breast Cancer Wisconsin (Diagnostic): W. Wolberg, W. Street and O. Mangasarian, via scikit-learn.",
        positive="malignant",
    ),
    "diabetes": BuiltIn(
        "progression",
        "Diabetes: B. Efron, T. Hastie, I. Johnstone and R. Tibshirani, 2004, via scikit-learn.",
    ),
    "hepatitis": BuiltIn(
        "class",
        "Hepatitis: G. Gong, via B. Cestnik, 1988. UCI Machine Learning Repository, "
        "doi:10.24432/C5Q59J, CC BY 4.0.",
        positive="die",
        download=Download(
            f"{_UCI}/hepatitis/hepatitis.data",
            "9971f9d18abb4fc9dd6749eefb0f864b36fa7bdd59f54188c0b148a5c28214bc",
            columns=["class", "age", *_HEPATITIS_SIGNS, *_HEPATITIS_TESTS, "histology"],
            labels={"1": "die", "2": "live"},
            categorical=[*_HEPATITIS_SIGNS, "histology"],
        ),
    ),
    "iris": BuiltIn("species", "Iris: R. A. Fisher, 1936, via scikit-learn."),
    "messidor": BuiltIn(
        "class",
        "Diabetic Retinopathy Debrecen: B. Antal and A. Hajdu, 2014. UCI Machine Learning Repository, "
        "doi:10.24432/C5XP4P, CC BY 4.0.",
        positive="retinopathy",
        download=Download(
            f"{_UCI}/00329/messidor_features.arff",
            "b83485dd519127ac1ba06a95da5f1d12d4bde2a362eb32d7d353bdcabfa08a93",
            columns=[
                *("image_quality", "prescreening"),
                *(f"microaneurysms_{confidence / 10}" for confidence in range(5, 11)),
                *(f"exudates_{number}" for number in range(1, 9)),
                *("macula_disc_distance", "disc_diameter", "am_fm", "class"),
            ],
            labels={"0": "no retinopathy", "1": "retinopathy"},
        ),
    ),
    "wine": BuiltIn("cultivar", "Wine: M. Forina and others, via scikit-learn."),
}


def read_built_in(name: str) -> "RawTable":
    from knndt.data.read.files import read_table
    from knndt.data.read.table import Declared

    built_in = BUILT_IN[name]
    if (download := built_in.download) is None:
        return _read_bundled(name, built_in.target)
    table = read_table(
        _fetch(download), DataOptions(encoding="ascii"), lambda grid: grid.table(0, has_header=False)
    )
    table.rename(download.columns)
    table.frame[built_in.target] = table.frame[built_in.target].map(download.labels)
    table.declared = {download.columns.index(name): Declared("categorical") for name in download.categorical}
    return table


def _read_bundled(name: str, target: str) -> "RawTable":
    from sklearn import datasets

    from knndt.data.read.table import from_frame

    in_own_units = {"scaled": False} if name == "diabetes" else {}
    bunch = getattr(datasets, f"load_{name}")(as_frame=True, **in_own_units)
    values = (
        bunch.target.map(dict(enumerate(bunch.target_names))) if "target_names" in bunch else bunch.target
    )
    return from_frame(bunch.data.assign(**{target: values}))


def _fetch(download: Download) -> Path:
    import pooch

    path = Path(os.environ.get("KNNDT_DATA") or "data").resolve() / download.url.rpartition("/")[2]
    # pooch would overwrite a file that differs, and that file may be the user's own work.
    if path.exists():
        if pooch.file_hash(str(path)) != download.sha256:
            raise UserError(
                f"'{path}' differs from the published file. Move it away to download that again, "
                "or give its path as the data."
            )
        return path
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        pooch.retrieve(download.url, download.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UserError(
            f"Could not download {download.url} ({cause}). Fetch it yourself and save it as '{path}'."
        ) from error
    return path
