import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmclust import TunedDBSCAN
from swarmclust.datasets import make_shape
from swarmclust.density import f_db, f_nk, f_noise, f_sil, fitness
from swarmclust.optimize import DE, OPTIMIZERS
from swarmclust.plots.density import plot_alternatives, plot_k_distance, plot_landscape

pytestmark = pytest.mark.filterwarnings("ignore:.*clusters:UserWarning")
X, Y = make_shape("noisy_moons", n_rows=200)


def expected_failures(estimator):
    reason = "The check shuffles the rows, and DBSCAN numbers its clusters in row order."
    check = "check_sample_weight_equivalence_on_dense_data"
    return {check: reason} if estimator.target_clusters else {}


@parametrize_with_checks([TunedDBSCAN(3), TunedDBSCAN()], expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([None, 1, 2, 4]), st.booleans())
def test_labels_are_dbscans_and_predict_agrees(seed, k, assign_noise):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rng.integers(4, 60), rng.choice([1, 2, 6]))).round(seed % 3)
    model = TunedDBSCAN(k, assign_noise=assign_noise).fit(rows)
    plain = DBSCAN(model.eps_, min_samples=model.min_samples_, algorithm="kd_tree").fit(rows)
    compared = plain.labels_ >= 0 if assign_noise else slice(None)
    np.testing.assert_array_equal(model.labels_[compared], plain.labels_[compared])
    np.testing.assert_array_equal(model.core_sample_indices_, plain.core_sample_indices_)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert model.eps_interval_[0] < model.eps_ < model.eps_interval_[1]
    assert model.n_clusters_ == len(set(model.labels_) - {-1})
    assert not assign_noise or model.labels_.min() == 0


@pytest.mark.parametrize("optimizer", [*OPTIMIZERS, DE()], ids=str)
def test_any_optimizer_spends_its_budget_inside_the_box(optimizer):
    options = {"eps_range": (0.1, 2), "min_samples_range": (3, 9), "max_evaluations": 130}
    model = TunedDBSCAN(2, fitness="nk", optimizer=optimizer, random_state=0, **options).fit(X)
    trials = model.trials_
    assert len(trials) == len(model.history_) == 130
    assert trials["eps"].between(0.1, 2).all() and trials["min_samples"].between(3, 9).all()
    assert 0.1 <= model.eps_ <= 2
    assert model.fitness_ == trials["fitness"].min() == pytest.approx(f_nk(model.labels_, 2))
    assert trials.equals(model.fit(X).trials_)


def test_the_stall_rule_stops_early():
    model = TunedDBSCAN(2, fitness="nk", optimizer="spso2011", patience=80, random_state=0)
    assert len(model.fit(X).trials_) < 1000
    assert len(model.set_params(patience=None).fit(X).trials_) == 2000


def test_trials_hold_each_term():
    trials = TunedDBSCAN(2, fitness="nk+sil", max_evaluations=50).fit(X).trials_
    np.testing.assert_allclose(trials["fitness"], trials.eval("f_k + f_noise - f_sil"))


def test_a_sampled_silhouette_is_close_and_keeps_small_clusters(monkeypatch):
    rows = make_blobs([1500, 1500, 6], centers=[[0, 0], [15, 0], [0, 25]], random_state=0)[0]
    monkeypatch.setattr(fitness, "MOST_PAIRED", 600)
    model = TunedDBSCAN(3, fitness="nk+sil", max_evaluations=10).fit(rows)
    assert model.n_clusters_ == 3
    exact = f_nk(model.labels_, 3) - f_sil(rows, model.labels_)
    assert model.fitness_ == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("optimizer", ["sweep", "de"])
def test_a_callable_fitness_may_return_nan(optimizer):
    def a_fifth_noise(rows, labels):
        assert rows.shape == X.shape
        return abs(f_noise(labels) - 0.2) if labels.max() >= 0 else np.nan

    model = TunedDBSCAN(
        fitness=a_fifth_noise, optimizer=optimizer, max_evaluations=400, random_state=0
    )
    assert f_noise(model.fit_predict(X)) == pytest.approx(0.2, abs=0.011)


def test_pipeline_frames_pickle_and_labels_pass_through():
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), TunedDBSCAN(fitness="cd", max_evaluations=200))
    labels = pipeline.fit_predict(frame, Y)
    assert adjusted_rand_score(Y, labels) > 0.8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), labels)


def test_new_rows_far_away_are_noise_unless_assigned():
    assert TunedDBSCAN(2).fit(X).predict([[1e3, 0]]).tolist() == [-1]
    model = TunedDBSCAN(2, assign_noise=True).fit(X)
    assert model.predict([[1e3, 0]]) == model.labels_[X[:, 0].argmax()]


def test_an_impossible_k_gives_the_nearest_and_says_so():
    rows = np.repeat([[0.0], [5], [11]], 4, axis=0)
    with pytest.warns(UserWarning, match="gives 5 clusters. The nearest gives 3"):
        model = TunedDBSCAN(5).fit(rows)
    assert model.n_clusters_ == 3
    assert "nearest gives 3" in model.explain()


@pytest.mark.parametrize("fitness", ["auto", "nk", "nk+db", "nk+sil"])
def test_identical_rows_are_one_cluster(fitness):
    model = TunedDBSCAN(2, fitness=fitness).fit(np.ones((30, 3)))
    assert model.labels_.tolist() == [0] * 30
    assert not np.isnan(model.fitness_)


def test_cosine_ignores_length_and_haversine_crosses_the_date_line():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    vectors = (np.eye(20)[y] + rng.normal(0, 0.05, (300, 20))) * rng.lognormal(size=(300, 1))
    degrees = np.array([[10, 180], [12, -170], [-60, 20]])[y] + rng.normal(0, 0.3, (300, 2))
    places = np.radians(np.where(degrees > 180, degrees - 360, degrees))
    for metric, rows in {"cosine": vectors, "haversine": places}.items():
        model = TunedDBSCAN(metric=metric).fit(rows)
        plain = DBSCAN(model.eps_, min_samples=model.min_samples_, metric=metric)
        assert adjusted_rand_score(y, model.labels_) > 0.97
        np.testing.assert_array_equal(model.labels_, plain.fit_predict(rows))
        np.testing.assert_array_equal(model.labels_, model.predict(rows))


@pytest.mark.parametrize(
    ("options", "rows", "cause"),
    [
        ({}, [[0, 1], [np.nan, 2]], "NaN.*Drop"),
        ({}, [[0, 1], [np.inf, 2]], "infinity.*Drop"),
        ({}, np.empty((0, 2)), "no rows"),
        ({}, [], "no rows"),
        ({}, [[1, 2]], "n_samples=1"),
        ({"target_clusters": 201}, X, "more than the rows.*fewer"),
        ({"target_clusters": 0}, X, "target_clusters must"),
        ({"fitness": "sil"}, X, "Unknown fitness.*nk"),
        ({"optimizer": "memetic"}, X, "Unknown optimizer.*sweep"),
        ({"fitness": "cd"}, X, r"needs labels.*fit\(X, y\)"),
        ({"fitness": "nk"}, X, "needs target_clusters"),
        ({"metric": "l1"}, X, "Unknown metric"),
        ({"metric": "cosine"}, [[1, 2], [0, 0]], "Row 1 is all zeros"),
        ({"metric": "haversine"}, [[46.5, 15.6], [46.0, 14.5]], "degrees.*column order"),
        ({"metric": "haversine"}, np.eye(3), "3 columns"),
        ({"eps_range": (2, 1)}, X, "eps_range"),
        ({"min_samples_range": (2.5, 4)}, X, "min_samples_range"),
        ({"min_samples_range": (300, 400)}, X, "200 rows"),
        ({"max_evaluations": 0}, X, "max_evaluations"),
        ({"tolerance": np.nan}, X, "tolerance"),
        ({"assign_noise": "no"}, X, "assign_noise"),
        ({"one_cluster": "first"}, X, "one_cluster"),
        ({}, csr_array(X), "Sparse"),
    ],
)
def test_bad_input_names_its_cause(options, rows, cause):
    with pytest.raises(ValueError, match=cause):
        TunedDBSCAN(**options).fit(rows)


def test_alternatives_start_with_the_choice_and_reproduce():
    model = TunedDBSCAN(2).fit(X)
    options = model.alternatives_
    assert options.iloc[0][["eps", "min_samples"]].tolist() == [model.eps_, model.min_samples_]
    assert options["fitness"].is_monotonic_increasing
    results = [
        DBSCAN(o.eps, min_samples=o.min_samples).fit_predict(X) for o in options.itertuples()
    ]
    assert [labels.max() + 1 for labels in results] == options["n_clusters"].tolist()
    assert len({tuple(labels) for labels in results}) == len(options) > 1


@pytest.mark.parametrize("rows", [X, X[:, :1], np.hstack([X, X]), np.ones((5, 2))])
def test_plots_show_the_choice(rows):
    model = TunedDBSCAN().fit(rows)
    star = plot_landscape(model).collections[-1].get_offsets()
    assert star.tolist() == [[model.eps_, model.min_samples_]]
    assert plot_k_distance(model).lines[1].get_ydata()[0] == model.eps_
    assert plot_alternatives(model).axes[0].get_title().startswith("Chosen")
    plt.close("all")


def test_explain_says_what_was_found_and_no_more():
    uniform = np.random.default_rng(0).uniform(size=(400, 2))
    forced = TunedDBSCAN(eps_range=(0.02, 0.03), min_samples_range=(2, 3)).fit(uniform)
    assert f"give {forced.n_clusters_} clusters" in forced.explain()
    assert "no sign of separate groups" in forced.explain()
    assert "match no group" in forced.explain()
    assert "no sign of separate groups" in TunedDBSCAN(4).fit(uniform).explain()
    clear = TunedDBSCAN().fit(make_shape("crescent")[0])
    assert "form 2 groups" in clear.explain() and clear.verdict_ == "clear groups"
    assert not hasattr(clear.set_params(target_clusters=2, fitness="nk").fit(X), "groups_")


def test_assign_noise_invents_no_cluster():
    model = TunedDBSCAN(assign_noise=True, eps_range=(1e-9, 1e-8)).fit(X)
    assert model.n_clusters_ == 0
    assert set(model.labels_) == set(model.predict(X)) == {-1}


@pytest.mark.parametrize("one_cluster", ["worst", "best"])
@pytest.mark.parametrize("squared", [True, False])
def test_the_open_readings_reach_the_fitness(squared, one_cluster):
    readings = {"squared": squared, "one_cluster": one_cluster}
    model = TunedDBSCAN(2, fitness="nk+db", max_evaluations=60, **readings).fit(X)
    expected = f_nk(model.labels_, 2) + f_db(X, model.labels_, **readings)
    assert model.fitness_ == pytest.approx(expected)
