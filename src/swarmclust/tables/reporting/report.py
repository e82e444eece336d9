"""One HTML page that needs no other file, and its picture. The template escapes all text."""

import base64
import io
from importlib.metadata import version
from importlib.resources import files

import jinja2
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from numpy.typing import NDArray
from scipy.stats import rankdata

from swarmclust.graph.metrics import fit_metric
from swarmclust.plots.clusters import draw_to_scale, plot_clusters, principal_plane
from swarmclust.plots.style import COLOURS, use_style
from swarmclust.tables.clustering import Clustering
from swarmclust.tables.messages import listed, option
from swarmclust.tables.preparing.kinds import Kind
from swarmclust.tables.reporting.profiles import percent, readable, some_rows
from swarmclust.tables.reporting.recipe import recipe

MOST_ROWS_DRAWN = 20_000
LONGEST_AXIS_NAME = 36
MOST_COLUMNS_OF_A_ROW = 8
# A picture for each kind of screen, so that its text is about as large as the page's.
PICTURE_INCHES = {"wide": (8.5, 5.4), "narrow": (3.7, 4.0)}


def is_projected(result: Clustering) -> bool:
    values = result.features.values
    return values.shape[1] > 2 or not (values.dtypes == "float64").all()


def plot_result(result: Clustering, *, ax: Axes | None = None) -> Axes:
    """The numbered clusters: in the columns' own units up to two, and projected above that."""
    ax = ax or plt.subplots(figsize=(6.5, 4.5), layout="constrained")[1]
    labels, metric, rng = result.model.labels_, result.features.metric, np.random.default_rng(0)
    rows = some_rows(labels, MOST_ROWS_DRAWN)
    labels, values = labels[rows], result.features.values.iloc[rows]
    if is_projected(result):
        X = np.c_[result.model.X[rows], np.zeros(len(rows))]  # A plane needs two columns.
        points = principal_plane(fit_metric(metric, X).points(X))
        if 2 * len(np.unique(points.round(9), axis=0)) < len(points):
            points += rng.normal(0, 0.012 * np.ptp(points), points.shape)  # Duplicates would hide.
        plot_clusters(points, labels, ax=ax)
        ax.set(xticks=[], yticks=[], xlabel="main direction", ylabel="second direction")
    else:
        values = values.iloc[:, ::-1] if metric == "haversine" else values
        values = values.fillna(values.groupby(labels).transform("median")).fillna(values.median())
        points = np.c_[values, values.index][:, :2]
        points, labels = _framed(points, labels) if metric == "haversine" else (points, labels)
        plot_clusters(points, labels, ax=ax).set(aspect="auto", ylabel="row")
        ax.locator_params(axis="x", nbins=4)
        ax.ticklabel_format(useOffset=False)
        for axis, name in zip("xy", values, strict=False):
            getattr(ax, f"set_{axis}label")(_axis_name(result, name), parse_math=False)
            if knee := result.features.knees.get(name):
                getattr(ax, f"set_{axis}scale")("symlog", linthresh=10 ** np.ceil(np.log10(knee)))
        if metric == "haversine":
            draw_to_scale(ax, points[:, 1])
    ax.margins(0.08)
    for cluster in np.intersect1d(list(result.description.phrases), labels):
        own = points[labels == cluster]
        middle = own[np.abs(rankdata(own, axis=0) - len(own) / 2).sum(axis=1).argmin()]
        badge = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": COLOURS[cluster % len(COLOURS)]}
        # Beside the cluster's middle, since a small cluster would vanish under its number.
        ax.annotate(cluster, middle, (6, 6), textcoords="offset points", bbox=badge)
    return ax


def _axis_name(result: Clustering, name: str) -> str:
    """The column's name, or its position if the font would draw boxes for its letters."""
    if not set(map(ord, name)) <= get_font(findfont(FontProperties())).get_charmap().keys():
        return f"column {result.features.table.cells.columns.get_loc(name) + 1}"
    return name if len(name) <= LONGEST_AXIS_NAME else name[:LONGEST_AXIS_NAME] + "…"


def _framed(places: NDArray, labels: NDArray) -> tuple[NDArray, NDArray]:
    """The places on a map of the clusters. One stray row far away would shrink them to a dot."""
    inner = labels >= 0 if labels.max() >= 0 else np.ones(len(labels), bool)
    if np.ptp(places[inner, 0] % 360) < np.ptp(places[inner, 0]) / 2:
        places = np.c_[places[:, 0] % 360, places[:, 1]]  # They straddle the 180th meridian.
    clusters = pd.DataFrame(places[inner]).groupby(labels[inner])
    low = clusters.quantile(0.02, interpolation="higher").min().to_numpy()
    high = clusters.quantile(0.98, interpolation="lower").max().to_numpy()
    shown = (np.abs(places - (low + high) / 2) <= np.abs(high - low).max() * 1.5).all(axis=1)
    return places[shown], labels[shown]


def _pictures(result: Clustering) -> dict[str, str]:
    pictures = {}
    with plt.rc_context():
        use_style()
        plt.rcParams.update({"font.size": 10, "text.usetex": False})
        for screen, inches in PICTURE_INCHES.items():
            figure, image = Figure(inches), io.BytesIO()
            plot_result(result, ax=figure.subplots())
            figure.savefig(image, format="png", dpi=170, metadata={"Software": None})
            pictures[screen] = base64.b64encode(image.getvalue()).decode()
    return pictures


def _typical_rows(result: Clustering) -> pd.DataFrame:
    """The rows nearest each cluster's median, with a column that names them if there is one."""
    features, X, rows = result.features, result.model.X, dict[int, int]()
    n_blanks = features.values.isna().to_numpy().sum(axis=1)
    for cluster in (clusters := result.description.phrases):
        members = np.flatnonzero(result.model.labels_ == cluster)[:10_000]
        away = np.linalg.norm(X[members] - np.median(X[members], axis=0), axis=1)
        nearest = members[np.lexsort((away, n_blanks[members]))[: 3 if len(clusters) < 6 else 1]]
        rows |= dict.fromkeys(features.values.index[nearest], cluster)
    naming = [name for name, kind in features.kinds.items() if kind in (Kind.TEXT, Kind.IDENTIFIER)]
    names = [*dict.fromkeys([*naming[:1], *result.description.typical, *features.values])]
    cells = features.table.cells.loc[list(rows), names[:MOST_COLUMNS_OF_A_ROW]]
    return cells.astype(object).fillna("").set_axis(list(rows.items()))


def render_report(result: Clustering) -> str:
    """The report as HTML."""
    template = files("swarmclust.tables.reporting").joinpath("report.html").read_text("utf-8")
    helpers = {function.__name__: function for function in (listed, option, percent, readable)}
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        helpers | {"version": version, "colours": COLOURS, "result": result},
        typical=_typical_rows(result),
        pictures=_pictures(result),
        projected=is_projected(result),
        recipe=recipe(result),
    )
