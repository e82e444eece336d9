"""The metrics, each recast as Euclidean distance between points, so that one search serves all."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from swarmclust._checks import check_choice
from swarmclust.graph.kdtree import TreeSearch
from swarmclust.graph.matrix import MatrixSearch, check_distances
from swarmclust.graph.neighbours import NeighbourSearch
from swarmclust.graph.products import ProductSearch


@dataclass(frozen=True)
class Metric:
    """How rows become points, and how the metric's distances become Euclidean ones and back."""

    rounding: float  # How far the rounding of the input can move a distance, in the metric's unit.
    scale: float = 1.0  # A power of two, so exact. It keeps tiny units from underflowing.

    name: ClassVar[str]

    @classmethod
    def fitted(cls, X: NDArray) -> Self:
        """The metric with the rounding and scale of these rows."""
        return cls(4 * float(np.finfo(X.dtype).eps))

    def points(self, X: NDArray) -> NDArray[np.float64]:
        """A point for each row, equal rows included."""
        return np.multiply(X, self.scale, dtype=np.float64, order="C")  # Rows are taken whole.

    def distinct(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """The first row of each distinct point, and each row's point."""
        return distinct_rows(points)

    def search(self, points: NDArray, rows: NDArray) -> NeighbourSearch:
        """A search among `points[rows]`."""
        return search_among(points.take(rows, axis=0))

    def to_euclidean(self, distance: Any) -> Any:
        return distance * self.scale

    def from_euclidean(self, distance: Any) -> Any:
        return distance / self.scale

    def picture(self, points: NDArray) -> NDArray[np.float64]:
        """Points as they are best drawn."""
        return points / self.scale


class Euclidean(Metric):
    """Points are the rows, scaled up if they are tiny."""

    name = "euclidean"

    @classmethod
    def fitted(cls, X: NDArray) -> Self:
        # A column at a time, which is quicker than `axis=0` when there are few.
        low, high = np.array([(column.min(), column.max()) for column in X.T], float).T
        varying = low < high
        largest = np.maximum(-low, high)[varying].max(initial=0.0)
        _, exponent = np.frexp(largest)
        scale = np.ldexp(1.0, np.clip(-exponent, 0, 500))  # Its square must stay finite.
        # The median, so that a far outlier does not blur everything else.
        magnitude = np.median(np.abs(X[:, varying]).max(axis=1, initial=0.0))
        rounding = super().fitted(X).rounding * float(magnitude) * np.sqrt(varying.sum())
        return cls(float(rounding), float(scale))


class Cosine(Metric):
    """Points are unit vectors."""

    name = "cosine"

    def points(self, X: NDArray) -> NDArray[np.float64]:
        largest = np.abs(X).max(axis=1, keepdims=True)
        if not largest.all():
            raise ValueError(
                f"Row {largest.argmin()} is all zeros, and a zero row has no direction for "
                "metric='cosine'. Drop such rows."
            )
        points = np.divide(X, largest, dtype=np.float64)
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def to_euclidean(self, distance: Any) -> Any:
        return np.where(distance < 2, np.sqrt(2 * distance), np.inf)[()]

    def from_euclidean(self, distance: Any) -> Any:
        return distance * distance / 2


class Haversine(Metric):
    """Points lie on the unit sphere."""

    name = "haversine"

    def points(self, X: NDArray) -> NDArray[np.float64]:
        advice = (
            "metric='haversine' takes two columns in radians, in the order latitude, longitude. "
            "Convert degrees with np.radians, and check the column order."
        )
        if X.shape[1] != 2:
            raise ValueError(f"X has {X.shape[1]} columns, but {advice}")
        north, east = X.astype(np.float64).T
        slack = 1e-6  # π in float32 is a little over π.
        past_a_pole = np.abs(north) > np.pi / 2 + slack
        past_a_turn = np.abs(east - np.pi / 2) > 1.5 * np.pi + slack  # −π to π, or 0 to 2π.
        outside = past_a_pole | past_a_turn
        if outside.any():
            row = outside.argmax()
            raise ValueError(f"Row {row} is out of range: {X[row].tolist()}. {advice}")
        ring = np.cos(north)
        return np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])

    def to_euclidean(self, distance: Any) -> Any:
        chord = 2 * np.sin(np.minimum(distance, np.pi) / 2)
        return np.where(distance < np.pi, chord, np.inf)[()]

    def from_euclidean(self, distance: Any) -> Any:
        angle = 2 * np.arcsin(np.minimum(distance / 2, 1))
        return np.where(np.isinf(distance), np.inf, angle)[()]

    def picture(self, points: NDArray) -> NDArray[np.float64]:
        """Longitude and latitude, in degrees."""
        x, y, z = points.T
        return np.degrees(np.column_stack([np.arctan2(y, x), np.arcsin(z)]))


class Precomputed(Metric):
    """A point is its row of the matrix: its distance to every row."""

    name = "precomputed"

    @classmethod
    def fitted(cls, X: NDArray) -> Self:
        return cls(check_distances(X))

    def points(self, X: NDArray) -> NDArray[np.float64]:
        if X.min() < 0:
            row, column = np.unravel_index(X.argmin(), X.shape)
            raise ValueError(
                f"Negative values in data: X[{row}, {column}] is {X.min():g}, but "
                "metric='precomputed' takes distances, which are non-negative."
            )
        return X.astype(np.float64, copy=False)

    def distinct(self, points: NDArray) -> tuple[NDArray, NDArray]:
        # Sorting whole rows would cost more than the rest of a fit. Equal rows are 0 apart.
        firsts = []
        for row, point in enumerate(points):
            nearest = point.argmin()
            firsts.append(nearest if np.array_equal(point, points[nearest]) else row)
        return np.unique(firsts, return_inverse=True)

    def search(self, points: NDArray, rows: NDArray) -> NeighbourSearch:
        return MatrixSearch(points[rows], rows)


METRICS = {kind.name: kind for kind in (Euclidean, Cosine, Haversine, Precomputed)}


def fit_metric(name: str, X: NDArray) -> Metric:
    """The metric of this name, fitted to the rows."""
    return METRICS[check_choice("metric", name, METRICS)].fitted(X)


def suits_tree(n_points: int, n_columns: int) -> bool:
    """A tree prunes well only while there are many more points than its 2^d orthants."""
    return bool(n_columns <= max(4, np.log2(n_points) - 5))


def search_among(points: NDArray[np.float64]) -> NeighbourSearch:
    """The quicker of the two exact searches for points of this shape."""
    return TreeSearch(points) if suits_tree(*points.shape) else ProductSearch(points)


def distinct_rows(X: NDArray) -> tuple[NDArray, NDArray]:
    """np.unique(X, axis=0)'s index and inverse, several times faster.

    The distinct rows come sorted, so nothing built on them depends on the order of X.
    """
    # Sort by the first column. Only the rows that tie there need the others.
    order = np.argsort(X[:, 0])
    repeats = np.flatnonzero(np.diff(X[order, 0]) == 0)
    tied = np.union1d(repeats, repeats + 1)
    tied_rows = order[tied]
    keys = (tied_rows, *X[tied_rows].T[::-1])  # The last key counts most.
    order[tied] = tied_rows[np.lexsort(keys)]

    is_new = np.ones(len(X), bool)
    is_new[repeats + 1] = (X[order[repeats]] != X[order[repeats + 1]]).any(axis=1)
    inverse = np.empty(len(X), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return order[is_new], inverse
