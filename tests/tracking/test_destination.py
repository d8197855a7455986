import pytest

from knndt.errors import UserError
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination


@pytest.fixture
def place(tmp_path):
    return Workspace.at(tmp_path)


def test_the_option_beats_the_environment_which_beats_the_own_store(place, monkeypatch):
    assert Destination.of(place, None).is_own
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1/")
    assert Destination.of(place, None).label == "http://127.0.0.1:1"
    assert Destination.of(place, "http://127.0.0.1:2").label == "http://127.0.0.1:2"


@pytest.mark.parametrize(
    "path", ["mlflow.db", "./x/../mlflow.db", "{}/mlflow.db", "{}/mlflow%2Edb?timeout=5"]
)
def test_any_name_for_the_workspaces_database_is_its_own_store(place, path):
    assert Destination.of(place, f"sqlite:///{path.format(place.root)}").takes_rows


def test_another_database_takes_no_rows_and_keeps_its_files_apart(place):
    other = Destination.of(place, "sqlite:///other.db")
    assert not other.takes_rows
    assert other.artifact_root != Destination.own(place).artifact_root


@pytest.mark.parametrize(
    "uri", ["./mlruns", "file:///mlruns", "databricks", "sqlite:///:memory:", "mysql://me:s3cret@db"]
)
def test_unsupported_stores_are_refused_with_the_choices(place, uri):
    with pytest.raises(UserError, match="postgresql://") as refusal:
        Destination.of(place, uri)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("uri", "label"),
    [
        ("https://me:s3cret@host:8/x", "https://host:8/x"),
        ("https://s3cret@host", "https://host"),
        ("postgresql://me:s3cret/#@more@host/db", "postgresql://host/db"),
        ("postgresql://host/db?password=s3cret@x&sslmode=require", "postgresql://host/db?sslmode=require"),
    ],
)
def test_passwords_are_hidden(place, uri, label):
    destination = Destination.of(place, uri)
    assert destination.label == label
    assert "s3cret" not in repr(destination) + destination.hide_passwords(f"cannot reach {uri}")


def test_a_new_password_names_the_same_store(place):
    first, second = (Destination.of(place, f"https://me:{word}@host") for word in ("one", "two"))
    assert first.name == second.name
