import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from knndt.data import limits
from knndt.errors import UserError


def lines(frame, **how):
    return frame.to_csv(index=False, **how).splitlines()


def joined(rows, end="\n"):
    return end.join(rows) + end


SAVES = {
    "plain": lambda f: joined(lines(f)),
    "semicolons and decimal commas": lambda f: joined(lines(f, sep=";", decimal=",")),
    "quoted decimal commas": lambda f: joined(lines(f, decimal=",")),
    "aligned with spaces": lambda f: joined(row.replace("|", "   ") for row in lines(f, sep="|", quoting=1)),
    "old Mac line ends": lambda f: joined(lines(f), "\r"),
    "byte-order mark": lambda f: joined(lines(f)).encode("utf-8-sig"),
    "UTF-16": lambda f: joined(lines(f, sep="\t"), "\r\n").encode("utf-16"),
    "Windows-1252": lambda f: joined(lines(f)).encode("cp1252"),
    "title": lambda f: joined(["Clinic export, spring 2024", "", *lines(f)]),
    "title with separators": lambda f: joined(["Clinic,,,,", "Exported,2024,,,", ",,,,", *lines(f)]),
    "title of many words": lambda f: joined(
        ["The table of all patients seen this year", *lines(f, sep=" ", na_rep="?")]
    ),
    "comment": lambda f: joined(["# age, bmi and more", *lines(f)]),
    "Excel's separator line": lambda f: joined(["sep=;", *lines(f, sep=";")]),
    "remark below": lambda f: joined([*lines(f), "", "Source: the clinic"]),
    "totals below": lambda f: joined([*lines(f), f"{f.age.sum()},,Total,,"]),
    "empty rows": lambda f: joined(lines(f), "\n,,,,\n\n"),
    "rows end in a comma": lambda f: joined([lines(f)[0], *(row + "," for row in lines(f)[1:])]),
    "empty margins": lambda f: joined(f",{row},," for row in lines(f)),
    "padded": lambda f: joined(f" {row} ".replace(",", " , ") for row in lines(f)),
    "upper-case header": lambda f: joined(lines(f.rename(columns=str.upper))),
    "columns reversed": lambda f: joined(lines(f.iloc[:, ::-1])),
    "header repeated": lambda f: joined(lines(f[:6]) + lines(f[6:])),
    "gaps marked": lambda f: joined(lines(f, na_rep="N/A")),
}


@pytest.mark.parametrize("how", SAVES)
def test_a_messy_save_gives_the_clean_table(load, clinic, how):
    dataset, clean = load(SAVES[how](clinic)), load(clinic)
    np.testing.assert_array_equal(dataset.features[:, :2], clinic[["age", "bmi"]])
    assert dataset.summary.features[2].levels == ["Köln", "São Paulo", "(missing)"]
    assert dataset.summary.dropped == []
    assert dataset.hash == clean.hash


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet"])
def test_other_formats_give_the_same_table(load, clinic, tmp_path, name):
    write = {"gz": clinic.to_csv, "xlsx": clinic.to_excel, "parquet": clinic.to_parquet}[name.split(".")[-1]]
    write(tmp_path / name, index=False)
    assert load(tmp_path / name).hash == load(clinic).hash


def test_a_changed_cell_name_or_level_changes_the_hash(load, clinic):
    changed = [
        clinic,
        clinic.replace({22.5: 22.6}),
        clinic.replace({"Mild": "Medium"}),
        clinic.replace({"yes": "yeah"}),
        clinic.rename(columns={"age": "aged"}),
    ]
    hashes = [load(frame).hash for frame in changed] + [load(clinic, groups="pain", keep=["pain"]).hash]
    assert len(set(hashes)) == 6


def test_the_largest_sheet_is_read_unless_one_is_named(load, clinic, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        clinic[:10].to_excel(book, sheet_name="Pilot", index=False)
        clinic.to_excel(book, sheet_name="Main", index=False, startrow=3, startcol=2)
        book.sheets["Main"]["A1"] = "Clinic data"
    assert load(path).hash == load(clinic).hash
    assert any("'Main'" in note for note in load(path).summary.notes)
    assert load(path, sheet="pilot").summary.rows == 10
    with pytest.raises(UserError, match="Did you mean 'Main'"):
        load(path, sheet="Mainn")


def test_a_bad_cell_in_a_sheet_is_named_by_its_row(load, clinic, tmp_path):
    clinic.replace({31.2: "high"}).to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    with pytest.raises(UserError, match="'high' in column 'bmi', row 5"):
        load(tmp_path / "t.xlsx")


@pytest.mark.parametrize("columns", [["age", "bmi", "pain", "y"], ["city", "pain", "y"], ["bmi", "age"]])
def test_a_file_without_a_header_keeps_its_first_row(load, clinic, columns):
    summary = load(joined(lines(clinic[columns], header=False)), target=f"c{len(columns)}").summary
    assert (summary.rows, summary.header) == (12, [f"c{n + 1}" for n in range(len(columns))])


def test_a_first_row_of_mostly_gaps_is_data(load, clinic):
    assert load("30,,,,no\n" + joined(lines(clinic, header=False)), target="c5").summary.rows == 13


@pytest.mark.parametrize("header", [True, False])
def test_columns_can_be_named(load, clinic, header):
    text = joined(lines(clinic.add_suffix("_old"), header=header))
    assert load(text, columns=list(clinic)).hash == load(clinic).hash
    with pytest.raises(UserError, match="2 names, but the table has 5"):
        load(text, columns=["a", "y"])


def test_a_header_is_found_above_text_alone_and_among_numbers(load, clinic):
    assert load(joined(lines(clinic[["city", "pain", "y"]])), None, False).summary.header is None
    years = clinic[["age", "bmi", "y"]].set_axis([2023, 2024, "y"], axis=1)
    assert [column.name for column in load(joined(lines(years))).summary.features] == ["2023", "2024"]


def test_the_header_can_be_declared(load, clinic):
    text = joined(lines(clinic[["age", "bmi"]].set_axis([400, 410], axis=1)))
    assert load(text, None, False).summary.rows == 13
    assert load(text, None, False, header=True).summary.rows == 12


def test_separator_and_encoding_can_be_declared(load, clinic):
    text = joined(lines(clinic.replace({"Köln": "Москва", "São Paulo": "Омск"}), sep="~"))
    dataset = load(text.encode("cp1251"), separator="~", encoding="windows-1251")
    assert dataset.summary.features[2].levels == ["Москва", "Омск", "(missing)"]


@pytest.mark.parametrize(
    ("cities", "encoding"),
    [(["Москва", "Омск"], "cp1251"), (["Αθήνα", "Πάτρα"], "cp1253"), (["北京市", "上海市"], "gbk")],
)
def test_another_script_is_refused_rather_than_garbled(load, clinic, cities, encoding):
    text = joined(lines(clinic.replace(["Köln", "São Paulo"], cities)))
    with pytest.raises(UserError, match=r"data\.encoding"):
        load(text.encode(encoding))


def test_a_stray_byte_in_utf8_is_named_by_its_line(load, clinic):
    with pytest.raises(UserError, match="UTF-8, but for line 14"):
        load(joined(lines(clinic)).encode() + "30,20.5,Köln,Mild,no\n".encode("cp1252"))


def test_a_guessed_code_page_is_named_with_a_word_to_check(load, clinic):
    text = joined(lines(clinic.replace({"Köln": "Wrocław", "São Paulo": "Kraków"})))
    notes = [" ".join(load(text.encode(encoding)).summary.notes) for encoding in ("cp1250", "utf-8")]
    assert "If 'Wroc³aw' is garbled" in notes[0] and "garbled" not in notes[1]


def test_r_row_numbers_without_a_heading_shift_no_column(load, clinic):
    header, *rows = lines(clinic)
    dataset = load(joined([header, *(f'"{number}",{row}' for number, row in enumerate(rows, 1))]))
    assert dataset.hash == load(clinic).hash


def test_quotes_escaped_with_a_backslash_are_read(load, clinic):
    frame = clinic.replace({"Mild": 'a "bit", mild'})
    assert load(joined(lines(frame, doublequote=False, escapechar="\\"))).hash == load(frame).hash


def test_a_short_row_is_padded_and_noted(load, clinic):
    dataset = load(joined([*lines(clinic[["y", "age", "bmi"]]), "no,40"]))
    np.testing.assert_array_equal(dataset.features[-1], [40, np.nan])
    assert any("line 14" in note for note in dataset.summary.notes)


@pytest.mark.parametrize(
    ("row", "message"),
    [("40,22,5,Köln,Mild,no", "Line 4 has 6 cells"), ('40,22,"Köln,Mild,no', "line 4.*quotation mark")],
)
def test_a_broken_line_is_named(load, clinic, row, message):
    rows = lines(clinic)
    with pytest.raises(UserError, match=message):
        load(joined([*rows[:3], row, *rows[3:]]))


def test_lines_are_counted_past_a_cell_that_spans_two(load, clinic):
    frame = clinic.replace({"São Paulo": "São\nPaulo", 29: "young"})
    with pytest.raises(UserError, match="'young' in column 'age', line 5"):
        load(frame.to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\n \n", "is empty"),
        ("t.csv", b"a,y\n" + b"1,no\n" * 50 + b"2,n\0o\n", "Line 52 has a NUL"),
        ("t.csv", b"a,y\n", "Too few rows"),
        ("t.csv", b"a,a,y\n1,2,3\n", "More than one column is named 'a'"),
        ("t.csv", b"\x89PNG\x00\x00\x00\x81\x00\x00\x00", "is not text"),
        pytest.param("t.csv", b"x" * 10**6, "Cannot read line 1", id="one endless word"),
        ("t.csv.gz", b"a,y\n", "Cannot read"),
        pytest.param("t.csv.gz", gzip.compress(b"a,y\n" * 99)[:-12], "Cannot read", id="cut short"),
        ("t.xlsx", b"a,y\n", "as a spreadsheet"),
        ("t.parquet", b"a,y\n", "Cannot read"),
        ("t.arff", b"a,y\n", "@attribute"),
        ("t.arff", b"@relation r\n@attribute y real\n@data\n{0 1}\n", "Line 4 is in sparse ARFF"),
        ("t.arff", b"@relation r\n@attribute y real\n@data\n1,2\n", "Line 4 has 2 values"),
    ],
)
def test_an_unreadable_file_gets_its_cause(load, save, name, content, message):
    with pytest.raises(UserError, match=message):
        load(save(content, name))


def test_a_missing_file_or_a_folder_is_named(load, tmp_path):
    with pytest.raises(UserError, match=r"No file .*absent\.csv"):
        load(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="is a folder"):
        load(tmp_path)


def test_arff_keeps_its_declared_categories_and_its_quoted_text(load):
    header = (
        "% note\n@RELATION r\n@attribute 'dose mg' REAL\n@attribute grade{1,2}\n"
        "@attribute site string\n@attribute outcome {a,b}\n@DATA\n"
    )
    summary = load(
        header + "1.5, 1, 'it\\'s, here', a\n?,2,\"x\",\tb,\n2.5,,2,x,b\n" * 4, target=None
    ).summary
    assert (summary.target, summary.classes) == ("outcome", {"a": 4, "b": 8})
    assert [(column.name, column.levels, column.missing) for column in summary.features] == [
        ("dose mg", [], 4),
        ("grade", ["1", "2"], 0),
        ("site", ["it's, here", "x"], 0),
    ]


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MOST_ROWS", 11, "11 rows"), ("MOST_COLUMNS", 4, "4 columns"), ("MOST_CELLS", 59, "59 cells")],
)
def test_a_table_past_a_limit_is_refused(load, clinic, monkeypatch, tmp_path, limit, value, message):
    clinic.to_parquet(tmp_path / "t.parquet")
    sources = (clinic, joined(lines(clinic)), tmp_path / "t.parquet")
    monkeypatch.setattr(limits, limit, value + 1)
    assert [load(source).summary.rows for source in sources] == [12] * 3
    monkeypatch.setattr(limits, limit, value)
    for source in sources:
        with pytest.raises(UserError, match=f"more than {message}"):
            load(source)


def test_what_unpacks_past_the_limit_is_refused(load, save, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MOST_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(10**6 + 1))
    for path in (tmp_path / "t.xlsx", save(gzip.compress(bytes(10**6 + 1)), "t.csv.gz")):
        with pytest.raises(UserError, match="more than 1 MB"):
            load(path)


def test_a_sheet_with_a_stray_far_cell_is_refused(load, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ150000"] = "y", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="cells, which is the limit"):
        load(tmp_path / "t.xlsx")
