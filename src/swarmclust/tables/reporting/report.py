"""One HTML page that needs no other file. The template escapes everything that it is given."""

import base64
import io
from importlib.metadata import version
from importlib.resources import files

import jinja2
import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swarmclust.plots.style import COLOURS, use_style
from swarmclust.tables.clustering import Clustering
from swarmclust.tables.messages import listed, option
from swarmclust.tables.preparing.kinds import Kind
from swarmclust.tables.reporting.picture import is_projected, plot_result
from swarmclust.tables.reporting.profiles import percent, readable
from swarmclust.tables.reporting.recipe import recipe

MOST_COLUMNS_OF_A_ROW = 8
# A picture for each kind of screen, so that its text is about as large as the page's.
PICTURE_INCHES = {"wide": (8.5, 5.4), "narrow": (3.7, 4.0)}


def _pictures(result: Clustering) -> dict[str, str]:
    pictures = {}
    with mpl.rc_context():
        use_style()
        mpl.rcParams.update({"font.size": 10, "text.usetex": False})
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
