"""The study's figure and its conclusion, from a table of mean ARIs by learner and labels."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from studies.labelling.study import PEERS, RANDOM, SUGGESTED, UNLABELLED
from studies.plumbing.page import panels
from swarmclust.plots.style import NOISE_COLOUR, colour_and_marker


def mean_curves(runs: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """The means over the sets, with a row for each number of labels, and the mean without any."""
    is_unlabelled = runs.learner == UNLABELLED
    curves = runs[~is_unlabelled].pivot_table("ari", "n_labels", "learner", sort=False)
    return curves, runs.ari[is_unlabelled].mean()


def plot_curves(curves: pd.DataFrame, unlabelled: float) -> Figure:
    figure, (ax, beside) = panels(["", ""], 2, 2.9, width_ratios=[2, 1])
    for place, (learner, curve) in enumerate(curves.items()):
        colour, marker = colour_and_marker(place)
        width = 1 if learner in PEERS else 2
        ax.plot(curve, color=colour, marker=marker, ms=4, lw=width, label=learner)
    ax.axhline(unlabelled, color=NOISE_COLOUR, ls=":", label=UNLABELLED)
    ax.set(xscale="log", xlabel="labelled rows", ylabel="mean ARI on the other rows")
    ax.set_xticks(curves.index, curves.index)
    ax.xaxis.set_minor_locator(NullLocator())
    beside.axis("off")
    beside.legend(*ax.get_legend_handles_labels(), loc="center left")
    return figure


def conclusion(curves: pd.DataFrame, unlabelled: float) -> str:
    """The scores at the middle number of labels, and where a peer first gets ahead."""
    count = curves.index[len(curves) // 2]
    ari = curves.loc[count]
    peer = ari[list(PEERS)].idxmax()
    is_behind = curves[list(PEERS)].max(axis=1) > curves[RANDOM]
    race = "On random rows, no peer is ahead at any number of labels that we tried."
    if is_behind.any():
        first = is_behind.idxmax()
        race = f"On {first} random rows, {curves.loc[first, list(PEERS)].idxmax()} is ahead."
    gain = (
        f"With {count} labels, `AutoCluster`'s mean ARI goes from {unlabelled:.2f} to "
        f"{ari[RANDOM]:.2f} if the rows are random, and to {ari[SUGGESTED]:.2f} if it suggests "
        "them."
    )
    best_peer = f"The best peer on the same random rows, {peer}, has {ari[peer]:.2f}."
    return f"**{gain}** {best_peer} {race}"
