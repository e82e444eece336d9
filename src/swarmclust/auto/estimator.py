"""`AutoCluster`."""

import copy
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from swarmclust._checks import all_or_nothing, check_choice, check_count, check_flag, check_seed
from swarmclust._runtime import progress
from swarmclust.auto.candidates import FAMILIES
from swarmclust.auto.explain import explanation
from swarmclust.auto.judgement import judge
from swarmclust.auto.labelling import nearest_among, standing, tidy
from swarmclust.auto.space import Space, check_input
from swarmclust.auto.summary import summarise
from swarmclust.graph.metrics import distinct_rows
from swarmclust.graph.neighbours import one_blas_thread

OTHER_METHOD = {"density": "centres", "centres": "density"}
MOST_CLUSTERS = 1000
SAME, CLOSE = 0.9, 1 / 3  # A rival has a lower ARI with the choice. It is close with this backing.
RESAMPLED_SHARE = 0.8


@dataclass(eq=False, repr=False)
class AutoCluster(ClusterMixin, BaseEstimator):
    """Builds many clusterings, and lets a learned fitness choose one, or say that none is real.

    Parameters
    ----------
    n_clusters : int, optional
        Found if not given. At most 1,000.
    method : {"auto", "density", "centres"}
        Choose only among the candidates from neighbours and density, or from centres.
    metric : {"euclidean", "cosine", "haversine"}
        "haversine" takes latitude and longitude in radians. Columns are never rescaled.
    min_cluster_size : int, optional
        A cluster of fewer rows joins the one it touches, or is noise if it touches none.
    assign_noise : bool
        Give every row a cluster, in `labels_` and in `predict`.
    random_state : int, numpy Generator or RandomState, optional
        None is the same as 0, so a fit is repeatable by default.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The largest cluster is 0, and noise is −1.
    n_clusters_ : int
    method_ : {"density", "centres", "one lump"}
    verdict_ : {"clear groups", "overlapping groups", "none", "too few rows"}
    confidence_ : float
        The adjusted Rand index that the fitness expects between `labels_` and the true groups.
    structure_ : float
        Its belief, from 0 to 1, that the rows hold more than one group.
    rival_ : int or None
        The row of `alternatives_` that is nearly as likely as the choice, if there is one.
    probabilities_ : ndarray of shape (n_rows,)
        From 0 to 1, higher for a surer label. A ranking, not a calibrated chance.
    density_ : TunedDBSCAN
        Of the same dense rows. It is fitted when it is first asked for.
    """

    n_clusters: int | None = None
    _: KW_ONLY
    method: str = "auto"
    metric: str = "euclidean"
    min_cluster_size: int | None = None
    assign_noise: bool = False
    random_state: Any = None

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster the rows of an array, a DataFrame or a sparse matrix. `y` is ignored."""
        rows = check_input(X, self, reset=True)
        self._check_options(rows.shape[0])
        self._cluster(rows, np.ones(rows.shape[0]))
        if (wanted := self.n_clusters) not in (None, self.n_clusters_):
            message = f"Only {self.n_clusters_} clusters were found, not the {wanted} asked for."
            warnings.warn(message, UserWarning, stacklevel=3)
        return self

    @one_blas_thread
    def _cluster(self, rows: Any, weights: NDArray) -> Self:
        """The fit itself, which `TunedDBSCAN` also calls with its weighted points."""
        self._seed = int(check_seed(self.random_state).integers(2**31)) if self.random_state else 0
        self._rows, self._space = rows, Space(rows, self.metric)
        self.__dict__.pop("density_", None)
        points = self._space.points(rows)
        if not (is_placed := ~np.isnan(points[:, 0])).any():
            raise ValueError("Every row of X is all zeros, so there is nothing to cluster.")

        wanted, least = int(self.n_clusters or 0), self.min_cluster_size or 1
        summary = summarise(points[is_placed], weights[is_placed], self._seed, 10 * wanted)
        # Clusters that are too small do not count, so a few more may be needed.
        tried = range(wanted, wanted + (3 if self.min_cluster_size else 1)) if wanted else ()
        self._summary, self._judgement = summary, (judgement := judge(summary, tuple(tried)))
        self._nearest = self._locate(points)
        self._n_rows = np.bincount(self._nearest[0], minlength=len(summary.anchors))

        candidates = summary.at_anchors(judgement.labels, -1)
        sizes = (np.bincount(labels + 1, self._n_rows)[1:] for labels in candidates)
        self._counts = np.array([np.sum(these >= least) for these in sizes])
        choice = judgement.choose(self._counts, wanted, self._is_by(self.method))
        return self._adopt(*choice)

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The label of the nearest summarised row, or −1 if that is far, unless `assign_noise`."""
        return self.predict_with_probabilities(X)[0]

    @one_blas_thread
    def predict_with_probabilities(self, X: ArrayLike) -> tuple[NDArray, NDArray]:
        """`predict`, and how sure each label is, on the scale of `probabilities_`."""
        check_is_fitted(self, "labels_")
        return self._label(*self._locate(self._space.points(check_input(X, self, reset=False))))

    def explain(self) -> str:
        """The verdict, the chosen candidate, its nearest rival and what decided between them."""
        check_is_fitted(self, "labels_")
        rivalry = self._listed["chosen"], self._nearest_rival, self.rival_ is not None
        return explanation(self.labels_, self.verdict_, self._judgement, *rivalry)

    @property
    def alternatives_(self) -> pd.DataFrame:
        """The chosen answer, and the best coarser one, finer one, and one by the other method.

        `agreement` is the adjusted Rand index with the choice, and `score` is its `confidence_`.
        """
        check_is_fitted(self, "labels_")
        agreement, rows = self._judgement.agreement[self._listed["chosen"]], []
        for position, (kind, candidate) in enumerate(self._listed.items()):
            model = self.alternative(position)
            row = kind, model.method_, model.n_clusters_, np.mean(model.labels_ < 0)
            rows.append((*row, agreement[candidate], model.confidence_, model.labels_))
        columns = ["kind", "method", "n_clusters", "noise_share", "agreement", "score", "labels"]
        return pd.DataFrame(rows, columns=columns)

    def alternative(self, position: int) -> Self:
        """A fitted copy whose answer is that row of `alternatives_`."""
        check_is_fitted(self, "labels_")
        if check_count("position", position, 0) > (last := len(self._listed) - 1):
            raise ValueError(f"There is no alternative {position}. The last is {last}.")
        other, (kind, candidate) = copy.copy(self), list(self._listed.items())[position]
        if position:
            count = int(self._counts[candidate])
            method = OTHER_METHOD[self.method_] if kind == "other method" else self.method
            other.set_params(n_clusters=count, method=method)
            other._adopt(candidate, self._judgement.choose(self._counts, count)[1])
        return other

    def stability(self, n_resamples: int = 10) -> pd.DataFrame:
        """Each cluster's size, and its mean Jaccard overlap with its best match in refits.

        Each refit is to a random 80% of the distinct rows, so this costs about `n_resamples` fits.
        """
        check_is_fitted(self, "labels_")
        points, rng, overlaps = self._space.points(self._rows), check_seed(self._seed), []
        first_rows, point_of_row = distinct_rows(points)
        least = self.min_cluster_size and max(1, int(RESAMPLED_SHARE * self.min_cluster_size))
        model = clone(self).set_params(metric="euclidean", min_cluster_size=least, random_state=rng)
        for _ in progress(range(check_count("n_resamples", n_resamples)), label="resamples"):
            is_kept = rng.permutation(len(first_rows)) < RESAMPLED_SHARE * len(first_rows)
            kept = np.flatnonzero(is_kept[point_of_row] & ~np.isnan(points[:, 0]))
            model._cluster(points[kept], np.ones(len(kept)))
            overlaps.append(_best_overlaps(self.labels_[kept], model.labels_))
        sizes = pd.Series(np.bincount(self.labels_ + 1)[1:]).rename_axis("cluster")
        return sizes.to_frame("size").assign(stability=pd.concat(overlaps, axis=1).mean(axis=1))

    def __getattr__(self, name: str) -> Any:
        """`density_` is no property, because showing a model in a notebook evaluates those."""
        if name != "density_" or not isinstance(vars(self).get("_rows"), np.ndarray):
            advice = " It needs a fit to dense rows." * (name == "density_")
            raise AttributeError(f"'AutoCluster' object has no attribute {name!r}.{advice}")
        from swarmclust import TunedDBSCAN  # It imports this folder in turn.

        self.density_ = TunedDBSCAN(self.n_clusters, metric=self.metric).fit(self._rows)
        return self.density_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_options(self, n_rows: int) -> None:
        check_choice("method", self.method, ("auto", *OTHER_METHOD))
        check_choice("metric", self.metric, ("euclidean", "cosine", "haversine"))
        check_flag("assign_noise", self.assign_noise)
        given = {"n_clusters": self.n_clusters, "min_cluster_size": self.min_cluster_size}
        count, least = (1 if n is None else check_count(name, n) for name, n in given.items())
        if count > MOST_CLUSTERS:
            raise ValueError(f"n_clusters is past the limit of {MOST_CLUSTERS:,}. Use SwarmKMeans.")
        if count * least > n_rows:
            raise ValueError(
                f"n_clusters={self.n_clusters} with min_cluster_size={self.min_cluster_size} needs "
                f"{count * least} rows, and X has fewer (n_samples={n_rows})."
            )

    def _is_by(self, method: str) -> NDArray[np.bool_]:
        families = [method in ("auto", kind) for kind in FAMILIES.values()]
        return self._judgement.found_by[:, families].any(axis=1) | (self._counts == 1)

    def _adopt(self, winner: int, beliefs: NDArray) -> Self:
        """Make a candidate the answer."""
        summary, judgement, least = self._summary, self._judgement, self.min_cluster_size or 1
        labels = summary.at_anchors(judgement.labels[winner], -1)
        self._labels = labels = tidy(summary, labels, self._n_rows, least, self.assign_noise)
        self._reaches, self._sureness = standing(summary, judgement, beliefs, labels)
        self.labels_, self.probabilities_ = self._label(*self._nearest)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.structure_, self.confidence_ = judgement.structure, judgement.expected_ari[winner]
        self.verdict_ = judgement.verdict(winner, len(self.labels_))
        is_density = self.method != "centres" and self._is_by("density")[winner]
        method = "density" if is_density else "centres"
        self.method_ = method if self.n_clusters_ > 1 else "one lump"
        self._list_alternatives(winner, method, beliefs)
        return self

    def _list_alternatives(self, winner: int, method: str, beliefs: NDArray) -> None:
        judgement, counts = self._judgement, self._counts
        differs, has_as_many = judgement.agreement[winner] < SAME, counts == counts[winner]
        kinds = {
            "coarser": (counts < counts[winner]) & (counts > 0),
            "finer": counts > counts[winner],
            "other method": self._is_by(OTHER_METHOD[method]) & has_as_many & (counts > 1),
        }
        self._listed = {"chosen": winner}
        for kind, is_of_kind in kinds.items():
            if len(among := np.flatnonzero(is_of_kind)):
                # One that differs from the choice comes before one that is a trifle from it.
                is_news = differs[among] | (kind == "other method")
                self._listed[kind] = among[np.lexsort((judgement.scores[among], is_news))[-1]]
        # A rival's backing is the belief in candidates that are nearer to it than to the winner.
        listed = np.array([*self._listed.values()])
        beliefs = beliefs if self.n_clusters else softmax(judgement.scores)
        backing = (judgement.agreement[listed] > judgement.agreement[winner]) @ beliefs
        position = int(np.argmax(np.where(differs[listed], backing, -1)))
        self._nearest_rival = listed[position]
        self.rival_ = position if backing[position] >= CLOSE else None

    def _locate(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Each point's nearest anchor, and the distance, which is NaN for one that has no place."""
        nearest, distances = nearest_among(self._summary.anchors, np.nan_to_num(points))
        return nearest, np.where(np.isnan(points[:, 0]), np.nan, distances)

    def _label(self, nearest: NDArray, distances: NDArray) -> tuple[NDArray, NDArray]:
        is_near = distances <= self._reaches[nearest]
        labels = np.where(is_near | self.assign_noise, self._labels[nearest], -1)
        return labels, self._sureness[nearest] * is_near


def _best_overlaps(labels: NDArray, again: NDArray) -> pd.Series:
    """For each cluster present in `labels`, its highest Jaccard index with a cluster of `again`."""
    shared = contingency_matrix(labels, again)
    jaccard = shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    return pd.Series((jaccard * (np.unique(again) >= 0)).max(axis=1), np.unique(labels))
