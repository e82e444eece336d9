"""What AutoCluster answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs, make_circles, make_moons
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale
from studies.benchmarks.obvious import (
    is_right,
    obvious_case,
    rare_topic_overlap,
    structureless,
    topics,
)

from swarmclust import AutoCluster


def blobs(sizes, width, apart=30, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), width))
    X[:, 0] += apart * y
    return X, y


@pytest.mark.parametrize("count", [None, 2])
def test_rings_go_to_density(count):
    X, y = make_circles(600, noise=0.04, factor=0.5, random_state=0)
    model = AutoCluster(count).fit(X)
    assert (model.method_, model.verdict_) == ("density", "clear groups")
    assert ari(y, model.labels_) == 1


@pytest.mark.parametrize("count", [None, 2])
def test_overlapping_gaussians_are_parted_nearly_as_the_bayes_rule_does(count):
    X, y = make_blobs(1500, centers=[[0, 0], [2.2, 2.2]], random_state=0)
    model = AutoCluster(count).fit(X)
    assert model.verdict_ == "overlapping groups"
    assert ari(y, model.labels_) > ari(y, X.sum(axis=1) > 2.2) - 0.03  # The Bayes rule.


@pytest.mark.parametrize(
    ("load", "prepare", "count", "least"),
    [
        (load_wine, scale, None, 0.8),
        (load_iris, np.array, 3, 0.85),
        (load_digits, np.array, None, 0.75),
    ],
)
def test_real_sets_and_their_surer_half(load, prepare, count, least):
    X, y = load(return_X_y=True)
    model = AutoCluster(count).fit(prepare(X))
    assert ari(y, model.labels_) > least
    surer, other = np.array_split(np.argsort(-model.probabilities_), 2)
    assert ari(y[surer], model.labels_[surer]) > ari(y[other], model.labels_[other]) + 0.05


def test_rows_without_groups_stay_whole():
    sets = [X for X, _, _ in map(structureless, range(54)) if X.size < 100_000]
    assert sum(AutoCluster().fit(X).n_clusters_ > 1 for X in sets) <= 0.05 * len(sets)


def test_obvious_cases():
    cases = [case for case in map(obvious_case, range(60)) if len(case[0]) <= 2500]
    assert sum(not is_right(y, AutoCluster().fit_predict(X)) for X, y, _ in cases) <= 1


@pytest.mark.parametrize("width", [2, 20])
def test_one_group_that_is_sliced_on_request_is_still_no_groups(width):
    X = np.random.default_rng(0).normal(size=(400, width))
    model = AutoCluster(3).fit(X)
    assert (model.n_clusters_, model.verdict_) == (3, "none")
    assert "slicing" in model.explain()
    centres = AutoCluster(method="centres").fit(X)
    assert centres.method_ == "one lump" and "no structure" in centres.explain()


@pytest.mark.parametrize("width", [2, 30])
@pytest.mark.parametrize("method", ["auto", "density", "centres"])
def test_many_clusters_and_a_small_far_one(width, method):
    X, y = blobs([1000] + [40] * 13 + [10], width)
    X[:, 1] += 100 * (y % 3)
    model = AutoCluster(method=method).fit(X)
    assert model.n_clusters_ == 15 and ari(y, model.labels_) > 0.98
    assert method in ("auto", model.method_)


@pytest.mark.parametrize("width", [2, 10])
@pytest.mark.parametrize("count", [None, 3])
def test_a_far_outlier_is_noise_and_changes_nothing(width, count):
    X, y = blobs([80] * 3, width, apart=12)
    labels = AutoCluster(count).fit_predict(np.vstack([X, np.full(width, 1e9)]))
    assert labels[-1] == -1 and ari(y, labels[:-1]) > 0.98


def test_flags_whose_rows_tie():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    X = (np.repeat(np.eye(3), 3, axis=1)[y] != (rng.random((1500, 9)) < 0.05)).astype(float)
    assert ari(y, AutoCluster().fit_predict(X)) > 0.85
    assert AutoCluster().fit(rng.integers(2, size=(1500, 9))).verdict_ == "none"


def test_cosine_sees_directions():
    X, y = make_blobs(300, centers=10 * np.eye(6)[:3], random_state=0)
    X *= np.random.default_rng(0).lognormal(0, 2, (300, 1))
    assert ari(y, AutoCluster(metric="cosine").fit_predict(X)) == 1


def test_haversine_joins_a_town_across_the_date_line():
    X, y = make_blobs(
        300, centers=[[10, 180], [12, 170], [-60, 0]], cluster_std=0.3, random_state=0
    )
    X[:, 1] = (X[:, 1] + 180) % 360 - 180
    assert ari(y, AutoCluster(metric="haversine").fit_predict(np.radians(X))) > 0.98


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_tf_idf_is_never_made_dense(metric):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=600)
    words = rng.zipf(1.3, (600, 40)) % 500 + 500 * (y[:, None] + 1) * (rng.random((600, 40)) < 0.4)
    counts = sparse.csr_array((np.ones(words.size), (np.arange(600).repeat(40), words.ravel())))
    X = sparse.vstack([TfidfTransformer().fit_transform(counts), counts[:1] * 0], format="csr")
    X.resize(601, 20_000_000)  # Dense, it would take 96 GB.
    model = AutoCluster(metric=metric).fit(X)
    assert ari(y, model.labels_[:-1]) > 0.9 and model.labels_[-1] == -1
    assert np.array_equal(model.predict(X), model.labels_)


def test_the_summary_of_a_large_table_keeps_a_rare_topic():
    X, y = topics(30_000, 96, 0)
    model = AutoCluster().fit(X)
    assert ari(y, model.labels_) > 0.98 and rare_topic_overlap(model.labels_) > 0.9
    assert np.array_equal(model.predict(X), model.labels_)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), width=st.sampled_from([1, 2, 6]), power=st.integers(-300, 300))
def test_the_unit_and_the_order_of_rows_and_columns_change_nothing(seed, width, power):
    X = make_blobs(150, n_features=width, random_state=seed)[0]
    order = np.random.default_rng(seed).permutation(150)
    labels = AutoCluster().fit_predict(X)
    assert ari(labels[order], AutoCluster().fit_predict(X[order, ::-1] * 2.0**power)) == 1


@pytest.mark.parametrize(
    "make",
    [lambda rng: rng.normal(size=(150, 90)), lambda rng: rng.integers(2, size=(300, 8))],
    ids=["wide", "flags"],
)
def test_the_order_of_the_columns_does_not_even_move_arbitrary_slices(make):
    X = make(rng := np.random.default_rng(0))
    assert ari(*(AutoCluster(5).fit_predict(rows) for rows in (X, rng.permutation(X, axis=1)))) == 1


@pytest.mark.parametrize("width", [2, 4, 7])
def test_two_groups_that_touch_are_parted_beside_a_far_one(width):
    X, y = blobs([120, 80, 110], width, apart=4.5)
    X[y == 2, 1] += 14
    assert ari(y, AutoCluster().fit_predict(X)) > 0.9


def test_a_long_gaussian_that_overlaps_a_round_one_is_not_sliced():
    X, y = blobs([1500, 1500], 2, apart=0)
    X[y == 1] = X[y == 1] * [0.6, 2] + [3, 0]
    assert AutoCluster().fit(X).n_clusters_ == 2


@pytest.mark.parametrize("seed", range(3))
def test_amounts_that_grow_with_a_rating_are_not_cut_into_stripes(seed):
    rng = np.random.default_rng(seed)
    rating = rng.integers(1, 6, (1000, 1))
    X = scale(np.c_[rating, rng.normal(rating, 0.9, (1000, seed + 1))])
    assert AutoCluster().fit(X).n_clusters_ == 1


@pytest.mark.parametrize("seed", range(3))
def test_two_gaussians_with_a_shallow_valley_are_found(seed):
    y = np.arange(1000) % 2
    X = np.random.default_rng(seed).normal(np.outer(y, [2.2, 2.2]))
    assert ari(y, AutoCluster().fit_predict(X)) > 0.7  # The best border scores about 0.77.


def test_a_count_beside_a_measurement_is_not_cut_into_stripes():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    X = np.c_[rng.poisson(2, 900), rng.normal(4 * y, 0.3)]
    assert ari(y, AutoCluster().fit_predict(X)) > 0.98


def test_rings_in_faint_noise_of_many_columns_stay_whole():
    X, y = make_circles(600, noise=0.03, factor=0.5, random_state=0)
    X = np.random.default_rng(0).normal(np.c_[X, np.zeros((600, 8))], 0.02)
    assert ari(y, AutoCluster().fit_predict(X)) > 0.98


def test_hundreds_of_topics_that_touch_are_found():
    rng = np.random.default_rng(0)
    y = rng.integers(120, size=6000)
    X = rng.normal(rng.normal(0, 0.85, (120, 64))[y])
    assert ari(y, AutoCluster().fit_predict(X)) > 0.85


def test_given_k_a_small_far_group_does_not_use_up_a_cluster():
    X, y = blobs([300, 300, 12], 2)
    assert ari(y[y < 2], AutoCluster(2).fit_predict(X)[y < 2]) > 0.99


@pytest.mark.parametrize("width", [3, 5])
def test_the_curve_of_the_sphere_is_no_structure(width):
    X = make_blobs(800, centers=4 * np.eye(width)[:1], random_state=0)[0]
    assert AutoCluster(metric="cosine").fit(X).verdict_ == "none"


@pytest.mark.parametrize("width", [2, 5])
@pytest.mark.parametrize("count", [None, 3])
def test_a_far_row_with_many_copies_is_a_group(width, count):
    X, y = blobs([100] * 3, width, apart=10)
    X[y == 0] = 0
    assert ari(y, AutoCluster(count).fit_predict(X)) > 0.98


@pytest.mark.parametrize(("n_rows", "count"), [(5000, None), (5001, None), (12_000, 2)])
def test_a_rare_group_does_not_get_the_majority_sliced(n_rows, count):
    X, y = blobs([n_rows - n_rows // 50, n_rows // 50], 10, apart=7)
    assert ari(y, AutoCluster(count).fit_predict(X)) > 0.95


@pytest.mark.parametrize("n_rows", [3000, 10_001])
def test_moons_beside_columns_of_noise(n_rows):
    X, y = make_moons(n_rows, noise=0.06, random_state=0)
    X = np.c_[X, np.random.default_rng(0).normal(0, 0.03, (n_rows, 4))]
    assert ari(y, AutoCluster().fit_predict(X)) > 0.99


def test_a_flag_beside_a_measurement_makes_two_groups():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5000)
    assert ari(y, AutoCluster().fit_predict(np.c_[rng.normal(size=5000), y])) > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_constant_columns_flags_and_counts_make_no_clear_groups(seed):
    rng = np.random.default_rng(seed)
    assert AutoCluster().fit(np.c_[rng.random(400), np.ones(400)]).n_clusters_ == 1
    assert AutoCluster().fit(rng.integers(2, size=(1000, 4))).verdict_ != "clear groups"
    orders = 1 + rng.poisson(rng.gamma(2, size=800))
    X = scale(np.log(np.c_[orders, orders * rng.lognormal(3, 0.5, 800)]))
    assert AutoCluster().fit(X).verdict_ != "clear groups"


@pytest.mark.parametrize(("count", "size", "width"), [(2000, 25, 2), (50, 8, 10)])
def test_many_small_groups(count, size, width):
    rng, y = np.random.default_rng(0), np.arange(count).repeat(size)
    centres = (
        40 * np.c_[np.divmod(range(count), 45)] if width == 2 else rng.normal(0, 30, (count, width))
    )
    model = AutoCluster().fit(rng.normal(centres[y]))
    assert model.n_clusters_ == count and ari(y, model.labels_) > 0.99


def test_groups_that_are_cut_on_request_are_not_clear():
    X = make_blobs(300, random_state=1)[0]
    assert AutoCluster().fit(X).n_clusters_ == 3
    assert AutoCluster(6).fit(X).verdict_ == "overlapping groups"


@pytest.mark.parametrize("method", ["auto", "density", "centres"])
@pytest.mark.parametrize("count", [None, 2])
def test_three_rows_with_many_copies(method, count):
    X = np.repeat([[0, 0], [1, 0], [0, 3]], 100, axis=0)
    assert AutoCluster(count, method=method).fit(X).n_clusters_ == (count or 3)


def test_too_few_rows_to_tell_is_not_no_groups():
    X = np.random.default_rng(0).normal(size=(400, 3))
    assert [AutoCluster().fit(rows).verdict_ for rows in (X[:25], X)] == ["too few rows", "none"]


@pytest.mark.parametrize(
    ("bound", "size"),
    [
        ("auto.summary.SUMMARY_SIZE", 1200),
        ("auto.summary.MOST_SEARCHED", 1200),
        ("auto.space.MOST_COLUMNS", 8),
        ("auto.candidates.MIXTURE_ROWS", 1200),
        ("auto.candidates.WARD_ROWS", 1200),
        ("auto.candidates.K_MEANS_ROWS", 1200),
        ("auto.agreement.COMPARED_ROWS", 1200),
        ("graph.approximate.MOST_EXACT_POINTS", 1200),
    ],
)
def test_the_answer_is_the_same_on_both_sides_of_each_bound(bound, size, monkeypatch):
    X, y = blobs([800, 360, 40], 8, apart=9)
    for value in size - 1, size + 1:
        monkeypatch.setattr(f"swarmclust.{bound}", value)
        assert ari(y, AutoCluster().fit_predict(X)) > 0.98
