import base64
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

from knndt.reporting import settings_tables
from knndt.reporting.presentation import figure_names, present
from knndt.reporting.report import MOST_RULE_LINES, render_page, render_report, top_rules
from knndt.reporting.verdicts import pair_verdict


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links, self.ids, self.images = Counter(), [], [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids += [value for name, value in attributes if name == "id"]
        if tag == "img":
            self.images.append(base64.b64decode(dict(attributes)["src"].partition(",")[2]))

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.texts.append(data)


def without_figures(studies):
    return Page(render_page(studies, {study: {} for study in studies}))


def test_a_report_opens_with_the_verdict_and_holds_the_scores_and_the_reading_decisions(stored):
    knn, tree = stored("binary")
    page = without_figures([knn, tree])

    assert page.text.index(pair_verdict(knn, tree)) < page.text.index("120 rows and 6 features")
    cells = [
        f"{one.value:.3f} ({one.low:.3f} to {one.high:.3f})"
        for one in (s.result.headline["roc_auc"] for s in (knn, tree))
    ]
    assert f"ROC AUC {cells[0]} {cells[1]} 0.500" in page.text
    assert "site constant" in page.text
    assert all(note in page.text for note in knn.record.data.notes)
    assert {"a$b$", "<b>", ">50K (positive)"} <= set(page.texts)
    assert "b" not in page.tags
    assert page.tags["script"] == 1


def test_a_report_needs_nothing_else_and_survives_failed_trials_and_unusual_settings(stored):
    studies = stored("unusual_settings")
    page = Page(render_report(studies))

    assert all(link.startswith("data:image/svg+xml") or link[1:] in page.ids for link in page.links)
    assert not {"link", "iframe", "object"} & page.tags.keys()
    assert {ElementTree.fromstring(svg).tag for svg in page.images} == {"{http://www.w3.org/2000/svg}svg"}
    assert len(page.images) == len(set(page.images)) > 10
    assert "3 (1 failed)" in page.text
    assert "Higher ROC AUC is better" in page.text


def test_stored_figures_are_reused_and_those_of_single_rows_can_be_left_out(own_copy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("knndt.reporting.gallery._draw", lambda jobs, place: jobs[place].name.encode())
        present(own_copy)
    every = {name.encode() for study in own_copy for name in figure_names(study)}

    assert set(Page(render_report(own_copy)).images) == every
    assert set(Page(render_report(own_copy, rows=False)).images) == every - {b"boundaries", b"tree"}


def test_a_datasets_report_is_on_the_disk_once(own_copy, monkeypatch):
    monkeypatch.setattr("knndt.reporting.gallery._draw", lambda jobs, place: b"")
    present(own_copy)

    assert own_copy[0].files.report.samefile(own_copy[1].files.report)


def test_a_report_across_datasets_ranks_only_what_is_comparable(stored):
    first = stored("binary")
    second = [
        replace(study, record=study.record.model_copy(update={"dataset": "<i>twin"})) for study in first
    ]
    page = without_figures([*first, *second, *stored("regression"), *stored("many_classes")])

    assert page.text.count("Mean rank") == 1
    assert page.text.index("One table, counted once") < page.text.index("Leaderboard")
    assert page.text.count("Leaderboard") == 3
    assert page.text.count("We analysed") == 4
    assert "do not publish them" in page.text
    assert "i" not in page.tags
    assert len(page.ids) == len(set(page.ids))


def test_models_evaluated_differently_get_a_chapter_each(stored):
    knn, tree = stored("binary")
    protocol = tree.record.protocol.model_copy(update={"splits_hash": "other"})
    page = without_figures([knn, replace(tree, record=tree.record.model_copy(update={"protocol": protocol}))])

    assert "knn and tree were evaluated in different ways" in page.text
    assert {"binary (knn)", "binary (tree)"} <= set(page.texts)


def test_each_settings_best_score_is_the_best_of_its_trials(stored):
    knn = stored("binary")[0]

    def best(**wanted):
        return f"{min(one.scores['brier'] for one in knn.trials if wanted.items() <= one.params.items()):.3f}"

    crossed, by_scaler = settings_tables.setting_tables(knn)

    assert crossed.header == ["distance", "constant", "cosine"]
    assert [[row[0], row[1].text, row[2].text] for row in crossed.rows] == [
        [name, best(distance=name, similarity="constant"), best(distance=name, similarity="cosine")]
        for name in ("euclidean", "manhattan")
    ]
    assert {name: cell.text for name, cell in by_scaler.rows} == {
        n: best(scaler=n) for n in ("none", "standard")
    }
    assert [name for name, cell in by_scaler.rows if cell.best] == [knn.result.best_params["scaler"]]


def test_a_continuous_setting_is_shown_in_ranges(stored):
    logistic = stored("foreign")[1]
    tried = sorted(trial.params["C"] for trial in logistic.trials)

    (table,) = settings_tables.setting_tables(logistic)

    assert [row[0] for row in table.rows] == [
        f"{a:.4g} to {b:.4g}" for a, b in zip(tried[::2], tried[1::2], strict=True)
    ]


def test_wins_are_counted_over_the_outer_folds_of_a_nested_study_only(stored):
    knn = stored("binary")[0]
    won = Counter(params["scaler"] for params in knn.result.outer_params)

    rows = dict(settings_tables.wins(knn).rows)

    assert won.total() == 6
    assert rows["scaler"] == ", ".join(f"{name} ({times}×)" for name, times in won.most_common())
    assert settings_tables.wins(stored("many_classes")[0]) is None


def test_long_rules_keep_their_upper_levels_whole(own_copy):
    def branches(depth):
        below = branches(depth + 1) if depth < 7 else []
        return [line for sign in "≤>" for line in ("|  " * depth + f"x {sign} {depth}", *below)]

    tree = own_copy[1]
    tree.files.rules.write_text("\n".join(branches(0)), encoding="utf-8")

    *kept, _, remark = top_rules(tree).splitlines()

    assert len(kept) == 2 + 4 + 8 + 16 <= MOST_RULE_LINES
    assert [line for line in kept if line.endswith("…")] == ["|  |  |  x ≤ 3 …", "|  |  |  x > 3 …"] * 8
    assert "rules.txt" in remark
