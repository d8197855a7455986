import io
import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import knndt as library
from knndt.reporting.methods import methods_paragraph
from knndt.reporting.presentation import figure_copies
from knndt.reporting.report import Chapter, render_page
from tests.shell import knndt
from tests.tables import clinic, quick

LINEAR = ["--model", "linear", "--set", "cv.repeats=1"]
ASKED = [
    "--set",
    "threshold={sensitivity: 0.9}",
    "--set",
    "subgroups=pain",
    "--set",
    "panels={quiet: [noise]}",
]


def patients(rows, seed, first=0):
    return clinic(rows, seed).assign(patient_id=[f"P{first + row // 2:04}" for row in range(rows)])


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    home = patients(200, 0)
    home.loc[3, "target"] = np.nan
    home.to_csv(folder / "home.csv", index=False)
    patients(150, 1, first=500).to_csv(folder / "away.csv", index=False)
    words = ["run", folder / "home.csv", *LINEAR, *ASKED, "--workspace", folder, "--json"]
    [before], [after] = knndt(*words).json(), knndt(*words, "--test", folder / "away.csv").json()
    assert "external" not in before and before["study"] == after["study"]
    assert knndt("export", "home", "-o", folder / "best", "--workspace", folder).status == 0
    return folder, after


def test_external_scores_equal_scikit_learns_in_the_run_the_command_and_mlflow(paper):
    folder, row = paper
    away, pipeline = pd.read_csv(folder / "away.csv"), library.load_model(folder / "best")
    has, risks = away["target"] == "yes", pipeline.predict_proba(away)[:, 1]
    expected = {
        "roc_auc": metrics.roc_auc_score(has, risks),
        "brier": metrics.brier_score_loss(has, risks),
        "log_loss": metrics.log_loss(has, risks),
        "recall": metrics.recall_score(has, risks >= row["threshold"]),
        "mcc": metrics.matthews_corrcoef(has, risks >= row["threshold"]),
        "observed_expected": has.sum() / risks.sum(),
    }
    printed = knndt("evaluate", folder / "best", folder / "away.csv", "--json").json()
    logged = mlflow.MlflowClient(f"sqlite:///{folder / 'mlflow.db'}").get_run(row["run_id"]).data.metrics
    assert printed["rows"] == 150 and not printed["cautions"] and printed["own"]["scores"] == row["nested"]
    for name, value in expected.items():
        assert [row["external"][name], printed["scores"][name], logged[f"external_{name}"]] == pytest.approx(
            [value] * 3
        )
        assert printed["intervals"][name][0] < value <= printed["intervals"][name][1]


def test_the_report_and_mlflow_hold_what_was_asked_for(paper):
    folder, row = paper
    [report] = (path.read_text() for path in folder.glob("mlruns/studies/*/after-*/report.html"))
    opening, detail = report.split('class="detail"')
    assert all(words in opening for words in ("At the threshold", "External validation", "On away.csv"))
    assert all(words in detail for words in ("pain: severe", "calibration slope", "Figure: columns-kept"))
    assert all(words in detail for words in ("validated externally on 150 rows", "a sensitivity of 90%"))
    client = mlflow.MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")
    ablations = client.get_experiment_by_name("knndt ablations").experiment_id
    [panel] = client.search_runs([ablations], "tags.panel = 'quiet'")
    assert panel.data.metrics["delta_brier"] == row["panels"]["quiet"]["change"]["value"] > 0.05
    assert row["panels"]["quiet"]["scores"]["brier"] - row["nested"]["brier"] == pytest.approx(
        panel.data.metrics["delta_brier"]
    )


def test_mlflow_loses_the_external_results_with_the_test_rows(tmp_path):
    def external_in_mlflow(*more):
        words = ["run", tmp_path / "home.csv", *LINEAR, "--set", "ablation=false", "--workspace", tmp_path]
        [row] = knndt(*words, *more, "--json").json()
        client = mlflow.MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")
        figures = [file.path for file in client.list_artifacts(row["run_id"], "figures")]
        return "figures/external.svg" in figures, "external_brier" in client.get_run(
            row["run_id"]
        ).data.metrics

    clinic(80).to_csv(tmp_path / "home.csv", index=False)
    clinic(80, 1).to_csv(tmp_path / "away.csv", index=False)
    assert external_in_mlflow("--test", tmp_path / "away.csv") == (True, True)
    assert external_in_mlflow() == (False, False)


def test_held_out_predictions_are_joined_to_their_rows_and_give_the_scores(paper):
    folder, row = paper
    printed = knndt("predictions", "home", "--workspace", folder, "--keep", "pain").output
    table, home = pd.read_csv(io.StringIO(printed)), pd.read_csv(folder / "home.csv")
    assert list(table["row"]) == [place for place in range(1, 201) if place != 4]
    own = home.iloc[table["row"] - 1]
    assert list(own["patient_id"]) == list(table["patient_id"]) and list(own["target"]) == list(
        table["truth"]
    )
    errors = (table["probability_yes"] - (table["truth"] == "yes")) ** 2
    assert errors.groupby(table["fold"]).mean().mean() == pytest.approx(row["nested"]["brier"])
    for subgroup in row["subgroups"]:
        assert errors[table["pain"] == subgroup["name"]].mean() == pytest.approx(subgroup["scores"]["brier"])
    assert len(row["subgroups"]) == 3


def test_copied_rows_and_known_patients_are_left_out(paper, tmp_path):
    folder, row = paper
    home, away = pd.read_csv(folder / "home.csv"), pd.read_csv(folder / "away.csv")
    pd.concat([home[10:17].assign(patient_id="new"), patients(9, 5), away]).to_csv(
        tmp_path / "mixed.csv", index=False
    )
    found = knndt("evaluate", folder / "best", tmp_path / "mixed.csv", "--json").json()
    assert found["scores"] == pytest.approx(row["external"])
    assert "7 duplicate a training row and 9 share 'patient_id'" in found["cautions"][0]
    for export in ("best", "best/model"):
        assert "No row of home.csv is new" in knndt("evaluate", folder / export, folder / "home.csv").errors
    pd.concat([home[10:30], away[:4]]).to_csv(tmp_path / "few.csv", index=False)
    refusal = knndt("evaluate", folder / "best", tmp_path / "few.csv").errors
    assert "has 4 rows to score" in refusal and "Left out 20 rows" in refusal


def test_the_other_eye_of_a_training_patient_is_left_out():
    left = clinic().assign(eye_id=[f"P{row:03}_L" for row in range(120)])
    right = clinic(60, 1).assign(eye_id=[f"P{row:03}_R" for row in range(100, 160)])
    assert quick(left, model="linear", test=right).external.rows == 40


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.drop(columns="target"), "no column 'target'"),
        (lambda rows: rows.assign(target=np.nan), "'target' is empty"),
        (lambda rows: rows.replace({"yes": "maybe"}), "is no class that the model knows"),
        (lambda rows: rows.query("target == 'no'"), "only the class 'no'"),
        (lambda rows: rows[:4], "has 4 rows to score"),
    ],
)
def test_rows_that_cannot_be_scored_get_a_message_and_no_figure(paper, tmp_path, change, words):
    change(pd.read_csv(paper[0] / "away.csv")).to_csv(tmp_path / "odd.csv", index=False)
    ran = knndt("evaluate", paper[0] / "best", tmp_path / "odd.csv")
    assert (ran.status, ran.output) == (2, "") and words in ran.errors


def test_a_tiny_subgroup_gets_no_score_and_a_rare_value_no_name(paper):
    away = pd.read_csv(paper[0] / "away.csv").assign(ward=["A"] * 138 + ["B"] * 10 + ["Mr X", "Ms Y"])
    table = library.evaluate(paper[0] / "best", away, by="ward").subgroups.set_index("subgroup")
    assert list(table.index) == ["A", "B", "(rare values)"]
    assert table["brier"].notna().tolist() == [True, False, False] and "too few" in table["note"]["B"]


def test_against_fails_only_when_the_new_model_is_clearly_worse(paper, tmp_path):
    best, away, blind = paper[0] / "best", paper[0] / "away.csv", tmp_path / "blind"
    quick(clinic(seed=7).drop(columns="signal"), model="linear").export(blind)
    worse, better, same = (
        knndt("evaluate", new, away, "--against", old, "--json")
        for new, old in ((blind, best), (best, blind), (best, best))
    )
    assert (worse.status, better.status, same.status) == (1, 0, 0)
    worse, better = json.loads(worse.output), better.json()
    assert worse["against"]["differences"]["brier"] == pytest.approx(
        worse["scores"]["brier"] - better["scores"]["brier"]
    )
    assert "nothing checked that these rows are new" in worse["cautions"][0]


@pytest.mark.parametrize("classes", [2, 0])
@pytest.mark.parametrize(
    "rule",
    [
        {"column": "site", "values": ["Lyon"]},
        {"column": "year", "from": 2023},
        {"column": "seen", "from": "2023-01-01"},
    ],
)
def test_rows_set_aside_decide_nothing(rule, classes):
    frame, year = clinic(160, classes=classes, gaps=0.05), 2020 + np.arange(160) % 4
    marks = {
        "site": np.where(year == 2023, "Lyon", "Oslo"),
        "year": year,
        "seen": [f"{own}-03-15" for own in year],
    }
    marked = quick(frame.assign(**{rule["column"]: marks[rule["column"]]}), model="tree", test=rule)
    apart = quick(frame[year < 2023], model="tree", test=frame[year == 2023])
    assert marked.scores.equals(apart.scores) and marked.external.scores.equals(apart.external.scores)
    assert marked.external.rows == 40 and marked.predictions["row"].mod(4).ne(0).all()


def test_each_site_is_held_out_in_turn_and_scored():
    frame = clinic(240).assign(hospital=np.repeat(["Bern", "Lyon", "Oslo", "Pisa"], 60))
    frame.loc[frame["hospital"] == "Pisa", "signal"] *= -1
    result = quick(frame, model="linear", cv={"site": "hospital"})
    folds = result.plan.folds
    for split in (*folds.outer, *(split for inner in folds.inner for split in inner)):
        assert set(frame["hospital"][split.train]).isdisjoint(frame["hospital"][split.test])
    aucs = result.subgroups.set_index("subgroup")["roc_auc"]
    assert aucs["Pisa"] < 0.3 and aucs.drop("Pisa").min() > 0.7
    assert aucs.mean() == pytest.approx(result.scores["score"]["roc_auc"])
    assert "leave-one-site-out" in methods_paragraph(result.peers)


def test_the_columns_kept_are_chosen_without_the_rows_that_score_them():
    random = np.random.default_rng(0)
    aucs = []
    for _ in range(6):
        frame = pd.DataFrame(random.normal(size=(80, 150))).add_prefix("x").assign(target=np.arange(80) % 2)
        result = quick(frame, models={"linear": {"penalty": 10}}, panels={"one": "x0"})
        aucs.append(result.stored.checks.columns_kept[5]["roc_auc"].value)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08)


def test_a_notebook_gets_tables_figures_and_the_report(tmp_path):
    wine = library.load_table("wine")
    result = quick(wine, target="cultivar", model="knn")
    assert (
        wine.shape == (178, 14)
        and result.stored.record.data_hash == quick("wine", model="linear").stored.record.data_hash
    )
    assert "ROC AUC" in result.figure("bias-variance", metric="roc_auc").axes[0].get_ylabel()
    assert result.figure("boundaries", columns=("ash", "hue")).axes[0].get_xlabel() == "ash"
    with pytest.raises(library.UserError, match="takes no metric"):
        result.figure("curves", metric="f1")
    assert "<iframe" in result.report(tmp_path / "report.html")._repr_html_()
    assert "We analysed" in Path(tmp_path / "report.html").read_text()


@pytest.fixture(scope="module")
def elsewhere():
    """An older population, in a hospital that writes 0 for a cholesterol that it did not measure."""
    random = np.random.default_rng(0)
    home = clinic(160).assign(age=random.integers(30, 70, 160), cholesterol=random.normal(240, 30, 160))
    away = clinic(200, 1).assign(age=random.integers(40, 90, 200), cholesterol=random.normal(240, 30, 200))
    away.loc[:39, "cholesterol"] = 0
    return quick(home, models={"linear": {}, "tree": {"max_depth": 2}}, test=away, subgroups=["age"]), away


def test_test_rows_get_the_training_tables_bands(elsewhere):
    result, away = elsewhere
    bands = list(result.subgroups["subgroup"])
    assert list(result.external.subgroups["subgroup"]) == bands
    assert list(result.evaluate(away, by="age").subgroups["subgroup"]) == bands


def test_the_report_points_out_another_hospitals_missing_code(elsewhere):
    studies = elsewhere[0].peers
    [note] = Chapter("", studies, {}).test_notes
    assert "'cholesterol' is 0 in 40 of 200 rows" in note
    assert "is 0 in 40 of 200 rows" in render_page(studies, {study: {} for study in studies})
    assert "is 0 in 40" not in render_page(studies, {study: {} for study in studies}, rows=False)


def test_the_external_figure_draws_the_test_rows(elsewhere):
    result, away = elsewhere
    has, risks = away["target"] == "yes", result["linear"].pipeline.predict_proba(away)[:, 1]
    roc, calibration, benefit = result.figure("external").axes  # the guide, then the tree, then this one
    assert metrics.auc(*roc.lines[2].get_data()) == pytest.approx(
        metrics.roc_auc_score(has, risks), abs=0.005
    )
    observed, predicted = calibration_curve(has, risks, n_bins=10, strategy="quantile")
    assert np.array(calibration.lines[2].get_data()) == pytest.approx(np.array([predicted, observed]))
    assert np.interp(0.5, *benefit.lines[0].get_data()) == pytest.approx(has.mean() - (~has).mean())


def test_a_figure_of_several_models_is_saved_once(elsewhere):
    studies = elsewhere[0].peers
    names = [path.name for path in figure_copies(studies, Path()).values()]
    dataset = studies[0].record.dataset
    assert [name for name in names if name.endswith("-curves.svg")] == [f"{dataset}-curves.svg"]
    assert {f"{dataset}-tree-confusion.svg", f"{dataset}-linear-confusion.svg"} <= set(names)


def test_evaluate_leads_with_the_verdict(paper):
    best, away = paper[0] / "best", paper[0] / "away.csv"
    assert knndt("evaluate", best, away, "--against", best).output.startswith("This model is not clearly")
