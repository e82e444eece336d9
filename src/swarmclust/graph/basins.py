"""Basins, which shrink the spanning tree to the few edges that join density peaks.

At its core distance, a point that has a denser neighbour just joins that one's cluster. Such steps
end at a peak, and a basin is a peak with the points that lead to it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel
from swarmclust.graph.neighbours import Edges, Neighbours


class Basins(NamedTuple):
    core: NDArray[np.float64]  # Per point: its core distance,
    basin: NDArray[np.int32]  # its basin,
    entry: NDArray[np.float64]  # and the least radius at which a core point of that reaches it.
    peaks: NDArray[np.intp]  # Per basin: its densest point.


@kernel()
def listed_core_distances(neighbours: Neighbours, copies: NDArray, min_samples: int) -> NDArray:
    near, distances = neighbours.indices, neighbours.distances
    core = np.empty(len(near))
    for i in range(len(near)):
        count, slot = copies[near[i, 0]], 0
        while count < min_samples and slot + 1 < near.shape[1]:
            slot += 1
            count += copies[near[i, slot]]
        core[i] = distances[i, slot]
    return core


@kernel()
def find_basins(neighbours: Neighbours, core: NDArray) -> Basins:
    """Step from each point to the neighbour that reaches it first, which the lists must hold."""
    near, distances, n = neighbours.indices, neighbours.distances, len(core)
    uphill, basin, entry = np.empty(n, np.int32), np.full(n, -1, np.int32), np.empty(n)
    for i in range(n):
        step, lowest = np.int32(i), core[i]
        for slot in range(near.shape[1]):
            j, distance = near[i, slot], distances[i, slot]
            if distance > lowest:
                break
            reached = max(core[j], distance)
            # On a plateau the index decides, so that steps never go round in a circle.
            if reached < lowest or (reached == lowest and (core[j], j) < (core[step], step)):
                step, lowest = j, reached
        uphill[i], entry[i] = step, lowest
    peaks = np.flatnonzero(uphill == np.arange(n))
    for number, peak in enumerate(peaks):
        basin[peak] = number
    for i in range(n):
        j = np.int32(i)
        while basin[j] < 0:
            j = uphill[j]
        found, j = basin[j], np.int32(i)
        while basin[j] < 0:
            basin[j], j = found, uphill[j]
    return Basins(core, basin, entry, peaks)


@kernel()
def find_saddles(neighbours: Neighbours, basins: Basins, within: NDArray) -> Edges:
    """From each basin, the best edge into each other one among neighbours `within` a distance."""
    near, distances = neighbours.indices, neighbours.distances
    core, basin, n_basins = basins.core, basins.basin, len(basins.peaks)
    first, following = np.full(n_basins, -1), np.empty(len(near), np.int32)
    for i in range(len(near) - 1, -1, -1):
        following[i], first[basin[i]] = first[basin[i]], i
    lowest, saddles = np.full(n_basins, np.inf), np.empty((n_basins, 2), np.int32)
    touched = np.empty(n_basins, np.int32)
    tails, heads, lengths = [], [], []
    for own in range(n_basins):
        i, n_touched, lowest[own] = first[own], 0, -1.0
        while i >= 0:
            for slot in range(near.shape[1]):
                j, distance = near[i, slot], distances[i, slot]
                if distance > within[i]:
                    break
                other, reach = basin[j], max(distance, core[i], core[j])
                if reach < lowest[other]:
                    if lowest[other] == np.inf:
                        touched[n_touched] = other
                        n_touched += 1
                    lowest[other], saddles[other, 0], saddles[other, 1] = reach, i, slot
            i = following[i]
        for other in touched[:n_touched]:
            i, slot = saddles[other]
            tails.append(np.int32(i))
            heads.append(near[i, slot])
            lengths.append(distances[i, slot])
            lowest[other] = np.inf
        lowest[own] = np.inf
    return Edges(np.array(tails), np.array(heads), np.array(lengths))
