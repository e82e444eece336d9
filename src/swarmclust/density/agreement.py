"""`fitness="auto"`: the setting whose clusters best match the groups that `AutoCluster` finds.

The match is a step function of `eps`, so a sweep finds its exact optimum without labelling.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmclust._runtime import kernel
from swarmclust.auto import label
from swarmclust.auto.learned import believe
from swarmclust.auto.verdict import verdict_on
from swarmclust.density.fitness import Fitness, Terms
from swarmclust.density.index import MOST_MIN_SAMPLES
from swarmclust.density.steps import Steps
from swarmclust.graph.kdtree import TreeSearch
from swarmclust.graph.linkage import ClusterTree

STRAY_COST = 0.5  # Of a cluster that is no group, as a share of an average group's worth.
# Short of this agreement, a larger `min_samples` is tried: this share of a group, up to a limit.
CLOSE_ENOUGH = 0.98
COARSE_SHARE = 0.08
COARSEST = 4096
# A tree costs time in proportion to the points, so past this many there are fewer trees.
EVERY_TREE_UP_TO = 10_000
FEWEST_TREES = 6
MOST_TREES = 128  # Rows with copies can have far more values of `min_samples` than the usual 64.


@dataclass
class Agreement(Fitness):
    """With K, |k − K| less the agreement. Without, a cost for stray clusters less the agreement.

    The agreement is the mean Jaccard overlap of each group with the cluster that holds its peak. A
    cluster that holds several peaks goes to the largest group alone.

    `targets`, of shape (n_points,), is each point's group, numbered from the largest, or −1.
    `peaks`, of shape (n_groups,), is each group's densest point.
    """

    needs_labels = False

    def __post_init__(self) -> None:
        points = self.index.hierarchy.search.coordinates()
        scored, choice = believe(points, self.index.copies, self.target_clusters)
        self.targets, _ = label(scored, choice).of_rows()
        self.verdict = verdict_on(scored, choice.winner)
        sparseness = self.index.hierarchy.neighbours.distances[:, :16].sum(axis=1)
        densest = pd.Series(sparseness).groupby(self.targets).idxmin()
        self.peaks = np.array(densest.loc[0:])

    def thinned(self, values: list[int]) -> list[int]:
        """On large data a geometric ladder of `min_samples` will do, as near ones hardly differ."""
        affordable = MOST_MIN_SAMPLES * EVERY_TREE_UP_TO // len(self.targets)
        n_trees = max(FEWEST_TREES, min(MOST_TREES, affordable))
        if len(values) <= n_trees:
            return values
        ladder = np.geomspace(values[0], values[-1], n_trees).round()
        return [values[rung] for rung in np.unique(np.searchsorted(values, ladder))]

    def coarser(self, best: Terms) -> int | None:
        """A `min_samples` past the index's that is worth a try, given the best trial so far.

        With more rows, a fixed `min_samples` spans less, and so leaves more of them as noise.
        """
        index = self.index
        most = index.hierarchy.most
        group_sizes = np.bincount(self.targets + 1, index.copies)[1:]
        wanted = int(min(np.median(group_sizes) * COARSE_SHARE, COARSEST * index.typical_copies))
        is_limited = best["min_samples"] > most / 2 and -best["fitness"] < CLOSE_ENOUGH
        is_possible = wanted >= 2 * most and isinstance(index.hierarchy.search, TreeSearch)
        return wanted if is_limited and is_possible else None

    def step_terms(self, steps: Steps, min_samples: int) -> dict[str, NDArray]:
        tree = self.index.tree(min_samples)
        n_groups = len(self.peaks)
        # A node's owner is the first group whose peak it holds, or `n_groups` if it holds none.
        precedence = np.zeros(len(tree.parent))
        np.maximum.at(precedence, tree.basins.basin[self.peaks], n_groups - np.arange(n_groups))
        owner = n_groups - tree.highest(precedence).astype(np.intp)
        agreement, n_matched = _follow(tree, steps, tree.node_entered(), self.targets, owner)
        n_strays = steps.n_clusters - n_matched
        if self.target_clusters:
            cost = np.abs(steps.n_clusters - self.target_clusters)
        else:
            cost = STRAY_COST * n_strays / n_groups
        return {"agreement": agreement, "n_strays": n_strays, "fitness": cost - agreement}


@kernel()
def _follow(
    tree: ClusterTree, steps: Steps, entered: NDArray, groups: NDArray, owner: NDArray
) -> tuple[NDArray, NDArray]:
    """At each step, the agreement and how many groups have a cluster.

    Each point has a node that it `entered` and one of the `groups`, and each node has an `owner`.
    Merges and points are taken in by radius, and each changes the overlap of one node's owner.
    """
    parent, birth, entry = tree.parent, tree.birth, tree.basins.entry
    n_basins = len(tree.basins.peaks)
    root = len(parent) - 1
    sizes = np.bincount(groups + 1)[1:]
    worth = np.sqrt(sizes) / np.sqrt(sizes).sum()  # The square root lets small groups count.
    # For each node, the next ancestor that has another owner, or the root.
    handover = np.full(len(parent), root)
    for node in range(root - 1, -1, -1):
        above = parent[node]
        handover[node] = above if owner[above] != owner[node] else handover[above]

    held = np.zeros(len(parent))  # Each node's points so far,
    hits = np.zeros(len(parent))  # and those of them that are in its owner.
    credit = np.zeros(len(sizes) + 1)  # Each group's part of the `total`. The last is no group's.
    agreement = np.empty(len(steps.radii))
    matched = np.empty(len(steps.radii), np.int64)
    total = 0.0
    n_matched = n_entered = 0
    next_merge = n_basins
    for step, radius in enumerate(steps.radii):
        while True:
            if next_merge <= root and birth[next_merge] <= radius:
                node = next_merge
                next_merge += 1
                for child in tree.children[node - n_basins]:
                    held[node] += held[child]
                    if owner[child] == owner[node]:
                        hits[node] += hits[child]
                    else:  # The child's owner has lost its cluster to a larger group.
                        total -= credit[owner[child]]
                        n_matched -= credit[owner[child]] > 0
            elif n_entered < len(entry) and entry[steps.by_entry[n_entered]] <= radius:
                point = steps.by_entry[n_entered]
                n_entered += 1
                node = entered[point] + 0  # As 64 bits, like a merge's number.
                held[node] += 1
                # The point is a hit from the first ancestor on that its own group owns, if any.
                home = node
                while 0 <= groups[point] < owner[home] and home != root:
                    home = handover[home]
                hits[home] += owner[home] == groups[point]
            else:
                break
            group = owner[node]
            if group < len(sizes):
                union = held[node] + sizes[group] - hits[node]
                new_credit = worth[group] * hits[node] / union
                total += new_credit - credit[group]
                n_matched += int(new_credit > 0) - int(credit[group] > 0)
                credit[group] = new_credit
        agreement[step] = total
        matched[step] = n_matched
    return agreement, matched
