"""The two estimators behind the command, each with its reasons and its other answers."""

import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from swarmclust.auto import AutoCluster
from swarmclust.density import TunedDBSCAN
from swarmclust.graph.metrics import fit_metric

EARTH_RADIUS_METRES = 6_371_008.8
# DBSCAN's clusters take the verdict on `AutoCluster`'s only if they are much the same.
AGREEMENT_THAT_CONFIRMS = 0.7
Estimator = AutoCluster | TunedDBSCAN
# With the verdict, how it was reached, and the answers considered, of which 0 is the default.
Answer = tuple[Estimator, str, str, pd.DataFrame]


def by_auto(
    X: NDArray, metric: str, k: int | None, seed: int, taken: int, method: str, least: int | None
) -> Answer:
    model = AutoCluster(k, method=method, metric=metric, min_cluster_size=least, random_state=seed)
    listed = model.set_params(assign_noise=method == "centres").fit(X).alternatives_
    if taken:  # The recipe needs the parameters that led to the list.
        model = model.alternative(taken).set_params(**model.get_params())
    return model, model.verdict_, model.explain(), listed.drop(columns="labels")


def by_density(
    X: NDArray, metric: str, k: int | None, seed: int, taken: int, radius: float | None
) -> Answer:
    unit, in_unit = (EARTH_RADIUS_METRES, " metres") if metric == "haversine" else (1, "")
    model = TunedDBSCAN(k, metric=metric, random_state=seed)
    model.set_params(eps_range=radius and (radius / unit, radius / unit))
    listed = model.fit(X).alternatives_.reset_index(drop=True)
    verdict, groups = model.verdict_, model.groups_
    if taken >= len(listed):
        raise ValueError(f"There is no alternative {taken}. The last is {len(listed) - 1}.")
    if taken:
        eps, least = listed["eps"][taken], int(listed["min_samples"][taken])
        model = TunedDBSCAN(metric=metric, eps_range=(eps, eps), min_samples_range=(least, least))
        model.fit(X)
    why = (
        f"DBSCAN ran with eps = {model.eps_ * unit:,.6g}{in_unit} and min_samples = "
        f"{model.min_samples_}. A row with at least min_samples rows within the radius eps is the "
        "core of a cluster, and rows that no core reaches are noise. "
    )
    why += "" if radius or taken or in_unit else model.explain()
    if groups.max() > 0 and adjusted_rand_score(groups, model.labels_) < AGREEMENT_THAT_CONFIRMS:
        verdict = "unconfirmed"
    listed = listed.assign(eps=listed["eps"] * unit, noise_share=listed["f_noise"])
    return model, verdict, why, listed[["n_clusters", "noise_share", "eps", "min_samples"]]


def labels_and_confidence(estimator: Estimator, fitted: NDArray, X: NDArray) -> tuple:
    """Each row's cluster, and how firmly it is in it, from 0 to 1."""
    is_new = X is not fitted
    if isinstance(estimator, AutoCluster):
        if is_new:
            return estimator.predict_with_probabilities(X)
        return estimator.labels_, estimator.probabilities_
    # How near a row is to being a core, which has min_samples rows within eps.
    labels = estimator.predict(X) if is_new else estimator.labels_
    confidence, unsure = (labels >= 0).astype(float), labels >= 0
    unsure[[] if is_new else estimator.core_sample_indices_] = False
    if unsure.any():
        metric = fit_metric(estimator.metric, fitted)
        search = NearestNeighbors(n_neighbors=min(estimator.min_samples_, len(fitted)))
        needed = search.fit(metric.points(fitted)).kneighbors(metric.points(X[unsure]))[0][:, -1]
        confidence[unsure] = estimator.eps_ / metric.from_euclidean(needed).clip(estimator.eps_)
    return labels, confidence
