"""Random tables, written in random dialects, must read back as the values that were written."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knndt.data.loading import load_dataset
from knndt.data.new_rows import read_new_rows
from knndt.data.options import DataOptions
from tests.tables import clinic

WORDS = [
    "None",
    "mild",
    "a, b",
    "x;y",
    'say "hi"',
    "it's",
    "Köln",
    "São Paulo",
    "=1+1",
    "<b>",
    "a|b",
    "€ high",
]
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t| "),
        "decimal": st.sampled_from(".,"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "gap": st.sampled_from(["", "?", "NA", "NaN"]),
        "header": st.booleans(),
        "title": st.sampled_from(["", "Results", "Export of 3 May, by the lab"]),
        "padding": st.sampled_from(["", " "]),
        "trailing": st.booleans(),
        "empty_rows": st.booleans(),
    }
)


def random_columns(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(15, 40))
    makers = [
        lambda: random.normal(size=rows) * 10.0 ** random.integers(-12, 12),
        lambda: random.uniform(0, 100, rows).round(2),
        lambda: random.integers(-500, 500, rows),
        lambda: random.permutation(np.resize(random.choice(WORDS, 3, replace=False), rows)),
    ]
    columns = {}
    for place in range(random.integers(2, 7)):
        values = makers[random.integers(4)]().tolist()
        columns[f"f{place}"] = [None if random.random() < 0.1 else value for value in values]
    return columns | {"y": random.permutation(np.resize(["no", "yes"], rows)).tolist()}


def written(
    columns,
    separator,
    decimal,
    quoting,
    line_end,
    encoding,
    gap,
    header,
    title,
    padding,
    trailing,
    empty_rows,
):
    def cell(value):
        if value is None:
            return gap or ("?" if separator == " " else "")
        text = repr(value).replace(".", decimal) if isinstance(value, float) else str(value)
        return text if separator == " " else padding + text + padding

    file = io.StringIO(title + line_end if title and header else "", newline="")
    file.seek(0, io.SEEK_END)
    end = separator * trailing + line_end * (1 + empty_rows)
    for cells in [list(columns)] * header + [map(cell, row) for row in zip(*columns.values(), strict=True)]:
        csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="").writerow(cells)
        file.write(end)
    return file.getvalue().encode(encoding)


@settings(max_examples=60)
@given(st.integers(0, 10**6), DIALECTS)
def test_any_dialect_reads_back_exactly(seed, dialect):
    columns = random_columns(seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.txt")
        path.write_bytes(written(columns, **dialect))
        names = None if dialect["header"] else list(columns)
        dataset = load_dataset(DataOptions(source=str(path), target="y", columns=names))
        again = read_new_rows(path, dataset.summary).features
    found = {"y": [dataset.labels[code] for code in dataset.target]}
    for column, values in zip(dataset.summary.features, dataset.features.T, strict=True):
        levels = [None if level == column.gap_level else level for level in column.levels]
        found[column.name] = [
            None if np.isnan(value) else levels[int(value)] if levels else value for value in values
        ]
    assert found == columns
    np.testing.assert_array_equal(again, dataset.features)


def test_backticks_and_tildes_are_no_quotation_marks(tmp_path):
    frame = clinic(30).rename(columns={"signal": "`a` ~b~"}).replace({"yes": 'the "ill"'})
    frame.to_csv(tmp_path / "odd.csv", index=False)
    assert (
        load_dataset(DataOptions(source=str(tmp_path / "odd.csv"))).hash
        == load_dataset(DataOptions(), frame).hash
    )


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("seed", range(4))
def test_pages_of_quoted_notes_do_not_hide_the_separator(load, table, separator, seed):
    random, words = (
        np.random.default_rng(seed),
        ["seen", "today,", "no", "fever;", "doctor's", "in", "clinic"],
    )
    frame = table(notes=[" ".join(random.choice(words, random.integers(500, 900))) for _ in range(30)])
    dataset = load(frame.to_csv(index=False, sep=separator))
    assert dataset.features[:, 0].tolist() == frame["x"].tolist()
