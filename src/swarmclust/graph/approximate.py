"""Nearest neighbours of many points in many columns, where an exact search is too slow."""

import numpy as np
from numpy.typing import NDArray

from swarmclust.graph.metrics import search_among
from swarmclust.graph.neighbours import in_spans

MOST_EXACT_POINTS, MOST_EXACT_COLUMNS = 10_000, 4  # Within either, the search is exact.
CELLS_PROBED = 4
QUERIES_PER_TASK = 4096


def likely_neighbours(points: NDArray, count: int) -> NDArray[np.int64]:
    """For each point, the numbers of `count` points that are nearest, or nearly so.

    A large search uses faiss's inverted file: a point meets only those in the k-means cells nearest
    to it. It runs in tasks of one thread each, so the number of threads changes nothing.
    """
    n_points, width = points.shape
    if n_points <= MOST_EXACT_POINTS or width <= MOST_EXACT_COLUMNS:
        search = search_among(points)
        found = search.order[search.nearest(search.points, count).indices]
        return found[np.argsort(search.order)]

    import faiss  # Slow to import, and most fits do without it.

    offsets = points - np.median(points[:: n_points // 1000], axis=0)
    unit = np.median(np.abs(offsets).max(axis=1))
    rough = (offsets / unit).clip(-1e15, 1e15).astype(np.float32)
    cells = faiss.IndexFlatL2(width)
    index = faiss.IndexIVFFlat(cells, width, int(np.sqrt(n_points) * 2))
    index.cp.niter, index.cp.min_points_per_centroid, index.nprobe = 4, 1, CELLS_PROBED
    threads = faiss.omp_get_max_threads()

    def nearest(span: slice) -> NDArray:
        faiss.omp_set_num_threads(1)  # The setting belongs to the calling thread.
        return index.search(rough[span], count)[1]

    try:
        faiss.omp_set_num_threads(1)
        index.train(rough[::4])
        index.add(rough)
        found = np.vstack(in_spans(nearest, n_points, QUERIES_PER_TASK, "neighbours"))
    finally:
        faiss.omp_set_num_threads(threads)
    return np.where(found < 0, found[:, :1], found)  # Cells with too few points leave blanks.
