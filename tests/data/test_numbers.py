import numpy as np
import pytest

from knndt.errors import UserError


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "12", "2.000"], [1234.5, 12, 2000]),
        (["1,234", "0,5", "2,25"], [1.234, 0.5, 2.25]),
        (["1 234,5", "1\u00a0000", "1'500"], [1234.5, 1000, 1500]),
        (["$12.50", "€ 3", "-£4"], [12.5, 3, -4]),
        (["−1.5", "(2)", "3-"], [-1.5, -2, -3]),
        (["1.1%", "50 %", "0"], [0.011, 0.5, 0]),
        (["+1e3", ".5", "1,5E-2"], [1000, 0.5, 0.015]),
        (["0.1", "0.30000000000000004", "5e-324"], [0.1, 0.1 + 0.2, 5e-324]),
        (["1.5", "12,5", "2.5"], [1.5, 12.5, 2.5]),
        (["1", "2", "-", "None", "#DIV/0!"], [1, 2, np.nan, np.nan, np.nan]),
    ],
)
def test_numbers_are_read_as_people_write_them(load, table, cells, expected):
    values = load(table(a=cells * 4).drop(columns="x")).features[: len(cells), 0]
    np.testing.assert_array_equal(values, expected)


def test_an_ambiguous_number_is_named_until_the_mark_is_given(load, table):
    frame = table(a=["1,234", "2,500"] * 6).drop(columns="x")
    with pytest.raises(UserError, match=r"'1,234' in column 'a', row 1 could be 1234 or 1\.234"):
        load(frame)
    assert load(frame, decimal=".").features[0, 0] == 1234
    assert load(frame, decimal=",").features[0, 0] == 1.234


@pytest.mark.parametrize(("cell", "other"), [("1.234", "0,5"), ("1,234", "0.5")])
def test_other_columns_settle_an_ambiguous_one(load, table, cell, other):
    dataset = load(table(a=[cell, "800"] * 6, x=[other, "7"] * 6))
    assert dataset.features[0].tolist() == [1234, 0.5]
    assert any("as 1234" in note for note in dataset.summary.notes)


@pytest.mark.parametrize(("usual", "stray"), [("1.234", "12,5"), ("1.5", "1,234")])
def test_one_stray_comma_never_scales_values_by_a_thousand(load, table, usual, stray):
    with pytest.raises(UserError, match="could be"):
        load(table(a=[usual] * 40 + [stray]))


@pytest.mark.parametrize("cell", ["<0.5", "12 mg", "1.2.3", "inf", "1e999", "5%"])
def test_a_bad_cell_among_numbers_is_named(load, table, cell):
    with pytest.raises(UserError, match=f"'{cell}' in column 'a', line 5"):
        load(table(a=["1.5", "2", "3.25", cell] + ["4", "5"] * 4).to_csv(index=False))


def test_many_censored_values_do_not_make_a_category(load, table):
    with pytest.raises(UserError, match=r"'<0\.5' in column 'a'"):
        load(table(a=["<0.5"] * 30 + [f"{n}.5" for n in range(20)]))


def test_an_infinite_float_is_named(load, table):
    with pytest.raises(UserError, match="'-inf' in column 'a', row 12 is infinite"):
        load(table(a=[1.5] * 11 + [-np.inf]))


def test_counts_with_an_open_end_are_categories_with_a_note(load, table):
    summary = load(table(a=["0", "1", "2", "3+"] * 5)).summary
    assert summary.features[0].levels == ["0", "1", "2", "3+"]
    assert any("'3+' in column 'a'" in note for note in summary.notes)
