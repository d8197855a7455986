"""Public tables as an estimator takes them: gaps filled, and categories one-hot encoded."""

from functools import cache

from benchmarks.measuring import DATA
from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions
from knndt.models.encoding import Encoder

# Every third table of the suite in the alphabet, whatever its speed, and three larger ones.
SUITE = ("autos", "breast.w", "colic", "credit.g", "ecoli", "heart.c", "lymph", "sick", "tic-tac-toe")
FILES = {name: (f"suite/classification/{name}.arff", None) for name in SUITE} | {
    "bank": ("bank.csv", "y"),
    "magic04": ("magic04.data", "c11"),
    "letter": ("letter-recognition.data", "c1"),
}
REGRESSION_FILES = {
    name: (f"suite/regression/{name}.arff", None)
    for name in ("abalone", "cholesterol", "machine.cpu", "triazines")
}


@cache
def dataset(file, target=None):
    return load_dataset(DataOptions(source=str(DATA / file), target=target))


def encoded(table):
    """The features, and the class codes or numbers."""
    n_levels = [len(column.levels) for column in table.summary.features]
    return Encoder(n_levels).fit_transform(table.features), table.target


def real_table(name):
    return encoded(dataset(*(FILES | REGRESSION_FILES)[name]))
