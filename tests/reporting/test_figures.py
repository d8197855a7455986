import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from sklearn.metrics import confusion_matrix, recall_score

from knndt.errors import UserError
from knndt.parallel.workers import map_in_forks
from knndt.reporting.gallery import _draw_all, pictures
from knndt.reporting.presentation import figure, figure_names, present
from tests.tables import clinic, quick

ALWAYS = {"curves", "importances", "boundaries"}
CLASSES = {"calibration", "thresholds", "confusion"}
SEARCHED = {"search", "bias-variance", "curves-by-complexity"}


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def drawn_boxes(drawing):
    """Each text that is really drawn, with its place."""
    boxes, draw = [], Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes.append((text.get_text(), text.get_window_extent(renderer).padded(-1.5)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        FigureCanvasAgg(drawing).draw()
    return boxes


@pytest.mark.parametrize(
    ("scenario", "place", "expected"),
    [
        ("binary", 0, ALWAYS | CLASSES | SEARCHED | {"ablation", "decision-curve", "risks"}),
        ("many_classes", 1, ALWAYS | CLASSES | SEARCHED | {"tree"}),
        ("regression", 1, ALWAYS | SEARCHED | {"ablation", "residuals", "tree"}),
        ("foreign", 1, ALWAYS | CLASSES | {"search", "ablation", "decision-curve", "risks"}),
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_study_has_the_figures_that_suit_it_and_no_text_overlaps_or_is_cut_off(
    stored, scenario, place, expected
):
    studies = stored(scenario)
    assert set(figure_names(studies[place])) == expected

    for name in expected:
        drawing = figure([studies[place], studies[1 - place]], name)
        boxes = drawn_boxes(drawing)
        assert len(boxes) > 3
        assert [text for text, box in boxes if drawing.bbox.count_contains(box.corners()) < 4] == [], name
        assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == [], name


def test_a_single_trial_has_no_figures_of_a_search(stored):
    single = stored("foreign")[:1]

    assert not SEARCHED & set(figure_names(single[0]))
    with pytest.raises(UserError, match=r"has no 'search' figure. Choose from: curves"):
        figure(single, "search")
    with pytest.raises(UserError, match="Did you mean 'curves'"):
        figure(single, "curve")


@pytest.mark.filterwarnings("error")
def test_users_text_is_drawn_as_it_is_whatever_their_matplotlib_settings(stored):
    studies = stored("foreign")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = matplotlib.rcParams.copy()
        ablation, confusion = (
            texts(figure(studies, name)._repr_svg_()) for name in ("ablation", "confusion")
        )
        assert dict.items(matplotlib.rcParams) == dict.items(before)

    assert {"a$b$", "<b>", "_x", "体重", "_logistic"} <= set(ablation)
    assert {">50K", "_low"} <= set(confusion)


def test_the_confusion_matrix_counts_each_row_once(stored):
    studies = stored("binary")
    held = studies[0].held_out()

    (axes,) = figure(studies, "confusion").axes

    counts = [float(text.get_text().split()[0]) for text in axes.texts]
    assert counts == (confusion_matrix(held.truth, held.predictions.argmax(axis=1)).ravel() / 2).tolist()
    assert sum(counts) == 120


def test_thresholds_and_calibration_are_those_of_the_positive_class(stored):
    studies = stored("binary")
    held, data = studies[0].held_out(), studies[0].record.data
    code = list(data.classes).index(data.positive)
    members, probabilities = held.truth == code, held.predictions[:, code]

    sensitivity, specificity = figure(studies[:1], "thresholds").axes[0].lines
    _, reliability = figure(studies[:1], "calibration").axes[0].lines

    for place in (0, 31, 50, 100):
        called = probabilities >= sensitivity.get_xdata()[place]
        assert sensitivity.get_ydata()[place] == pytest.approx(recall_score(members, called))
        assert specificity.get_ydata()[place] == pytest.approx(recall_score(~members, ~called))
    predicted, observed = reliability.get_data()
    assert (np.diff(predicted) > 0).all()
    assert predicted[0] == pytest.approx(probabilities.min(), abs=0.1)
    assert observed[0] < members.mean() < observed[-1]


def test_score_against_depth_holds_the_other_settings_at_the_winners(stored):
    tree = stored("binary")[1]
    wanted = {"cost": "entropy", "min_samples_leaf": tree.result.best_params["min_samples_leaf"]}
    trials = sorted(
        (trial for trial in tree.trials if wanted.items() <= trial.params.items()),
        key=lambda trial: trial.params["max_depth"],
    )

    training, validation = figure([tree], "bias-variance").axes[0].lines[:2]

    assert list(validation.get_xdata()) == [1, 2, 3, 4, 5, 6]
    assert list(validation.get_ydata()) == [trial.scores["brier"] for trial in trials]
    assert list(training.get_ydata()) == [trial.train_score for trial in trials]


def test_only_models_scored_on_the_same_rows_are_overlaid(stored):
    knn, tree = stored("binary")
    protocol = tree.record.protocol.model_copy(update={"splits_hash": "other"})
    elsewhere = replace(tree, record=tree.record.model_copy(update={"protocol": protocol}))

    def overlaid(studies):
        return re.findall(r"(\w+): AUC", figure(studies, "curves")._repr_svg_())

    assert overlaid([tree, knn]) == ["knn", "tree"]
    assert overlaid([elsewhere, knn]) == ["tree"]


def test_presenting_draws_each_figure_once_and_then_only_what_a_new_model_changes(own_copy, monkeypatch):
    knn, tree = own_copy
    jobs = []

    def noting(batch, draw_each):
        jobs[:] = [(job.name, len(job.studies)) for job in batch]
        return _draw_all(batch, draw_each)

    monkeypatch.setattr("knndt.reporting.gallery._draw_all", noting)

    present([knn], partial(map_in_forks, cores=2))
    assert {path.stem for path in knn.files.figures.iterdir()} == set(figure_names(knn))
    assert not tree.files.report.exists()

    present([knn, tree], partial(map_in_forks, cores=2))
    assert sorted(name for name, _ in jobs) == sorted(figure_names(tree))
    assert ("curves", 2) in jobs
    assert (knn.files.figures / "curves.svg").read_bytes() == (tree.files.figures / "curves.svg").read_bytes()
    assert knn.files.report.read_bytes() == tree.files.report.read_bytes()

    knn.files.report.unlink()
    present([tree, knn], partial(map_in_forks, cores=2))
    assert jobs == []
    assert knn.files.report.read_bytes() == tree.files.report.read_bytes()

    report_time = knn.files.report.stat().st_mtime_ns
    code = (
        "import sys; from knndt.store.workspace import Workspace; "
        "from knndt.reporting.presentation import present; "
        "present(Workspace.at(sys.argv[1]).leaderboard()); sys.exit('matplotlib' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code, knn.folder.path.parents[2]], check=False).returncode == 0
    )
    assert knn.files.report.stat().st_mtime_ns == report_time


def test_figures_of_single_rows_can_be_left_out(stored):
    knn = stored("regression")[0]

    def names(rows):
        drawn = pictures([knn], rows=rows)
        return {kind.file for kind in drawn[knn]}

    assert names(True) - names(False) == {"residuals.svg", "boundaries.svg"}


def test_a_long_column_name_never_cuts_its_threshold():
    name = "Weight of the shucked abalone after drying in the sun, the second of three measurements (grams)"
    result = quick(clinic().rename(columns={"signal": name}), model="tree")
    threshold = result.stored.result.tree.question.rpartition(" ")[2]
    assert f">≤ {threshold}?<" in result.figure("tree")._repr_svg_()
