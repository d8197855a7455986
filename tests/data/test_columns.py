import numpy as np
import pandas as pd
import pytest

from knndt.data import limits
from knndt.errors import UserError

RANDOM = np.random.default_rng(1)
PATIENTS = np.repeat(np.arange(40), 5)


def reasons(dataset):
    return {dropped.name: dropped.reason for dropped in dataset.summary.dropped}


def test_statistics_equal_those_of_pandas(load, clinic):
    _, bmi, city, _ = load(clinic).summary.features
    expected = clinic.bmi.agg(["mean", "std", "min", "max"]).tolist()
    assert [bmi.mean, bmi.sd, bmi.min, bmi.max] == pytest.approx(expected)
    assert (bmi.missing, city.missing, city.commonest) == (1, 3, "Köln")


def test_none_is_a_category_and_no_gap(load, clinic):
    pain = load(clinic.to_csv(index=False)).summary.features[3]
    assert (pain.levels, pain.missing) == (["Mild", "None", "Severe"], 0)


def test_the_order_of_rows_and_columns_changes_no_description(load, clinic):
    clinic.loc[[0, 3], "pain"] = "none"
    assert load(clinic.iloc[::-1, ::-1]).summary == load(clinic).summary


def test_odd_names_and_labels_stay_the_text_they_are(load, table):
    names = ["<b>", "=1+1", "a$b$", "MDVP:Jitter(%)"]
    frame = table(y=[">50K", "<=50K"] * 6, **{name: RANDOM.normal(size=12) for name in names})
    dataset = load(frame.to_csv(index=False))
    assert [column.name for column in dataset.summary.features] == [*names, "x"]
    assert dataset.labels == ("<=50K", ">50K")


def test_coded_numbers_can_be_declared_categorical(load, table):
    dataset = load(table(Ward=[10, 2, None] * 2 + [10, 2] * 3), categorical=[" ward"])
    assert dataset.summary.features[0].levels == ["2.0", "10.0"]
    np.testing.assert_array_equal(dataset.features[:3, 0], [1, 0, np.nan])


def test_pandas_types_are_understood(load, table):
    frame = table(
        a=pd.array([1, None, 3] * 4, "Int64"),
        b=pd.array([True, False, None] * 4, "boolean"),
        c=pd.Categorical([1, 2, 3] * 4),
        d=pd.date_range("2024-01-01", periods=12, tz="UTC"),
        e=np.array([1.234, "12,5", None] * 4, object),
    )
    before = frame.copy()
    dataset = load(frame)
    np.testing.assert_array_equal(dataset.features[:2, :4], [[1, 1, 0, 1.234], [np.nan, 0, 1, 12.5]])
    assert reasons(dataset) == {"d": "date or time"}
    pd.testing.assert_frame_equal(frame, before)
    assert frame.attrs == {}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("a", [0.1] * 60, "constant"),
        ("a", ["x"] * 58 + [None] * 2, "constant where it is not missing"),
        ("a", [None] * 60, "empty"),
        ("a", ["2024-01-31", "2024-02-01"] * 30, "date or time"),
        ("a", ["31.01.2024 10:30", "1/2/24", "3 Mar 2024", "March 3, 2024"] * 15, "date or time"),
        ("visit_date", [20240131, 20240201] * 30, "date or time"),
        ("a", [f"seen again after {n} days of pain" for n in range(60)], "free text"),
        ("a", [f"X{n * 7919}" for n in range(60)], "identifier"),
        ("a", RANDOM.permutation(60), "identifier (a row number)"),
        ("", np.sort(RANDOM.choice(150, 60, replace=False)), "identifier"),
        ("a", [f"{50 + n % 45} kg" for n in range(60)], "numbers written with text"),
        ("a", [f"{100 + n % 45}/80" for n in range(60)], "numbers written with text"),
        ("SEQN", 83732 + np.sort(RANDOM.choice(100, 60, replace=False)), "identifier"),
        ("contact", RANDOM.integers(2 * 10**9, 10**10, 60), "identifier"),
        ("first_name", RANDOM.choice(list("abcdefghijklmno"), 60), "a name or contact detail"),
        ("RecordNo", RANDOM.choice(10**6, 60), "identifier"),
    ],
)
def test_what_is_no_feature_is_left_out_with_its_reason(load, table, name, values, reason):
    dataset = load(table(**{name: values}))
    assert list(reasons(dataset).values()) == [reason]
    assert dataset.groups is None


def test_a_row_number_in_a_file_sorted_by_class_is_left_out(load, table):
    frame = table(n=range(1, 41), y=["a"] * 20 + ["b"] * 20)
    assert reasons(load(frame)) == {"n": "identifier (a row number)"}
    assert reasons(load(frame, keep=["N"])) == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", RANDOM.normal(70, 10, 200)),
        ("weight", np.linspace(0, 1, 200)),
        ("tiny", RANDOM.normal(size=200) * 1e-12),
        ("platelets", RANDOM.choice(10**6, 200, replace=False)),
        ("height", np.cumsum(RANDOM.integers(1, 6, 200))),
        ("age", np.sort(RANDOM.integers(20, 80, 200))),
        ("c1", RANDOM.integers(100, 500, 200) * 1000),
        ("ward", np.resize([f"W{n}" for n in range(12)], 200)),
        ("category_id", np.resize(range(12), 200)),
        ("dept_id", np.resize(range(12), 200)),
        ("subject", np.resize(list("abcdefghijkl"), 200)),
        ("city", RANDOM.choice([f"city_{n}" for n in range(50)], 200)),
        ("SID", RANDOM.normal(40, 4, 200).round(1)),
        ("SID", RANDOM.integers(30, 55, 200)),
        ("cost to date", RANDOM.integers(20_000, 60_000, 200)),
        ("load", np.sort(np.random.default_rng(0).integers(1, 16, 200))),
        ("distance_km", range(1, 201)),
        ("hour", np.resize(range(24), 200)),
        ("visit_no", np.resize(range(5), 200)),
        *((name, RANDOM.integers(10, 60, 200)) for name in ("PT", "lipid", "uric acid", "patient_age")),
    ],
)
def test_real_features_are_kept_and_give_no_groups(load, table, name, values):
    dataset = load(table(**{name: values}))
    assert (reasons(dataset), dataset.groups) == ({}, None)


@pytest.mark.parametrize(
    ("name", "values"), [("reading", range(20, 80)), ("t", range(1960, 2024)), ("dose", range(60))]
)
def test_a_measurement_that_takes_each_value_once_is_no_row_number(load, table, name, values):
    assert reasons(load(table(**{name: values}))) == {}


@pytest.mark.parametrize(
    "values", [RANDOM.integers(24, size=300), np.resize([f"m{n}" for n in range(30)], 300)]
)
def test_codes_that_decide_the_target_are_features(load, table, values):
    dataset = load(table(a=values, y=RANDOM.integers(2, size=30)[pd.factorize(values)[0]]))
    assert (reasons(dataset), dataset.groups) == ({}, None)


def test_a_whole_number_that_decides_the_target_is_a_feature(load, table):
    assert reasons(load(table(dose=PATIENTS, y=PATIENTS > 20))) == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", PATIENTS * 13 + 1000),
        ("PATIENTID", PATIENTS),
        ("subject#", PATIENTS),
        ("record_id", PATIENTS),
        ("code", [f"P{n:03}" for n in PATIENTS]),
        ("name", [f"Ann {chr(97 + n % 20)}{chr(97 + n // 20)}" for n in PATIENTS]),
        ("recording", [f"rec_{n:02}_{row % 5 + 1}" for row, n in enumerate(PATIENTS)]),
        ("scan", [f"S{n}V{row % 5}" for row, n in enumerate(PATIENTS)]),
        ("patient id", [f"{n + 100}.{row % 5 + 1}" for row, n in enumerate(PATIENTS)]),
    ],
)
def test_an_identifier_that_repeats_becomes_the_groups(load, table, name, values):
    order = RANDOM.permutation(200)
    dataset = load(table(**{name: values}).iloc[order])
    assert (dataset.summary.groups, reasons(dataset)) == (name, {name: "identifier"})
    assert len(set(zip(dataset.groups, PATIENTS[order], strict=True))) == len(set(dataset.groups)) == 40


def test_serial_numbers_within_years_are_no_groups(load, table):
    assert load(table(case=[f"{2000 + n // 10}-{n:03}" for n in range(200)])).groups is None


def test_groups_can_be_named_dropped_indexed_or_turned_off(load, table):
    frame = table(patient=PATIENTS, site=PATIENTS // 10)
    named = load(frame, groups="SITE")
    assert (named.groups.tolist(), reasons(named)["site"]) == (frame.site.tolist(), "names the groups")
    assert load(frame, drop=["patient"]).summary.groups == "patient"
    assert load(frame.set_index("patient")).summary.groups == "patient"
    assert load(frame, groups=False).groups is None


def test_rows_without_an_identifier_are_groups_of_their_own(load, table):
    groups = load(table(site=["a", "b", None] * 4), groups="site").groups
    assert sorted(np.bincount(groups)) == [1, 1, 1, 1, 4, 4]


@pytest.mark.parametrize("target", [PATIENTS % 2, PATIENTS % 3, RANDOM.normal(size=200)])
def test_a_column_that_gives_the_target_away_is_pointed_out(load, table, target):
    frame = table(
        y=target, leak=target + RANDOM.normal(size=200) / 100, hint=target + RANDOM.normal(size=200)
    )
    notes = load(frame.sort_values("y")).summary.notes
    assert [note.split()[0] for note in notes if "almost perfectly" in note] == ["'leak'"]


def test_incomplete_rows_are_dropped_on_request(load, table):
    frame = table(a=[1, 2, 3, None] * 5, b=["u", "v", "u", "w"] * 5, c=[0, 0, 0, 1] * 5, y=[0, 1] * 10)
    dataset = load(frame, missing="drop")
    assert dataset.summary.classes == {"0": 10, "1": 5}
    assert (dataset.summary.features[1].levels, reasons(dataset)) == (["u", "v"], {"c": "constant"})
    assert any("0 of 10 '0', 5 of 10 '1'" in note for note in dataset.summary.notes)


def test_sparse_columns_go_before_sparse_rows(load, table):
    frame = table(a=[1, 2] + [None] * 18, b=[None] * 4 + [1, 2] * 8, c=[None] * 2 + [1, 2] * 9)
    dataset = load(frame, max_missing_in_column=0.5, max_missing_in_row=0.4)
    assert (dataset.summary.rows, reasons(dataset)) == (18, {"a": "90% missing, over the limit of 50%"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({key: ["agee"]}, "Did you mean 'age'") for key in ("drop", "keep", "categorical")),
        ({"groups": "agee"}, "Did you mean 'age'"),
        ({"drop": ["Y"]}, "'y' is the target"),
        ({"drop": ["age"], "keep": ["AGE"]}, "both"),
        ({"drop": ["age", "bmi", "city", "pain"]}, "No column is left"),
        ({"missing": "drop"}, "Too few rows: the table has 8"),
    ],
)
def test_a_mistake_in_the_options_is_named(load, clinic, options, message):
    with pytest.raises(UserError, match=message):
        load(clinic, **options)


def test_too_many_levels_are_refused(load, clinic, monkeypatch):
    monkeypatch.setattr(limits, "MOST_LEVELS", 2)
    with pytest.raises(UserError, match="'pain' has 3 categories"):
        load(clinic)
