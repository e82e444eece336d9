import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans

import swarmclust
from swarmclust.experiments.fingerprint import digests

CELLS = """
import enum, functools, numba, numpy as np
from dataclasses import dataclass
from sklearn.base import BaseEstimator, TransformerMixin

OFFSET = 10
TABLE = {"weights": np.array([11.0]), "names": {"a", "b12"}}

class Mode(enum.Enum):
    FAST = 25

@dataclass
class Settings:
    size: int = 13

class Base(TransformerMixin, BaseEstimator):
    def transform(self, X):
        return X * 14

class Model(Base):
    @property
    def depth(self):
        return 15

    @staticmethod
    def width():
        return 16

    @functools.cached_property
    def height(self):
        return 17

@numba.njit
def compiled(x):
    return x + 18

@functools.cache
def remembered(n):
    return 19 if n == 0 else remembered(n - 1)

def make(step):
    return lambda x: x + step

shifted = make(20)

@np.errstate(all="ignore")
def decorated(x, scale=21, *, power=22):
    return [np.sin(x) + OFFSET + 23 for _ in range(24)]

def method(X, y, seed):
    parts = TABLE, Settings(), Model(), Mode.FAST, compiled(1), remembered(2), shifted, decorated(1)
    return {"parts": len(parts)}
"""


def define(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["method"]


def fingerprint(value, *own):
    return digests({"value": value}, ["swarmclust", *own], {})["value"]


@pytest.mark.parametrize("old", [*map(str, range(10, 26)), "sin"])
def test_an_edit_to_anything_a_notebook_method_uses_is_seen(old):
    edited = CELLS.replace(old, "cos" if old == "sin" else "99")
    assert fingerprint(define(edited)) != fingerprint(define(CELLS))


def test_moving_commenting_or_calling_the_code_is_no_change():
    method = define(CELLS)
    before = fingerprint(method)
    method(None, None, 0)
    assert fingerprint(method) == before
    assert fingerprint(define(f"# A comment\nunrelated = 1\n{CELLS}")) == before


@pytest.mark.parametrize(
    "name", ["SwarmKMeans", "SwarmCentroidClassifier", "TunedDBSCAN", "AutoCluster"]
)
def test_fitting_an_estimator_is_no_change_to_its_class_but_a_patch_is(name, monkeypatch):
    estimator = getattr(swarmclust, name)
    before = fingerprint(estimator)
    estimator().fit(np.random.default_rng(0).random((20, 2)), np.arange(20) % 2)
    assert fingerprint(estimator) == before
    monkeypatch.setattr("swarmclust._checks.LARGEST_VALUE", 1.0)
    assert fingerprint(estimator) != before


def test_parameters_and_data_are_seen():
    X = np.arange(6).reshape(3, 2)
    values = [
        *(X, X.reshape(2, 3), X.view(float), X[::-1], pd.DataFrame(X), pd.DataFrame(X).add(1)),
        *(partial(max, key=value) for value in (1, 1.0, True, "1", b"1", KMeans(2), KMeans(3))),
    ]
    assert len(set(map(fingerprint, values))) == len(values)


plain = st.recursive(st.none() | st.integers(0, 2) | st.text("ab", max_size=2), st.lists)


@settings(max_examples=30)
@given(plain, plain)
def test_plain_values_match_exactly_when_equal(first, second):
    assert (fingerprint(first) == fingerprint(second)) == (first == second)


def test_own_modules_are_followed_on_disk_and_in_memory(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_outer.py").write_text(
        "import _thread\nLOCK = _thread.RLock()\nSCALE = 1\ndef f():\n    import own_inner, numpy"
    )
    (tmp_path / "own_inner.py").write_text("VALUE = 1")
    method = define("import own_outer\ndef method(): return own_outer.SCALE")
    before = digests({"m": method}, ["own_outer"], sources := {})["m"]
    assert list(sources) == ["own_inner", "own_outer", "swarmclust"]

    (tmp_path / "own_inner.py").write_text("VALUE = 2")
    assert (edited := digests({"m": method}, ["own_outer"], {})["m"]) != before
    sys.modules["own_outer"].SCALE = 2
    assert digests({"m": method}, ["own_outer"], {})["m"] != edited
    del sys.modules["own_outer"]
