"""Label: from a partition of the summary to labels for every row, and for new rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmclust.auto.judgement import Judgement
from swarmclust.auto.summary import Summary
from swarmclust.graph.metrics import search_among

WALK = 3  # Steps from neighbour to neighbour.
WIDEST = 0.99  # The quantile of a cluster's neighbourhoods that sets its reach.


def nearest_among(points: NDArray, queries: NDArray) -> tuple[NDArray, NDArray]:
    """The nearest point to each query, and the distance."""
    search = search_among(points)
    indices, distances = search.nearest(queries, 1)
    return search.order[indices[:, 0]], distances[:, 0]


def tidy(summary: Summary, labels: NDArray, rows: NDArray, least: int, assign: bool) -> NDArray:
    """Labels of the anchors, which stand for so many `rows`, with the largest cluster first.

    A cluster of fewer than `least` rows joins the one that it touches most, or else becomes noise.
    With `assign`, noise joins the nearest cluster.
    """
    indices, distances = summary.neighbours
    # A far group's rows list others too, once they run out of their own, but are not listed back.
    is_mutual = distances <= distances[indices, -1]
    tails, heads = summary.anchor_of[np.array([np.nonzero(is_mutual)[0], indices[is_mutual]])]
    while True:
        sizes = np.bincount(labels + 1, rows)[1:]
        small = np.flatnonzero((sizes > 0) & (sizes < least))
        if not len(small) or np.count_nonzero(sizes) == 1:
            break
        smallest = small[sizes[small].argmin()]
        touched = labels[heads[(labels[tails] == smallest) & (labels[heads] != smallest)]]
        host = np.bincount(touched[touched >= 0] + 1, minlength=1).argmax() - 1
        labels = np.where(labels == smallest, host, labels)
    if assign and (is_noise := labels < 0).any():
        nearest = nearest_among(summary.anchors[~is_noise], summary.anchors)[0]
        labels = labels[~is_noise][nearest]
    sizes = np.bincount(labels + 1, rows)[1:]
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels]


def standing(
    summary: Summary, judgement: Judgement, beliefs: NDArray, labels: NDArray
) -> tuple[NDArray, NDArray]:
    """For each anchor, the distance within which it lends its label to a row, and how sure that is.

    A label is sure if the believed candidates and the anchor's neighbours agree with it.
    """
    own, (near, distances) = labels[summary.anchor_of], summary.neighbours
    backing = np.zeros(len(own))
    for candidate in np.argsort(-beliefs)[:20]:
        # The share of its cluster in that candidate that has its label.
        other = judgement.labels[candidate].astype(np.int64) + 1
        cell = pd.factorize(other * (own.max() + 2) + own)[0]
        backing += beliefs[candidate] * np.bincount(cell)[cell] / np.bincount(other)[other]
    # A small cluster cannot fill a whole neighbourhood.
    is_counted = np.arange(near.shape[1]) < np.bincount(own + 1)[own + 1, None]
    is_own, staying = is_counted & (own[near] == own[:, None]), np.ones(len(own))
    for _ in range(WALK):
        staying = (staying[near] * is_own).sum(axis=1) / is_counted.sum(axis=1)
    radii = pd.Series((distances * is_counted).max(axis=1, initial=1e-300))
    usual, widest = (radii.groupby(own).transform("quantile", share) for share in (0.5, WIDEST))
    sure = backing.clip(max=1) * staying / np.hypot(1, radii / usual / 4) * (own >= 0)
    reach, sure = summary.at_anchors(np.array([summary.unit * np.maximum(radii, widest), sure]), 0)
    return reach, sure
