"""`knndt ui`, in a real browser where there is one."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from knndt.errors import UserError
from knndt.store.workspace import Workspace
from knndt.tracking import ui, views
from knndt.tracking.destination import Destination
from tests.browsers import chromium, drawn, overlay_three_trials
from tests.tracking.stores import (
    KNN,
    assert_each_run_once,
    experiment,
    of_kind,
    publish,
    runs_in,
    study,
)

ODD_NAME = "<b>x</b> [a](b) *c* 'd' 100%"
ODD_COLUMN = "<img src=x> _MDVP:Jitter(%)_ `a$b$`"
SERVE = """
import sys
from knndt.store.workspace import Workspace
from knndt.tracking import ui
from knndt.tracking.destination import Destination

ui.DEFAULT_PORT = int(sys.argv[2])
ui.serve(Destination.own(Workspace.at(sys.argv[1])), None, lambda link: print(link, flush=True))
"""


@contextmanager
def serving(workspace, stop):
    """Yield the link of a UI whose default port is busy; then see that it stops cleanly."""
    with socket.create_server(("127.0.0.1", 0)) as busy:
        command = [sys.executable, "-c", SERVE, workspace.root, str(busy.getsockname()[1])]
        process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        try:
            link = process.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:")
            yield link
            process.send_signal(stop)
            assert (process.communicate(timeout=30)[0], process.returncode) == ("", 0)
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
        finally:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def link(template, tmp_path_factory):
    """To a moved workspace, in an oddly named folder, that has two studies still to log."""
    folder = tmp_path_factory.mktemp("ui")
    before = Workspace.at(shutil.copytree(template.root, folder / "before"))
    publish(Destination.own(before))
    table = load_iris(as_frame=True).frame
    table.rename(columns={table.columns[2]: ODD_COLUMN}).to_csv(folder / "odd.csv", index=False)
    workspace = Workspace.at(before.root.rename(folder / "a b?%20#é"))
    study(workspace, str(folder / "odd.csv"), name=ODD_NAME, models={"knn": KNN})
    study(
        workspace,
        "diabetes",
        models={"tree": {"max_depth": 2, "min_samples_leaf": 5, "shrinkage": 0}},
        ablation=False,
    )
    with serving(workspace, signal.SIGINT) as address:
        yield address


@pytest.fixture(scope="module")
def page(link):
    with chromium() as new_page:
        yield new_page(1280)


def follow(page, name):
    """Descriptions open their links in a new tab, which would load the whole UI again."""
    anchor = page.get_by_role("link", name=name, exact=True).first
    anchor.click(trial=True)  # nothing lies over it
    page.goto(anchor.evaluate("link => link.href"))


def column(page, name):
    cells = page.locator(f'.ag-cell[col-id*="`{name}`"]')
    cells.first.wait_for()
    assert not page.get_by_text("shared view").count()
    rows = cells.evaluate_all(
        "all => all.map(cell => [+cell.parentElement.getAttribute('row-index'), cell.innerText])"
    )
    return [text.strip() for _, text in sorted(rows)]


def open_run(page, name):
    page.get_by_role("link", name=name).first.click()
    page.get_by_role("tab", name="Artifacts").wait_for()


@pytest.mark.parametrize("width", [1280, 1440])
def test_every_way_in_shows_the_scores_and_a_study_leads_to_its_explorer(page, link, template, width):
    knn = template.leaderboard()[0].result.headline

    def assert_scores():
        assert f"{knn['brier'].value:.4g}" in column(page, "score")
        assert f"{knn['roc_auc'].value:.4g}" in column(page, "roc_auc")
        assert column(page, "better") == ["lower"] * 4

    page.set_viewport_size({"width": width, "height": 900})
    page.goto(link)
    assert_scores()
    page.reload()
    assert_scores()
    open_run(page, "iris knn")
    page.go_back()
    assert_scores()
    open_run(page, "iris knn")
    page.locator(".du-bois-light-breadcrumb").get_by_role("link", name="Runs").click()
    assert_scores()
    page.get_by_role("link", name="Experiments").first.click()
    page.get_by_role("link", name="knndt leaderboard").click()
    assert_scores()
    box = page.locator('.ag-header-cell[col-id*="`roc_auc`"]').bounding_box()
    assert box["x"] + box["width"] < width - 40

    open_run(page, "iris knn")
    follow(page, "Explorer")
    frame = page.frame_locator(".mlflow-html-iframe")
    assert sorted(overlay_three_trials(frame)) == [0, 1, 2]
    assert [len(plot["ys"]) for plot in drawn(frame, "MultiLine")] == [3, 3]


def test_each_studys_trials_keep_their_own_columns(page, link, template):
    knn, tree = template.leaderboard()
    page.goto(link)
    page.get_by_role("link", name="Experiments").first.click()
    page.get_by_role("link", name="knndt trials: iris").click()
    assert sorted(column(page, "model")) == ["knn"] * 3 + ["tree"] * 2
    page.goto(link.replace("/1/", "/3/").replace("=leaderboard", f"={tree.record.id}"))
    assert len(column(page, "max_depth")) == 2
    page.goto(link)
    open_run(page, "iris knn")
    follow(page, "Trials")
    assert list(map(float, column(page, "cv_brier"))) == sorted(one.scores["brier"] for one in knn.trials)
    open_run(page, "k3 euclidean")
    page.get_by_role("tab", name="Artifacts").click()
    picture = page.locator(".mlflow-artifact-right img").first
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    page.locator(".du-bois-light-breadcrumb").get_by_role("link", name="Runs").click()
    assert sorted(column(page, "k")) == ["1", "3", "5"]


def test_the_charts_draw_each_tasks_curves_in_colours_of_their_own_and_the_best_of_each_depth(page, link):
    page.goto(link)
    follow(page, "Curves: classification")
    lines = page.locator(".js-plotly-plot", has_text="curve/false_positive_rate").locator(".js-line")
    lines.nth(2).wait_for(state="attached")
    assert len(set(lines.evaluate_all("all => all.map(line => line.style.stroke)"))) == 3
    assert not page.get_by_text("diabetes tree (curve").count()
    open_run(page, "iris tree")
    follow(page, "Best at each depth")
    page.locator(".parcoords .dimension", has_text="max_depth").wait_for()
    points = page.locator(".js-plotly-plot", has_text="max_depth").first.locator(".point")
    points.first.wait_for()
    assert points.count() == 2


def test_the_reports_links_work_in_the_viewer(page, link):
    page.goto(link)
    open_run(page, "iris tree")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").first.click()
    frame = page.frame_locator(".mlflow-html-iframe")
    frame.get_by_role("link", name="Every trial").click()
    assert (
        abs(frame.locator("h3", has_text="Every trial").evaluate("own => own.getBoundingClientRect().top"))
        < 5
    )
    assert len(overlay_three_trials(frame)) == 3


def test_users_text_is_shown_as_written(page, link):
    page.goto(link)
    open_run(page, f"{ODD_NAME} knn")
    follow(page, "Ablations")
    assert len(column(page, "harm_low")) == 4
    open_run(page, f"without {ODD_COLUMN}")
    verdict = page.locator("strong", has_text="Without")
    assert verdict.inner_text().startswith(
        f"Without {ODD_COLUMN}, the Brier score of knn on {ODD_NAME} changes"
    )


def test_the_chart_of_k_gets_the_best_trial_of_each_k_and_a_useless_model_is_flagged(tmp_path):
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"a": random.normal(size=400), "target": random.choice(["x", "y"], 400)})
    noise.to_csv(tmp_path / "noise.csv", index=False)
    own = Destination.own(Workspace.at(tmp_path / "noise"))
    knn = KNN | {"k": list(range(1, 111)), "similarity": ["constant", "inverse_distance"]}
    folder = study(own.workspace, str(tmp_path / "noise.csv"), models={"knn": knn}, ablation=False)
    publish(own)

    view = experiment(own, "trials: noise").tags[views.tag(views.sizes(folder.record.id))]
    shown = runs_in(own, json.loads(json.loads(view)["state"])["searchFilter"])
    charted = {run.data.metrics["k"]: run.data.metrics["cv_brier"] for run in shown}
    trials = pd.DataFrame(one.params | one.scores for one in folder.trials())
    assert 99 <= len(shown) == len(charted) <= 100
    assert {1, 110, folder.finished().result.best_params["k"]} <= charted.keys()
    assert charted.items() <= trials.groupby("k")["brier"].min().to_dict().items()
    assert "beat the baseline" in of_kind(own, "study")[0].data.tags["caution"]


def test_other_sites_cannot_read_the_ui(link):
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(link.partition("#")[0], headers={"Host": "elsewhere.example"}))


def test_an_empty_workspace_says_what_to_do_and_takes_runs_while_it_is_shown(tmp_path):
    own = Destination.own(Workspace.at(tmp_path / "new"))
    with serving(own.workspace, signal.SIGTERM) as link:
        served = Destination.of(own.workspace, link.partition("/#")[0])
        assert "knndt run" in experiment(served, "leaderboard").tags["mlflow.note.content"]
        publish(own, [study(own.workspace)])
        assert_each_run_once(served)


def test_a_named_port_that_is_busy_is_refused(own):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(UserError, match="another --port"):
        ui.serve(own, busy.getsockname()[1], print)
