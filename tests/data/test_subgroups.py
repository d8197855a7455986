"""A config's word on missing values holds wherever a column is read, and not only for features."""

import numpy as np
import pytest

import knndt
from knndt.data.labelled import read_labelled
from knndt.data.options import DataOptions
from tests.tables import clinic, quick

READING = {"data.missing_codes": {"Cholesterol": [0]}, "data.drop": ["cholesterol"]}


@pytest.fixture(scope="module")
def patients():
    def make(seed):
        return clinic(seed=seed).assign(
            cholesterol=np.where(np.arange(120) < 30, 0, 150.5 + np.arange(120) % 50)
        )

    return make


def test_a_missing_code_is_no_low_value_in_subgroups_or_characteristics(patients):
    result = quick(patients(0), model="tree", subgroups=["cholesterol"], set=READING, test=patients(1))
    again = result.evaluate(patients(2), by="cholesterol")
    for table in (result.subgroups, result.external.subgroups, again.subgroups):
        assert table.set_index("subgroup")["rows"]["(missing)"] == 30
    assert "(missing)" in repr(knndt.describe(patients(0), by="cholesterol", set=READING))


def test_an_outcome_that_is_not_missing_in_training_is_not_missing_in_a_test_file(load, table):
    frame = table(y=[999, *np.linspace(1, 30, 39)])
    data = load(frame, not_missing={"y": [999]}).summary
    assert 999 in read_labelled(frame, data, DataOptions(not_missing={"y": [999]})).target
    assert 999 not in read_labelled(frame, data, DataOptions()).target
