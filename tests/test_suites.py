"""Many datasets and seeds in one config."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import knndt as api
from knndt.config.suite import load_suite
from knndt.data.dataset import Dataset
from knndt.errors import UserError
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.workflow import launch
from tests.shell import knndt
from tests.tables import clinic
from tests.tracking.stores import runs_in

CHEAP = {
    "models": {"tree": {"max_depth": [1, 3], "min_samples_leaf": 5}},
    "cv": {"repeats": 1},
    "ablation": False,
}


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for seed, name in enumerate("abc"):
        clinic(60, seed).to_csv(f"data/{name}.csv", index=False)


def suite(datasets, **keys):
    Path("suite.yaml").write_text(yaml.safe_dump({"datasets": datasets, **CHEAP, **keys}))
    return "suite.yaml"


def alone(name, **keys):
    return api.run(f"data/{name}.csv", track=False, quiet=True, **CHEAP, **keys)


def test_an_entry_has_the_suites_keys_unless_it_sets_them():
    Path("data/~$a.csv").touch()
    own = {"source": "data/b.csv", "target": "pain", "metric": "accuracy", "cv": {"folds": 3}}
    found = load_suite([suite(["data/*.csv", own, "iris"], data={"drop": "noise"})], {"trials": 4}).configs
    assert [(c.name, c.data.target, c.metric, c.cv.folds) for c in found] == [
        ("a", None, None, 5),
        ("c", None, None, 5),
        ("b", "pain", "accuracy", 3),
        ("iris", None, None, 5),
    ]
    assert {(*c.data.drop, c.cv.repeats, c.search.trials) for c in found} == {("noise", 1, 4)}


def test_the_commands_options_overrule_an_entry_and_its_seed_the_suites():
    entries = [{"source": "iris", "seed": 7, "trials": 50}, {"source": "wine", "seeds": [4, 5]}, "data/a.csv"]
    config = suite(entries, seeds=[0, 1])

    def seeds(overrides):
        return [[own.seed for own in c.each_seed()] for c in load_suite([config], overrides).configs]

    assert seeds({}) == [[7], [4, 5], [0, 1]]
    assert seeds({"seed": 3}) == [[3], [3], [3]]
    assert {c.search.trials for c in load_suite([config], {"trials": 2}).configs} == {2}


def test_an_exported_winner_runs_with_several_seeds():
    again = api.run(alone("a").best_config, seeds=[1, 2], track=False, quiet=True)
    assert [own.record.protocol.seed for own in (again.stored, *again.stored.other_seeds)] == [1, 2]


def test_files_with_one_stem_are_named_by_their_paths():
    Path("data/old").mkdir()
    Path("data/old/a.csv").touch()
    assert [c.name for c in load_suite([suite("data/**/a.csv")], {}).configs] == ["a.csv", "old/a.csv"]


@pytest.mark.parametrize(
    ("datasets", "keys", "message"),
    [
        ([], {}, "datasets takes a list"),
        ([{"target": "y"}], {}, "datasets takes a list"),
        ([{"source": "iris", "taget": "y"}], {}, "Did you mean 'target'"),
        (["iris"], {"metrik": "f1"}, "Did you mean 'metric'"),
        (["iris"], {"name": "all"}, "each has its own source and name"),
        (["iris"], {"seed": 1, "seeds": [1, 2]}, "not both"),
        (["iris", "iris"], {}, "both called 'iris'"),
    ],
)
def test_a_mistake_in_the_suite_stops_it_before_any_work(datasets, keys, message):
    ran = knndt("run", suite(datasets, **keys))
    assert (ran.status, Path("mlruns").exists()) == (2, False)
    assert message in ran.errors


@pytest.mark.parametrize("jobs", [1, 2])
def test_those_that_fail_are_named_and_the_others_finish_as_they_would_alone(jobs):
    Path("data/b.csv").write_text("x,target\n1,a\n")
    command = [
        sys.executable,
        "-m",
        "knndt",
        "run",
        suite(["data/*.csv", "lost.csv", "none/*.csv"], jobs=jobs),
    ]
    ran = subprocess.run([*command, "--json"], capture_output=True, text=True)
    assert (ran.returncode, "side by side" in ran.stderr) == (2, jobs == 2)
    causes = ran.stderr.partition("3 of 5 datasets failed.\n")[2].splitlines()
    assert [line.partition(":")[0] for line in causes if line[0] != " "] == ["lost", "*", "b"]
    for name, entry in zip("ac", yaml.safe_load(ran.stdout), strict=True):
        assert (entry["dataset"], entry["nested"]["brier"]) == (name, alone(name).scores["score"]["brier"])
        assert entry["run_id"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_dataset_that_kills_its_worker_stops_no_other():
    script = (
        "import os, knndt.workflow.launch as launch, knndt.cli; read = launch.dataset_of\n"
        "launch.dataset_of = lambda c, *_: read(c) if c.name == 'iris' else os._exit(9)\n"
        "knndt.cli.main()"
    )
    command = [sys.executable, "-c", script, "run", suite(["data/*.csv", "iris"], jobs=2)]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "3 of 4 datasets failed" in ran.stderr and "worker process died" in ran.stderr
    assert list(api.compare()["dataset"]) == ["iris"]


def test_no_table_is_in_memory_when_the_next_is_read(monkeypatch):
    read, held = launch.dataset_of, []

    def counting(*arguments):
        gc.collect()
        held.append(sum(type(thing) is Dataset for thing in gc.get_objects()))
        return read(*arguments)

    monkeypatch.setattr(launch, "dataset_of", counting)
    result = api.run(suite(["data/*.csv"], jobs=1), track=False, quiet=True)
    assert held == [held[0]] * 3
    assert list(result["b"].pipeline.predict(clinic(9))) == list(alone("b").pipeline.predict(clinic(9)))


def test_python_gets_what_finished_and_a_warning_for_the_rest():
    with pytest.warns(UserWarning, match="1 of 2 datasets failed"):
        result = api.run(suite(["data/a.csv", "lost.csv"]), track=False, quiet=True)
    assert (list(result), list(result.failed), len(result.leaderboard)) == (["a"], ["lost"], 1)
    with pytest.raises(UserError, match="There is no file"):
        api.run(suite(["lost.csv"]), track=False, quiet=True)


def test_seeds_are_one_row_until_one_is_run_alone():
    def seeds():
        [row] = Workspace.at(".").leaderboard()
        return {
            own.record.protocol.seed: own.result.headline["brier"].value for own in (row, *row.other_seeds)
        }

    config = suite(["data/a.csv"], seeds=[3, 1])
    result = api.run(config, track=False, quiet=True, workspace=".")
    expected = {seed: alone("a", seed=seed).scores["score"]["brier"] for seed in (3, 1)}
    assert list(seeds().items()) == list(expected.items())
    assert (result["a"].best_config["seed"], result["a"].best_config["seeds"]) == (3, [])
    api.run(config, track=False, quiet=True, workspace=".", seed=1)
    assert list(seeds()) == [1]
    api.run(config, track=False, quiet=True, workspace=".")
    assert list(seeds()) == [3, 1]


def test_without_nesting_the_printed_score_is_still_the_mean_over_the_seeds():
    [row] = knndt("run", suite(["data/a.csv"], seeds=[0, 1], evaluation="cv"), "--json").json()
    first, second = (own["scores"]["brier"] for own in row["seeds"])
    assert first != second and row["cv"]["brier"] == pytest.approx((first + second) / 2)


def test_seeds_are_not_pooled_with_those_that_read_the_table_otherwise():
    def pool(**keys):
        [config] = load_suite([suite(["data/a.csv"], seeds=[0, 1], **keys)], {}, ()).configs
        return launch.plan_dataset(config, Path.cwd()).by_seed[0][0].record.pool

    assert pool() == pool(data={"test": "data/b.csv"}) != pool(data={"drop": ["noise"]})


def test_a_cluster_takes_whole_datasets_with_their_figures():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "processes": True}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        script = "import sys, knndt; knndt.run(sys.argv[1], scheduler=sys.argv[2])"
        script += "; print('matplotlib' in sys.modules)"
        drew_here = subprocess.check_output(
            [sys.executable, "-c", script, suite(["data/[ab].csv"]), cluster.scheduler_address], text=True
        )
    assert drew_here == "False\n"
    for name, study in zip("ab", Workspace.at(".").leaderboard(), strict=True):
        assert study.result.headline["brier"].value == alone(name).scores["score"]["brier"]
        assert (study.files.figures / "curves.svg").exists()
        assert os.fspath(Path(f"data/{name}.csv").resolve()) in study.files.config.read_text()


def test_mlflows_leaderboard_shows_every_seed():
    api.run(suite(["data/a.csv"], seeds=[3, 1]), quiet=True)
    runs = runs_in(Destination.own(Workspace.at(".")), "tags.kind = 'study' AND tags.leaderboard = 'yes'")
    assert sorted(run.info.run_name for run in runs) == ["a tree, seed 1", "a tree, seed 3"]
