"""A patient's rows must end in one group, under any disguise. The target is a coin toss per patient."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from knndt.errors import UserError


def visits(patients=60, each=5, noise=0.15, columns=6):
    random = np.random.default_rng(patients)
    who = np.repeat(np.arange(patients), each)
    values = random.normal(size=(patients, columns))[who] + noise * random.normal(size=(len(who), columns))
    frame = pd.DataFrame(values.round(2)).add_prefix("v")
    return frame.assign(y=random.integers(2, size=patients)[who]), who


def assert_grouped(dataset, who):
    assert len(set(zip(dataset.groups, who, strict=True))) == len(set(dataset.groups)) == len(set(who))


def features(dataset):
    return [column.name for column in dataset.summary.features]


def counters(who):
    return pd.Series(who).groupby(who).cumcount().to_numpy() + 1


DISGUISES = {
    "a count": lambda who: who + 1,
    "scattered numbers": lambda who: who * 37 % 101 * 7 + 100,
    "fractions": lambda who: np.sin(who).round(4),
    "words": lambda who: [f"{'bcdfghjklm'[n % 10]}a{'nprstvwxyz'[n // 10]}o" for n in who],
    "codes": lambda who: [f"K{n * 7}" for n in who],
    "a stem and a side": lambda who: [f"K{n}_{'LRABC'[row % 5]}" for row, n in enumerate(who)],
    "a stem and any number": lambda who: [f"K{n}-{row * 7919}" for row, n in enumerate(who)],
    "a stem at the end": lambda who: [f"{'LRABC'[row % 5]}_K{n}" for row, n in enumerate(who)],
    "a number and a counter": lambda who: (who + 11) * 100 + counters(who),
    "a counter after the point": lambda who: who + 101 + counters(who) / 10,
    "one odd code": lambda who: [f"S{n}_{row % 5}{'b' * (row == 3)}" for row, n in enumerate(who)],
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(("each", "noise"), [(2, 0.15), (5, 0.9)])
def test_the_patient_is_found_under_any_name_and_in_any_order(load, disguise, each, noise):
    frame, who = visits(each=each, noise=noise)
    order = np.random.default_rng(0).permutation(len(who))
    dataset = load(frame.assign(tag=DISGUISES[disguise](who)).iloc[order])
    assert_grouped(dataset, who[order])
    assert (dataset.summary.groups, dataset.summary.cautions) == ("tag", [])


@pytest.mark.parametrize(("patients", "chance_of_last_visit"), [(40, 0.2), (150, 0.3), (150, 0.7)])
def test_a_sorted_code_is_an_id_however_uneven_the_visits(load, table, patients, chance_of_last_visit):
    who = np.repeat(np.arange(patients), np.random.default_rng(1).geometric(chance_of_last_visit, patients))
    assert_grouped(load(table(hh=who + 1)), who)


@pytest.mark.parametrize("rows", [300, 2000])
def test_a_sorted_count_is_no_id(load, table, rows):
    dataset = load(table(hh=np.sort(np.random.default_rng(0).geometric(0.05, rows))))
    assert dataset.summary.groups is None and "hh" in features(dataset)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_huge_outcomes_do_not_make_a_count_look_like_a_patients_code(load, table, seed):
    random = np.random.default_rng(seed)
    count, cost = random.integers(0, 40, 300), random.lognormal(size=300)
    count[:5], cost[:5] = np.arange(50, 100, 10), [500, 20, 2000, 30, 900]
    summary = load(table(links=count, y=cost)).summary
    assert (summary.groups, summary.cautions) == (None, [])


def test_uneven_visits_are_grouped_by_the_patient_and_not_by_the_visit(load):
    frame, who = visits(40, 16)
    rows = counters(who) <= np.random.default_rng(0).geometric(0.2, 40).clip(max=16)[who]
    rows[:16] = True
    frame["tag"] = [f"HC{n:03}-w{visit}" for n, visit in zip(who, counters(who), strict=True)]
    assert_grouped(load(frame[rows]), who[rows])


def test_many_categories_that_group_the_rows_are_no_feature(load):
    frame, who = visits(noise=0.9)
    assert "tag" not in features(load(frame.assign(tag=DISGUISES["words"](who))))


def test_the_target_decides_neither_groups_nor_features(load):
    frame, who = visits(20, 12)
    frame["tag"] = who + 1
    one, other = load(frame), load(frame.assign(y=np.arange(240) % 2))
    assert_grouped(one, who)
    np.testing.assert_array_equal(one.groups, other.groups)
    assert features(one) == features(other) == [f"v{n}" for n in range(6)]
    assert_grouped(load(frame, drop=["tag"]), who)


def test_categories_alone_show_the_patient(load):
    frame, who = visits(columns=10)
    frame = frame.drop(columns="y").map(lambda value: "low" if value < 0 else "high").assign(y=frame.y)
    assert_grouped(load(frame.assign(tag=DISGUISES["words"](who))), who)


def test_a_measurement_that_groups_the_rows_stays_a_feature(load):
    frame, who = visits()
    dataset = load(frame.assign(birth_weight=np.sin(who).round(4) + 3))
    assert_grouped(dataset, who)
    assert "birth_weight" in features(dataset)
    assert "Kept 'birth_weight' as a feature too" in dataset.summary.notes[-1]


@pytest.mark.parametrize("name", ["patient_id", "tag"])
def test_an_id_that_is_written_once_per_block_holds_the_block(load, name):
    frame, who = visits()
    frame[name] = pd.Series([f"K{n}" for n in who]).drop_duplicates()
    assert_grouped(dataset := load(frame.to_csv(index=False), missing="drop"), who)
    assert name not in features(dataset)


def test_merged_cells_fill_their_range(load, tmp_path):
    frame, who = visits()
    frame = frame.assign(patient=who, age=20 + who % 7)
    frame.to_excel(path := tmp_path / "t.xlsx", index=False, startrow=1, startcol=1)
    book = openpyxl.load_workbook(path)
    for row in range(3, 303, 5):
        for column in "HIJ":
            book.active.merge_cells(f"{column}{row}:{column}{row + 4}")
    book.save(path)
    assert load(path).hash == load(frame).hash


def test_a_clerks_id_does_not_outrank_the_patients(load):
    frame, who = visits()
    frame["user_id"] = np.random.default_rng(0).integers(12, size=300)
    for name in ("patient_id", "tag"):
        assert_grouped(load(frame.assign(**{name: who + 1})), who)


def test_two_columns_that_bind_rows_are_both_honoured(load):
    """Each household has two patients, and some patients moved to the next household."""
    frame, who = visits()
    household = (who + ((who % 4 == 1) & (np.arange(300) % 5 == 0))) // 2
    dataset = load(frame.assign(patient_id=who, household_id=household))
    assert_grouped(dataset, who // 4)
    assert set(dataset.summary.group_columns) == {"patient_id", "household_id"}


def test_two_columns_that_cannot_both_be_honoured_get_a_question(load):
    random = np.random.default_rng(0)
    speaker, word = np.divmod(np.arange(400), 20)
    values = np.hstack([random.normal(size=(20, 8))[speaker], random.normal(size=(20, 8))[word]])
    frame = pd.DataFrame(values + random.normal(size=(400, 16)) / 5).add_prefix("v")
    frame = frame.assign(speaker_id=speaker, word_id=word + 1, y=word % 2)
    with pytest.raises(UserError, match="no folds can keep both together"):
        load(frame)
    named = load(frame, groups="speaker_id")
    assert_grouped(named, speaker)
    assert "'word_id' are alike" in named.summary.cautions[0]


@pytest.mark.parametrize("shuffled", [False, True])
def test_near_duplicates_without_an_id_stay_together(load, shuffled):
    frame, who = visits(150, 2, noise=0.1)
    order = np.random.default_rng(0).permutation(300) if shuffled else np.arange(300)
    groups = pd.Series(load(frame.iloc[order]).groups)
    assert (groups.groupby(who[order]).nunique() == 1).mean() > 0.97
    assert groups.nunique() > 100


def test_dependence_that_cannot_be_resolved_gets_a_question(load, table):
    random = np.random.default_rng(0)
    blurred = visits(20, 12, noise=0.5)[0].sample(frac=1, random_state=0)
    boxes = pd.DataFrame(random.integers(2, size=(300, 8))).add_prefix("v").assign(y=np.arange(300) < 50)
    who = random.integers(80, size=400)
    for frame, question in [
        (blurred, "several rows for each patient"),
        (pd.concat([boxes, *[boxes[:50]] * 5]), "oversampled"),
        (table(a=who * 7 + 100, y=random.integers(2, size=80)[who]), "Is it a patient's code"),
        (table(a=[f"K{n}" for n in who], y=random.integers(2, size=80)[who]), "Is it a patient's code"),
        (table(a=np.sin(who), y=random.normal(size=80)[who]), "Is it a patient's code"),
        (visits(70, 5, columns=3)[0].sample(frac=1, random_state=0), "several rows for each patient"),
        (table(patient_id=np.arange(200) // 50), "only 4 values"),
    ]:
        with pytest.raises(UserError, match=question):
            load(frame)
        assert question in load(frame, target_required=False).summary.cautions[0]
        assert load(frame, groups=False).groups is None


def test_faintly_alike_rows_without_an_id_get_a_caution(load):
    frame = visits(100, 4, noise=0.65, columns=8)[0].sample(frac=1, random_state=0)
    assert "several rows for each patient" in load(frame).summary.cautions[0]


def test_a_rule_on_a_few_boxes_is_no_sign_of_dependence(load):
    boxes = pd.DataFrame(np.random.default_rng(0).integers(2, size=(250, 6))).add_prefix("v")
    assert load(boxes.assign(y=boxes.iloc[:, :3].sum(axis=1) % 2)).summary.cautions == []


def test_an_id_whose_rows_are_alike_in_nothing_else_is_known_by_its_layout(load):
    frame, who = visits(50, 12, noise=100)
    rows = np.random.default_rng(0).permutation(np.flatnonzero((who > 4) | (np.arange(600) % 12 < 2)))
    assert_grouped(load(frame.assign(tag=who + 1).iloc[rows]), who[rows])


def test_a_few_patients_are_still_groups(load):
    frame, who = visits(7, 20)
    assert_grouped(load(frame.assign(rat=who + 1)), who)


@pytest.mark.parametrize("seed", range(5))
def test_independent_rows_get_no_groups_and_no_cautions(load, seed):
    random = np.random.default_rng(seed)
    rows = [40, 150, 300, 600, 2000][seed]
    age = random.integers(20, 80, rows)
    frame = pd.DataFrame(
        {
            "years": age,
            "born": 2024 - age,
            "pressure": (100 + age / 2 + random.normal(size=rows) * 5).round(),
            "marker": random.lognormal(size=rows).round(2),
            "admissions": random.poisson(4, rows),
            "ward": random.choice([f"W{n}" for n in range(15)], rows),
            "y": age + random.normal(size=rows) * 15 > 50,
        }
    )
    for ordered in (frame, frame.sort_values("y"), frame.sort_values("years")):
        dataset = load(ordered)
        assert (dataset.groups, dataset.summary.cautions, dataset.summary.dropped) == (None, [], [])
