import io
import shutil
import subprocess
import sys
from collections import Counter

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml

from tests.crashes import mlflow_runs
from tests.shell import SMALL, knndt
from tests.tables import clinic

ODD_NAMES = {"signal": "MDVP:Jitter(%)", "noise": "=1+1 [bold]a$b$", "pain": "<b>"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A workspace with a two-class and a regression table, and what `run --json` printed."""
    folder = tmp_path_factory.mktemp("home")
    clinic(gaps=0.05).to_csv(folder / "ward.csv", index=False)
    clinic(classes=0).to_csv(folder / "dose.csv", index=False)
    return folder, knndt(
        "run", folder / "ward.csv", folder / "dose.csv", *SMALL, "--workspace", folder, "--json"
    ).json()


@pytest.fixture(scope="module")
def export(home):
    folder = home[0]
    assert knndt("export", "ward", "--model", "knn", "-o", folder / "best", "--workspace", folder).status == 0
    return folder / "best"


def predictions(*words):
    ran = knndt("predict", *words)
    assert ran.status == 0, ran.errors
    return pd.read_csv(io.StringIO(ran.output), dtype={"id": str})


def test_run_and_compare_print_the_same_objects(home):
    folder, printed = home
    first = printed[0]
    assert [(study["dataset"], study["model"], study["trials"]) for study in printed] == [
        ("ward", "knn", 3),
        ("ward", "tree", 6),
        ("dose", "knn", 3),
        ("dose", "tree", 2),
    ]
    assert (first["rows"], first["features"], first["positive"]) == (120, ["noise", "pain", "signal"], "yes")
    assert first["cv"].keys() == first["nested"].keys() == first["baseline"].keys()
    assert knndt("compare", "ward", "--workspace", folder, "--json").json() == printed[:2]


def test_mlflow_holds_one_finished_run_per_trial_column_and_study(home):
    folder, printed = home
    runs = mlflow_runs(folder)
    assert Counter(run[0] for run in runs if run[0] != "report") == {"trial": 14, "ablation": 12, "study": 4}
    assert {run[2] for run in runs} == {"FINISHED"}
    study = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db").get_run(printed[0]["run_id"])
    assert study.data.metrics["nested_brier"] == printed[0]["nested"]["brier"]


def test_a_finished_study_is_not_computed_or_logged_again(home):
    folder, printed = home
    before, again = mlflow_runs(folder), knndt("run", folder / "ward.csv", *SMALL, "--workspace", folder)
    assert "already finished" in again.errors and "search" not in again.errors
    assert f"{printed[0]['nested']['brier']:.3f}" in again.output and "knndt export ward" in again.output
    assert mlflow_runs(folder) == before


def test_compare_keeps_regression_and_classification_in_separate_tables(home):
    folder, printed = home
    table = pd.read_csv(io.StringIO(knndt("compare", "--format", "csv", "--workspace", folder).output))
    assert table.set_index(["dataset", "model"]).loc[("ward", "knn"), "nested_brier"] == pytest.approx(
        printed[0]["nested"]["brier"]
    )
    assert knndt("compare", "--format", "latex", "--workspace", folder).output.count(r"\begin{tabular}") == 2
    assert knndt("compare", "--format", "markdown", "--workspace", folder).output.count("| dataset |") == 2
    assert "Mean rank" not in knndt("compare", "--workspace", folder).output


def test_an_exported_config_repeats_its_cv_scores_and_displaces_nothing(home, export):
    folder, printed = home
    assert yaml.safe_load((export / "config.yaml").read_text())["origin"]["nested"] == printed[0]["nested"]
    [again] = knndt(
        "run", export / "config.yaml", "--set", "evaluation=nested", "--workspace", folder, "--json"
    ).json()
    assert (again["cv"], again["nested"], again["trials"]) == (printed[0]["cv"], {}, 1)
    assert knndt("compare", "ward", "--workspace", folder, "--json").json() == printed[:2]
    knndt("delete", "ward", "--workspace", folder, typed="n\n")
    assert len(list((folder / "mlruns" / "studies").iterdir())) == 5


def test_the_exported_model_loads_in_mlflow_and_agrees_with_predict(home, export):
    rows = pd.read_csv(home[0] / "ward.csv")
    ours, model = predictions(export, home[0] / "ward.csv"), mlflow.pyfunc.load_model(str(export / "model"))
    assert list(ours) == ["prediction", "probability_no", "probability_yes"]
    assert (ours["prediction"] == rows["target"]).mean() > 0.8
    assert list(model.predict(rows)) == list(ours["prediction"])
    pd.testing.assert_frame_equal(model.predict(rows, params={"probabilities": True}), ours)


def test_predict_takes_next_months_file_as_it_comes(export, tmp_path):
    (tmp_path / "clean.csv").write_text("noise,pain,signal\n0.5,severe,2.5\n0.1,mild,-2.5\n,,0.25\n")
    (tmp_path / "messy.csv").write_text(
        "ID;Signal;ward;PAIN;noise\r\n007;2,5;a;Severe;0,5\r\n"
        "008;-2,5;b;mild;0,1\r\n=A1;0,25;c;unheard of;?\r\n"
    )
    clean, messy = (
        predictions(export, tmp_path / "clean.csv"),
        predictions(export, tmp_path / "messy.csv", "--keep", "id"),
    )
    assert list(clean["prediction"][:2]) == ["yes", "no"]
    assert list(messy.pop("ID")) == ["007", "008", "'=A1"]
    assert messy.equals(clean)


def test_predict_points_out_columns_unlike_the_training_tables(export, tmp_path):
    clinic().assign(
        signal=lambda rows: rows["signal"] + 100, noise=np.nan, pain=["new", "mild", "mild"] * 40
    ).to_csv(tmp_path / "odd.csv")
    notes = knndt("predict", export, tmp_path / "odd.csv").errors
    assert "'signal' is outside its training range" in notes and "'noise' is missing in 120 of 120" in notes
    assert "'pain' has a category that training never saw" in notes


def test_report_saves_the_figures_on_request(home, tmp_path):
    knndt("report", "ward", "-o", tmp_path / "r.html", "--figures", tmp_path / "f", "--workspace", home[0])
    assert "<svg" in (tmp_path / "f" / "ward-knn-confusion.svg").read_text()


def test_a_threshold_moves_the_positive_prediction(home, export):
    scored = predictions(export, home[0] / "ward.csv", "--threshold", 0.1)
    assert list(scored["prediction"]) == list(np.where(scored["probability_yes"] >= 0.1, "yes", "no"))
    assert (scored["probability_yes"][scored["prediction"] == "yes"] < 0.5).any()


def test_any_trial_exports_from_its_run_id_if_the_data_is_unchanged(home, tmp_path):
    folder = home[0]
    client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    wanted = "tags.kind = 'trial' and tags.dataset = 'dose' and params.k = '1'"
    [run] = client.search_runs([each.experiment_id for each in client.search_experiments()], wanted)
    words = "export", "--run", run.info.run_id, "-o", tmp_path / "one", "--workspace", folder
    assert knndt(*words).status == 0
    assert yaml.safe_load((tmp_path / "one" / "config.yaml").read_text())["origin"]["nested"] == {}
    assert list(predictions(tmp_path / "one", folder / "dose.csv")["prediction"]) == list(
        clinic(classes=0)["target"]
    )
    clinic(classes=0, seed=1).to_csv(tmp_path / "other.csv", index=False)
    assert "has changed since" in knndt(*words, "--data", tmp_path / "other.csv").errors


def test_export_and_predict_overwrite_nothing_of_the_users(home, export, tmp_path):
    folder = home[0]
    (tmp_path / "config.yaml").write_text("mine")
    assert knndt("export", "ward", "-o", tmp_path, "--workspace", folder).status == 2
    assert (tmp_path / "config.yaml").read_text() == "mine"
    assert (
        "is the input file" in knndt("predict", export, folder / "ward.csv", "-o", folder / "ward.csv").errors
    )


def test_an_edited_export_the_training_table_and_a_files_mode_survive(home, export, tmp_path):
    folder, new, out = home[0], tmp_path / "new.csv", tmp_path / "out.csv"
    again = "export", "ward", "-o", tmp_path / "best", "--workspace", folder
    assert knndt(*again).status == knndt(*again).status == 0
    (tmp_path / "best" / "model" / "notes.txt").touch()
    assert "notes.txt is not as an export left it" in knndt(*again).errors
    with (tmp_path / "best" / "config.yaml").open("a") as config:
        config.write("jobs: 1\n")
    assert "config.yaml is not as an export left it" in knndt(*again).errors

    clinic().to_csv(new, index=False)
    assert "--force" in knndt("predict", export, new, "-o", folder / "ward.csv").errors
    assert "is an HTML file" in knndt("report", "-o", new, "--workspace", folder).errors
    out.touch(0o600)
    assert knndt("predict", export, new, "-o", out).status == 0
    assert (out.stat().st_mode & 0o777, len(pd.read_csv(out))) == (0o600, 120)


def test_predict_imports_from_no_folder_that_an_export_names(home, export, tmp_path):
    shutil.copytree(export, tmp_path / "given")
    (tmp_path / "given" / "config.yaml").write_text("data: iris\nmodels: {own: {estimator: 'a:B'}}")
    before = list(sys.path)
    assert knndt("predict", tmp_path / "given", home[0] / "ward.csv", "-o", tmp_path / "out.csv").status == 0
    assert sys.path == before


def test_users_text_stays_text_from_the_file_to_the_predictions(tmp_path):
    table, name = tmp_path / "odd.csv", "=a_b|[red]<i>"
    clinic().rename(columns=ODD_NAMES).replace({"yes": ">50K", "no": "=cmd()"}).to_csv(table, index=False)
    here = "--workspace", tmp_path
    assert name in knndt("run", table, *SMALL, "--model", "tree", "--set", f"name={name}", *here).output
    assert "=1+1 [bold]a$b$" in knndt("describe", table).output
    assert f"'{name}" in knndt("compare", "--format", "csv", *here).output
    assert r"=a\_b\|\[red\]\<i\>" in knndt("compare", "--format", "markdown", *here).output
    assert r"=a\_b\textbar{}{[}red{]}\textless{}i" in knndt("compare", "--format", "latex", *here).output
    assert knndt("report", "-o", tmp_path / "report.html", *here).status == 0
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text()
    assert knndt("export", name, "-o", tmp_path / "best", *here).status == 0
    assert set(predictions(tmp_path / "best", table)["prediction"]) == {">50K", "'=cmd()"}

    assert knndt("delete", name, *here, typed="y\n").status == 0
    assert not mlflow_runs(tmp_path) and not list((tmp_path / "mlruns").rglob("*.svg"))


def test_a_dry_run_prints_the_plan_and_writes_nothing(tmp_path):
    planned = knndt("run", "iris", "--dry-run", "--workspace", tmp_path, "--json").json()
    assert [(plan["model"], plan["rows"], plan["folds"]) for plan in planned] == [
        (model, 150, 5) for model in ("knn", "tree", "blend", "linear")
    ]
    assert [plan["trials"] for plan in planned][2:] == [1, 11]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run nowhere.csv", "There is no file"),
        ("run iris --target specis", "Did you mean 'species'?"),
        ("run iris --set models.knn.k=0", "models.knn"),
        ("run iris --set ablation", "KEY=VALUE"),
        ("run iris --model forest", "Choose from: knn, tree"),
        ("run iris iris", "own `name`"),
        ("run one_class.csv", "one"),
        ("compare", "No search has finished"),
        ("export iris -o out", "No search has finished"),
        ("export -o out", "either a dataset"),
        ("predict . one_class.csv", "holds no exported model"),
        ("evaluate models:/risk/1 one_class.csv", "is an address in MLflow"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2_and_writes_nothing(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    clinic().assign(target="yes").to_csv("one_class.csv", index=False)
    ran = knndt(*words.split())
    assert (ran.status, ran.output) == (2, "")
    assert message in ran.errors and len(ran.errors.splitlines()) <= 2
    assert [path.name for path in tmp_path.iterdir()] == ["one_class.csv"]


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("from knndt import KNNClassifier, TreeRegressor", {"mlflow", "optuna", "matplotlib"}),
        ("import knndt.cli", {"numpy", "pandas", "pydantic"}),
    ],
)
def test_imports_stay_light(code, unloaded):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not unloaded & set(loaded.split())


def test_the_help_cuts_no_commands_summary_short(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    commands = knndt("--help").output.partition("Commands:")[2]
    assert "evaluate" in commands and "..." not in commands
