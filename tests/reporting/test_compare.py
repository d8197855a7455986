"""`knndt compare`, its diagram, and the lines that close a run."""

import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy import stats

import knndt as api
from knndt.analysis.comparison import difference
from knndt.analysis.ranking import rank
from knndt.reporting.closing import closing
from knndt.reporting.methods import methods_paragraph
from knndt.reporting.overall import overall_answer, ranking_verdict
from knndt.reporting.rank_diagram import rank_diagram
from knndt.reporting.terminal import show_blocks
from knndt.reporting.winners import agreement
from knndt.store.workspace import Workspace
from tests.shell import knndt
from tests.tables import clinic, quick

AWKWARD = "a_b & 5% [#1] <i>--$x$"
SEEDS = [0, 1, 2]
CHEAP = {
    "models": {
        "knn": {"k": [1, 9], "distance": "euclidean", "similarity": "constant", "scaler": "standard"},
        "tree": {"max_depth": 2, "min_samples_leaf": 5},
    },
    "cv": {"folds": 3, "repeats": 1},
    "ablation": False,
    "jobs": 1,
    "track": False,
    "quiet": True,
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two tables of classes, one of them under three seeds, and one of amounts."""
    folder = tmp_path_factory.mktemp("compare")
    api.run(clinic(seed=1), name="seeded", seeds=SEEDS, workspace=folder, **CHEAP)
    api.run(clinic(90, seed=2), name=AWKWARD, workspace=folder, **CHEAP)
    api.run(clinic(classes=0), name="dose", workspace=folder, **CHEAP)
    return folder


@pytest.fixture(scope="module")
def alone():
    """Each seed of `seeded`, run by itself."""
    return [api.run(clinic(seed=1), seed=seed, **CHEAP) for seed in SEEDS]


def compare(home, *words):
    return knndt("compare", "--workspace", home, *words)


def test_seeds_give_the_mean_the_spread_and_no_narrower_interval(home, alone):
    scores = pd.DataFrame([run["knn"].scores.loc["brier"] for run in alone])
    entry = compare(home, "seeded", "--json").json()[0]
    assert scores["score"].nunique() == len(SEEDS)
    assert entry["nested"]["brier"] == pytest.approx(scores["score"].mean())
    assert entry["sd_over_seeds"]["brier"] == pytest.approx(scores["score"].std())
    assert [one["scores"]["brier"] for one in entry["seeds"]] == list(scores["score"])
    assert np.ptp(entry["intervals"]["brier"]) == pytest.approx((scores["high"] - scores["low"]).mean())
    assert f"{scores['score'].mean():.3f} ± {scores['score'].std():.3f}" in compare(home, "--wide").output
    assert "repeated with 3 random seeds" in methods_paragraph(Workspace.at(home).leaderboard(["seeded"]))
    gaps = [difference(run["knn"].stored, run["tree"].stored, "brier").value for run in alone]
    assert f"knn minus tree: {np.mean(gaps):.3f} " in compare(home, "seeded").output


def test_the_answer_comes_first_and_seeds_do_not_count_as_datasets(home):
    for form in ("table", "markdown", "latex"):
        first = compare(home, "--format", form).output.splitlines()[0]
        assert re.match(r".+ first by Brier score \(nested\) over 2 datasets\.", first)


def test_a_difference_is_taken_the_same_way_round_whoever_wins(home):
    both = compare(home).output + compare(home, "--metric", "specificity").output
    found = re.findall(r"(\w+ minus \w+): (-?)", both)
    assert {pair for pair, _ in found} == {"knn minus tree"} and {sign for _, sign in found} == {"", "-"}


@pytest.mark.parametrize(("metric", "best"), [("brier", min), ("roc_auc", max)])
def test_the_wide_table_sets_each_rows_winner_in_bold(home, metric, best):
    ran = compare(home, "--wide", "--metric", metric, "--format", "markdown")
    scores = {own["model"]: own["nested"][metric] for own in compare(home, AWKWARD, "--json").json()}
    [row] = [line for line in ran.output.splitlines() if line.startswith(r"| a\_b \& 5%")]
    assert re.findall(r"\*\*(.+?)\*\*", row) == [f"{best(scores.values()):.3f}"]
    assert "Left out" in ran.errors and "dose" in ran.errors and "dose" not in ran.output
    with pytest.warns(UserWarning, match="dose"):
        frame = api.compare(workspace=home, wide=True, metric=metric)
    assert frame.set_index("dataset").loc[AWKWARD, list(scores)].to_dict() == scores


def test_python_gives_the_commands_text(home):
    for form in ("csv", "markdown", "latex"):
        text = api.compare(workspace=home, wide=True, format=form)
        assert text == compare(home, "--wide", "--format", form).output
    assert [row["dataset"] for row in json.loads(compare(home, "--wide", "--json").output)][1] == "dose"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(home, tmp_path):
    body = "".join(compare(home, *wide, "--format", "latex").output for wide in ([], ["--wide"]))
    (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    ran = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert ran.returncode == 0, ran.stdout


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<svg"), ("a.pdf", b"%PDF"), ("a.png", b"\x89PNG")])
def test_a_diagram_replaces_its_own_file_and_no_other(home, tmp_path, name, start):
    (file := tmp_path / name).write_text("mine")
    assert compare(home, "--diagram", file).status == 2 and file.read_text() == "mine"
    assert compare(home, "--diagram", file, "--force").status == 0
    api.compare(workspace=home, diagram=file)
    assert file.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--diagram", "a.jpg"], ".svg, .pdf or .png"),
        (["dose", "--diagram", "a.svg"], "two or more datasets"),
        (["dose", "--metric", "roc_auc"], "Choose from: rmse, mae, r2"),
        (["--metric", "auc"], "Did you mean 'roc_auc'"),
    ],
)
def test_mistakes_are_named(home, words, cause):
    ran = compare(home, *words)
    assert ran.status == 2 and cause in ran.errors


def drawn(svg):
    """Each model's rank and each bar's models, read from the picture's geometry alone."""
    shapes = [(shape.tag.partition("}")[2], shape) for shape in ElementTree.fromstring(svg)]
    texts = [shape for tag, shape in shapes if tag == "text"]
    ticks = {int(one.text): float(one.get("x")) for one in texts if one.text.isdigit()}
    lines = [re.split("[ ,]", shape.get("points")) for tag, shape in shapes if tag == "polyline"]
    places, ranks = {}, {}
    for on_axis, *_, x, y, end, _ in (
        map(float, line) for line in lines if len(line) == 8 and line[1] != line[3]
    ):
        near = min(texts, key=lambda one: np.hypot(float(one.get("x")) - end, float(one.get("y")) - y))
        name = near.text.rpartition(" ")[0]
        places[name], ranks[name] = x, 1 + (on_axis - ticks[1]) / (ticks[2] - ticks[1])
    bars = {}
    for dot in (shape for tag, shape in shapes if tag == "circle"):
        bars.setdefault(dot.get("cy"), set()).update(
            name for name in places if places[name] == float(dot.get("cx"))
        )
    return ranks, bars.values()


def benchmark(seed):
    if seed is None:  # <a> beats b head to head, though b ranks better
        usual, upset = [0.1, 0.2, 0.3, 0.31, 0.32, 0.33], [0.205, 0.2, 0.201, 0.202, 0.203, 0.204]
        return np.array([usual] * 16 + [upset] * 4) * np.linspace(1, 2, 20)[:, None]
    random = np.random.default_rng(seed)
    return random.normal(np.linspace(0.2, 0.3, 6), random.uniform(0.002, 0.08, 6), (23, 6))


@pytest.mark.parametrize("seed", [None, 1, 2, 4])
def test_the_diagram_joins_just_the_models_that_the_tests_and_the_words_do_not_part(seed):
    scores = pd.DataFrame(benchmark(seed), columns=["<a>", "b", "c&", "d", "e", "f"]).rename(index=str)
    ranking = rank("brier", "nested", scores.to_dict("index"), [[name] for name in scores.index])
    ranks, bars = drawn(rank_diagram([ranking]))
    assert ranks == pytest.approx(scores.rank(axis=1).mean().to_dict(), abs=0.01)

    p = {(a, b): stats.wilcoxon(scores[a], scores[b]).pvalue for a, b in combinations(scores, 2)}
    parted = []
    for pair in sorted(p, key=p.get):  # Holm's procedure, which stops at its first failure
        if p[pair] >= 0.05 / (len(p) - len(parted)):
            break
        parted.append(pair)
    words = ranking_verdict(ranking)
    assert parted
    for a, b in p:
        said = f"{a} is better than {b} (" in words or f"{b} is better than {a} (" in words
        assert ((a, b) in parted) == said == (not any({a, b} <= bar for bar in bars))


def test_one_missing_study_costs_the_ranking_a_dataset_and_not_a_model():
    scores = {f"set {place}": {"a": 0.1, "b": 0.2, "c": 0.3} for place in range(5)} | {
        "short": {"a": 1, "b": 0}
    }
    ranking = rank("brier", "nested", scores, [[name] for name in scores])
    assert ranking.mean_ranks == {"a": 1, "b": 2, "c": 3} and "results: short." in ranking_verdict(ranking)


def screen(studies):
    console = Console(file=io.StringIO(), width=100, force_terminal=True, color_system=None, markup=False)
    show_blocks(console, closing(studies, [], []))
    return [line.strip() for line in console.file.getvalue().strip().splitlines()]


def renamed(studies, place, cautions):
    """As if of another table, with four models."""
    data = studies[0].record.data.model_copy(update={"rows": 100 + place, "cautions": cautions})
    changes = {"dataset": f"hospital_{place}", "data": data}
    return [
        replace(study, record=study.record.model_copy(update=changes | {"model": study.record.model + end}))
        for study in studies
        for end in ("", "2")
    ]


@pytest.mark.parametrize("datasets", [1, 4, 20])
def test_a_run_closes_with_its_answer_and_its_cautions_on_one_screen(home, datasets):
    studies = Workspace.at(home).leaderboard([AWKWARD])
    leak = "'column {}' alone predicts the target almost perfectly; --drop it if it is a leak."
    lines = screen([one for at in range(datasets) for one in renamed(studies, at, [leak.format(at)])])
    assert len(lines) <= 24 and ("scores best" if datasets == 1 else "first by") in lines[0]
    text = " ".join(lines)
    assert leak.format(0) in text and all(re.search(rf"hospital_{at}\b", text) for at in range(datasets))


def test_the_checks_that_were_asked_for_fit_the_screen_too():
    asked = {"threshold": {"sensitivity": 0.9}, "subgroups": ["pain"], "panels": {"bedside": ["signal"]}}
    result = api.run(clinic(), test=clinic(seed=1), **asked, **CHEAP)
    lines = screen([model.stored for model in result.values()])
    figures = [result.threshold, result.subgroups["brier"].max(), result.panels["score"]["bedside"]]
    figures.append(result.external.scores["score"]["recall"])
    assert len(lines) <= 24 and all(f"{figure:.3f}" in " ".join(lines) for figure in figures)


def test_a_winning_value_is_named_only_if_most_folds_chose_it(home):
    study = Workspace.at(home).leaderboard([AWKWARD])[0]

    def said(*ks):
        winners = [{"k": k, "scaler": "standard"} for k in ks]
        return agreement(replace(study, result=study.result.model_copy(update={"outer_params": winners})))

    assert said(4, 5, 6) == ["The outer folds do not agree on k."]
    assert said(4, 9, 9) == ["Of 3 outer folds, the search chose k=9 in 2."]


def test_the_baseline_verdict_says_when_another_metric_is_shown():
    noise = [clinic(seed=seed).assign(signal=0, pain="mild") for seed in range(4)]
    studies = [
        quick(frame, name=f"d{place}", models={"linear": {"penalty": 1}}).stored
        for place, frame in enumerate(noise)
    ]
    assert overall_answer(studies, [], "accuracy")[-1].endswith("by the metric that chose the winners.")
    assert overall_answer(studies, [], "brier")[-1].endswith("d3.")
