"""One HTML page that needs no other file. The template escapes all text."""

import base64
import io
from importlib.metadata import version
from importlib.resources import files

import jinja2
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swarmclust.plots.style import COLOURS, use_style
from swarmclust.tables.clustering import Clustering
from swarmclust.tables.messages import listed, option
from swarmclust.tables.preparing.names import Names, find_columns
from swarmclust.tables.privacy import WITHHELD, private_values
from swarmclust.tables.reporting.picture import is_in_view, is_projected, plot_result
from swarmclust.tables.reporting.profiles import percent, readable
from swarmclust.tables.reporting.recipe import recipe

# More would not fit across the page.
MOST_COLUMNS_OF_A_ROW = 8
# A cluster's first rows are enough to find a typical one among them.
MOST_ROWS_SEARCHED = 10_000
# A picture for each kind of screen, so that its text is about as large as the page's.
PICTURE_INCHES = {"wide": (8.5, 5.4), "narrow": (3.7, 4.0)}
TEMPLATE_HELPERS = {
    "colours": COLOURS,
    "listed": listed,
    "option": option,
    "percent": percent,
    "readable": readable,
    "version": version,
}


def render_report(result: Clustering, *, show: Names = "") -> str:
    """The report as HTML. It quotes no column that was left out, unless `show` names it."""
    asked = find_columns(result.features.table, "show", show)
    text = files("swarmclust.tables.reporting").joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(text, autoescape=True, undefined=jinja2.StrictUndefined)
    typical = _cells(result, _typical_rows(result), asked)
    to_label = _cells(result, _suggested_rows(result), asked)
    return template.render(
        TEMPLATE_HELPERS,
        result=result,
        typical=typical,
        to_label=to_label,
        pictures=_pictures(result),
        projected=is_projected(result),
        in_view=is_in_view(result),
        recipe=recipe(result),
    )


def _pictures(result: Clustering) -> dict[str, str]:
    """For each kind of screen, a PNG in base64."""
    pictures = {}
    with plt.rc_context():
        use_style()
        plt.rcParams.update({"font.size": 10, "text.usetex": False})
        for screen, inches in PICTURE_INCHES.items():
            figure = Figure(inches)
            plot_result(result, ax=figure.subplots())
            image = io.BytesIO()
            figure.savefig(image, format="png", dpi=170, metadata={"Software": None})
            pictures[screen] = base64.b64encode(image.getvalue()).decode()
    return pictures


def _typical_rows(result: Clustering) -> dict[int, int]:
    """The number and cluster of the rows nearest each cluster's median, with the fewest blanks."""
    features = result.features
    clusters = result.description.phrases
    n_shown = 3 if len(clusters) < 6 else 1
    n_blanks = features.values.isna().to_numpy().sum(axis=1)
    cluster_of: dict[int, int] = {}
    for cluster in clusters:
        members = np.flatnonzero(result.model.labels_ == cluster)[:MOST_ROWS_SEARCHED]
        X = result.model.X[members]
        distances = np.linalg.norm(X - np.median(X, axis=0), axis=1)
        ranked = members[np.lexsort((distances, n_blanks[members]))]
        cluster_of |= dict.fromkeys(features.values.index[ranked[:n_shown]], cluster)
    return cluster_of


def _suggested_rows(result: Clustering) -> dict[int, int]:
    """The number and cluster of the rows that are most worth labelling."""
    return result.added.iloc[:, -1].loc[result.suggest()].to_dict()


def _cells(result: Clustering, cluster_of: dict[int, int], asked: list[str]) -> pd.DataFrame:
    """The `asked` and the most telling cells of some rows, by (row number, cluster)."""
    features = result.features
    telling = dict.fromkeys([*result.description.typical, *features.values])
    unasked = [name for name in telling if name not in asked][:MOST_COLUMNS_OF_A_ROW]
    cells = features.table.cells.loc[list(cluster_of), asked + unasked].astype(object)
    for name in unasked:
        column = features.described[name]
        values = column.loc[cells.index]
        is_private = values.isin(private_values(column, len(column)))
        # A cell that was read as a blank may hold a remark.
        cells[name] = cells[name].mask(values.isna()).mask(is_private, WITHHELD)
    return cells.fillna("").set_axis(list(cluster_of.items()))
