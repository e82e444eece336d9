"""From rows to scored candidates: the part of a fit that all users of the learned fitness share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust.auto import fitness
from swarmclust.auto.candidates import QUICK, THOROUGH, Effort, Families, counts_around
from swarmclust.auto.choice import choose
from swarmclust.auto.clusters import Clusters
from swarmclust.auto.measures import Measures, measure
from swarmclust.auto.pooling import Judged, pooled
from swarmclust.auto.space import Space, fit_space
from swarmclust.auto.summary import Summary, summarise
from swarmclust.auto.views import VIEWS, View, make_view
from swarmclust.graph.metrics import search_among
from swarmclust.graph.neighbours import one_blas_thread

OBSERVATIONS_PER_CLUSTER = 10  # The summary grows to give a wanted number of clusters this many.
SETTLED = 0.9  # If the raw view's answer has this expected ARI, no other view could add much.
PLAUSIBLE = 0.95  # Later views stop at this quantile of the first one's belief over K.


class Location(NamedTuple):
    """Where rows lie among the summary's anchors. Both fields are (n_rows,)."""

    nearest: NDArray
    distances: NDArray  # NaN for a row that has no place, such as a text without a known word.


@dataclass(frozen=True, repr=False, eq=False)
class ScoredCandidates:
    """Many partitions of some rows, with what the learned fitness says of each. None is chosen yet.

    Candidate 0 is the single cluster. The arrays are read-only, so any number of answers can share
    them.
    """

    space: Space  # Turns rows into points.
    points: NDArray  # (n_rows, n_columns), with NaN for a row that has no place.
    views: tuple[View, ...]
    labels: NDArray  # (n_candidates, n_observations), with −1 for noise.
    view_of: NDArray  # (n_candidates,): the place in `views` of the one that each comes from.
    measures: Measures
    scores: fitness.Scores
    _locations: dict[str, Location] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for array in (self.points, self.labels, self.view_of, *self.measures, *self.scores):
            array.flags.writeable = False

    @property
    def summary(self) -> Summary:
        """The sample that stands for all the points, as the first view sees it."""
        return self.views[0].summary

    def view_for(self, candidate: int) -> View:
        return self.views[self.view_of[candidate]]

    def location_in(self, view: View) -> Location:
        """Where the rows lie. On large data this is the slowest step, so it is done on demand."""
        if view.name not in self._locations:
            self._locations[view.name] = locate(self.points, view)
        return self._locations[view.name]

    def rows_per_anchor(self, view: View) -> NDArray:
        return np.bincount(self.location_in(view).nearest, minlength=len(view.summary.anchors))

    def count_clusters(self, min_cluster_size: int = 1) -> NDArray:
        """For each candidate, how many of its clusters have at least so many rows."""
        counts = []
        for candidate, labels in enumerate(self.summary.at_anchors(self.labels, -1)):
            # An anchor is itself a row, so without a least size the other rows need no search.
            rows = self.rows_per_anchor(self.view_for(candidate)) if min_cluster_size > 1 else None
            counts.append(np.sum(np.bincount(labels + 1, rows)[1:] >= min_cluster_size))
        return np.array(counts)


@one_blas_thread
def score_candidates(
    rows: Any,
    *,
    metric: str = "euclidean",
    weights: NDArray | None = None,
    wanted: Collection[int] = (),
    views: Sequence[str] = VIEWS,
    refine: bool = True,
    seed: int = 0,
) -> ScoredCandidates:
    """Summarise the rows, partition the summary in many ways, and measure and score each way.

    Parameters
    ----------
    rows : ndarray or CSR matrix of shape (n_rows, n_columns)
        Finite floats. They are not checked here.
    metric : {"euclidean", "cosine", "haversine"}
    weights : ndarray of shape (n_rows,), optional
        How many times each row counts.
    wanted : collection of int
        Numbers of clusters to try beside the usual ones.
    views : sequence of {"raw", "evened", "local"}
        The distances to try. A view is passed over if it is nearly an earlier one, and all later
        ones are if the first has a sure answer. Places on the Earth have only the raw view.
    refine : bool
        If none is wanted, whether to try further numbers near the one that scores best. The
        training does not, so that its examples do not depend on earlier weights.
    seed : int
        Of the summary.
    """
    space = fit_space(rows, metric)
    points = space.points(rows)
    is_placed = ~np.isnan(points[:, 0])
    if not is_placed.any():
        raise ValueError("Every row of X is all zeros, so there is nothing to cluster.")
    weights = np.ones(len(points)) if weights is None else weights
    size = OBSERVATIONS_PER_CLUSTER * min(wanted, default=0)
    summary = summarise(points[is_placed], weights[is_placed], seed, size)

    seen = [make_view(summary, views[0])]
    first = _judge(seen, 0, wanted, THOROUGH, refine)
    best = choose(first.measures, first.scores).winner
    is_settled = best > 0 and first.scores.expected_ari[best] >= SETTLED
    for name in () if is_settled or metric == "haversine" else views[1:]:
        view = make_view(summary, name)
        if not any(map(view.resembles, seen)):
            seen.append(view)

    effort = QUICK._replace(highest_rung=max(QUICK.highest_rung, _most_plausible(first)))
    later = [_judge(seen, number, wanted, effort, refine) for number in range(1, len(seen))]
    return ScoredCandidates(space, points, tuple(seen), *pooled([first, *later]))


def _most_plausible(judged: Judged) -> int:
    """The highest number of clusters that the fitness believes in, if there are groups at all."""
    counts, beliefs = judged.measures.counts, judged.scores.beliefs
    share = beliefs[0] + PLAUSIBLE * judged.scores.structure
    return int(np.quantile(counts, share, weights=beliefs, method="inverted_cdf"))


def _judge(
    views: list[View], number: int, wanted: Collection[int], effort: Effort, refine: bool
) -> Judged:
    """Candidates, measures and fitness in one of the views. The labels are in the first's order."""
    view = views[number]
    places = view.places[np.argsort(views[0].places)]
    families = Families(view.summary, wanted, effort)

    def judged_with(counts: list[int]) -> Judged:
        pool = families.pool(counts)
        measures = measure(Clusters(view.summary, pool))
        scores = fitness.score(measures, fitness.shipped_weights())
        view_of = np.full(len(pool.labels), number)
        return Judged(pool.labels[:, places], view_of, measures, scores)

    judged = judged_with(families.counts())
    if wanted or not refine:
        return judged
    best = choose(judged.measures, judged.scores).winner
    between_rungs = counts_around(judged.measures.counts[best])
    return judged_with(between_rungs) if between_rungs else judged


@one_blas_thread
def locate(points: NDArray, view: View) -> Location:
    """Each point's nearest anchor, by the view's distance."""
    return nearest_among(view.project(view.summary.anchors), view.project(points))


def nearest_among(anchors: NDArray, points: NDArray) -> Location:
    search = search_among(anchors)
    indices, distances = search.nearest(np.nan_to_num(points), 1)
    distances[np.isnan(points[:, 0])] = np.nan
    return Location(search.order[indices[:, 0]], distances[:, 0])
