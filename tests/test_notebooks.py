"""What a notebook's cells show."""

import subprocess
import sys

import numpy as np

from knndt.reporting.progress import Progress
from tests.tables import clinic, quick


def test_progress_is_a_line_for_each_phase(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter's kernel does
    with Progress().bar("ward", "search", 2) as advance:
        advance(1)
    assert capsys.readouterr().err == "ward: search\n"


def test_missing_widgets_raise_no_warning():
    code = (
        "import knndt, warnings; warnings.warn_explicit('IProgress not found.', Warning, '', 1, 'tqdm.auto')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""


def test_a_model_shows_its_honest_score_first_and_the_table_its_reading():
    result = quick(clinic(), model="tree")
    assert (
        f"nested Brier score of {result.scores['score']['brier']:.3f}" in repr(result["tree"]).split("\n")[0]
    )
    assert repr(result.data).startswith("120 rows, 3 features; target target")


def test_boundaries_are_drawn_on_the_telling_columns_even_if_the_model_ignores_one():
    frame = clinic(200)
    noise = np.random.default_rng(0).normal(size=200)
    frame["weaker"] = (frame["target"] == "yes") + noise
    result = quick(frame, models={"tree": {"max_depth": 1}}, ablation=True)
    assert set(result.stored.boundaries().columns) == {"signal", "weaker"}
