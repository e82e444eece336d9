import pytest
from sklearn.cluster import DBSCAN

from swarmclust import TunedDBSCAN
from swarmclust.datasets import make_shape
from swarmclust.plots.density import plot_alternatives, plot_k_distance, plot_landscape


@pytest.mark.parametrize("plot", [plot_landscape, plot_k_distance, plot_alternatives])
def test_only_a_fitted_tuned_dbscan_is_drawn(plot):
    with pytest.raises(ValueError, match="must be a fitted"):
        plot(TunedDBSCAN())
    with pytest.raises(ValueError, match="must be a fitted TunedDBSCAN, not DBSCAN"):
        plot(DBSCAN())


def test_each_alternative_has_a_panel_that_counts_its_clusters():
    model = TunedDBSCAN(5, fitness="nk").fit(make_shape("noisy_blobs", 150)[0])
    titles = [ax.get_title() for ax in plot_alternatives(model).axes]
    assert [title.startswith("Chosen") for title in titles] == [True] + [False] * (len(titles) - 1)
    counts = [int(title.splitlines()[-1].split()[0]) for title in titles]
    assert counts == model.alternatives_["n_clusters"].tolist()
