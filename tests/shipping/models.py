"""Single configurations, fitted without a search, and a table that is awkward in every way."""

import numpy as np
import pandas as pd

from knndt.search.final import fit_pipeline
from tests.tables import clinic, plans

LEVELS = ['it\'s "A"', "Élevé", "select", "x'); DROP TABLE new_rows; --", "None"]
NAMES = {"signal": "sig\"nal'; --", "noise": "from", "pain": "douleur (0–3) ½"}
READING = {"data.missing_codes": {"from": [-1], "kind": ["refused"]}}


def fitted(frame, model, section, **keys):
    """The pipeline, and how its table was read."""
    [plan] = plans(frame, models={model: section}, **keys)
    return fit_pipeline(plan, plan.learner.space.grid()[0]), plan.record.data


def awkward(rows=150, seed=0, classes=2):
    random, frame = np.random.default_rng(seed), clinic(rows, seed, classes, gaps=0.08)
    risk = frame["signal"].fillna(0).to_numpy()

    def ranked(levels):
        return pd.qcut(risk + random.normal(size=rows), len(levels), levels)

    extra = {
        "kind": ranked(LEVELS).astype(str),
        "stage": ranked(["low", "mid", "high"]),
        "smoker": (risk + random.normal(size=rows) > 0).astype(int),
        "ticked": ranked(["no", "yes"]).astype(str),
        "share": [f"{50 + 10 * value:.1f}%" for value in risk + random.normal(size=rows)],
        "ward": pd.Categorical(["ward one"] * 2 + list(ranked(["1", "2", "3"]).astype(str))[2:]),
    }
    frame = frame.assign(**extra).rename(columns=NAMES)
    frame.loc[::17, "from"] = -1
    if classes:
        frame["target"] = frame["target"].replace({"yes": "y'es\"", "stage 1": "étape '1'"})
    return frame[[*frame.columns.drop("target"), "target"]]


def new_rows():
    """As the awkward table, with cells that training never saw."""
    frame = awkward(200, seed=1).drop(columns="target").astype(object)
    odd = {
        NAMES["signal"]: [None, "?", "n/a", " 0.5 ", "-1.5e-1", 9999, -99, 3, "unknown", True],
        "from": [-1, "-1", "-1.0", 1e6, "", 2],
        NAMES["pain"]: ["SEVERE", " mild ", "Severe.", "new", None, "NA", ""],
        "kind": ["ÉLEVÉ", "élevé", "SELECT", "refused", "Refused", None, "?", "other", "none"],
        "stage": ["HIGH", None, "?"],
        "smoker": ["yes", "No", True, False, None],
        "ticked": [1, 0, True, "Y", "N", "maybe", None],
        "share": ["80%", "900%", None],
        "ward": [1, 2.0, "03", "Ward  One", "9"],
    }
    for place, (name, cells) in enumerate(odd.items()):
        rows = np.random.default_rng(place).permutation(len(frame))[: 5 * len(cells)]
        frame.loc[rows, name] = pd.Series(cells * 5, rows, object)
    return frame
