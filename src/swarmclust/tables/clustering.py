"""From features to a result, which labels the table's rows and any later ones."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline

from swarmclust._checks import check_choice, check_count, check_number
from swarmclust.auto import AutoCluster
from swarmclust.tables import methods
from swarmclust.tables.messages import counted, listed, option, printable
from swarmclust.tables.preparing.features import ADDED_COLUMNS, Features
from swarmclust.tables.preparing.pipeline import fit_preparation
from swarmclust.tables.reading.table import Table, as_table, unique_names
from swarmclust.tables.reporting.profiles import Profiles, describe, percent

VERDICTS = {
    "clear groups": "Clear groups. Few rows lie near a border between them.",
    "overlapping groups": "Overlapping groups. A row of low confidence may belong to another one.",
    "none": "No groups. The evidence for any is too weak. To divide the rows anyway, give {k}.",
    "too few rows": "Too few rows to tell. There may be groups that more rows would show.",
    "imposed": "No natural groups. These clusters are only one way of dividing the rows.",
    "unconfirmed": "Unconfirmed groups. The default method divides the rows differently.",
    "no spots": "No groups at the radius that you gave. Try a larger one, or smaller clusters.",
    "as asked": "Clusters as asked. They follow from the radius or the number that you gave.",
}


@dataclass(frozen=True, repr=False)
class Model:
    """The preparation and the fitted estimator together, so that it takes raw rows."""

    features: Features
    preparation: Pipeline
    X: NDArray[np.float64]  # The usable rows as prepared, which the estimator was fitted on.
    estimator: methods.Estimator
    # The number of each of the estimator's clusters, or −1 if it is too small. Noise is last.
    renumbered: NDArray[np.int64]
    labels_: NDArray[np.int64]  # The cluster of each row of `X`.

    def predict(self, rows: Any) -> NDArray[np.int64]:
        """The clusters of raw rows, with −1 for noise and for a row that cannot be placed."""
        if isinstance(rows, np.ndarray | list):  # Its width says whether it has just the features.
            rows = pd.DataFrame(rows)
            names = {len(c): c for c in (self.features.values.columns, self.features.roles.index)}
            rows.columns = names.get(rows.shape[1], rows.columns)
        return self.label(rows)[0].iloc[:, -1].to_numpy(int, na_value=-1)

    def label(self, rows: Any) -> tuple[pd.DataFrame, list[str]]:
        """The three added columns for raw rows, and lines that say where new rows went."""
        table = as_table(rows, like=self.features.table)
        is_own = table is self.features.table
        values, notes = (self.features.values, []) if is_own else self.features.values_in(table)
        labels, confidence = np.empty(0, int), np.empty(0)
        if len(values):
            X = self.X if is_own else self.preparation.transform(values)
            labels, confidence = methods.labels_and_confidence(self.estimator, self.X, X)
        labels, known = self.renumbered[labels], values.notna().to_numpy().mean(axis=1)
        columns = (known < 1).astype(int), (confidence * known * (labels >= 0)).round(3), labels
        names = unique_names([*table.cells, *ADDED_COLUMNS])[-len(columns) :]
        added = pd.DataFrame(dict(zip(names, map(pd.array, columns), strict=True)), values.index)
        lines = [] if is_own else [*self._account(table, values, labels), *notes]
        return added.reindex(table.cells.index), lines

    def _account(self, table: Table, values: pd.DataFrame, labels: NDArray) -> list[str]:
        """How many new rows went where, and whether they are unlike the fitted rows."""
        n_noise, *sizes = np.bincount(labels + 1, minlength=self.labels_.max() + 2)
        went = listed([f"{size:,} to cluster {at}" for at, size in enumerate(sizes)], 40)
        line = f"{counted(len(table.cells), 'new row')} in {table.name}: {went}; {n_noise:,} to "
        line += f"noise (−1); {len(table.cells) - len(values):,} not clustered."

        old = self.features.values.select_dtypes(float)
        outside = (values[old.columns].lt(old.min()) | values[old.columns].gt(old.max())).sum()
        # A quarter of the rows, and more than chance gives to a few.
        many = len(values) / 4 + np.sqrt(len(values)) / 2
        signs = [f"{n:,} with {c} outside its old range" for c, n in outside.items() if n > many]
        if n_noise > many + len(values) * np.mean(self.labels_ < 0):
            signs.insert(0, f"{n_noise:,} near no cluster")
        warning = f"The new rows do not look like the training rows: {listed(signs, 4)}."
        return [line, f"{warning} Check their units."] if signs else [line]


@dataclass(frozen=True, repr=False)
class Clustering:
    """The result for a table."""

    features: Features
    model: Model
    verdict: str  # How far to trust the clusters: a key of `VERDICTS`.
    scaling: str  # What the preparation does.
    why: str  # How the method came to its answer.
    alternatives: pd.DataFrame  # The answers that were considered; number 0 is the default.
    alternative: int  # The one that was taken.
    cautions: list[str]  # Warnings given during the fit.

    @cached_property
    def added(self) -> pd.DataFrame:
        """For every row of the table: `has_blanks`, `confidence` and `cluster`, or NA."""
        return self.added_for(self.features.table)

    def added_for(self, table: Any) -> pd.DataFrame:
        """The same columns for other rows."""
        return self.model.label(table)[0]

    def summary_for(self, table: Any) -> str:
        """How many of these other rows went to each cluster, and whether they look out of place."""
        return printable(*self.model.label(table)[1])

    @property
    def labels(self) -> pd.Series:
        """For every row of the table: its cluster, −1 for noise, or NA if it was not clustered."""
        return self.predict(self.features.table)

    def predict(self, table: Any) -> pd.Series:
        """`labels` for other rows: a Table, DataFrame or file with the features' columns."""
        table = as_table(table, like=self.features.table)
        labels = (self.added if table is self.features.table else self.added_for(table)).iloc[:, -1]
        return labels if table.index is None else labels.set_axis(table.index)

    @property
    def agreement(self) -> float | None:
        """The adjusted Rand index against the label column, with noise as one more cluster."""
        truth, found = self.features.truth, self.added.iloc[:, -1]
        return None if truth is None else adjusted_rand_score(truth, found[truth.index])

    @cached_property
    def description(self) -> Profiles:
        return describe(self.features, self.model.labels_)

    def profiles(self) -> pd.DataFrame:
        """Each cluster's size and typical values, the columns that differ most coming first."""
        return pd.concat([self.description.sizes.rename("rows"), self.description.typical], axis=1)

    def overview(self) -> list[str]:
        """The verdict, the counts of clusters and rows, and anything to beware of."""
        labels, (blanks, _, name) = self.model.labels_, self.added
        counts = {
            "in no cluster (noise, −1)": np.sum(labels < 0),
            "clustered despite blanks": self.added[blanks].sum(),
            "not clustered": len(self.features.skipped),
        }
        notes = "".join(f"; {count:,} {text}" for text, count in counts.items() if count)
        lines = [VERDICTS[self.verdict].format(k=option("k")), *self._doubts()]
        lines += [f"Clusters: {labels.max() + 1:,}. Rows: {len(self.added):,}{notes}."]
        if self.agreement is not None:
            lines.append(f"Agreement with the labels (adjusted Rand index): {self.agreement:.2f}")
        if name != "cluster":
            lines.append(f"The table has a column 'cluster', so the new one is {name!r}.")
        return lines + self.cautions

    def _doubts(self) -> list[str]:
        """How sure `AutoCluster` is, and its close rival if it has one."""
        model = self.model.estimator
        if not isinstance(model, AutoCluster):
            return []
        line = f"The estimated chance of any groups is {percent(model.structure_)}."
        if model.n_clusters_ > 1:
            line = f"Expected agreement with the true groups, from 0 to 1: {model.confidence_:.2f}."
        if model.rival_ and not self.alternative:
            count = counted(self.alternatives["clusters"][model.rival_], "cluster")
            rival = option("alternative", model.rival_)
            line += f" This is uncertain. A close rival has {count}; see {rival}."
        if self.alternative:
            line += f" This is alternative {self.alternative}, not the method's own choice."
        return [line]

    def summary(self) -> str:
        """The verdict, and a sentence for each cluster."""
        shown = self.description.phrases
        lines = [f"Cluster {number}: {sentence}" for number, sentence in shown.items()]
        if more := len(self.description.sizes) - len(shown):
            lines.append(f"And {more:,} smaller clusters.")
        return printable(*self.overview(), *lines)


def cluster_features(
    features: Features,
    *,
    method: str = "auto",
    k: int | None = None,
    scaling: str = "auto",
    seed: int = 0,
    alternative: int | None = None,
    min_cluster_size: int | None = None,
    radius: float | None = None,
) -> Clustering:
    """Prepare the features and cluster them.

    Parameters
    ----------
    features : Features
    method : {"auto", "density", "centres"}
        `AutoCluster()`, `TunedDBSCAN()`, or `AutoCluster(method="centres")` with no noise.
    k : int, optional
        The number of clusters.
    scaling : {"auto", "range", "standard", "none"}
    seed : int
    alternative : int, optional
        A number from `alternatives` of the result with the same other arguments.
    min_cluster_size : int, optional
        The fewest rows that count as a cluster.
    radius : float, optional
        Find the crowded spots at this scale, by density. It is in metres for places, and
        otherwise in the features' units after scaling.
    """
    method = "centres" if method == "centers" else method
    check_choice(option("method"), method, ("auto", "density", "centres"))
    n_wanted = check_count(option("k"), 1 if k is None else k)
    least = 1 if min_cluster_size is None else min_cluster_size
    check_count(option("min_cluster_size"), least)
    if (n_rows := len(features.values)) < (needed := max(2, least * n_wanted)):
        remedy = f"Add rows, or lower {option('k')} or {option('min_cluster_size')}."
        raise ValueError(f"Usable rows: {n_rows}, where {needed} are needed. {remedy}")
    if radius is not None:
        if method == "centres":
            raise ValueError(f"Centres have no radius. Leave out {option('radius')}.")
        method, radius = "density", check_number(option("radius"), radius, 0, above=True)
    taken = check_count(option("alternative"), alternative or 0, 0)
    seed = check_count(option("seed"), seed, 0)

    preparation, scaled = fit_preparation(features.values, scaling, features.metric, features.knees)
    X = preparation.transform(features.values)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        if method == "density":
            answer = methods.by_density(X, features.metric, k, seed, taken, radius)
        else:
            answer = methods.by_auto(X, features.metric, k, seed, taken, method, min_cluster_size)
    estimator, verdict, why, others = answer
    cautions = dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning))

    kept = np.bincount(estimator.labels_ + 1)[1:] >= least
    renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
    if radius or k == 1:
        verdict = "as asked" if kept.any() or not radius else "no spots"
    elif verdict == "none" and kept.sum() > 1:
        verdict = "imposed"
    model = Model(features, preparation, X, estimator, renumbered, renumbered[estimator.labels_])
    others = others.rename(columns={"n_clusters": "clusters", "noise_share": "share of noise"})
    return Clustering(features, model, verdict, scaled, why, others, taken, list(cautions))
