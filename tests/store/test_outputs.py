"""`-o` replaces only what the same command wrote, and nobody has changed."""

import os
import shutil
from pathlib import Path

import pytest

from knndt.errors import UserError
from knndt.store.outputs import MARKUP_COMMENT, YAML_COMMENT, Output
from tests.shell import knndt

PREDICT = "predict", "best", "new.csv", "-o"


@pytest.fixture
def exported(ward):
    assert knndt("export", "ward", "--model", "tree", "-o", "best").status == 0
    shutil.copy("ward.csv", "new.csv")


@pytest.mark.parametrize("comment", [None, MARKUP_COMMENT, YAML_COMMENT])
def test_only_the_commands_own_unchanged_file_is_replaced_also_in_a_copy(tmp_path, comment):
    Output.claim(tmp_path / "a" / "out", "one", comment=comment).write("first ≥\n")
    path = shutil.copytree(tmp_path / "a", tmp_path / "b") / "out"
    Output.claim(path, "one", comment=comment).write("second\n")
    written = path.read_bytes()
    assert written == b"second\n" if comment is None else written.startswith(b"second\n")
    with pytest.raises(UserError, match="--force"):
        Output.claim(path, "another", comment=comment)
    for changed in (written.replace(b"second", b"edited"), written + b"more\n"):
        path.write_bytes(changed)
        with pytest.raises(UserError, match="--force"):
            Output.claim(path, "one", comment=comment)
    Output.claim(path, "one", comment=comment, force=True).write("third\n")
    assert path.read_text().startswith("third\n")


def test_a_descriptor_is_written_to_wherever_it_points(tmp_path):
    reader, writer = os.pipe()
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        for descriptor in (writer, log.fileno()):
            Output.claim(Path(f"/dev/fd/{descriptor}"), "predict").write("a,b\n")
    assert (os.read(reader, 99), (tmp_path / "log").read_text()) == (b"a,b\n", "earlier\na,b\n")


def test_predict_spares_the_training_table_the_store_and_the_export(exported):
    for name in ("ward.csv", "new.csv", "mlflow.db", "best/config.yaml", "best/model/data/pipeline.skops"):
        before, ran = Path(name).read_bytes(), knndt(*PREDICT, name)
        assert (ran.status, Path(name).read_bytes()) == (2, before) and "--force" in ran.errors
    assert knndt(*PREDICT, "out.csv").status == knndt(*PREDICT, "out.csv", "--threshold", 0.1).status == 0
    assert knndt(*PREDICT, "ward.csv", "--force").status == 0
    assert Path("ward.csv").read_text() == knndt(*PREDICT[:-1]).output


def test_report_spares_other_files_and_edited_figures(ward):
    shutil.copy("ward.csv", "table")
    assert knndt("report", "-o", "table").status == 2
    assert Path("table").read_bytes() == Path("ward.csv").read_bytes()
    again = "report", "--figures", "figures"
    assert knndt(*again).status == knndt(*again).status == 0
    Path("figures/ward-knn-confusion.svg").write_text("<svg>mine</svg>")
    assert "ward-knn-confusion.svg exists" in knndt(*again).errors
    assert knndt(*again, "--force").status == 0


def test_export_spares_an_edited_model(exported):
    again = "export", "ward", "--model", "knn", "-o", "best"
    with Path("best/model/requirements.txt").open("a") as requirements:
        requirements.write("mine\n")
    assert "is not as an export left it" in knndt(*again).errors
    assert knndt(*again, "--force").status == knndt(*again).status == 0


@pytest.mark.parametrize(("leaf", "warned"), [(1, True), (10, False)])
def test_an_export_warns_of_a_leaf_that_shows_single_rows(ward, leaf, warned):
    tree = f"models={{tree: {{max_depth: 20, cost: gini, min_samples_leaf: {leaf}}}}}"
    assert knndt("run", "ward.yaml", "--set", "models={}", "--set", tree).status == 0
    for which in ([], ["--trial", "0"]):
        printed = knndt("export", "ward", "--model", "tree", *which, "-o", "best").output
        assert "Exported" in printed and ("may hold training rows" in printed) == warned
