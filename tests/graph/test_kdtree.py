"""The walks of the k-d tree, against all pairs of distances."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from swarmclust.graph.kdtree import TreeSearch

LAYOUTS = {
    "plain": lambda X: X,
    "grid": lambda X: np.unique((4 * X).round(), axis=0),
    "many scales": lambda X: np.exp(20 * X),
    "far apart": lambda X: X + 1e12 * (X[:, :1] > 0),
}
searches = st.builds(
    lambda seed, shape, layout: TreeSearch(
        LAYOUTS[layout](np.random.default_rng(seed).normal(size=shape))
    ),
    st.integers(0, 999),
    st.tuples(st.integers(2, 600), st.integers(1, 4)),
    st.sampled_from(list(LAYOUTS)),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(searches, st.integers(1, 80))
def test_the_nearest_points_come_in_order(search, count):
    queries = search.points[::-3] * 1.5
    distances = cdist(queries, search.points)
    found = search.nearest(queries, min(count, len(search.points)))
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :count], rtol=1e-14)
    listed = np.take_along_axis(distances, found.indices, axis=1)
    np.testing.assert_allclose(found.distances, listed, rtol=1e-14)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(searches, st.sampled_from([(1.0,), (1.0, 2.0, 50.0), (1.25, 1.5)]), st.floats(0, 1))
def test_a_core_distance_is_the_least_that_holds_enough_rows(search, weights, share):
    copies = np.random.default_rng(0).choice(weights, len(search.points))
    min_samples = max(1, int(share * copies.sum()))
    distances = cdist(search.points, search.points)
    is_enough = copies[distances.argsort()].cumsum(axis=1) >= min_samples
    expected = np.sort(distances).min(axis=1, where=is_enough, initial=np.inf)
    np.testing.assert_allclose(search.core_distances(copies, min_samples), expected, rtol=1e-14)
