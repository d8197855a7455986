import hashlib
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from sklearn import datasets

from knndt.data.builtin import BUILT_IN
from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions
from knndt.errors import UserError

MADE_UP = "".join(f"{n % 2 + 1},{30 + 3 * n}" + ",1" * 18 + "\n" for n in range(12)).encode()


def built_in(name, **options):
    return load_dataset(DataOptions(source=name, **options))


@pytest.fixture
def server(tmp_path):
    (tmp_path / "hepatitis.data").write_bytes(MADE_UP)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running.server_port
        running.shutdown()


@pytest.fixture
def publish(monkeypatch, tmp_path):
    """Points Hepatitis at a port on loopback, and returns where its file will be kept."""

    def at(port, content=MADE_UP):
        entry = BUILT_IN["hepatitis"]
        url, sha256 = f"http://127.0.0.1:{port}/hepatitis.data", hashlib.sha256(content).hexdigest()
        monkeypatch.setitem(
            BUILT_IN, "hepatitis", replace(entry, download=replace(entry.download, url=url, sha256=sha256))
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("KNNDT_DATA", raising=False)
        monkeypatch.chdir(tmp_path)
        return tmp_path / "data" / "hepatitis.data"

    return at


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_a_bundled_table_equals_scikit_learns(name):
    bunch = getattr(datasets, f"load_{name}")(
        as_frame=True, **({"scaled": False} if name == "diabetes" else {})
    )
    dataset = built_in(name)
    np.testing.assert_array_equal(dataset.features, bunch.data[sorted(bunch.data)])
    if name == "diabetes":
        np.testing.assert_array_equal(dataset.target, bunch.target)
    else:
        np.testing.assert_array_equal(
            np.array(dataset.labels)[dataset.target], bunch.target_names[bunch.target]
        )


def test_the_users_options_overrule_a_built_ins_own():
    assert built_in("breast_cancer").summary.positive == "malignant"
    assert built_in("breast_cancer", positive="benign").summary.positive == "benign"
    assert built_in("breast_cancer", target="mean area").summary.task == "regression"


def test_a_dataset_is_downloaded_once_and_quietly(server, publish, tmp_path, capfd):
    kept = publish(server)
    assert built_in("hepatitis").summary.classes == {"die": 6, "live": 6}
    assert kept.read_bytes() == MADE_UP
    assert "Downloading" not in capfd.readouterr().err
    (tmp_path / "hepatitis.data").unlink()
    assert built_in("hepatitis").summary.rows == 12


def test_a_download_with_the_wrong_checksum_is_not_kept(server, publish):
    kept = publish(server, b"something else")
    with pytest.raises(UserError, match="checksum is wrong"):
        built_in("hepatitis")
    assert not kept.exists()


def test_offline_the_message_says_which_file_to_put_where(publish):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        kept = publish(closed.getsockname()[1])
        with pytest.raises(UserError, match="Could not download") as raised:
            built_in("hepatitis")
    assert str(kept) in str(raised.value)


def test_a_different_file_of_that_name_is_not_overwritten(server, publish):
    kept = publish(server)
    kept.parent.mkdir()
    kept.write_text("mine")
    with pytest.raises(UserError, match="differs from the published file"):
        built_in("hepatitis")
    assert kept.read_text() == "mine"


def test_names_load_no_pandas_and_reading_loads_no_model_library(clinic, save):
    script = """
import sys
import knndt.data.builtin, knndt.data.options
assert not {"pandas", "pooch"} & set(sys.modules)
from knndt.data.loading import load_dataset
load_dataset(knndt.data.options.DataOptions(source=sys.argv[1], target="y"))
print(sorted({"sklearn", "scipy", "numba", "pooch"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, save(clinic.to_csv(index=False))]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == "[]"
