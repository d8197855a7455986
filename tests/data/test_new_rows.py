import io
import json

import mlflow
import numpy as np
import pandas as pd
import pytest

from knndt import load_model
from knndt.data.matrix import feature_matrix
from knndt.data.new_rows import read_new_rows
from knndt.data.read.table import find_column
from knndt.data.reader import ColumnReader
from knndt.errors import UserError
from tests.shell import knndt

NAN = np.nan


@pytest.fixture
def matrix(save):
    return lambda text, summary: read_new_rows(save(text, "new.csv"), summary).features


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("age,bmi,city,pain\n40,22.5,Köln,None", [[40, 22.5, 0, 1]]),
        ("Next month\n\nPAIN;extra;Bmi;city;age\n mild ;x;22,5;Paris;40\n", [[40, 22.5, -1, 0]]),
        (
            "age,bmi,city,pain\n40,,,\n?,?,?,?\n41,,,\n",
            [[40, NAN, 2, NAN], [NAN, NAN, 2, NAN], [41, NAN, 2, NAN]],
        ),
        ("age,bmi,city,pain,y\n40,1,Köln,Mild,\n40,1,Köln,Mild,\n", [[40, 1, 0, 0]] * 2),
        (
            "pain,age,bmi,city\n" + "Mild,1,2,Köln\n" * 3 + "Total,1,2,Köln",
            [[1, 2, 0, 0]] * 3 + [[1, 2, 0, -1]],
        ),
    ],
)
def test_every_new_row_is_read_by_the_saved_types(load, clinic, matrix, text, expected):
    np.testing.assert_array_equal(matrix(text, load(clinic).summary), expected)


def test_cells_stay_as_written(load, clinic, save):
    rows = read_new_rows(save("ID,age,bmi,city,pain\n007,1,2,a,b\nNA,1,2,a,b\n"), load(clinic).summary).cells
    assert rows[find_column(rows.columns, "id")].tolist() == ["007", "NA"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,city,pain\n40,Köln,Mild\n", "needs 'bmi'"),
        ("40,22,Köln,Mild\n41,22,Köln,Mild\n", "needs 'age', 'bmi', 'city', 'pain'"),
        ("age,bmi,city,pain\n", "no rows"),
        ("age,bmi,city,pain\n40,22,a,b\n40,<5,a,b\n", "'<5' in column 'bmi', line 3"),
        ("Age,AGE,bmi,city,pain\n1,2,3,a,b\n", "More than one column is named 'age'"),
    ],
)
def test_a_fault_in_new_rows_is_named(load, clinic, matrix, text, message):
    summary = load(clinic).summary
    with pytest.raises(UserError, match=message):
        matrix(text, summary)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no,40,Mild,22.5\n", [40, 0, 22.5]),
        ("40,Mild,22.5\n", [40, 0, 22.5]),
        ("40,Mild,22.5,\n", [40, 0, 22.5]),
        ("no,40,Mild,\n", [40, 0, NAN]),
        (",40,Mild,22.5\n", [40, 0, 22.5]),
        ("40,Mild,\n", [40, 0, NAN]),
        ("?,Other,?\n", [NAN, -1, NAN]),
        ("c4,c3,c2\n22.5,Mild,40\n", [40, 0, 22.5]),
        ("age,pain,bmi\n40,Mild,22.5\n", [40, 0, 22.5]),
    ],
)
def test_new_rows_need_no_header_if_training_had_none(load, clinic, matrix, text, expected):
    summary = load(clinic[["y", "age", "pain", "bmi"]].to_csv(index=False, header=False), "c1").summary
    np.testing.assert_array_equal(matrix(text, summary), [expected])
    with pytest.raises(UserError, match="needs 4 columns, or 3"):
        matrix("1,2\n", summary)


def test_a_first_row_of_unseen_categories_is_not_lost(load, clinic, matrix):
    summary = load(clinic[["city", "pain", "y"]].to_csv(index=False, header=False), "c3").summary
    assert matrix("Paris,Awful\nKöln,Mild\n", summary).tolist() == [[-1, -1], [0, 0]]


@pytest.mark.parametrize("text", ["body mass\n1.5\n2\n\n", "body mass\n1,5\n2\n"])
def test_a_file_of_one_column_has_no_separator(load, clinic, matrix, text):
    summary = load(clinic[["bmi", "y"]].rename(columns={"bmi": "body mass"})).summary
    assert matrix(text, summary).tolist() == [[1.5], [2]]


def test_the_training_range_settles_an_ambiguous_number(load, table, matrix):
    summary = load(table(pay=[900, 2500, 4000] * 4, x=[0.5, 1.5, 2.5] * 4)).summary
    assert matrix("pay;x\n1,234;1,234\n", summary).tolist() == [[1234, 1.234]]


def test_any_form_of_the_training_table_gives_its_features(load, clinic):
    frame = clinic.assign(pain=[1, 2, None] * 4, smoker=[True, False] * 6)
    text = frame.to_csv(index=False)
    dataset = load(text, categorical=["pain"])
    for form in (
        frame.set_index("age"),
        frame.convert_dtypes().rename(columns=str.upper),
        pd.read_csv(io.StringIO(text), dtype=str),
        pd.DataFrame(json.loads(frame.to_json(orient="records"))).astype(object),
    ):
        np.testing.assert_array_equal(feature_matrix(form, dataset.summary.features), dataset.features)


def test_a_frame_without_rows_gives_a_matrix_without_rows(load, clinic):
    assert feature_matrix(clinic[:0], load(clinic).summary.features).shape == (0, 4)


SPELLINGS = [[True, False], [1, 0], [1.0, 0.0], ["TRUE", "FALSE"], ["Yes", "No"]]


@pytest.mark.parametrize("trained", SPELLINGS)
@pytest.mark.parametrize("new", SPELLINGS)
def test_yes_and_no_are_read_however_they_are_written(load, table, matrix, trained, new):
    summary = load(table(a=trained * 6)).summary
    frame = pd.DataFrame({"a": new, "x": 0})
    assert ColumnReader.of(summary).transform(frame)[:, 0].tolist() == [1, 0]
    assert matrix(frame.to_csv(index=False), summary)[:, 0].tolist() == [1, 0]


def test_the_command_the_pipeline_and_mlflow_read_and_refuse_alike(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = table(smoker=[True, False] * 20, sex=["F", "F", "M", "M"] * 10, y=[1, 0] * 20)
    frame.to_csv("t.csv", index=False)
    quick = ["--model", "tree", "--trials", "2", "--set", "cv.repeats=1", "--set", "ablation=false"]
    assert (
        knndt("run", "t.csv", "--target", "y", *quick).status
        == knndt("export", "t", "-o", "best").status
        == 0
    )
    pipeline, served = load_model("best"), mlflow.pyfunc.load_model("best/model")

    coded = frame.astype({"smoker": int})
    coded.to_csv("new.csv", index=False)
    assert [int(row["prediction"]) for row in knndt("predict", "best", "new.csv", "--json").json()] == [
        1,
        0,
    ] * 20
    for predictions in (pipeline.predict(coded), served.predict(json.loads(coded.to_json(orient="records")))):
        assert list(map(int, predictions)) == [1, 0] * 20

    spelt_out = frame.replace({"F": "female", "M": "male"})
    spelt_out.to_csv("new.csv", index=False)
    assert (
        "new.csv: Column 'sex' has values that training never saw"
        in knndt("predict", "best", "new.csv").errors
    )
    for model in (pipeline, served):
        with pytest.raises(Exception, match="Column 'sex' has values that training never saw"):
            model.predict(spelt_out)
        assert len(model.predict(spelt_out[:1])) == 1


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,x\n1,2\n,\n3,4\n", [1, NAN, 3]),
        ("Title,\n,\na,x\n,\n1,2\n\n,\n\n", [NAN, 1, NAN]),
        ("a,x\n,\n", [NAN]),
    ],
)
def test_a_row_without_any_value_is_still_a_row(load, table, matrix, text, rows):
    np.testing.assert_array_equal(matrix(text, load(table(a=[1, 5] * 6)).summary)[:, 0], rows)


def test_a_blank_line_inside_a_lone_column_is_a_row(load, clinic, matrix):
    np.testing.assert_array_equal(
        matrix("bmi\n1\n\n2\n", load(clinic[["bmi", "y"]]).summary), [[1], [NAN], [2]]
    )


@pytest.mark.parametrize("target", [[0, 1] * 6, np.linspace(20, 30, 12)])
@pytest.mark.parametrize("rows", [1, 12])
def test_an_id_in_place_of_the_target_gets_a_question(load, clinic, matrix, target, rows):
    frame = clinic[["age", "bmi"]].assign(y=target)
    summary = load(frame.to_csv(index=False, header=False), "c3").summary
    assert len(matrix(frame[:rows].to_csv(index=False, header=False), summary)) == rows
    with pytest.raises(UserError, match="Does the file have an extra first column"):
        matrix(frame[:rows].drop(columns="y").to_csv(header=False), summary)


def test_a_level_that_pandas_reads_as_nan_is_still_that_level(load, clinic):
    dataset = load(text := clinic.to_csv(index=False))
    read = ColumnReader.of(dataset.summary).transform(pd.read_csv(io.StringIO(text)))
    np.testing.assert_array_equal(read, dataset.features)


def test_numbers_on_another_scale_than_in_training_are_refused(load, table, matrix):
    summary = load(table(a=["5%", "40%"] * 6)).summary
    assert matrix("a,x\n0.1,0\n", summary).tolist() == matrix("a,x\n10%,0\n", summary).tolist() == [[0.1, 0]]
    with pytest.raises(UserError, match="'a' was written as percentages"):
        matrix("a,x\n10,0\n", summary)
