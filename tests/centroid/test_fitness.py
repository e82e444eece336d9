import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from swarmclust import centre_pairs
from swarmclust.centroid import (
    basic_fitness,
    fuzzy_fitness,
    kmeans_fitness,
    separated_fitness,
    separation_penalty,
    supervised_fitness,
)
from swarmclust.papers import paper_a

X = np.array([(0, 0), (0, 2), (4, 0), (4, 2), (10, 1), (10, 5)])
CENTRES = np.array([(0, 1), (2, 1), (10, 3)])
CLASSES = list("aaabcc")


def test_worked_values():
    assert basic_fitness(X, CENTRES) == 716
    assert kmeans_fitness(X, CENTRES) == 20
    assert kmeans_fitness(X, CENTRES, squared=False) == pytest.approx(10.472136)
    assert separation_penalty(X, CENTRES) == pytest.approx(3)
    assert separation_penalty(X, np.ones((3, 2)), as_printed=True) == pytest.approx(5)
    assert separated_fitness(X, CENTRES, penalty_weight=2) == pytest.approx(26)
    assert centre_pairs(4, as_printed=True) == [(0, 2), (0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("scale", "value"), [("relative", 0.167135), ("code", 5 + 30 / 8), ("none", 5 + 1 / 8)]
)
def test_worked_values_of_supervised(scale, value):
    found = supervised_fitness(X, CENTRES, CLASSES, supervised_scale=scale)
    assert found == pytest.approx(value, abs=1e-6)


def test_nearest_centre_weights_turn_eq_7_into_eq_8_and_eq_8_into_0():
    nearest = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    assert basic_fitness(X, CENTRES, nearest) == 20
    assert basic_fitness(X, CENTRES, nearest, squared=False) == pytest.approx(10.472136)
    assert kmeans_fitness(X, [CENTRES, CENTRES + 1], nearest).tolist() == [0, 0]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(2, 200),
    st.integers(1, 7),
    st.sampled_from([1, 2, 3, 4, 60]),
    st.sampled_from([0, 1.7e9]),
    st.booleans(),
    st.booleans(),
)
def test_the_compiled_twins_equal_the_papers_formulas(n, A, K, offset, squared, as_printed):
    rng, reading = np.random.default_rng(n), {"squared": squared}
    o, swarm = offset + rng.normal(size=(n, A)), offset + rng.normal(size=(3, K, A))
    y, pairs = rng.integers(3, size=n), paper_a.algorithm_1(K, as_printed=as_printed)
    total = paper_a.eq_8(o - offset, (o - offset).mean(axis=0)[None], **reading)

    def plain(z):
        fuzzy = paper_a.fuzzy_weights(paper_a.distances(o, z, **reading))
        p1 = paper_a.penalty_1(z, np.ptp(o, axis=0), pairs)
        p2 = paper_a.penalty_2(paper_a.class_counts(o, z, y), n)
        return [
            paper_a.eq_7(o, z, **reading),
            paper_a.eq_7(o, z, fuzzy, **reading),
            paper_a.eq_8(o, z, **reading),
            paper_a.eq_8(o, z, p=p1, **reading),
            paper_a.weighted_sum(paper_a.eq_8(o, z, **reading) / total, p2),
        ]

    compiled = [
        basic_fitness(o, swarm, **reading),
        fuzzy_fitness(o, swarm, **reading),
        kmeans_fitness(o, swarm, **reading),
        separated_fitness(o, swarm, as_printed=as_printed, **reading),
        supervised_fitness(o, swarm, y, **reading),
    ]
    assert_allclose(np.transpose(compiled), [plain(z) for z in swarm], rtol=1e-6)


def test_degenerate_cases_give_no_nan():
    assert fuzzy_fitness([[0], [2]], [[0], [0], [2]]) == 0
    same = np.full((3, 1), 0.1)
    assert supervised_fitness(same, same[:2], [0, 0, 1]) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmeans_fitness(X, [[1, 2, 3]]), r"centres must have shape \(K, 2\)"),
        (lambda: kmeans_fitness(X, [[1, 1e200]]), "centres contains 1e.200"),
        (lambda: kmeans_fitness(X, [[1, 1j]]), "Complex data"),
        (lambda: kmeans_fitness(X, [[1, 2], [3]]), "inhomogeneous shape"),
        (lambda: fuzzy_fitness(X, csr_array(CENTRES)), "centres must have shape"),
        (lambda: fuzzy_fitness(csr_array(X), CENTRES), "Sparse input"),
        (lambda: basic_fitness(X, CENTRES, np.ones((3, 6))), r"weights must be .* \(6, 3\)"),
        (lambda: basic_fitness(X, CENTRES, -np.ones((6, 3))), "not negative"),
        (lambda: basic_fitness(X, CENTRES, squared="no"), "squared must be True or False"),
        (lambda: separated_fitness(X, CENTRES, penalty_weight=np.nan), "penalty_weight must"),
        (lambda: separation_penalty(X, CENTRES, as_printed=2), "as_printed must"),
        (lambda: centre_pairs(3, as_printed="yes"), "as_printed must"),
        (lambda: centre_pairs(-1), "n_clusters must"),
        (lambda: supervised_fitness(X, CENTRES, [0, 0, 0, 1, 1, np.nan]), "y contains NaN"),
        (lambda: supervised_fitness(X, CENTRES, [*"aaabc", None]), "missing classes"),
        (lambda: supervised_fitness(X, CENTRES, [*"aaabc", pd.NA]), "missing classes"),
        (lambda: supervised_fitness(X, CENTRES, CLASSES, supervised_scale=1), "one of: relative"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
