"""Every public table runs from one command line."""

import pytest

import knndt
from knndt.config.sources import parse_assignments
from tests.shell import SMALL

TABLES = {
    "hepatitis.data": ("c1", 155),
    "messidor_features.arff": (None, 1151),
    "processed.cleveland.data": ("c14", 303),
    "breast-cancer-wisconsin.data": ("c11", 699),
    "german.data": ("c21", 1000),
    "bank.csv": ("y", 4521),
    "winequality-red.csv": ("quality", 1599),
    "chronic_kidney_disease_full.arff": (None, 400),
    "penguins.csv": ("species", 344),
    "penguins_raw.csv": ("species", 344),
    "parkinsons.data": ("status", 195),
    "dataR2.xlsx": ("Classification", 116),
    "abalone.data": ("c9", 4177),
    "magic04.data": ("c11", 19020),
    "letter-recognition.data": ("c1", 20000),
    "arff/soybean.arff": (None, 683),
    "arff/vote.arff": (None, 435),
}


@pytest.mark.parametrize("file", TABLES)
def test_a_public_table_runs_as_it_was_saved(public_data, file):
    target, rows = TABLES[file]
    result = knndt.run(
        public_data / file,
        target,
        set=parse_assignments(SMALL[1::2]),
        evaluation="holdout" if rows > 4000 else "nested",
        ablation=False,
        track=False,
        quiet=True,
    )
    assert result.stored.record.data.rows == rows
    objective = result.scores.loc[result.stored.record.protocol.metric]
    assert objective["score"] < objective["baseline"] * (1.3 if file == "parkinsons.data" else 1)


# One configuration's ROC AUC on Hepatitis is 0.841 over ten seeds, with a deviation of 0.007.
@pytest.mark.parametrize(
    ("name", "accuracy", "auc_of_knn"), [("messidor", 0.76, 0.84), ("hepatitis", 0.8, 0.82)]
)
def test_the_default_models_reach_the_reference_scores(public_data, name, accuracy, auc_of_knn):
    result = knndt.run(name, model=["knn", "blend"], ablation=False, track=False, quiet=True)
    for model, least_auc in ("blend", 0.84), ("knn", auc_of_knn):
        scores = result[model].scores["score"]
        assert scores["accuracy"] >= accuracy and scores["roc_auc"] >= least_auc
