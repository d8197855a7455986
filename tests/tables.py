"""Small seeded tables, and short ways to plan and run studies on them."""

from pathlib import Path

import numpy as np
import pandas as pd

import knndt
from knndt.config.sources import load_config
from knndt.data.loading import load_dataset
from knndt.search.plan import plan_studies

SMALL_SPACES = {
    "knn": {
        "k": [1, 5, 9],
        "distance": "euclidean",
        "similarity": "constant",
        "scaler": ["none", "standard"],
    },
    "tree": {"max_depth": [1, 2, 4], "min_samples_leaf": [1, 5]},
}


def clinic(rows=120, seed=0, classes=2, gaps=0.0):
    """`signal` and `pain` tell the target, and `noise` does not. No classes means regression."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "signal": random.normal(size=rows).round(4),
            "noise": random.normal(size=rows).round(4),
            "pain": random.choice(["absent", "mild", "severe"], rows),
        }
    )
    risk = 2 * frame["signal"] + (frame["pain"] == "severe") + random.normal(size=rows)
    labels = ["no", "yes"] if classes == 2 else [f"stage {number}" for number in range(classes)]
    target = pd.qcut(risk, classes, labels).astype(str) if classes else risk.round(4)
    return frame.mask(random.random(frame.shape) < gaps).assign(target=target)


def noise(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(target=random.permutation(rows) % 2)


def plans(frame, **keys):
    spaces = keys.pop("models", SMALL_SPACES)
    config = load_config({"models": spaces} if spaces else {}, keys)
    return plan_studies(config, load_dataset(config.data, frame, time=config.cv.time), Path("/nowhere"))


def quick(frame, **keys):
    """An untracked study of the small spaces, on five folds."""
    defaults = {
        "models": SMALL_SPACES,
        "cv": {"repeats": 1},
        "ablation": False,
        "track": False,
        "quiet": True,
    }
    return knndt.run(frame, **(defaults | keys))
