"""The explorer and the report, in a real browser."""

import shlex
from dataclasses import replace

import pytest
import yaml

import knndt
from knndt.reporting import report_tables
from knndt.reporting.explorer import render_explorer
from knndt.reporting.report import render_page
from knndt.store.workspace import Workspace
from tests import shell
from tests.browsers import chromium, drawn, overlay_three_trials

HOSTILE = "</script><img src=x onerror=alert(1)> $$x$$"


@pytest.fixture(scope="module")
def new_page():
    with chromium() as made:
        yield made


@pytest.fixture
def show(new_page, tmp_path):
    """Opens a page from a file. It may raise no error, and ask for nothing."""
    pages, faults = [], []

    def opened(html, width=1280):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        pages.append(page := new_page(width))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


def listed(page):
    page.locator(".explorer tbody tr").first.wait_for()
    return page.locator(".explorer tbody input").evaluate_all("all => all.map(box => +box.value)")


def test_the_explorer_filters_sorts_and_plots_every_trial(stored, show):
    knn = stored("binary")[0]
    page = show(render_explorer(knn))
    assert knn.trials[listed(page)[0]].scores["brier"] == min(one.scores["brier"] for one in knn.trials)
    assert len(drawn(page, "Scatter")[0]["x"]) == len(knn.trials) == 64

    page.get_by_label("distance", exact=True).select_option("manhattan")
    page.get_by_label("K from").fill("3")
    page.get_by_label("K to").fill("5")
    page.get_by_label("Plot", exact=True).select_option("log loss")
    page.get_by_role("button", name="ROC AUC").click()
    kept = [one for one in knn.trials if one.params["distance"] == "manhattan" and 3 <= one.params["k"] <= 5]
    numbers = listed(page)
    page.get_by_role("button", name="Next").click()
    numbers += listed(page)

    assert sorted(numbers) == [one.number for one in kept]
    areas = [knn.trials[number].scores["roc_auc"] for number in numbers]
    assert areas == pytest.approx(sorted(areas, reverse=True))
    [points] = drawn(page, "Scatter")
    xs, ys = zip(*sorted(zip(points["x"], points["y"], strict=True)), strict=True)
    wanted = sorted((one.params["k"], one.scores["log_loss"]) for one in kept)
    assert (xs, ys) == (tuple(k for k, _ in wanted), pytest.approx([loss for _, loss in wanted]))


@pytest.mark.parametrize(("scenario", "names"), [("binary", ["roc", "pr"]), ("regression", ["predicted"])])
def test_picked_trials_overlay_their_own_curves(stored, show, scenario, names):
    tree = stored(scenario)[1]
    page = show(render_explorer(tree), 1440)
    numbers = overlay_three_trials(page)

    for name, plot in zip(names, drawn(page, "MultiLine"), strict=True):
        assert len(set(plot["colour"])) == 3
        for number, line in zip(numbers, plot["ys"], strict=True):
            curve = tree.trials[number].curves[name]
            assert line[-len(curve) :] == pytest.approx(curve, abs=0.0021)


def test_a_picked_trials_command_exports_it_after_another_search_and_without_mlflow(
    show, tmp_path, monkeypatch
):
    def search(k):
        config = {
            "data": {"source": "iris"},
            "evaluation": "cv",
            "ablation": False,
            "cv": {"folds": 2, "repeats": 1},
        }
        config["models"] = {
            "knn": {"k": k, "distance": "euclidean", "similarity": "constant", "scaler": "none"}
        }
        knndt.run(config, workspace=tmp_path, jobs=1, track=False, quiet=True)
        return Workspace.at(tmp_path).leaderboard()[0]

    first, _ = search([1, 3, 5]), search([7, 9, 11])
    page = show(render_explorer(first))
    number = overlay_three_trials(page)[-1]
    monkeypatch.chdir(tmp_path)
    done = shell.knndt(*shlex.split(page.locator("code").last.inner_text())[1:])

    assert done.status == 0, done.errors
    exported = yaml.safe_load((tmp_path / f"trial-{number}/config.yaml").read_text())
    assert exported["models"]["knn"]["k"] == first.trials[number].params["k"]
    assert shell.knndt("export", "iris", "--model", "knn", "--trial", 2, "-o", "latest").status == 0
    assert yaml.safe_load((tmp_path / "latest/config.yaml").read_text())["models"]["knn"]["k"] == 11
    assert (
        "lacks trial 3" in shell.knndt("export", "--study", first.record.id, "--trial", 3, "-o", "x").errors
    )
    assert "--model" in shell.knndt("export", "iris", "--trial", 0, "-o", "x").errors


def test_users_text_stays_text_and_failures_can_keep_their_messages_back(stored, show):
    study = next(one for one in stored("unusual_settings") if one.record.model == "broken")
    data = study.record.data.model_copy(update={"positive": HOSTILE, "classes": {HOSTILE: 60, "b": 60}})
    odd = replace(study, record=study.record.model_copy(update={"dataset": HOSTILE, "data": data}))
    vars(odd)["trials"] = [
        one.model_copy(
            update={"params": {HOSTILE: f"{HOSTILE}{one.number}"}, "error": one.error and f"Odd: {HOSTILE}"}
        )
        for one in study.trials
    ]
    for rows, error in ((True, f"Odd: {HOSTILE}"), (False, "Odd; its message is in the workspace.")):
        page = show(render_explorer(odd, rows=rows))
        assert study.trials[listed(page)[-1]].error
        assert len(drawn(page, "Scatter")[0]["x"]) == 2
        assert {error, f"{HOSTILE}1"} <= set(page.locator("td").all_inner_texts())
        assert page.title() == f"{HOSTILE} broken: every trial"
        assert not page.locator("img").count()


def test_a_report_fits_a_phone_and_prints_every_row_within_the_paper(stored, show, monkeypatch):
    studies = stored("many_classes")
    cells = ["a_long_name_of_a_hospital_site" * 2, *[report_tables.Cell("0.123", "(0.100 to 0.200)")] * 8]
    broad = report_tables.Table("Subgroups", ["sensitivity"] * 9, [cells])
    monkeypatch.setattr(report_tables, "validation_tables", lambda _: [broad])
    page = show(render_page(studies, {study: {} for study in studies}), 360)
    last = page.get_by_role("cell", name="column 39", include_hidden=True).first

    page.get_by_role("link", name="Every trial").click()
    page.get_by_label("Model", exact=True).select_option("tree")
    assert len(drawn(page, "Scatter")[0]["x"]) == len(studies[1].trials)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not last.is_visible()

    page.set_viewport_size({"width": 670, "height": 900})  # A4, less its margins
    page.emulate_media(media="print")
    assert last.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 670
