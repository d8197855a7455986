"""The final models on the external test rows: discrimination, calibration and net benefit."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from knndt.reporting.figures import canvas
from knndt.reporting.labels import curve_subject, shorten
from knndt.store.folder import FinishedStudy


def validation(studies: Sequence[FinishedStudy]) -> Figure:
    tests = [study.checks.external for study in studies if study.checks.external]
    styles, first = canvas.model_styles(studies), tests[0]
    legend = [
        (f"{canvas.model_name(study)}: AUC {test.scores['roc_auc'].value:.3f}", style)
        for study, test, style in zip(studies, tests, styles, strict=True)
    ]
    figure, (roc, calibration, benefit) = canvas.sheet(
        "External validation",
        f"The final models on {shorten(first.source, 40)} ({first.rows:,} rows); "
        f"{curve_subject(studies[0].record.data)}. Dashed: chance, perfect risks, and treating all.",
        legend=legend,
        grid=(1, 3),
        plot_height=2.1,
        above=0.3,
    )
    thresholds = np.array(list(map(float, first.net_benefit)))
    share = first.baseline["average_precision"]  # of a constant risk, it is the positive rows' share
    benefit.plot(thresholds, share - (1 - share) * thresholds / (1 - thresholds), **canvas.GUIDE)
    benefit.axhline(0, color="black", linewidth=1)
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], **canvas.GUIDE)
        canvas.unit_square(axes)
    for test, style in zip(tests, styles, strict=True):
        found = test.curves["roc"]
        roc.plot([0, *np.linspace(0, 1, len(found))], [0, *found], color=style["color"])
        calibration.plot(test.curves["predicted"], test.curves["observed"], **style)
        benefit.plot(thresholds, list(test.net_benefit.values()), color=style["color"])
    benefit.set(xlim=(0, min(1, max(0.2, 6 * share))), ylim=(-0.2 * share, 1.1 * share))
    canvas.label(roc, "False-positive rate", "True-positive rate", "ROC curve")
    canvas.label(calibration, "Predicted risk", "Observed share", "Calibration")
    canvas.label(benefit, "Threshold on the predicted risk", "Net benefit", "Decision curve")
    return figure
