"""A study's id depends on what decides its results, and on nothing else."""

import pytest

from knndt.records.identity import study_id
from knndt.records.study import Dimension, Protocol
from tests.tables import clinic, plans


@pytest.fixture(scope="module")
def record():
    return plans(clinic())[0].record


def identify(record, options=None, **changes):
    return study_id(record.model_copy(update=changes), ("no", "yes"), {}, [], options or {})


def test_a_new_format_a_new_field_and_an_unused_option_change_no_id(record):
    class LaterProtocol(Protocol):
        added: int = 3

    class LaterDimension(Dimension):
        added: int = 3

    later = {
        "format": 7,
        "protocol": LaterProtocol(**record.protocol.model_dump()),
        "space": {name: LaterDimension(**own.model_dump()) for name, own in record.space.items()},
        "config": record.config | {"added": 3},
    }
    assert identify(record, {"added": None}, **later) == identify(record)


def test_an_option_in_use_changes_the_id(record):
    assert len({identify(record), identify(record, {"added": 1}), identify(record, {"added": 2})}) == 3
