"""Runs say which command made them, and at which commit."""

import shlex
import subprocess
from pathlib import Path

import pytest

from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.tracking.provenance import Provenance
from tests.tracking.stores import KNN, files_under, of_kind, publish, study

NAME, COMMIT, DIRTY = (f"mlflow.source.{key}" for key in ("name", "git.commit", "git.dirty"))


def git(*words):
    command = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@ward.example", *words]
    return subprocess.check_output(command, text=True).strip()


def commit(text):
    Path("notes.txt").write_text(text)
    git("add", ".")
    git("commit", "-qm", text)
    return git("rev-parse", "HEAD")


def test_each_run_has_the_commit_and_the_command_that_did_its_work(monkeypatch):
    git("init", "-q")
    git("remote", "add", "origin", "https://ana:s3cret@127.0.0.1/ward.git")
    workspace = Workspace.at("work")

    def search(trials):
        monkeypatch.setattr("sys.argv", ["/bin/knndt", "run", "a ward.yaml", "--trials", str(trials)])
        study(workspace, search={"sampler": "random", "trials": trials}, models={"knn": KNN})

    first = commit("one")
    search(1)
    second = commit("two")
    Path("notes.txt").write_text("changed")
    search(2)
    commit("three")
    search(2)  # it finds nothing to do
    own = Destination.own(workspace)
    publish(own)

    def found(kind, *keys):
        return {tuple(map(run.data.tags.get, keys)) for run in of_kind(own, kind)}

    assert found("trial", "trial", COMMIT, DIRTY) == {("0", first, "false"), ("1", second, "true")}
    assert found("superseded", NAME, COMMIT) == {("knndt run 'a ward.yaml' --trials 1", first)}
    for kind in ("study", "ablation"):
        assert found(kind, NAME, COMMIT, DIRTY) == {("knndt run 'a ward.yaml' --trials 2", second, "true")}
    assert not any(b"s3cret" in content for content in files_under(workspace.root).values())


def test_neither_new_files_nor_a_workspace_in_git_make_a_folder_dirty():
    assert Provenance.of_this_process().commit is None
    git("init", "-q")
    assert Provenance.of_this_process().commit is None
    Path("mlflow.db").write_text("one")
    head = commit("one")
    for name in ("mlflow.db", "report.html"):
        Path(name).write_text("two")
    assert Provenance.of_this_process()[1:] == (head, False)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("knndt run x --tracking-uri https://me:s3/cr@et@host/", "knndt run x --tracking-uri https://host/"),
        ("knndt --tracking-uri=postgresql://h/db?password=s3cret", "knndt --tracking-uri=postgresql://h/db"),
        ("lib/knndt/__main__.py run https://host/x.csv?token=s3cret", "knndt run https://host/x.csv"),
        ("/home/ana/train.py --password s3cret", "train.py"),
    ],
)
def test_a_command_is_kept_without_its_secrets(typed, kept, monkeypatch):
    monkeypatch.setattr("sys.argv", shlex.split(typed))
    assert Provenance.of_this_process().command == kept
