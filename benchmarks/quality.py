"""How good the default models are, beside four peers on the same outer folds.

python -m benchmarks.quality                  the suite, in the folder `suite` of KNNDT_DATA
python -m benchmarks.quality --clinical       clinical tables from R's packages
python -m benchmarks.quality ward.csv:died    other tables; the target is the last column unless it is named
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd

import knndt
from benchmarks import clinical_tables
from benchmarks.measuring import DATA
from benchmarks.peers import PEERS, score_peer
from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions

MOST_ROWS = 1_000
ROWS = {"knn and blend": {"knn": {}, "blend": {}}, "tree": {"tree": {}}, "linear": {"linear": {}}}
ROWS["tree, unshrunk"] = {"tree, unshrunk": {"estimator": "tree", "shrinkage": 0}}


def read(options: DataOptions) -> tuple[pd.DataFrame, str]:
    """The table as knndt understands it, cut to a seeded sample, and its task."""
    dataset = load_dataset(options)
    columns = {
        column.name: pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), column.levels)
        if column.levels
        else cells
        for column, cells in zip(dataset.summary.features, dataset.features.T, strict=True)
    }
    columns["target"] = np.array(dataset.labels)[dataset.target] if dataset.labels else dataset.target
    kept = np.sort(np.random.default_rng(0).permutation(len(dataset.target))[:MOST_ROWS])
    return pd.DataFrame(columns).iloc[kept].reset_index(drop=True), dataset.summary.task


def measure(options: DataOptions, cache: joblib.Memory) -> tuple[str, dict[str, float], dict[str, float]]:
    """The objective's name, and each model's nested score and CPU seconds."""
    frame, task = read(options)
    metric, scores, seconds = "brier" if task == "classification" else "rmse", {}, {}
    for name, models in ROWS.items():
        started = time.process_time()
        keys = {"cv": {"repeats": 1}, "metric": metric, "ablation": False, "jobs": 1}
        results = knndt.run(frame, "target", task=task, models=models, track=False, quiet=True, **keys)
        seconds[name] = time.process_time() - started
        scores |= {model: result.scores.loc[metric, "score"] for model, result in results.items()}
    plan = next(iter(results.values())).plan
    table = plan.dataset.features, list(plan.problem.n_levels), plan.dataset.target
    splits = [(split.train, split.test) for split in plan.folds.outer]
    for peer in PEERS:
        scores[peer], seconds[peer] = cache.cache(score_peer)(peer, *table, splits)
    return metric, scores, seconds


def markdown(table: pd.DataFrame, style: str) -> str:
    lines = [["", *table.columns], ["---"] * (table.shape[1] + 1)]
    lines += [[name, *(format(cell, style) for cell in row)] for name, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="FILE[:TARGET]")
    parser.add_argument("--cache", help="a folder that keeps the peers' results, by data and folds")
    parser.add_argument("--clinical", action="store_true", help="the clinical tables, in place of the suite")
    arguments = parser.parse_args()
    tables = [
        DataOptions(**dict(zip(("source", "target"), own.rsplit(":", 1), strict=False)))
        for own in arguments.tables
    ]
    suite = [
        DataOptions(source=str(path), task=path.parent.name) for path in sorted(DATA.glob("suite/*/*.arff"))
    ]
    with TemporaryDirectory() as folder:
        tables += clinical_tables.saved_in(Path(folder)) if arguments.clinical else []
        if not tables and not suite:
            parser.error(f"{DATA / 'suite'} holds no tables. Name some, or set KNNDT_DATA.")
        compare(tables or suite, joblib.Memory(arguments.cache, verbose=0))


def compare(tables: list[DataOptions], cache: joblib.Memory) -> None:
    scores, seconds = {}, {}
    for options in tables:
        name = Path(options.source).stem
        metric, own, seconds[name] = measure(options, cache)
        scores.setdefault(metric, {})[name] = own
        print(name, metric, *(f"{model} {score:.4g};" for model, score in own.items()), flush=True)
    for metric, by_table in scores.items():
        table = pd.DataFrame(by_table).T
        logs = np.log(table).mean()
        ratios = pd.DataFrame({peer: np.exp(logs - logs[peer]) for peer in (*PEERS, "tree, unshrunk")})
        print(f"\n{metric}\n\n{markdown(table, '.4g')}")
        print(f"\nGeometric mean of the ratios, row to column\n\n{markdown(ratios, '.3f')}")
    print(f"\nCPU seconds\n\n{markdown(pd.DataFrame(seconds).T.agg(['median', 'sum']), '.1f')}")


if __name__ == "__main__":
    main()
