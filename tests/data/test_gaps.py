import numpy as np
import pandas as pd
import pytest

from knndt.data.reader import ColumnReader
from knndt.errors import UserError

AGES = list(range(30, 70, 2))


def read(dataset, cells):
    return ColumnReader.of(dataset.summary).transform(pd.DataFrame({"a": cells, "x": 0}))[:, 0]


@pytest.mark.parametrize("code", [-999, -99, -9, -32768, 999, 7777, 888888, 999.9, ".a", "#NULL!"])
def test_an_unmistakable_code_is_a_gap_in_training_and_in_new_rows(load, table, code):
    coded, clean = load(table(a=[*AGES, code]).to_csv(index=False)), load(table(a=[*AGES, None]))
    assert coded.hash == clean.hash
    for dataset in (coded, clean):
        np.testing.assert_array_equal(read(dataset, [40, code]), [40, np.nan])


@pytest.mark.parametrize("value", [99, 88, 500, -1])
def test_a_value_that_could_be_real_is_kept(load, table, value):
    assert load(table(a=[*AGES, value])).features[-1, 0] == value


def test_a_code_can_be_declared_real(load, table):
    dataset = load(table(a=[*AGES, 999]), not_missing={"a": 999})
    assert dataset.features[-1, 0] == read(dataset, [999])[0] == 999


def test_a_doubtful_code_gets_a_note_that_names_the_key(load, table):
    notes = load(table(a=[1, 2, 3, 9] * 5)).summary.notes
    assert any("9 in 'a'" in note and "data.missing_codes" in note for note in notes)


@pytest.mark.parametrize("codes", [[0, "refused"], {"*": ["Refused"], "A": [0]}])
def test_declared_codes_are_gaps_and_are_saved(load, table, codes):
    dataset = load(
        table(a=[*AGES, "0.0", "refused"], x=np.arange(22) + 0.5, y=["u", "v"] * 11), missing_codes=codes
    )
    assert dataset.summary.features[0].missing == 2
    np.testing.assert_array_equal(read(dataset, ["0", "REFUSED", "40"]), [np.nan, np.nan, 40])


def test_a_code_that_only_new_rows_will_have_changes_the_reading_and_not_the_hash(load, table):
    plain, coded = load(table(a=AGES)), load(table(a=AGES), missing_codes={"a": [0]})
    assert (plain.hash, plain.reading) == (coded.hash, {}) and coded.reading


def test_a_spike_of_zeros_is_a_caution_until_it_is_settled(load, table):
    frame = table(glucose=[0] * 5 + list(range(80, 140)) * 2, cigarettes=[0] * 50 + list(range(1, 26)) * 3)
    frame = frame.sample(frac=1, random_state=0)
    [caution] = load(frame).summary.cautions
    assert "'glucose'" in caution and "cigarettes" not in caution and "data.missing_codes" in caution
    for key in ("missing_codes", "not_missing"):
        assert load(frame, **{key: {"glucose": [0]}}).summary.cautions == []


@pytest.mark.parametrize("gap", ["", "NA", "#NULL!", "."])
def test_three_gaps_in_a_category_are_a_category(load, table, gap):
    dataset = load(table(a=["good"] * 5 + ["poor"] * 4 + [gap] * 3))
    assert dataset.summary.features[0].levels == ["good", "poor", "(missing)"]
    assert dataset.features[-1, 0] == 2 and read(dataset, [gap, None]).tolist() == [2, 2]
    assert np.isnan(load(table(a=["good", "poor"] * 5 + [gap] * 2)).features[-1, 0])


@pytest.mark.parametrize("tick", ["Y", 1, True])
def test_a_box_that_is_ticked_or_blank_is_a_feature(load, table, tick):
    dataset = load(table(a=[tick, None, None] * 4))
    assert dataset.features[:2, 0].tolist() == read(dataset, ["yes", "no"]).tolist() == [0, 1]


def test_an_older_export_still_imputes_and_keeps_a_level_that_is_now_a_marker():
    reader = ColumnReader(
        [{"name": "a", "kind": "categorical", "missing": 9, "levels": ["#NULL!", "aa", "42"]}]
    )
    cells = pd.DataFrame({"a": ["#NULL!", "NA", "AA", "0042"]})
    np.testing.assert_array_equal(reader.transform(cells)[:, 0], [0, np.nan, 1, 2])


@pytest.mark.parametrize(("labels", "marker"), [(["1", "2"], "None"), (["EU", "AS"], "NA")])
def test_a_marker_that_could_be_a_class_gets_a_question(load, table, labels, marker):
    frame = table(y=[*labels, marker] * 6)
    with pytest.raises(UserError, match=f"Is '{marker}' a class of 'y', or a missing"):
        load(frame)
    assert load(frame, not_missing=[marker]).summary.classes == dict.fromkeys([*labels, marker], 6)
    assert load(frame, missing_codes=[marker]).summary.classes == dict.fromkeys(labels, 6)


@pytest.mark.parametrize("values", [["yes", "no", "#NULL!"], ["yes", "no", "NA"], [0, 1, -999]])
def test_a_plain_gap_in_the_target_is_no_class(load, table, values):
    assert load(table(y=values * 6)).summary.rows == 12


def test_a_coded_gap_is_no_value_of_a_numeric_target(load, table):
    assert load(table(y=[*AGES, -999])).target.tolist() == AGES
