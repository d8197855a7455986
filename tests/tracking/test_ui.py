"""`knndt ui`, in a real browser where there is one."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlparse
from urllib.request import Request, urlopen

import pytest
from sklearn.datasets import load_iris

from knndt.errors import UserError
from knndt.store.workspace import Workspace
from knndt.tracking import ui
from knndt.tracking.destination import Destination
from tests.tracking.stores import KNN, assert_each_run_once, experiment, publish, study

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
    """To a moved workspace, in an oddly named folder, that has one study still to log."""
    folder = tmp_path_factory.mktemp("ui")
    before = Workspace.at(shutil.copytree(template.root, folder / "before"))
    publish(Destination.own(before))
    table = load_iris(as_frame=True).frame
    table.rename(columns={table.columns[2]: ODD_COLUMN}).to_csv(folder / "odd.csv", index=False)
    workspace = Workspace.at(before.root.rename(folder / "a b?%20#é"))
    study(workspace, str(folder / "odd.csv"), name=ODD_NAME, models={"knn": KNN})
    with serving(workspace, signal.SIGINT) as address:
        yield address


@pytest.fixture(scope="module")
def page(link):
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 1400})
        page.set_default_timeout(60_000)
        page.context.route(
            lambda url: urlparse(url).netloc != urlparse(link).netloc, lambda route: route.abort()
        )
        yield page


def follow(page, name):
    """Descriptions open their links in a new tab, which would load the whole UI again."""
    page.goto(page.get_by_role("link", name=name, exact=True).first.evaluate("link => link.href"))


def column(page, name):
    cells = page.locator(f'.ag-cell[col-id*="{name}"]')
    cells.first.wait_for()
    rows = cells.evaluate_all(
        "all => all.map(cell => [+cell.parentElement.getAttribute('row-index'), cell.innerText])"
    )
    return [text.strip() for _, text in sorted(rows)]


def test_the_link_leads_from_the_leaderboard_to_a_trials_picture(page, link, template):
    knn = template.leaderboard()[0]
    page.goto(link)
    assert column(page, "scored_by") == ["nested brier"] * 3
    assert f"{knn.result.headline['brier'].value:.4g}" in column(page, "score")
    page.get_by_role("link", name="iris knn").click()
    follow(page, "Trials")
    scores = [float(text) for text in column(page, "cv_brier")]
    assert scores == sorted(trial.scores["brier"] for trial in knn.trials)
    page.get_by_role("link", name="k3 euclidean").click()
    page.get_by_role("tab", name="Artifacts").click()
    picture = page.locator(".mlflow-artifact-right img").first
    picture.wait_for()
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100


def test_the_charts_draw(page, link):
    page.goto(f"{link}&compareRunsMode=CHART")
    page.locator(".js-plotly-plot", has_text="curve/false_positive_rate").locator(".js-line").nth(2).wait_for(
        state="attached"
    )
    page.get_by_role("link", name="iris tree").first.click()
    follow(page, "Charts")
    page.locator(".parcoords .dimension", has_text="max_depth").wait_for()
    points = page.locator(".js-plotly-plot", has_text="max_depth").first.locator(".point")
    points.first.wait_for()
    assert points.count() == 2


def test_users_text_is_shown_as_written(page, link):
    page.goto(link)
    page.get_by_role("link", name=f"{ODD_NAME} knn").click()
    follow(page, "Ablations")
    assert len(column(page, "harm_low")) == 4
    page.get_by_role("link", name=f"without {ODD_COLUMN}").click()
    verdict = page.locator("strong", has_text="Without")
    assert verdict.inner_text().startswith(
        f"Without {ODD_COLUMN}, the Brier score of knn on {ODD_NAME} changes"
    )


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
