"""The critical-difference diagram on MLflow's leaderboard."""

from statistics import fmean, stdev

from tests.tracking.stores import KNN, TREE, artifacts, experiment, of_kind, publish, runs_in, study, told


def test_the_leaderboard_shows_the_diagram_of_the_datasets_that_it_holds(own, tmp_path):
    def shown():
        [run] = of_kind(own, "report")
        assert run.info.run_id in experiment(own, "leaderboard").tags["mlflow.note.content"]
        return artifacts(own, run)["ranks.svg"]

    publish(own)
    assert not of_kind(own, "report")
    for count, name in enumerate(("wine", "breast_cancer"), start=2):
        study(own.workspace, name, models={"knn": KNN, "tree": TREE}, ablation=False)
        publish(own)
        assert f"over {count} datasets".encode() in shown()
    told(own, "delete", "wine", "--yes")
    told(own, "compare", "--diagram", tmp_path / "ranks.svg")
    assert b"over 2 datasets" in shown() and (tmp_path / "ranks.svg").read_bytes().startswith(shown())


def test_the_rows_of_several_seeds_show_their_mean_until_one_is_run_alone(own):
    def shown():
        rows = runs_in(own, "tags.kind = 'study' AND tags.model = 'knn' AND tags.leaderboard = 'yes'")
        return [row.data.tags["over_seeds"] for row in rows]

    study(own.workspace, seeds=[0, 1])
    publish(own)
    scores = [run.data.metrics["score"] for run in of_kind(own, "study", "knn")]
    assert shown() == [f"{fmean(scores):.3f} ± {stdev(scores):.3f}"] * 2
    study(own.workspace, seed=0)
    publish(own)
    assert shown() == ["-"]
