"""Views: linear maps of the rows, each of which gives them another distance.

In real data one direction often dominates the Euclidean distance and says nothing of the groups,
such as an animal's size or a picture's brightness.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust._sampling import even_sample
from swarmclust.auto.summary import Summary
from swarmclust.graph.approximate import likely_neighbours

EVENED_AXES = 30  # Later ones are mostly noise, which this view would magnify.
STEPS = 5  # To an observation's nearest neighbours, which are likely to be of its own group.
RIDGE = 0.1  # Of the steps' mean variance. A round stretches no direction much over 3 times.
ROWS_PER_AXIS = 5  # With this few rows for each axis, the steps are mostly chance: the ridge is 1.
ROUNDS = 5  # Enough for generated factors that vary 40 times as much as a group does.
LOCAL_ROWS = 1000  # Enough for the scatter of 64 columns.
NEARLY_THE_SAME = 0.9  # Two views that share so many of the neighbours give the same candidates.


class View(NamedTuple):
    name: str  # "raw", or one of the `MAPS`.
    summary: Summary  # With the raw summary's anchors, and its observations in another order.
    places: NDArray  # (n_observations,): where each of the raw summary's observations is in it.

    def project(self, points: NDArray) -> NDArray:
        """Points in columns between which this view's distance is Euclidean."""
        if self.name == "raw":
            return points
        origin = self.summary.anchors[0]  # A far one would cost digits.
        return (points - origin) @ self.summary.directions

    def resembles(self, other: "View") -> bool:
        """Whether nearly all observations have the same neighbours in both."""
        ours = self._sampled_neighbours()
        theirs = other._sampled_neighbours()
        is_shared = (ours[:, :, None] == theirs[:, None]).any(axis=2)
        return bool(is_shared.mean() >= NEARLY_THE_SAME)

    def _sampled_neighbours(self) -> NDArray:
        sample = self.places[even_sample(len(self.places), 500)]
        return np.argsort(self.places)[self.summary.neighbours.indices[sample]]


def evened(summary: Summary) -> NDArray:
    """Half-way to whitening: each leading axis over the square root of its standard deviation."""
    return np.diag(summary.axes.std(axis=0) ** -0.5)[:, :EVENED_AXES]


def local(summary: Summary) -> NDArray:
    """Whitening by the steps between neighbours, as discriminant analysis whitens by classes.

    A dominant direction hides how long the steps along it are, since it chooses the neighbours. So
    each round finds them anew, in the view that the last round gave.
    """
    sample = summary.axes[even_sample(len(summary), LOCAL_ROWS)]
    n_rows, n_axes = sample.shape
    ridge = max(RIDGE, ROWS_PER_AXIS * n_axes / n_rows)
    matrix = np.eye(n_axes)
    for _ in range(ROUNDS):
        points = sample @ matrix
        near = likely_neighbours(points, min(STEPS + 1, n_rows))
        steps = np.vstack(points[near[:, 1:]] - points[:, None])
        variances, directions = np.linalg.eigh(steps.T @ steps)
        matrix = matrix @ directions / np.sqrt(variances / variances.mean() + ridge)
    return matrix


# Each gives a matrix of shape (n_axes, n_view_axes).
MAPS: dict[str, Callable[[Summary], NDArray]] = {"evened": evened, "local": local}
VIEWS = ("raw", *MAPS)
DESCRIPTIONS = {
    "evened": "plays down what varies most among all rows, such as overall size",
    "local": "plays down what varies even between similar rows",
}


def make_view(summary: Summary, name: str) -> View:
    if name == "raw":
        return View(name, summary, np.arange(len(summary)))
    return View(name, *summary.transformed(MAPS[name](summary)))
