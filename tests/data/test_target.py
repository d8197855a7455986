import numpy as np
import pytest

from knndt.errors import UserError


def test_spellings_of_a_label_are_one_class_with_a_note(load, table):
    summary = load(table(y=["yes", "Yes", " yes", "yes.", "no", "no"] * 2).to_csv(index=False)).summary
    assert summary.classes == {"no": 4, "yes": 8}
    assert any("'yes' and 'Yes'" in note for note in summary.notes)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([10, 2], (2, 10)),
        ([True, False], (False, True)),
        (["10", "02"], ("02", "10")),
        (["b", "A"], ("A", "b")),
    ],
)
def test_labels_are_sorted_and_keep_their_type(load, table, values, labels):
    dataset = load(table(y=values * 6))
    assert [(label, type(label)) for label in dataset.labels] == [(label, type(label)) for label in labels]
    assert [dataset.labels[code] for code in dataset.target] == values * 6
    assert list(dataset.summary.classes) == list(map(str, labels))


@pytest.mark.parametrize(
    ("negative", "positive"),
    [(0, 1), (-1, 1), (0.0, 1.0), ("No", "Yes"), (False, True), ("notckd", "ckd"), ("non-smoker", "smoker")],
)
def test_an_evident_positive_class_is_taken_even_if_it_is_commoner(load, table, negative, positive):
    summary = load(table(y=[negative, positive, positive] * 4)).summary
    assert (summary.positive, summary.positive_is_guess) == (str(positive), False)


def test_otherwise_the_rarer_class_is_a_guess_until_one_is_named(load, table):
    frame = table(y=["cat", "dog", "dog"] * 4)
    guessed, named = load(frame).summary, load(frame, positive=" DOG").summary
    assert (guessed.positive, guessed.positive_is_guess) == ("cat", True)
    assert (named.positive, named.positive_is_guess) == ("dog", False)


@pytest.mark.parametrize(
    ("values", "task"), [(range(6), "classification"), (range(30), "regression"), ([0.5, 1, 2], "regression")]
)
def test_the_task_follows_from_the_values_and_can_be_overruled(load, table, values, task):
    frame = table(y=np.resize(values, 120))
    summary = load(frame).summary
    assert summary.task == task
    assert any(task in note for note in summary.notes)
    other = "regression" if task == "classification" else "classification"
    assert load(frame, task=other).summary.task == other


def test_rows_without_a_target_are_counted_and_left_out(load, table):
    frame = table(y=["a", "b", None, "?"] * 5)
    dataset = load(frame)
    np.testing.assert_array_equal(dataset.features[:, 0], frame.x[frame.y.isin(["a", "b"])])
    assert "Left out 10 rows without a value for 'y'." in dataset.summary.notes


def test_the_target_is_evident_by_name_or_must_be_given(load, clinic):
    assert load(clinic.rename(columns={"y": "Label"}), target=None).summary.target == "Label"
    with pytest.raises(UserError, match=r"--target.*age, bmi, city, pain, y"):
        load(clinic, target=None)


def test_a_table_is_described_without_a_target(load, clinic):
    summary = load(clinic, target=None, target_required=False).summary
    assert (summary.target, summary.classes, len(summary.features)) == ("", {}, 5)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a"] * 12, {}, "only one class"),
        ([None] * 12, {}, "12 rows without a value"),
        ([1.5] * 12, {"task": "regression"}, "same in every row"),
        (["a", "b"] * 6, {"task": "regression"}, "'a' in column 'y', row 1 is not a number"),
        ([*(n + 0.5 for n in range(11)), "big"], {}, "'big' in column 'y', row 12"),
        ([*range(11), np.inf], {}, "infinite"),
        ([f"k{n}" for n in range(201)] * 2, {}, "201 classes"),
        (["well", "sick"] * 6, {"positive": "sik"}, "Did you mean 'sick'"),
        (["a", "b", "c"] * 4, {"positive": "a"}, "for two classes"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_refused(load, table, values, options, message):
    with pytest.raises(UserError, match=message):
        load(table(y=values), **options)
