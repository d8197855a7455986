import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from knndt.records.data import DataSummary
from knndt.reporting.trial_picture import curves_svg

SVG = "{http://www.w3.org/2000/svg}"
STEPS = np.linspace(0, 1, 51)
CURVES = {"roc": (0.2 + 0.8 * np.sqrt(STEPS)).tolist(), "pr": (1 - 0.7 * STEPS**2).tolist()}
SCORES = {"roc_auc": 0.8123, "average_precision": 0.6544, "rmse": 54.321, "r2": 0.4}


def record(classes, positive=None, target="outcome"):
    task = "classification" if classes else "regression"
    rows = sum(classes.values())
    return SimpleNamespace(
        data=DataSummary(
            rows=rows, target=target, task=task, classes=classes, positive=positive, features=[], dropped=[]
        )
    )


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def curve_points(svg):
    paths = [path for path in ElementTree.fromstring(svg).iter(f"{SVG}path") if path.get("stroke-linejoin")]
    return [np.array(path.get("d")[1:].split(), dtype=float).reshape(-1, 2) for path in paths]


def test_the_curves_are_drawn_with_their_scores_and_the_positive_class():
    svg = curves_svg(CURVES, SCORES, record({"die": 30, "live": 90}, "die"), "k5 euclidean")

    roc, precision_recall = curve_points(svg)
    np.testing.assert_allclose(roc, [[0, 0], *zip(STEPS, CURVES["roc"], strict=True)], atol=1e-3)
    np.testing.assert_allclose(precision_recall, np.column_stack([STEPS, CURVES["pr"]]), atol=1e-3)
    assert {"k5 euclidean", "ROC: AUC 0.812", "Precision-recall: AP 0.654"} <= set(texts(svg))
    assert "positive class: die" in svg
    assert 'd="M0 0.250H1"' in svg
    assert len(svg) < 4500


def test_several_classes_are_called_a_macro_average():
    svg = curves_svg(CURVES, SCORES, record(dict.fromkeys("abcde", 4)), "d3 gini")

    assert "macro average over 5 classes" in svg
    assert 'd="M0 0.200H1"' in svg


def test_users_text_stays_text():
    svg = curves_svg(CURVES, SCORES, record({"<=50K": 3, ">50K & up": 1}, ">50K & up"), "without <b>%s\x00{}")

    assert "without <b>%s {}" in texts(svg)
    assert any(">50K & up" in text for text in texts(svg))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e7, -3e7), (0, 0), (0, 1e20)])
def test_regression_stays_inside_its_frame_in_any_units(scale, shift):
    actual = shift + scale * np.linspace(0, 10, 10)
    curves = {"actual": actual.tolist(), "predicted": actual[::-1].tolist(), "spread": [scale] * 10}

    svg = curves_svg(curves, SCORES, record({}, target="<price>"), "k5")

    (points,) = curve_points(svg)
    assert ((points > 0) & (points < 1)).all()
    np.testing.assert_allclose(points[:, 0], points[::-1, 1])
    assert {"Actual: <price>", "RMSE 54.32, R² 0.400"} <= set(texts(svg))


def test_it_needs_no_matplotlib():
    code = "import sys, knndt.reporting.trial_picture; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
