"""What a file declares wins, and spellings merge only where they are one word."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from knndt.data.new_rows import read_new_rows
from knndt.data.reader import ColumnReader
from knndt.errors import UserError


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["AA", "Aa", "aa"], 3),
        (["A/A", "A/a", "a/a"], 3),
        (["hid", "hId", "had"], 3),
        (["042", "0042", "42"], 3),
        (["yes", "Yes", "YES", "no", "No", "NO"], 2),
        (["Married", "married", "single"], 2),
        (["M", "m", "F"], 2),
    ],
)
def test_only_spellings_of_one_word_are_merged(load, table, cells, count):
    frame = table(a=cells * 6)
    dataset = load(frame.to_csv(index=False))
    assert len(dataset.summary.features[0].levels) == count
    np.testing.assert_array_equal(ColumnReader.of(dataset.summary).transform(frame), dataset.features)
    assert len(load(frame, as_written=["a"]).summary.features[0].levels) == len(cells)
    assert len(load(table(y=cells * 6)).labels) == count


def test_codes_that_lost_their_zeros_are_refused(load, table):
    reader = ColumnReader.of(load(table(a=["042", "0042", "250"] * 4)).summary)
    with pytest.raises(UserError, match="leading zeros"):
        reader.transform(pd.DataFrame({"a": [42], "x": 0}))


def test_arff_types_levels_and_comments_are_honoured(load):
    header = "@relation r\n@attribute a {NA, Low, low}\n@attribute b string\n@attribute class real\n@data\n"
    summary = load(header + "NA,'x y',1 % first\nLow,'5 % off',2\nlow,z,3 %it's\n" * 4, None).summary
    assert summary.task == "regression"
    assert [column.levels for column in summary.features] == [["Low", "low", "NA"], ["5 % off", "x y", "z"]]


def test_durations_and_ordered_categories_are_numbers(load, table, tmp_path, save):
    frame = table(
        a=pd.to_timedelta([12, 48, 60] * 4, unit="h"),
        b=pd.Categorical(["low", "mid", "high"] * 4, ["low", "mid", "high"], ordered=True),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    dataset = load(tmp_path / "t.parquet")
    assert dataset.features[:3, :2].tolist() == [[0.5, 1], [2, 2], [2.5, 3]]
    again = read_new_rows(save(frame.to_csv(index=False)), dataset.summary)
    np.testing.assert_array_equal(again.features, dataset.features)


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_value_labels_and_declared_gaps_are_read(load, table, tmp_path, ending):
    gap = 9 if ending == "sav" else "a"
    frame = table(a=[1, 2] * 10, b=[1, 2, 5, gap] * 5, y=[1, 1, 2, 2] * 5)
    labels = {"a": {1: "male", 2: "female"}, "b": {1: "never", 5: "always"}, "y": {1: "yes", 2: "no"}}
    gaps = {"missing_ranges" if ending == "sav" else "missing_user_values": {"b": [gap]}}
    write = getattr(pyreadstat, f"write_{ending}")
    write(frame, path := tmp_path / f"t.{ending}", variable_value_labels=labels, **gaps)
    dataset = load(path)
    a, b, _ = dataset.summary.features
    assert (a.levels, b.kind, b.missing, dataset.labels) == (["female", "male"], "numeric", 5, ("no", "yes"))
    np.testing.assert_array_equal(read_new_rows(path, dataset.summary).features, dataset.features)
    by_codes = ColumnReader.of(dataset.summary).transform(frame.replace({"a": ".a"}))
    np.testing.assert_array_equal(by_codes, dataset.features)


@pytest.mark.parametrize(("ending", "settings"), [("zsav", {"compress": True}), ("por", {})])
def test_the_other_spss_formats_are_read(load, table, tmp_path, ending, settings):
    frame = table(a=range(0, 40, 2))
    write = pyreadstat.write_por if ending == "por" else pyreadstat.write_sav
    write(frame, path := tmp_path / f"t.{ending}", **settings)
    dataset = load(path)
    np.testing.assert_allclose(dataset.features, frame[["a", "x"]])
    assert list(dataset.summary.classes) == ["0", "1"]


def test_a_sas_transport_file_is_read_and_a_damaged_one_named(load, clinic, tmp_path, save):
    frame = clinic.drop(columns="city")
    pyreadstat.write_xport(frame, tmp_path / "t.xpt")
    np.testing.assert_allclose(load(tmp_path / "t.xpt").features, load(frame).features)
    with pytest.raises(UserError, match=r"Cannot read 't\.sas7bdat'"):
        load(save("a,y\n", "t.sas7bdat"))


def test_a_zip_of_one_table_is_read(load, clinic, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("../study/t.csv", clinic.to_csv(index=False))
        archive.writestr("__MACOSX/._t.csv", "")
        archive.writestr("README.txt", "About")
    assert load(path).hash == load(clinic).hash
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", "a")
    with pytest.raises(UserError, match=r"several files.*other\.csv"):
        load(path)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Visit 1,,Visit 2,\ny,BP,HR,BP,HR", ["Visit 1 BP", "Visit 1 HR", "Visit 2 BP", "Visit 2 HR"]),
        ("y,Visit 1,,Visit 2,\n,BP,HR,BP,HR", ["Visit 1 BP", "Visit 1 HR", "Visit 2 BP", "Visit 2 HR"]),
        ("y,a,b,c,d\n,kg,cm,mmHg,years", ["a kg", "b cm", "c mmHg", "d years"]),
        ("y,a,A,b,B", ["A", "a", "B", "b"]),
    ],
)
def test_names_come_from_both_rows_of_a_header_and_may_differ_by_case(load, save, header, names):
    rows = np.column_stack([np.arange(20) % 2, np.random.default_rng(0).integers(60, 140, (20, 4))])
    path = save(header + "\n" + pd.DataFrame(rows).to_csv(index=False, header=False))
    dataset = load(path)
    assert [column.name for column in dataset.summary.features] == names
    np.testing.assert_array_equal(read_new_rows(path, dataset.summary).features, dataset.features)


def test_a_merged_title_and_a_remark_beside_the_table_are_skipped(load, clinic, tmp_path):
    clinic.to_excel(path := tmp_path / "t.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook(path)
    book.active["A1"], book.active["G6"] = "The clinic", "check this"
    book.active.merge_cells("A1:E1")
    book.save(path)
    dataset = load(path)
    assert dataset.hash == load(clinic).hash
    assert any("row 6, column 7" in note for note in dataset.summary.notes)


def test_full_width_digits_are_numbers(load, table):
    assert load(table(a=["２３１．０", "5"] * 6)).features[0, 0] == 231


def test_one_refusal_names_the_file_and_every_problem(load, table):
    frame = table(a=[*range(5, 24), "<5"], b=[*range(5, 24), "high"], y=["no"] * 20)
    with pytest.raises(UserError, match=r"(?s)^table\.csv: .* 3 problems.*one class.*'a'.*'b'"):
        load(frame.to_csv(index=False))


def test_a_class_of_one_row_gets_a_note(load, table):
    assert any(
        "Only one row has the class 'c'" in note for note in load(table(y=[*"ab" * 6, "c"])).summary.notes
    )


@pytest.mark.parametrize(("wrong", "cautions"), [(9, 1), (45, 0)])
def test_a_column_that_nearly_equals_the_target_is_a_caution(load, table, wrong, cautions):
    target = np.arange(300) % 2
    frame = table(treated=np.where(np.arange(300) < wrong, 1 - target, target), y=target)
    assert ["'treated'" in caution for caution in load(frame).summary.cautions] == [True] * cautions
