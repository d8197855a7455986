"""What the predicted risks are worth in a decision, and how few columns would do."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from knndt.analysis.clinical import net_benefit
from knndt.reporting.figures import canvas
from knndt.reporting.labels import curve_subject, score_label, shorten
from knndt.store.folder import FinishedStudy

THRESHOLDS = np.linspace(0, 0.99, 100)
BINS = 20
MOST_PLOTS = 6


def decision_curve(studies: Sequence[FinishedStudy]) -> Figure:
    data, colours = studies[0].record.data, canvas.model_colours(studies)
    none: canvas.Style = {"color": "black", "linewidth": 1}
    legend = [
        (canvas.model_name(study), {"color": colour}) for study, colour in zip(studies, colours, strict=True)
    ]
    figure, (axes,) = canvas.sheet(
        "Decision curve",
        f"{canvas.held_out_note(studies)}; {curve_subject(data)}.",
        legend=[*legend, ("treat all", canvas.GUIDE), ("treat none", none)],
        width=canvas.HALF,
    )
    for study, colour in zip(studies, colours, strict=True):
        held = study.held_out()
        has = held.truth == data.positive_code
        axes.plot(
            THRESHOLDS, net_benefit(held.predictions[:, data.positive_code], has, THRESHOLDS), color=colour
        )
    axes.plot(THRESHOLDS, net_benefit(np.ones(len(has)), has, THRESHOLDS), **canvas.GUIDE)
    axes.axhline(0, **none)
    # Nobody would treat only at many times the outcome's own frequency.
    axes.set(xlim=(0, min(1, 6 * has.mean())), ylim=(-0.2 * has.mean(), 1.1 * has.mean()))
    canvas.label(axes, "Threshold on the predicted risk", "Net benefit")
    return figure


def risks(studies: Sequence[FinishedStudy]) -> Figure:
    data, studies = studies[0].record.data, studies[:MOST_PLOTS]
    colours = [canvas.COLOURS[1] if name == data.positive else canvas.COLOURS[0] for name in data.classes]
    figure, plots = canvas.sheet(
        "Predicted risks by outcome",
        f"{canvas.held_out_note(studies)}; {curve_subject(data)}.",
        legend=[(shorten(name, 30), {"color": own}) for name, own in zip(data.classes, colours, strict=True)],
        grid=(1, len(studies)),
        plot_height=1.9,
        gap=0.25,
        above=0.3,
    )
    for axes, study in zip(plots, studies, strict=True):
        held = study.held_out()
        for code, colour in enumerate(colours):
            counts, edges = np.histogram(
                held.predictions[held.truth == code, data.positive_code], BINS, (0, 1)
            )
            axes.stairs(
                100 * counts / counts.sum(),
                edges,
                fill=True,
                facecolor=(colour, 0.3),
                edgecolor=colour,
                lw=1.2,
            )
        if study.result.threshold is not None:
            axes.axvline(study.result.threshold, **canvas.GUIDE)
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        title = canvas.fitted(study.record.model, 6 / len(studies))
        canvas.label(
            axes, "Predicted risk", "Percent of the outcome's rows" if axes is plots[0] else "", title
        )
    canvas.share_limits(plots)
    return figure


def columns_kept(studies: Sequence[FinishedStudy]) -> Figure:
    metric, styles = studies[0].record.protocol.metric, canvas.model_styles(studies)
    hollow: canvas.Style = {"marker": "D", "markersize": 7, "markerfacecolor": "white", "linestyle": ""}
    legend = [(canvas.model_name(study), style) for study, style in zip(studies, styles, strict=True)]
    panels = studies[0].checks.panels
    named = ", ".join(f"{shorten(one.feature, 24)} ({len(one.columns)})" for one in panels)
    figure, (axes,) = canvas.sheet(
        "Score against the number of columns kept",
        f"{canvas.held_out_note(studies)}. Each fold keeps those that its training rows rank highest. "
        f"The band is {canvas.model_name(studies[0])}'s 95% interval." + f" Panels: {named}." * bool(panels),
        legend=legend + [("a panel", hollow | {"color": "black"})] * bool(panels),
        left=1.0,
    )
    for study, style in zip(studies, styles, strict=True):
        counts, scores = zip(
            *((count, own[metric]) for count, own in study.checks.columns_kept.items()), strict=True
        )
        axes.plot(counts, [own.value for own in scores], **style)
        if study is studies[0]:
            axes.fill_between(
                counts,
                [own.low for own in scores],
                [own.high for own in scores],
                fc=style["color"],
                alpha=0.1,
            )
        for panel in study.checks.panels:
            axes.plot(len(panel.columns), panel.estimates[metric].value, **hollow, color=style["color"])
    axes.set_xscale("log")
    spaced = [count for count in counts[:-1] if 1.15 * count < counts[-1]]
    axes.set_xticks([*spaced, counts[-1]], [*map(str, spaced), str(counts[-1])])
    axes.minorticks_off()
    canvas.label(axes, "Columns kept", score_label(metric))
    return figure
