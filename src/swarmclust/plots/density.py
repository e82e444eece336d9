"""Pictures of why a `TunedDBSCAN` chose what it did."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import NDArray

from swarmclust.density import DBSCANIndex, TunedDBSCAN
from swarmclust.plots.clusters import draw_to_scale, plot_clusters
from swarmclust.plots.style import COLOURS

CHOICE_COLOUR = COLOURS[5]


def _index(model: TunedDBSCAN) -> DBSCANIndex:
    if not (isinstance(model, TunedDBSCAN) and hasattr(model, "index_")):
        raise ValueError(f"model must be a fitted TunedDBSCAN, not {model!r}.")
    return model.index_


def plot_landscape(model: TunedDBSCAN, *, ax: Axes | None = None, trials: bool = False) -> Axes:
    """The fitness over (eps, min_samples), with the choice marked.

    `trials=True` draws every evaluated candidate, over the whole box. Otherwise the picture spans
    the radii at which most rows change. Past 20,000 rows the grid is coarser.
    """
    index, (low, high) = _index(model), model.min_samples_range_
    ax = ax or plt.subplots(figsize=(5.5, 3.8))[1]
    columns, rows = (120, 63) if len(index.points) <= 20_000 else (60, 12)
    # Levels that the search built are free to draw.
    levels = np.unique(model.trials_["min_samples"])
    if trials or len(levels) < 8:
        levels = np.unique(np.linspace(low, high, rows).round().astype(int))
    levels = levels[np.unique(np.linspace(0, len(levels) - 1, rows).round().astype(int))]
    left, right = model.eps_range_
    if not trials:
        left = max(left, min(np.quantile(index.core_distances(low), 0.2), model.eps_ / 2))
        right = min(right, 3 * max(np.quantile(index.core_distances(high), 0.8), model.eps_))
    edges = np.geomspace(left / 1.001, right * 1.001, columns + 1)
    values = model.landscape(np.sqrt(edges[1:] * edges[:-1]), levels)

    finite = np.append(values[np.isfinite(values)], np.nan_to_num(model.fitness_, posinf=0))
    # Hundreds of tiny clusters score so badly that they would flatten everything else.
    worst = min(finite.max(), finite.min() + 1.5)
    bounds = np.concatenate([[levels[0] - 0.5], (levels[1:] + levels[:-1]) / 2, [levels[-1] + 0.5]])
    shades: Any = {"vmin": finite.min(), "vmax": worst, "cmap": "cividis_r", "rasterized": True}
    mesh = ax.pcolormesh(edges, bounds, np.fmin(values, worst), **shades)
    ax.figure.colorbar(mesh, ax=ax, label="fitness (lower is better)", extend="max")
    if trials:
        tried = model.trials_["eps"], model.trials_["min_samples"]
        ax.scatter(*tried, s=6, c="white", edgecolors="black", lw=0.3, label="candidates")
    choice = {"s": 170, "c": CHOICE_COLOUR, "edgecolors": "white", "clip_on": False, "zorder": 3}
    ax.scatter(model.eps_, model.min_samples_, marker="*", label="chosen", **choice)  # type: ignore[arg-type]
    ax.set(xscale="log", xlabel="eps", ylabel="min_samples")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 100 * left else (1,)))
    ax.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    ax.legend(loc="upper left", frameon=True, framealpha=0.9)
    return ax


def plot_k_distance(model: TunedDBSCAN, *, ax: Axes | None = None) -> Axes:
    """The sorted distances to each row's `min_samples_`-th neighbour. Below the line is core."""
    distances = np.sort(_index(model).core_distances(model.min_samples_))
    ax = ax or plt.subplots(figsize=(4.5, 3.4))[1]
    ax.plot(np.arange(1, len(distances) + 1), distances, color=COLOURS[0])
    ax.axhline(model.eps_, color=CHOICE_COLOUR, ls="--", label=f"eps = {model.eps_:.4g}")
    ax.set_ylim(0, 1.5 * max(model.eps_, np.quantile(distances, 0.99, method="lower")))
    ax.set(xlabel="rows, sorted", ylabel=f"distance that holds {model.min_samples_} rows")
    ax.legend(loc="upper left")
    return ax


def plot_alternatives(model: TunedDBSCAN) -> Figure:
    """The chosen clustering, on the left, beside the best few that differ from it."""
    index, options = _index(model), model.alternatives_[["eps", "min_samples", "fitness"]]
    figure = plt.figure(figsize=(2.9 * len(options), 3.2), layout="constrained")
    for place, (eps, min_samples, fitness) in enumerate(options.itertuples(index=False), 1):
        name = f"{'Chosen: ' * (place == 1)}fitness {fitness:.3f}\n{eps=:.4g}, {min_samples=:d}"
        ax = figure.add_subplot(1, len(options), place)
        plot_labels(index, index.labels(eps, min_samples), name, ax)
    return figure


def plot_labels(index: DBSCANIndex, labels: NDArray, name: str, ax: Axes) -> None:
    """At most 10,000 of an index's rows, so that sliders do not lag. The title counts them all."""
    shown = np.sort(np.random.default_rng(0).permutation(len(labels))[:10_000])
    points = index.metric.picture(index.points[index.point_of_row[shown]])
    count, noise = len(np.unique(labels[labels != -1])), np.mean(labels == -1)
    title = f"{name}\n{count:,} cluster{'s' * (count != 1)}, {noise:.1%} noise"
    plot_clusters(points, labels[shown], ax=ax).set_title(title, fontsize=10)
    if index.metric.name == "haversine":
        draw_to_scale(ax, points[:, 1])
