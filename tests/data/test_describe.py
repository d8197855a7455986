from pathlib import Path

import numpy as np
import pytest

from knndt.config.sources import load_config
from knndt.data.loading import load_dataset
from tests.data.test_groups import visits
from tests.shell import knndt


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "tag",
    [
        lambda who: who + 1,
        lambda who: np.sin(who).round(4),
        lambda who: [f"K{n}_{row % 5}" for row, n in enumerate(who)],
        lambda who: 1,
    ],
)
def test_the_written_config_gives_the_same_dataset(tag):
    frame, who = visits()
    odd = {"no": ["a", "b", None] * 100, "007": [1.5, 2, -999] * 100, "a: #b, [c]": ["Y", None] * 150}
    frame.assign(tag=tag(who), seen="2024-01-31", **odd).to_csv("t.csv", index=False)
    assert knndt("describe", "t.csv", "--target", "y", "-o", "conf/study.yaml").status == 0
    config = load_config("conf/study.yaml", {})
    written, guessed = load_dataset(config.data), load_dataset(load_config("t.csv", {"target": "y"}).data)
    assert (written.hash, written.reading) == (guessed.hash, guessed.reading)
    assert written.summary.features == guessed.summary.features
    listed = [*config.data.numeric, *config.data.categorical, *config.data.drop]
    assert sorted(listed) == sorted([*frame.columns[:-1], *odd, "tag", "seen"])
    assert knndt("run", "conf/study.yaml", "--model", "tree", "--dry-run").status == 0


def test_a_config_that_was_corrected_is_not_replaced_without_force():
    assert (
        knndt("describe", "iris", "-o", "s.yaml").status
        == knndt("describe", "wine", "-o", "s.yaml").status
        == 0
    )
    Path("s.yaml").write_text(corrected := Path("s.yaml").read_text().replace("drop: []", "drop: [ash]"))
    assert "--force" in knndt("describe", "wine", "-o", "s.yaml").errors
    assert Path("s.yaml").read_text() == corrected
    assert knndt("describe", "wine", "-o", "s.yaml", "--force").status == 0
