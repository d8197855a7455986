import numpy as np
import pandas as pd
import pytest

from knndt.errors import UserError

DAYS = pd.Series(pd.date_range("2023-12-20", periods=24, freq="2D")).sample(frac=1, random_state=0)
SINCE_1970 = (DAYS - pd.Timestamp(0)).dt.days.to_numpy(float)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d%b%Y",
        None,
    ],
)
@pytest.mark.parametrize("named", [None, "seen"])
def test_dates_give_the_times_however_they_are_written(load, table, form, named):
    frame = table(seen=(DAYS.dt.strftime(form) if form else DAYS).to_numpy())
    dataset = load(frame, time=named)
    np.testing.assert_array_equal(dataset.times, SINCE_1970)
    assert (dataset.summary.time, dataset.hash) == ("seen", load(frame.drop(columns="seen")).hash)


def test_a_named_column_of_numbers_orders_the_rows_and_is_no_feature(load, table):
    dataset = load(table(year=[2020, 2021, None] * 4), time="Year")
    np.testing.assert_array_equal(dataset.times[:3], [2020, 2021, np.nan])
    assert [column.name for column in dataset.summary.features] == ["x"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "could have the day or the month first"),
        (["13/02/2024", "02/13/2024"], "has the day first, but"),
        (["2024-01-31", "soon"], "'soon' in column 'seen', row 2 is not a date"),
        (["2024-01-31", "2024-02-31"], "'2024-02-31' in column 'seen', row 2 is not a date"),
        (["2024-01-31", "2024-01-31"], "two or more different times"),
    ],
)
def test_unclear_dates_are_refused_if_named_and_otherwise_passed_over(load, table, cells, message):
    frame = table(seen=cells * 6)
    assert load(frame).times is None
    with pytest.raises(UserError, match=message):
        load(frame, time="seen")


def test_a_date_of_birth_does_not_order_the_rows(load, table):
    assert load(table(DateOfBirth=DAYS.to_numpy())).summary.time is None
    assert load(table(dob=DAYS.to_numpy(), visit=DAYS.to_numpy())).summary.time == "visit"
