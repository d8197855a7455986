from pathlib import Path

import numpy as np
import pytest
from scipy.io import arff

from knndt.data.loading import load_dataset
from knndt.data.new_rows import read_new_rows
from knndt.data.options import DataOptions
from knndt.errors import UserError

SCIPY_FILES = Path(arff.__file__).parent / "tests" / "data"
needs_scipy_files = pytest.mark.skipif(not SCIPY_FILES.exists(), reason="SciPy came without its test data")


@pytest.mark.parametrize(
    ("name", "target", "rows", "features", "classes", "groups"),
    [
        ("hepatitis.data", "c1", 155, 19, [32, 123], 0),
        ("processed.cleveland.data", "c14", 303, 13, 5, 0),
        ("breast-cancer-wisconsin.data", "c11", 699, 9, [458, 241], 645),
        ("german.data", "c21", 1000, 20, [700, 300], 0),
        ("bank.csv", "y", 4521, 16, [4000, 521], 0),
        ("winequality-red.csv", "quality", 1599, 11, 6, 0),
        ("chronic_kidney_disease_full.arff", None, 400, 24, [250, 150], 0),
        ("penguins.csv", "species", 344, 7, 3, 0),
        ("penguins_raw.csv", "species", 344, 10, 3, 190),
        ("parkinsons.data", "status", 195, 22, [48, 147], 32),
        ("dataR2.xlsx", "Classification", 116, 9, [52, 64], 0),
        ("abalone.data", "c9", 4177, 8, 0, 0),
        ("magic04.data", "c11", 19020, 10, 2, 0),
        ("letter-recognition.data", "c1", 20000, 16, 26, 0),
        ("messidor_features.arff", None, 1151, 19, [540, 611], 0),
        ("arff/soybean.arff", None, 683, 35, 19, 0),
        ("arff/vote.arff", None, 435, 16, 2, 0),
        ("published/anneal.orig.arff", None, 898, 31, 5, 0),
        ("published/breasttumor.arff", None, 286, 9, 0, 0),
        ("published/chickweight.csv", "weight", 578, 2, 0, 50),
        ("published/dietox.csv", "Weight", 861, 6, 0, 72),
        ("published/house.csv", "SalePrice", 1460, 79, 0, 0),
        ("published/vowel.arff", None, 990, 12, 11, 15),
        ("suite/regression/housing.arff", None, 506, 13, 0, 0),
        ("suite/regression/triazines.arff", None, 186, 58, 0, 0),
        ("suite/classification/spambase.arff", None, 4601, 57, 2, 0),
    ],
)
def test_a_public_table_is_read_as_published(
    load, public_data, name, target, rows, features, classes, groups
):
    dataset = load(public_data / name, target)
    counts = list(dataset.summary.classes.values())
    assert dataset.features.shape == (rows, features)
    assert classes in (counts, len(counts))
    assert (0 if dataset.groups is None else len(set(dataset.groups))) == groups
    assert dataset.summary.cautions == []
    again = read_new_rows(public_data / name, dataset.summary)
    np.testing.assert_array_equal(again.features, dataset.features)


def test_raw_penguins_lose_each_column_for_its_reason(load, public_data):
    dropped = load(public_data / "penguins_raw.csv", "species").summary.dropped
    assert {column.name: column.reason for column in dropped} == {
        "Comments": "free text",
        "Date Egg": "date or time",
        "Individual ID": "identifier",
        "Sample Number": "identifier",
        "Region": "constant",
        "Stage": "constant",
    }


def test_awkward_published_files_are_read(load, public_data):
    def features(name, target):
        summary = load(public_data / "published" / name, target).summary
        return {column.name: column for column in summary.features}

    assert {"b", "B"} <= features("ctg.csv", "NSP").keys()
    assert "Visit 1 HR" in features("messy_bp.xlsx", "Sex")
    assert features("indo.dta", "outcome")["group"].levels == ["indomethacin", "placebo"]
    survey = features("nhanes.csv", "BPXSY1")
    assert "SEQN" not in survey and survey["ALQ130"].max == 15


def test_copied_rows_are_kept(load, public_data):
    features = load(public_data / "winequality-red.csv", "quality").features
    assert len(features) - len(np.unique(features, axis=0)) == 240


def test_a_mended_arff_line_is_named(load, public_data):
    notes = load(public_data / "chronic_kidney_disease_full.arff", None).summary.notes
    assert "Read the doubled comma on line 515 as one." in notes


def test_arff_strings_keep_their_inner_quotes(load, public_data):
    features = load(public_data / "arff/strings.arff", None, False).summary.features
    assert features[0].levels == ['"mean"', '"median"', "most_frequent"]


@pytest.mark.parametrize(
    ("name", "file", "missing", "classes", "positive"),
    [
        ("hepatitis", "hepatitis.data", "median", {"die": 32, "live": 123}, "die"),
        ("hepatitis", "hepatitis.data", "drop", {"die": 13, "live": 67}, "die"),
        (
            "messidor",
            "messidor_features.arff",
            "median",
            {"no retinopathy": 540, "retinopathy": 611},
            "retinopathy",
        ),
    ],
)
def test_a_medical_built_in_has_readable_labels(public_data, name, file, missing, classes, positive):
    summary = load_dataset(DataOptions(source=name, missing=missing)).summary
    assert (summary.classes, summary.positive, len(summary.features)) == (classes, positive, 19)
    assert "CC BY 4.0" in summary.credit
    assert read_new_rows(public_data / file, summary).features.shape[1] == 19


@needs_scipy_files
@pytest.mark.parametrize(
    "name", ["iris", "missing", "quoted_nominal", "quoted_nominal_spaces", "test4", "test5"]
)
def test_arff_numbers_equal_scipys(load, name):
    expected, _ = arff.loadarff(path := SCIPY_FILES / f"{name}.arff")
    dataset = load(path, None, False)
    numeric = [(at, column) for at, column in enumerate(dataset.summary.features) if column.kind == "numeric"]
    assert numeric
    for place, column in numeric:
        np.testing.assert_array_equal(dataset.features[:, place], expected[column.name])


@needs_scipy_files
@pytest.mark.parametrize(
    ("name", "message"),
    [("nodata", "no rows"), ("test2", "declares 10"), ("test3", "Line 3"), ("test9", "RELATIONAL")],
)
def test_an_unusual_arff_file_gets_its_cause(load, name, message):
    with pytest.raises(UserError, match=message):
        load(SCIPY_FILES / f"{name}.arff", None, False)
