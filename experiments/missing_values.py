"""Hepatitis: drop the incomplete rows, or fill their gaps by the median or by regression?

Dropping changes who is scored as well as who is learnt from, so read each score against its own baseline.
"""

import pandas as pd

import knndt

rows = []
for missing in ("drop", "median", "regression"):
    result = knndt.run("hepatitis", set={"data.missing": missing}, ablation=False, track=False, quiet=True)
    for model, own in result.items():
        auc, brier = own.scores.loc["roc_auc"], own.scores.loc["brier"]
        rows.append(
            {
                "missing": missing,
                "model": model,
                "rows": own.data.rows,
                "deaths": own.data.classes["die"],
                "nested ROC AUC": f"{auc.score:.3f} ({auc.low:.3f} to {auc.high:.3f})",
                "nested Brier": f"{brier.score:.3f} ({brier.low:.3f} to {brier.high:.3f})",
                "baseline Brier": f"{brier.baseline:.3f}",
            }
        )
print(pd.DataFrame(rows).to_string(index=False))
