"""The steps of the learned fitness, each against an independent computation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from studies.training.examples import probe

from swarmclust.auto import fitness, measures, mixture, repeats
from swarmclust.auto.candidates import THOROUGH, Families
from swarmclust.auto.clusters import Clusters
from swarmclust.auto.communities import communities
from swarmclust.auto.mixture import quadratic_terms, t_mixture
from swarmclust.auto.summary import summarise
from swarmclust.graph import approximate
from swarmclust.graph.matrix import MatrixSearch

X, Y = make_blobs(300, 3, centers=4, cluster_std=1.5, random_state=0)


@pytest.fixture(scope="module")
def clusters():
    summary = summarise(X, np.ones(len(X)), 0)
    families = Families(summary, (), THOROUGH)
    return Clusters(summary, families.pool(families.counts()))


def test_the_weights_still_fit_the_measures():
    """If this fails, the measures or the candidates have changed. Retrain with notebook 11."""
    weights = fitness.shipped_weights()
    assert weights["names"].tolist() == measures.NAMES + measures.CONTEXT
    np.testing.assert_allclose(probe(), weights["probe"], atol=0.03)
    assert (Path(fitness.__file__).parent / "weights.npz").stat().st_size < 300_000


def test_agreement_is_the_adjusted_rand_index(clusters):
    labels = clusters.pool.labels[::9]
    expected = [[ari(a, b) for a in labels] for b in labels]
    np.testing.assert_allclose(clusters.agreement[::9, ::9], expected, atol=1e-6)


def test_graph_and_centre_measures_match_their_definitions(clusters):
    links, axes = clusters.summary.graph.toarray(), clusters.summary.axes
    modularity, explained = measures.modularity(clusters), measures.explained_variance(clusters)
    for number, labels in enumerate(clusters.pool.labels):
        if labels.min() >= 0:
            chance = np.outer(links.sum(0), links.sum(0)) / links.sum()
            together = labels[:, None] == labels
            assert modularity[number] == pytest.approx(
                (links - chance)[together].sum() / links.sum()
            )
            within = sum(axes[labels == c].var(0).sum() * np.mean(labels == c) for c in set(labels))
            assert explained[number] == pytest.approx(1 - within, abs=1e-9)


def test_silhouettes_and_peaks_match_their_definitions(clusters):
    axes, peaks = clusters.summary.axes, clusters.pool.peaks[1]
    silhouette, missed = measures.silhouette(clusters), measures.missed_peak(clusters, tree=1)
    for number, labels in list(enumerate(clusters.pool.labels))[1::7]:
        groups = [axes[labels == c] for c in range(labels.max() + 1)]
        centres, scores = np.array([group.mean(axis=0) for group in groups]), []
        for own, other in enumerate(cdist(centres, centres).argsort()[:, 1]):
            a, b = (np.sqrt((cdist(groups[own], groups[c]) ** 2).mean(1)) for c in (own, other))
            scores.extend((b - a) / np.maximum(a, b))
        assert silhouette[number] == pytest.approx(np.mean(scores))
        owners = pd.Series(labels[peaks.tree.basins.peaks[peaks.basins]])
        second = peaks.masses[owners.duplicated() & (owners >= 0)].max(initial=0)
        assert missed[number] == pytest.approx(np.log1p(second))


def test_the_mixture_parts_long_clusters_that_k_means_cuts():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    rows = rng.normal(np.outer(y, [1.5, 1.5]), [2, 0.2])
    start = KMeans(2, init=[[0, 0], [1.5, 1.5]]).fit_predict(rows)
    assert (
        ari(y, start)
        < 0.5
        < 0.98
        < ari(y, t_mixture(quadratic_terms(rows), start, 2, np.arange(600), THOROUGH.tolerance))
    )


def test_a_components_coefficients_give_its_mahalanobis_distances():
    centre, shape = X[0], np.cov(X.T)
    components = mixture.Components(np.empty((1, 10)), np.zeros((1, 1)))
    mixture._expand_distances(centre[None], shape[None], 0.5, components[0], components[1][0])
    shape += 0.5 * np.eye(3)
    expected = cdist([centre], X, "mahalanobis", VI=np.linalg.inv(shape)) ** 2
    np.testing.assert_allclose(
        components.squared_distances(quadratic_terms(X)), expected, atol=1e-9
    )
    assert components.log_peaks.item() == pytest.approx(-np.linalg.slogdet(shape)[1] / 2)


def test_louvain_finds_planted_communities():
    rng, y = np.random.default_rng(0), np.arange(120) % 4
    links = np.triu(rng.random((120, 120)) < np.where(y[:, None] == y, 0.5, 0.02), 1) * 1.0
    assert ari(y, communities(sparse.csr_array(links + links.T), 1)) == 1


def test_approximate_neighbours_are_mostly_the_nearest(monkeypatch):
    monkeypatch.setattr(approximate, "MOST_EXACT_POINTS", 0)
    points = make_blobs(2000, 8, centers=40, random_state=0)[0]
    found, exact = approximate.likely_neighbours(points, 8), cdist(points, points).argsort()[:, :8]
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) > 7.5


def test_euclidean_distances_give_back_their_points():
    points = MatrixSearch(cdist(X, X), np.arange(len(X))).coordinates()
    np.testing.assert_allclose(pdist(points) * pdist(X).max(), pdist(X), atol=1e-6)


def test_a_rounding_cell_does_not_reach_across_a_real_gap():
    below, above = repeats.rounding_cells(np.array([0, 0, 1, 2, 10, 11, 11.0]))
    assert below.tolist() == above.tolist() == [0.5] * 7


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 90))
def test_copying_every_row_leaves_the_summary_as_it_was(seed, copies):
    rows = make_blobs(80, random_state=seed)[0].round(seed % 3)
    once, often = (summarise(np.tile(rows, (n, 1)), np.ones(80 * n), 0) for n in (5, 5 * copies))
    np.testing.assert_allclose(once.axes, often.axes, atol=1e-9)
