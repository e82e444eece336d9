"""What scikit-learn's DBSCAN takes, TunedDBSCAN takes, with the same labels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.metrics import pairwise_distances

from swarmclust import TunedDBSCAN
from swarmclust.datasets import make_shape

pytestmark = pytest.mark.filterwarnings("ignore:.*clusters:UserWarning")
seeds, counts = st.integers(0, 10**6), st.sampled_from([None, 2, 3])


def table(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rng.integers(10, 80))
    return (rng.normal(size=(len(y), 2)) + 5 * y[:, None]).round(seed % 4), y, rng


def plain(model, **options):
    return DBSCAN(model.eps_, min_samples=model.min_samples_, **options)


@settings(max_examples=30)
@given(seeds, st.sampled_from(["auto", "nk", "nk+db", "nk+sil", "cd"]), st.integers(0, 1))
def test_whole_weights_equal_repeated_rows(seed, fitness, least):
    X, y, rng = table(seed)
    weights, options = rng.integers(least, 5, len(X)), {"fitness": fitness, "max_evaluations": 40}
    weighted = TunedDBSCAN(3, **options).fit(X, y, sample_weight=weights)
    repeated = TunedDBSCAN(3, **options).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(X))
    assert weighted.fitness_ == pytest.approx(repeated.fitness_)


@settings(max_examples=30)
@given(seeds, counts, st.sampled_from([1, 0.25]))
def test_weighted_labels_are_scikit_learns(seed, k, unit):
    X, _, rng = table(seed)
    weights = unit * rng.integers(1, 9, len(X))
    model = TunedDBSCAN(k).fit(X, sample_weight=weights)
    expected = plain(model, algorithm="kd_tree").fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    np.testing.assert_array_equal(model.components_, expected.components_)


@settings(max_examples=40)
@given(seeds, counts, st.sampled_from(["euclidean", "cityblock"]), st.booleans())
def test_precomputed_labels_are_scikit_learns(seed, k, metric, single):
    X = table(seed)[0]
    distances = pairwise_distances(X, metric=metric).astype(np.float32 if single else float)
    given = distances.copy()
    model = TunedDBSCAN(k, metric="precomputed").fit(distances)
    expected = plain(model, metric="precomputed").fit_predict(distances)
    np.testing.assert_array_equal(model.labels_, expected)
    np.testing.assert_array_equal(model.predict(distances), expected)
    np.testing.assert_array_equal(distances, given)


@pytest.mark.parametrize("assign_noise", [False, True])
def test_precomputed_distances_give_what_the_rows_do(assign_noise):
    X, new = np.split(make_shape("noisy_moons")[0], [500])
    weights = np.arange(500) % 3
    rows = TunedDBSCAN(assign_noise=assign_noise).fit(X, sample_weight=weights)
    matrix = TunedDBSCAN(metric="precomputed", assign_noise=assign_noise)
    matrix.fit(cdist(X, X), sample_weight=weights)
    np.testing.assert_array_equal(matrix.labels_, rows.labels_)
    np.testing.assert_array_equal(matrix.predict(cdist(new, X)), rows.predict(new))


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((3, 2)), "square"),
        ([[0, 1], [2, 0]], r"not symmetric: X\[0, 1\] is 1"),
        ([[0, -1], [-1, 0]], "non-negative"),
        ([[1, 0.5], [0.5, 1]], "diagonal.*similarities"),
        (csr_array(1 - np.eye(3)), "Sparse"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        TunedDBSCAN(metric="precomputed").fit(matrix)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [1, np.nan, 1], [0, 0, 0], list("abc")])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        TunedDBSCAN().fit(np.eye(3), sample_weight=weights)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("n_columns", [3, 40])
def test_eps_is_never_rounding_noise(n_columns, k, dtype):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    X = (rng.normal(size=(3, n_columns))[y] * rng.uniform(1, 9, (600, 1))).astype(dtype)
    model = TunedDBSCAN(k, metric="cosine").fit(X)
    assert model.eps_ > 0.01
    np.testing.assert_array_equal(model.labels_, y)
    np.testing.assert_array_equal(plain(model, metric="cosine").fit_predict(X), y)


def test_rounded_rows_give_the_same_groups_from_distances_as_from_coordinates():
    rng = np.random.default_rng(0)
    blobs = rng.normal(np.array([[0, 0], [10, 0], [3, 10]]).repeat(200, axis=0)).round()
    for X, count in (blobs, 3), (rng.poisson(5, (1000, 1)), 1):
        assert TunedDBSCAN().fit(X).n_clusters_ == count
        assert TunedDBSCAN(metric="precomputed").fit(cdist(X, X)).n_clusters_ == count


@pytest.mark.parametrize("as_shares", [False, True])
def test_weights_alone_can_make_groups(as_shares):
    X = np.random.default_rng(0).uniform(0, 10, (1500, 2))
    weights = 1 + np.round(199 * np.exp(-(cdist(X, [[2, 2], [8, 3], [5, 8]]).min(axis=1) ** 2)))
    model = TunedDBSCAN().fit(X, sample_weight=weights / (weights.sum() if as_shares else 1))
    assert model.n_clusters_ == 3 and len(set(model.labels_[weights > 100])) == 3


@pytest.mark.parametrize("fitness", ["nk+db", "nk+sil", "nk+dbcv", "cd"])
def test_a_fitness_that_counts_rows_refuses_fractions_of_them(fitness):
    X, y, _ = table(0)
    with pytest.raises(ValueError, match="sample_weight must be whole"):
        TunedDBSCAN(3, fitness=fitness).fit(X, y, sample_weight=1.5)
