"""Trials' pictures take no disk until MLflow asks for one."""

from pathlib import Path
from unittest.mock import patch

import mlflow

from knndt.tracking.destination import Destination
from tests.tracking.stores import artifacts, client_of, of_kind, publish, uri_of


def test_a_picture_that_is_drawn_on_demand_equals_the_file_of_another_store(own, tmp_path):
    other = Destination.of(own.workspace, f"sqlite:///{tmp_path}/other.db", share_rows=True)
    publish(own), publish(other)
    assert not list(own.workspace.studies.glob("*/trials"))
    late, early = (
        {run.info.run_name: artifacts(store, run) for run in of_kind(store, "trial")}
        for store in (own, other)
    )
    assert late == early and all(list(files) == ["curves.svg"] for files in late.values())


def test_a_trial_run_takes_files_and_gives_them_by_any_address(own):
    publish(own)
    run_id, client = of_kind(own, "trial")[0].info.run_id, client_of(own)
    client.log_text(run_id, "seen", "notes/mine.txt")
    assert [file.path for file in client.list_artifacts(run_id)] == ["curves.svg", "notes"]
    for name, start in (("curves.svg", "<svg"), ("notes/mine.txt", "seen")):
        copy = mlflow.artifacts.download_artifacts(f"runs:/{run_id}/{name}", tracking_uri=uri_of(own))
        assert Path(copy).read_text().startswith(start)


def test_a_workspace_that_cannot_be_written_still_shows_pictures(own):
    publish(own)
    for folder in own.workspace.folders():
        (folder.path / "trials").touch()  # root may write anywhere, but not a folder over a file
    assert b"AUC" in artifacts(own, of_kind(own, "trial")[0])["curves.svg"]


def test_without_the_plugin_the_pictures_are_files(own):
    with patch("knndt.tracking.trial_artifacts.is_installed", return_value=False):
        publish(own)
    assert all(run.info.artifact_uri.startswith("file:") for run in of_kind(own, "trial"))
