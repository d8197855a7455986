"""The other commands, and the optional models and steps, from the shell and from Python."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import knndt
from benchmarks.measuring import DATA, KNNDT, Row, at_most, best_time, command, shown

TABLE, TARGET = DATA / "bank.csv", "y"
OPTIONS = {
    "knn and the blend": {"knn": {}, "blend": {}},
    "the tree with `select`": {
        "tree": {"select": ["forest", "curvature", "pca"], "features": [5], "cost": "gini"}
    },
    "prototypes": {"prototypes": {}},
    "lazy trees": {"lazy_trees": {}},
}


def shuffled_table():
    table = pd.read_csv(TABLE, sep=None, engine="python")
    return table.iloc[np.random.default_rng(0).permutation(len(table))]


def after_a_run():
    """A default run on 500 rows of a real table, and its model on others."""
    table = shuffled_table()
    with TemporaryDirectory() as folder:

        def seconds(*words):
            return min(command(*words, folder=folder).seconds for _ in range(2))

        for name, rows in {"bank": table[:500], "few": table[500:900], "many": table[500:4_500]}.items():
            rows.to_csv(Path(folder, f"{name}.csv"), index=False)
        command(KNNDT, "run", "bank.csv", "--target", TARGET, folder=folder)
        peer = seconds(sys.executable, "-c", "import mlflow")
        for words, target in (
            ("--help", 0.3),
            ("compare", 1.5),
            ("export bank --model blend -o best", 1.5),
            (f"describe bank.csv --target {TARGET}", 1.5),
            (f"run bank.csv --target {TARGET}", 3),
            ("report -o report.html", None),
            ("predictions bank -o held.csv", None),
            *(
                (f"{name} best {file}.csv", None)
                for name in ("predict", "evaluate")
                for file in ("few", "many")
            ),
            ("explain best few.csv --row 1", None),
        ):
            yield at_most(
                f"`knndt {words}`", seconds(KNNDT, *words.split()), peer, "× `import mlflow`", target
            )
        for work, sizes in ((knndt.evaluate, (400, 4_000)), (knndt.explain, (10, 100))):
            few, many = (
                best_time(lambda rows=table[500 : 500 + size], work=work: work(Path(folder, "best"), rows), 0)
                for size in sizes
            )
            name = f"`knndt.{work.__name__}`, the blend, {sizes[1]:,} rows against {sizes[0]}"
            yield at_most(name, many, few, "× the time", 10)


def optional_models():
    """Nested, on one repeat and without ablation."""
    table = shuffled_table()
    for name, models in OPTIONS.items():
        keys = {"models": models, "cv": {"repeats": 1}, "ablation": False}
        with TemporaryDirectory() as folder:
            table[:200].to_csv(Path(folder, "bank.csv"), index=False)
            data = {"source": "bank.csv", "target": TARGET}
            Path(folder, "study.yaml").write_text(json.dumps(keys | {"data": data}))
            whole = command(KNNDT, "run", "study.yaml", folder=folder).seconds
        yield Row(f"`knndt run`, {name}, 200 rows of bank", shown(whole), "", "")
        times = []
        for rows in (100, 200, 2_000):  # the first loads the kernels
            start = time.perf_counter()
            knndt.run(table[:rows], TARGET, track=False, quiet=True, **keys)
            times.append(time.perf_counter() - start)
        yield at_most(f"`knndt.run`, {name}, 2,000 rows against 200", times[2], times[1], "× the time", 10)
