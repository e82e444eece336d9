import pytest
from studies.ablation import patched

from swarmclust import optimize
from swarmclust.centroid import search
from swarmclust.experiments import latex, statistics
from swarmclust.optimize import driver


@pytest.mark.parametrize("module", [driver, search])
def test_a_patch_reaches_the_source_and_every_copy_until_the_block_ends(module):
    before = driver.OPTIMIZERS
    with patched(module, "OPTIMIZERS", {}):
        assert driver.OPTIMIZERS == optimize.OPTIMIZERS == search.OPTIMIZERS == {}
    assert driver.OPTIMIZERS is optimize.OPTIMIZERS is search.OPTIMIZERS is before


def test_every_tests_monkeypatch_does_the_same(monkeypatch):
    monkeypatch.setattr("swarmclust.experiments.statistics.ALPHA", 0.5)
    assert statistics.ALPHA == latex.ALPHA == 0.5


@pytest.mark.parametrize(
    "constant", ["centroid.kernels.SMALLEST_GAIN", "datasets._MOONS"], ids=["compiled", "on import"]
)
def test_a_constant_that_no_patch_can_reach_is_refused(constant, monkeypatch):
    with pytest.raises(ValueError, match="A patch would miss"):
        monkeypatch.setattr(f"swarmclust.{constant}", 0)
