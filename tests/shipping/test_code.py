"""A model written as code gives what its pipeline gives."""

import csv
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import knndt
from knndt.standalone.python import PythonProgram
from knndt.standalone.sql import SqlProgram
from knndt.standalone.translation import translated
from tests import shell
from tests.seams import toys
from tests.shipping.models import NAMES, READING, awkward, fitted, new_rows
from tests.tables import clinic, quick

TREE = {"max_depth": 8, "cost": "gini", "min_samples_leaf": 2, "shrinkage": 3}
CASES = {
    "tree": (2, "tree", TREE, {}),
    "decided tree": (
        2,
        "tree",
        TREE | {"calibrate": True},
        {"threshold": {"sensitivity": 0.95}, "positive": "no"},
    ),
    "tree of components": (3, "tree", TREE | {"select": "pca", "features": 4}, {}),
    "regression tree": (0, "tree", TREE | {"cost": "squared_error"}, {"data.missing": "regression"}),
    "stump": (2, "tree", TREE | {"min_gain": 10}, {}),
    "logistic": (2, "linear", {}, {"data.missing": "regression"}),
    "decided": (2, "linear", {"calibrate": True}, {"threshold": 0.2, "positive": "y'es\""}),
    "three classes": (3, "linear", {"calibrate": True, "scaler": "importance_logistic"}, {}),
    "selected": (2, "linear", {"select": "forest", "features": 5, "scaler": "minmax"}, {}),
    "ridge": (0, "linear", {"scaler": "nca"}, {}),
}


def code_of(pipeline, data, kind):
    labels = pipeline.classes_.tolist() if data.classes else []
    return translated(pipeline, kind([], labels, list(data.classes)))


def by_python(code, frame):
    module = {}
    exec(code, module)
    return [module["answer"](row) for row in frame.to_dict("records")]


def load(connection, frame, mark="?", kind=""):
    names = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name in frame)
    connection.execute(f"CREATE TEMPORARY TABLE new_rows ({names})")
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    connection.cursor().executemany(
        f"INSERT INTO new_rows VALUES ({', '.join([mark] * frame.shape[1])})", rows
    )


def by_sqlite(code, frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        load(connection, frame)
        return connection.execute(code).fetchall()


def by_postgres(code, frame):
    if not (uri := os.environ.get("KNNDT_TEST_POSTGRES")):
        pytest.skip("KNNDT_TEST_POSTGRES does not name a PostgreSQL server")
    with pytest.importorskip("psycopg").connect(uri) as connection:
        load(connection, frame.map(str, na_action="ignore"), "%s", "text")
        return connection.execute(code).fetchall()


def assert_agrees(answers, pipeline, frame):
    predicted = pipeline.predict(frame).tolist()
    if hasattr(pipeline, "classes_"):
        assert [answer[0] for answer in answers] == predicted
        assert np.allclose(
            [answer[1:] for answer in answers], pipeline.predict_proba(frame), rtol=0, atol=1e-9
        )
    else:
        assert np.allclose(answers, np.c_[predicted], rtol=0, atol=1e-9)


@pytest.fixture(scope="module", params=CASES)
def case(request):
    classes, model, section, keys = CASES[request.param]
    section = section if model == "tree" else section | {"penalty": 1}
    return fitted(awkward(classes=classes), model, section, **READING, **keys)


@pytest.mark.parametrize(
    ("kind", "run"), [(PythonProgram, by_python), (SqlProgram, by_sqlite), (SqlProgram, by_postgres)]
)
def test_the_code_agrees_with_the_pipeline_on_awkward_rows(case, kind, run):
    pipeline, data = case
    assert len(data.features) == 9
    frame = new_rows().rename(columns=str.upper if kind is PythonProgram else str)
    assert_agrees(run(code_of(pipeline, data, kind), frame), pipeline, frame)


@pytest.mark.parametrize(("kind", "run"), [(PythonProgram, by_python), (SqlProgram, by_sqlite)])
def test_neither_depth_nor_width_is_too_much_for_a_parser(kind, run):
    stairs = pd.DataFrame({"x": np.arange(300) ** 1.5, "target": np.arange(300) % 2})
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 200))).add_prefix("x")
    deep = fitted(stairs, "tree", TREE | {"max_depth": 300, "min_samples_leaf": 1}, **{"data.keep": ["x"]})
    assert deep[0]["model"].estimator_.estimator_.get_depth() > 120
    assert_agrees(run(code_of(*deep, kind), stairs), deep[0], stairs)
    broad = fitted(wide.assign(target=np.arange(30) % 2 == 0), "linear", {"penalty": 1})
    assert_agrees(run(code_of(*broad, kind), wide), broad[0], wide)


@pytest.mark.parametrize(
    "cells", [{"from": "high"}, {"from": "1,5"}, {"from": "2024-01-31"}, {"stage": "top"}, {"share": 80}]
)
def test_a_cell_that_cannot_be_read_gets_no_prediction(cells):
    model, frame = fitted(awkward(), "linear", {"penalty": 1}), new_rows().head(1).assign(**cells)
    with pytest.raises(ValueError, match=f"in column '{next(iter(cells))}' is not"):
        by_python(code_of(*model, PythonProgram), frame)
    assert by_sqlite(code_of(*model, SqlProgram), frame) == [(None, None, None)]


def test_a_missing_column_is_an_error():
    model, frame = fitted(awkward(), "linear", {"penalty": 1}), new_rows().drop(columns="kind")
    with pytest.raises(ValueError, match="needs one column named 'kind'"):
        by_python(code_of(*model, PythonProgram), frame)
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        by_sqlite(code_of(*model, SqlProgram), frame)


@pytest.mark.parametrize(
    ("model", "section", "words"),
    [
        ("knn", {"k": 3}, "Only a decision tree or the linear model"),
        ("linear", {"scaler": "rank"}, "'rank' needs every training value"),
        ("linear", {"steps": f"{toys.__name__}:CLIP"}, "step Clipper cannot be written"),
    ],
)
def test_what_cannot_be_written_is_refused(model, section, words):
    with pytest.raises(knndt.UserError, match=words):
        code_of(*fitted(clinic(), model, section), SqlProgram)


def test_the_command_writes_files_that_stand_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target = 'out\ncome """ */ \\'
    frame = awkward().rename(columns={"target": target, NAMES["signal"]: "two\nlines"})
    result = quick(frame, target=target, name="a'b", models={"linear": {"penalty": 1}}, workspace=".")
    export = ("export", "a'b", "--model", "linear")
    assert shell.knndt(*export, "-o", "model.py", "--json").json()["format"] == "python"
    frame.to_csv("rows.csv", index=False, quoting=csv.QUOTE_ALL)
    script = (
        "import csv, json, sys; sys.path.append('.'); import model; "
        "rows = csv.DictReader(open('rows.csv', encoding='utf-8', newline='')); "
        "print(json.dumps([[model.predict(row), *model.predict_proba(row).values()] for row in rows]))"
    )
    printed = subprocess.run([sys.executable, "-I", "-S", "-c", script], capture_output=True, check=True)
    assert_agrees(json.loads(printed.stdout), result.pipeline, frame)

    result.export("model.sql", keep='the "id"')
    named = frame.rename(columns={"two\nlines": "TWO LINES"}).assign(**{'the "id"': range(len(frame))})
    answers = by_sqlite((tmp_path / "model.sql").read_text(encoding="utf-8"), named)
    assert [answer[0] for answer in answers] == list(range(len(frame)))
    assert_agrees([answer[1:] for answer in answers], result.pipeline, frame)

    assert shell.knndt(*export, "--format", "sql", "-o", "model.sql").status == 0
    with (tmp_path / "model.sql").open("a") as file:
        file.write("-- mine\n")
    assert "is not as `knndt export` left it" in shell.knndt(*export, "-o", "model.sql").errors
    assert "End it in .py" in shell.knndt(*export, "--format", "python", "-o", "model.sql").errors
    assert "Did you mean 'python'" in shell.knndt(*export, "--format", "pyton", "-o", "other").errors
