"""A damaged file is named or mended, and blocks no other study."""

import json
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

import knndt as api
from knndt.store.journal import Checkpoints
from knndt.store.repair import find_damage
from knndt.store.workspace import Workspace
from tests.crashes import mlflow_runs
from tests.shell import knndt

HARMS = {
    "cut": lambda path, content: path.write_bytes(content[: len(content) // 2]),
    "emptied": lambda path, content: path.write_bytes(b""),
    "garbled": lambda path, content: path.write_bytes(
        content[: len(content) // 2] + b"\xff\0" * 4 + content[len(content) // 2 + 8 :]
    ),
    "missing": lambda path, content: path.unlink(),
}
HARMLESS = {
    "commands.log",
    "last-run",
    "mlflow-run-own",
    "checksums.json",
    "presented-with",
    "presented-with.lock",
}


def tree_folder():
    [path] = Path().glob("mlruns/studies/ward_tree_*")
    return path


def harm(pattern, how):
    [path] = tree_folder().rglob(pattern)
    HARMS[how](path, path.read_bytes())
    return path


def results():
    timings = {"fit_seconds", "predict_seconds"}
    return [{key: row[key] for key in row.keys() - timings} for row in knndt("compare", "--json").json()]


@pytest.mark.parametrize("how", HARMS)
def test_damage_to_any_file_that_holds_results_is_found_by_name(ward, how):
    files = [path for path in tree_folder().rglob("*") if path.is_file()]
    holding = [path for path in files if path.name not in HARMLESS and path.suffix not in (".svg", ".html")]
    assert len(holding) >= 13
    for path in holding:
        content = path.read_bytes()
        HARMS[how](path, content)
        found = {one.name.model: find_damage(one) for one in Workspace.at(ward).every_folder(["ward"])}
        assert found["knn"] is None and path.name in str(found["tree"])
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("journal.log", "cut"),
        ("study.json", "garbled"),
        ("result.json", "missing"),
        ("pipeline.skops", "cut"),
    ],
)
def test_the_commands_name_the_damage_and_a_rerun_mends_it(ward, name, how):
    before, runs = results(), mlflow_runs(ward)
    harm(name, how)
    synced = knndt("sync")
    assert (synced.status, synced.output) == (1, "") and name in synced.errors
    assert knndt("compare", "--json").json()[0]["model"] == "knn"
    assert knndt("export", "ward", "--model", "knn", "-o", "best").status == 0
    if name != "journal.log":
        assert name in knndt("export", "ward", "--model", "tree", "-o", "best").errors

    rerun = knndt("run", "ward.yaml")
    assert rerun.status == 0 and name in rerun.errors
    assert knndt("sync").status == 0
    assert (results(), len(mlflow_runs(ward))) == (before, len(runs))


def test_a_damaged_study_blocks_neither_a_run_nor_a_report_and_can_be_deleted(ward):
    harm("held-out.npz", "cut")
    for words in (["run", "ward.yaml", "--model", "knn"], ["report"]):
        ran = knndt(*words)
        assert ran.status == 0 and "held-out.npz is damaged" in ran.errors
    harm("study.json", "emptied")
    assert "study.json is damaged" in knndt("compare").errors
    assert knndt("delete", "ward", "--model", "tree", "--yes").status == knndt("sync").status == 0
    assert [path.name[:8] for path in Path("mlruns/studies").iterdir()] == ["ward_knn"]


def test_what_can_be_derived_is_mended_by_sync(ward):
    before = results()
    harm("last-run", "emptied"), harm("mlflow-run-own", "garbled"), harm("checksums.json", "cut")
    figure, report = harm("confusion.svg", "cut"), harm("report.html", "emptied")
    assert knndt("sync").status == 0
    assert results() == before
    assert figure.read_text().rstrip().endswith("</svg>") and "</html>" in report.read_text()


def test_a_damaged_step_is_done_again(tmp_path):
    steps = Checkpoints(tmp_path / "steps.log")
    for place in range(4):
        steps.add("nesting", place, {"k": 70 + place})
    steps.path.write_bytes(steps.path.read_bytes().replace(b"70}", b"\xff").replace(b"72}", b"99}")[:-3])
    assert Checkpoints(steps.path).left("nesting", 4) == [0, 2, 3]


def rename(storage, study):
    """As optuna-dashboard does it."""
    optuna.create_study(storage=storage, study_name="mine", directions=study.directions).add_trials(
        study.trials
    )
    optuna.delete_study(study_name=study.study_name, storage=storage)


@pytest.mark.parametrize(
    "change",
    [
        rename,
        lambda storage, study: optuna.delete_study(study_name=study.study_name, storage=storage),
        lambda storage, study: (
            study.set_user_attr("note", "x"),
            study.ask(),
            optuna.create_study(storage=storage),
        ),
    ],
)
def test_a_journal_that_optuna_dashboard_wrote_to_is_read_and_extended(ward, tmp_path, change):
    config = json.loads(Path("ward.yaml").read_text()) | {"search": {"sampler": "random"}, "ablation": False}

    def run(trials):
        return api.run(config, model="tree", trials=trials, workspace=tmp_path, track=False, quiet=True)

    def storage():
        return optuna.storages.JournalStorage(JournalFileBackend(str(folder.journal)))

    folder = run(2).stored.folder
    opened = storage()
    change(opened, optuna.load_study(study_name=None, storage=opened))
    assert find_damage(folder) is None and len(run(2).study.trials) == 2
    assert list(run(3).trials["trial"]) == [trial.number for trial in folder.trials()] == [0, 1, 2]
    assert [study.n_trials for study in optuna.get_all_study_summaries(storage())][-1] == 3
