"""Bias and variance on a made-up table of two features: small K and deep trees chase the noise."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import knndt

OUTPUT = Path("experiments/output")

random = np.random.default_rng(0)
people = pd.DataFrame({"exercise": random.uniform(0, 10, 300), "sugar": random.uniform(0, 10, 300)}).round(2)
risk = people["sugar"] - 2 - 0.06 * people["exercise"] ** 2 + random.normal(0, 1.5, 300)
health = pd.Series(np.where(risk > 1, "unhealthy", "healthy"))
known, new = slice(0, 150), slice(150, None)

models = [
    [(f"K = {k}", knndt.KNNClassifier(k=k)) for k in (1, 5, 35)],
    [(f"K = {k}, by distance", knndt.KNNClassifier(k=k, similarity="inverse_distance")) for k in (1, 5, 35)],
    [(f"Tree of depth {depth}", knndt.TreeClassifier(max_depth=depth)) for depth in (1, 4, 8)],
]
axis = np.linspace(0, 10, 200)
grid = pd.DataFrame(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2), columns=people.columns)
figure = Figure(figsize=(11, 11), layout="constrained")
panels = figure.subplots(3, 3, sharex=True, sharey=True)
for panel, (title, model) in zip(panels.flat, (pair for row in models for pair in row), strict=True):
    model.fit(people[known], health[known])
    surface = panel.imshow(
        model.predict_proba(grid)[:, 1].reshape(200, 200),
        "PuOr_r",
        vmin=0,
        vmax=1,
        alpha=0.5,
        origin="lower",
        extent=(0, 10, 0, 10),
    )
    for label, colour, marker in (("healthy", "#542788", "o"), ("unhealthy", "#b35806", "^")):
        panel.scatter(
            *people[known][health[known] == label].to_numpy().T, 16, colour, marker=marker, label=label
        )
    on_known, on_new = (model.score(people[rows], health[rows]) for rows in (known, new))
    panel.set_title(f"{title}\nright: {on_known:.0%} of these, {on_new:.0%} of new rows", fontsize=10)
figure.supxlabel("exercise")
figure.supylabel("sugar")
figure.colorbar(surface, ax=panels, shrink=0.4, label="probability of unhealthy")
figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=2)
OUTPUT.mkdir(parents=True, exist_ok=True)
figure.savefig(OUTPUT / "bias_variance.png")


def gini(labels):
    return 1 - (labels.value_counts(normalize=True) ** 2).sum()


stump, tree = models[2][0][1], models[2][1][1]
sides = health[known].groupby(stump.predict_proba(people[known])[:, 1])
before, after = gini(health[known]), sum(len(side) * gini(side) for _, side in sides) / len(health[known])
print(tree.rules())
print(f"The first split takes Gini from {before:.3f} to {after:.3f}, a gain of {before - after:.3f}.")
print(f"The surfaces are in {OUTPUT / 'bias_variance.png'}.")
