import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(tmp_path, monkeypatch, capfd, small_defaults):
    monkeypatch.chdir(tmp_path)

    def run(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(ROOT / "experiments" / name), run_name="__main__")
        return capfd.readouterr().out, {path.name for path in tmp_path.glob("experiments/output/*")}

    return run


def test_launch_exports_a_winner_that_joins_the_comparison_across_datasets(script):
    printed, files = script("launch.py")
    assert "nested Brier score" in printed and files == {"iris"}
    assert (
        "Mean rank by Brier score (nested) over 2 datasets" in script("across_datasets.py", "iris", "wine")[0]
    )


def test_bias_variance_draws_its_surfaces_and_explains_the_first_split(script):
    printed, files = script("bias_variance.py")
    assert "takes Gini from 0.499 to 0.266" in printed and files == {"bias_variance.png"}


def test_missing_values_shows_what_dropping_costs(public_data, script):
    rows = [line.split()[:4] for line in script("missing_values.py")[0].splitlines()]
    assert ["drop", "knn", "80", "13"] in rows and ["regression", "tree", "155", "32"] in rows


def test_the_classic_protocol_fills_its_tables_and_figures(public_data, script):
    printed, files = script("classic_protocol.py", "1")
    assert printed.count("correlation_weighted, cosine") == printed.count("Table 2") == 2
    assert {"hepatitis_pr.png", "messidor_roc.png", "messidor_tree_boundaries.png"} < files


def test_the_cleveland_model_does_worse_at_the_other_hospitals(public_data, script):
    printed, files = script("another_hospital.py", str(public_data))
    aucs = dict(re.findall(r"blend +(nested|external) \S+ \(.*?\) (\S+)", printed))
    assert float(aucs["nested"]) > 0.87 and 0.65 < float(aucs["external"]) < 0.77
    assert "123 rows" in printed and files == {"heart.html"}


def test_the_methods_from_the_literature_get_a_row_each(script):
    printed, _ = script("literature.py", "1", "iris")
    assert all(
        f"\n{name} " in printed for name in ("knn, curvature", "tree, pca", "prototypes", "lazy_trees")
    )
