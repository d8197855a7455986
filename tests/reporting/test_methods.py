from dataclasses import replace
from importlib.metadata import version

import pytest

from knndt.reporting.methods import methods_paragraph
from tests.tables import clinic, quick


def changed(study, protocol=(), **fields):
    fields["protocol"] = study.record.protocol.model_copy(update=dict(protocol))
    return replace(study, record=study.record.model_copy(update=fields))


@pytest.mark.parametrize(
    ("scenario", "said", "unsaid"),
    [
        (
            "binary",
            [
                "120 rows; 6 features, 1 categorical",
                "We left out 1 column (site)",
                "imputed by the median",
                "all 64 configurations (k: 1 to 8; distance: euclidean or manhattan;",
                "the lowest Brier score in 3-fold cross-validation repeated 2 times",
                "nested cross-validation",
                "with 5 inner folds",
                "stratified by class and shared by the models",
                "The positive class was “>50K”",
                "the variance between the folds' models",
                "by leaving it out",
                f"Optuna {version('optuna')}",
            ],
            ["group of", "optimistic", "TPE", "never separated"],
        ),
        (
            "many_classes",
            ["26 classes of 10 rows each", "they are optimistic", "macro averages"],
            ["nested", "imputed", "leaving it out", "positive class"],
        ),
        (
            "regression",
            [
                "12 configurations proposed by a tree-structured Parzen",
                "tree, we evaluated all 12 configurations",
                "lowest RMSE",
                "predicts the mean",
            ],
            ["stratified"],
        ),
        (
            "foreign",
            [
                "sklearn.linear_model.LogisticRegression (_logistic)",
                "features were standardised",
                "12 configurations drawn at random (C: 0.01 to 10 on a log scale)",
                "one configuration (k: 3;",
                "imputed by ridge regression",
                "For _logistic, we selected the simplest configuration within one corrected standard error",
                "of the training rows",
                "test rows of an 80/20 split",
                "(from “patient”) were never separated, which gave 30 independent groups",
                "each group of held-out rows",
            ],
            ["nested", "folds' models", "For knn, we selected"],
        ),
        (
            "unusual_settings",
            ["all 6 configurations", "of which 1 failed", "highest ROC AUC on an 80/20 validation split"],
            ["-fold"],
        ),
    ],
)
def test_the_paragraph_says_what_was_done_and_nothing_else(stored, scenario, said, unsaid):
    paragraph = methods_paragraph(stored(scenario))

    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []
    assert "\n" not in paragraph


def test_a_single_outer_split_with_copied_rows(stored):
    study = changed(stored("binary")[0], {"outer_splits": 1, "copies": 4, "groups": 116})

    paragraph = methods_paragraph([study])

    assert "in an outer loop of a single 80/20 split" in paragraph
    assert "duplicated rows (4 beyond the first of each) were never separated." in paragraph
    assert "folds' models" not in paragraph
    assert "between models" not in paragraph


def test_searched_imputers_and_dropped_rows_are_told(stored):
    knn = stored("binary")[0]
    [searched] = quick(clinic(gaps=0.1), model="tree", set={"data.missing": ["median", "regression"]}).peers
    dropping = changed(knn, config={"data": {"missing": "drop", "max_missing_in_column": 0.4}})

    assert "the median or ridge regression on other features, as the search chose" in methods_paragraph(
        [searched]
    )
    assert (
        "Columns with over 40% of their values missing were removed first. Incomplete rows"
        in methods_paragraph([dropping])
    )


@pytest.mark.parametrize("evaluation", ["cv", "holdout"])
def test_an_exported_winner_run_again_does_not_pass_for_an_unbiased_score(stored, evaluation):
    replay = changed(stored("foreign")[0], {"evaluation": evaluation}, replay=True)

    paragraph = methods_paragraph([replay])

    assert "taken from an earlier search" in paragraph
    assert "optimistic" in paragraph
    assert "never saw" not in paragraph


def test_studies_on_different_splits_get_a_paragraph_each(stored):
    knn, tree = stored("binary")

    first, second = methods_paragraph(
        [knn, changed(tree, {"splits_hash": "other", "manner": ["drawn with seed 7"]})]
    ).split("\n\n")

    assert "seed 0" in first
    assert "seed 7" in second
    assert "shared by the models" not in first + second
