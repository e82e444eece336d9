"""The fitness `learned`, which any optimizer can search: it scores any partition of the rows.

The networks judge only candidates, by measures that are too slow for a search. So a partition is
scored by how well it agrees with the candidates that they believe in.
"""

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel
from swarmclust.auto.agreement import adjusted_rand_index
from swarmclust.auto.choice import Choice, choose
from swarmclust.auto.labelling import MOST_BACKERS
from swarmclust.auto.scoring import ScoredCandidates, score_candidates


def believe(
    points: NDArray, weights: NDArray, n_clusters: int | None
) -> tuple[ScoredCandidates, Choice]:
    """The scored candidates of weighted points, and the belief in each, given K if it is.

    Centres and DBSCAN keep the user's distance, so they aim at the groups that show under it.
    """
    wanted = [n_clusters] if n_clusters else []
    scored = score_candidates(points, weights=weights, wanted=wanted, views=["raw"])
    return scored, choose(scored.measures, scored.scores, n_clusters, scored.count_clusters())


class LearnedFitness:
    """One minus a partition's expected ARI with the most believed candidates.

    Call it with a label for each point, from −1. Noise is one more label, and a point counts as
    often as its weight says. A call takes time in proportion to the points.

    `partitions` has shape (n_believed, n_points), with noise as 0. `beliefs` add up to 1.
    """

    def __init__(self, points: NDArray, weights: NDArray, n_clusters: int | None = None) -> None:
        scored, choice = believe(points, weights, n_clusters)
        believed = np.argsort(-choice.beliefs, kind="stable")[:MOST_BACKERS]
        believed = believed[choice.beliefs[believed] > 0]
        self.beliefs = choice.beliefs[believed] / choice.beliefs[believed].sum()
        at_anchors = scored.summary.at_anchors(scored.labels[believed], -1).astype(np.int32)
        nearest, _ = scored.location_in(scored.views[0])
        # A piece is all the points that no believed partition parts. There are few, as a rule.
        pieces, piece_of_anchor = np.unique(at_anchors + 1, axis=1, return_inverse=True)
        self._pieces = np.ascontiguousarray(pieces)
        self._piece_of = piece_of_anchor[nearest]
        self._by_piece = np.argsort(self._piece_of, kind="stable")

        self._weights = np.array(weights, np.float64)
        # A row does not pair with itself, but its copies pair with each other.
        self._self_pairs = self._weights @ np.minimum(self._weights, 1)
        self._all_pairs = (self._weights.sum() ** 2 - self._self_pairs) or 1.0
        sizes = np.bincount(self._piece_of, self._weights, pieces.shape[1])
        self._theirs = np.array([self._share_together(labels, sizes) for labels in pieces])

    @property
    def partitions(self) -> NDArray:
        return self._pieces[:, self._piece_of]

    def __call__(self, labels: NDArray) -> float:
        labels, pieces, weights = _cross(labels + 1, self._piece_of, self._by_piece, self._weights)
        squares = _squared_cells(labels, pieces, weights, self._pieces)
        both = (squares - self._self_pairs) / self._all_pairs
        aris = adjusted_rand_index(both, self._share_together(labels, weights), self._theirs)
        return float(1 - self.beliefs @ aris)

    def _share_together(self, labels: NDArray, weights: NDArray) -> NDArray:
        """The share of pairs of rows that have the same label."""
        sizes = np.bincount(labels, weights)
        return (sizes @ sizes - self._self_pairs) / self._all_pairs


@kernel()
def _cross(
    labels: NDArray, piece_of: NDArray, by_piece: NDArray, weights: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """The label, the piece and the weight of each filled cell in their contingency table."""
    cell_labels, cell_pieces = np.empty((2, len(labels)), np.int32)
    cell_weights = np.empty(len(labels))
    latest_cell = np.full(labels.max() + 1, -1)  # Of each label.
    n_cells = 0
    for point in by_piece:
        label, piece = labels[point], piece_of[point]
        if latest_cell[label] < 0 or cell_pieces[latest_cell[label]] != piece:
            cell_labels[n_cells], cell_pieces[n_cells], cell_weights[n_cells] = label, piece, 0
            latest_cell[label] = n_cells
            n_cells += 1
        cell_weights[latest_cell[label]] += weights[point]
    return cell_labels[:n_cells], cell_pieces[:n_cells], cell_weights[:n_cells]


@kernel()
def _squared_cells(
    labels: NDArray, pieces: NDArray, weights: NDArray, partitions: NDArray
) -> NDArray:
    """For each partition of the pieces, the sum of the squares in its table with the labels."""
    sums = np.zeros(len(partitions))
    table = np.zeros((labels.max() + 1, partitions.max() + 1))
    for number, theirs in enumerate(partitions):
        for cell in range(len(labels)):
            table[labels[cell], theirs[pieces[cell]]] += weights[cell]
        for cell in range(len(labels)):
            place = labels[cell], theirs[pieces[cell]]
            sums[number] += table[place] ** 2
            table[place] = 0  # So that it counts once, and the table is empty for the next.
    return sums
