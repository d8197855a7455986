"""The trial explorer with 20,000 trials: what its page costs to make, and how quickly it answers."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import knndt
from benchmarks.measuring import Row, shown
from knndt.reporting.explorer import render_explorer
from knndt.store.workspace import Workspace

TRIALS = 20_000
# Does something to the page, and gives the milliseconds until its effect has been painted.
TIMED = """async (control, value) => {
    const start = performance.now();
    if (value === null) control.click();
    else {
        control.value = value;
        for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
    }
    await document.querySelector(".explorer").explorer.scatter.drawing;
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def large_study(folder):
    """A real search's trials, repeated with noise so that they compress no better than real ones."""
    config = {"data": {"source": "breast_cancer"}, "evaluation": "cv", "ablation": False}
    knndt.run(config | {"models": {"knn": {}}}, workspace=folder, track=False, quiet=True)
    [study], random = Workspace.at(folder).leaderboard(), np.random.default_rng(0)

    def varied(number):
        trial = study.trials[number % len(study.trials)]
        scores = {name: score * random.normal(1, 0.02) for name, score in trial.scores.items()}
        curves = {
            name: (np.array(own) - random.random(len(own)) / 100).clip(0).tolist()
            for name, own in trial.curves.items()
        }
        return trial.model_copy(update={"number": number, "scores": scores, "curves": curves})

    vars(study)["trials"] = list(map(varied, range(TRIALS)))
    return study


def explorer():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        study, file = large_study(folder), Path(folder, "explorer.html")
        start = time.process_time()
        file.write_text(render_explorer(study), encoding="utf-8")
        seconds = time.process_time() - start
        work = f"the explorer, {TRIALS:,} trials"
        yield Row(f"{work}: make", shown(seconds), "", f"{file.stat().st_size / 1e6:.1f} MB")
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(file.as_uri())
        page.locator("tbody input").first.wait_for()
        ready = "async root => { await root.explorer.scatter.drawing; return performance.now(); }"
        yield Row(f"{work}: open", shown(page.locator(".explorer").evaluate(ready) / 1000), "", "")
        actions = {
            "sort": (page.get_by_role("button", name="ROC AUC"), [None] * 3),
            "pick": (page.locator("tbody input").last, [None] * 3),
            "plot another metric": (page.get_by_label("Plot", exact=True), ["F1", "MCC", "accuracy"]),
            "filter": (page.get_by_label("K from"), ["2", "3", "1"]),
        }
        for name, (control, values) in actions.items():
            milliseconds = np.median([control.evaluate(TIMED, value) for value in values])
            yield Row(f"{work}: {name}", shown(milliseconds / 1000), "", "")
