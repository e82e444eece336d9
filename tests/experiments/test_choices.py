import subprocess
import sys
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest

from swarmclust import minimize
from swarmclust.experiments.choices import resolve_datasets, resolve_fitnesses, resolve_optimizers
from swarmclust.optimize import DE, PSO

MINE = """
from __future__ import annotations
from dataclasses import dataclass
import beside

@dataclass
class Corner:
    size: int = 1

    def search(self, task):
        yield [[beside.WHERE] * task.n_dims]

class Flat:
    def search(self, task):
        yield task.rng.random(task.n_dims)

def centre(objective, bounds, rng):
    objective([0.5] * len(bounds))

def noise(X, labels):
    return (labels < 0).mean()

def data():
    return [[0], [1], [2], [3]], list("abab")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own").mkdir()
    Path("own/mine.py").write_text(MINE)
    Path("own/beside.py").write_text("WHERE = 0.25")


def answer(optimizer):
    return minimize(lambda x: x[:, 0], 0, 8, optimizer=optimizer, max_evaluations=5).fitness


def test_optimizers_by_name_object_and_file():
    given = ["pso", "sweep", PSO(size=50), DE, "own/mine.py:Corner", "own/mine.py:centre"]
    found = resolve_optimizers(given, also=["sweep"])
    assert list(found) == ["pso", "sweep", "PSO(size=50)", "DE", "Corner", "centre"]
    assert list(found.values())[:4] == ["pso", "sweep", PSO(size=50), DE()]
    assert (answer(found["Corner"]), answer(found["centre"])) == (2, 4)


def test_settings_from_text():
    found = resolve_optimizers(["pso", "pso(size=50, w=0.5)", "own/mine.py:Corner(size=2)"])
    assert list(found) == ["pso", "pso(size=50, w=0.5)", "Corner(size=2)"]
    assert found["pso(size=50, w=0.5)"] == PSO(size=50, w=0.5)
    assert found["Corner(size=2)"].size == 2


def test_a_fitness_may_take_k():
    assert len(resolve_fitnesses([lambda X, labels, n_clusters: 0.0], [])) == 1


def test_the_class_column_can_be_named():
    Path("plants.csv").write_text("Species,class\nx,1\nx,2\ny,3\ny,4\n")
    X, y = resolve_datasets("plants.csv", class_column="species")["plants"]
    assert (X.ravel().tolist(), y.tolist()) == ([1, 2, 3, 4], [0, 0, 1, 1])


def test_a_users_code_travels_to_a_process_that_cannot_import_it():
    sent = cloudpickle.dumps(resolve_optimizers("own/mine.py:Corner")["Corner"])
    Path("own").rename("gone")
    script = (
        "import pickle, sys, types; optimizer = pickle.load(sys.stdin.buffer); "
        "print(next(optimizer.search(types.SimpleNamespace(n_dims=1))))"
    )
    worker = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    assert worker.stdout.strip() == b"[[0.25]]"


def test_an_edit_is_seen_by_the_next_call():
    resolve_optimizers("own/mine.py:Corner")
    Path("own/beside.py").write_text("WHERE = 0.125")
    assert answer(resolve_optimizers("own/mine.py:Corner")["Corner"]) == 1


def test_fitnesses():
    def weighted(X, labels, weight):
        return weight

    found = resolve_fitnesses(["nk", "own/mine.py:noise", partial(weighted, weight=2)], ["nk"])
    assert list(found) == ["nk", "noise", "weighted"]
    assert found["noise"](None, np.array([-1, 0])) == 0.5


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 1, 2, 2, 10, 10], [0, 0, 1, 1, 2, 2]),
        ([-1, 1, -1, 1], [0, 1, 0, 1]),
        ([-1, -1, 0, 0, 1, 1], [0, 0, 1, 1, 2, 2]),
        ([0.5, 0.5, 2.5, 2.5], [0, 0, 1, 1]),
        (["None", "NA", "None", "NA"], [1, 0, 1, 0]),
        (["oak", "noise", "élm", "oak", "élm"], [0, -1, 1, 0, 1]),
    ],
)
def test_any_labels_become_classes_from_zero(labels, expected):
    table = pd.DataFrame({"Class": labels, "height": np.arange(len(labels)) / 2})
    table.to_csv("plants.csv", encoding="utf-8-sig")
    for X, y in resolve_datasets(["plants.csv", table]).values():
        assert y.tolist() == expected
        np.testing.assert_array_equal(X, table[["height"]])


def test_datasets_keep_distinct_names():
    Path("wine.csv").write_text("a,class\n1,x\n2,x\n3,y\n4,y\n")
    found = resolve_datasets(["wine", "wine.csv", "noisy_moons", "own/mine.py:data"], n_rows=100)
    sizes = {name: len(y) for name, (_, y) in found.items()}
    assert sizes == {"wine": 178, "wine #2": 4, "noisy_moons": 100, "data": 4}
    assert set(found["noisy_moons"][1]) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("resolve", "given", "message"),
    [
        (resolve_optimizers, "swarm", "optimizer 'swarm'. Use one of: pso.*file.py:Name"),
        (resolve_optimizers, "own/mine.py", "file.py:Name"),
        (resolve_optimizers, "absent.py:Wolf", "No such file"),
        (resolve_optimizers, "own/mine.py:Wolf", "has no 'Wolf'. It defines: .*Corner"),
        (resolve_optimizers, "own/mine.py:Flat", r"must give \(m, 2\)"),
        (resolve_optimizers, "own/mine.py:noise", "takes 2 positional arguments"),
        (resolve_optimizers, "pso(size=1)", "size must be a whole number of at least 2"),
        (resolve_optimizers, "pso(sise=50)", "unexpected keyword argument 'sise'"),
        (resolve_optimizers, "pso(50)", "as in pso.size=50"),
        (resolve_optimizers, "pso(size=50", "as in pso.size=50"),
        (resolve_optimizers, "pso(size=len('abc'))", "as in pso.size=50"),
        (resolve_optimizers, [3], "must be a function"),
        (partial(resolve_fitnesses, built_in=[]), "own/mine.py:centre", r"of \(X, labels\)"),
        (resolve_datasets, "plants", "Use one of: spirals.*wine.*file.py:Name"),
        (resolve_datasets, "plants.csv", "No such file"),
        (resolve_datasets, [([[1], [2]], [1])], "2 rows but 1 labels"),
    ],
)
def test_a_bad_choice_is_named(resolve, given, message):
    with pytest.raises(ValueError, match=message):
        resolve(given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,kind\n1,x\n", r"Set class_column to one of its columns: \['a', 'kind'\]"),
        ("a,class\n1,x\ntall,x\n", "could not convert string to float: 'tall'"),
        ("a,class\n1,x\n,x\n", "NaN .first in row 1, column 0"),
        ("a,class\n1,x\n2,\n", "2 rows but 1 labels"),
        ("a,class\n1,x\n2,x\n", "two or more classes"),
        ("a,class\n1,x\n2,x\n3,y\n", "classes of two rows, not {'x': 2, 'y': 1}"),
        ("a,class\n", "no rows"),
    ],
)
def test_a_bad_file_is_named(text, message):
    Path("plants.csv").write_text(text)
    with pytest.raises(ValueError, match=f"'plants'.*{message}"):
        resolve_datasets("plants.csv")
