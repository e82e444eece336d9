"""Run datasets × methods × seeds, in parallel and resumably, into one tidy table."""

import json
import pickle
import platform
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from copy import deepcopy
from functools import cache, partial
from importlib.metadata import distributions
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from swarmclust._checks import check_count
from swarmclust._runtime import progress
from swarmclust.experiments import fingerprint
from swarmclust.experiments.workers import on_dask, on_joblib, pack

Method = Callable[[Any, Any, int], Mapping[str, Any]]
Run = tuple[str, str, int]

# A module's files as they were when this process first met it.
_as_imported = cache(lambda module: fingerprint.source_digests([module]).get(module))
_PACKAGE = _as_imported("swarmclust")
# Finding the pools is slow, so it is done again only when more modules are loaded.
_thread_pools = cache(lambda n_modules: ThreadpoolController())


class RunError(RuntimeError):
    """A run failed. The message names it, and the traceback shows the original exception."""


def spawn_seeds(seed: int, n_runs: int) -> list[int]:
    """Independent seeds for repeated runs. Asking for more keeps the first ones."""
    sequence = np.random.SeedSequence(check_count("seed", seed, 0))
    return sequence.generate_state(check_count("n_runs", n_runs)).tolist()


def run_experiment(
    datasets: Mapping[str, tuple[Any, Any]],
    methods: Mapping[str, Method],
    seeds: Iterable[int],
    *,
    n_jobs: int = -1,
    scheduler: str = "",
    cache_folder: str | Path = "",
) -> pd.DataFrame:
    """Call every method on every dataset with every seed.

    Parameters
    ----------
    datasets : mapping of name to (X, y)
        y may be None.
    methods : mapping of name to callable
        ``method(X, y, seed)`` returns a dict of numbers, strings or lists of them, and draws all
        its randomness from the seed. The keywords of a `functools.partial` are its parameters.
    seeds : iterable of int
        Every method gets the same ones, so runs can be paired.
    n_jobs : int
        Local worker processes; -1 is one for each core.
    scheduler : str
        A Dask scheduler's address. The runs then go to its workers, whatever `n_jobs` is.
    cache_folder : str or Path
        Where each run is kept as it finishes. A later call reuses it only if the code, the data,
        the parameters and the installed packages are all unchanged. Empty keeps nothing.

    Returns
    -------
    DataFrame
        A row per run in the order of the arguments: ``dataset``, ``method``, ``seed``, a column
        per parameter and per result, ``evaluations`` (missing unless the method reports it),
        ``seconds`` and ``versions``.

    Raises
    ------
    RunError
        At the first run that raises. The runs kept until then stay in `cache_folder`.
    """
    seeds = [check_count("Each seed", seed, 0) for seed in seeds]
    if not (datasets and methods and seeds) or len(set(seeds)) < len(seeds):
        raise ValueError("Pass at least one dataset, method and seed, and no seed twice.")
    if not all(isinstance(data, tuple | list) and len(data) == 2 for data in datasets.values()):
        raise ValueError("Each dataset must be a pair (X, y). Without labels, y is None.")
    runs, files, results = list(product(datasets, methods, seeds)), {}, {}
    own = [top for top in list(sys.modules) if "." not in top and any(fingerprint.own_files(top))]
    sources = fingerprint.source_digests(["swarmclust"])
    if cache_folder:
        (folder := Path(cache_folder).expanduser()).mkdir(parents=True, exist_ok=True)
        installed = sorted({f"{package.name} {package.version}" for package in distributions()})
        shared = joblib.hash([sys.version, installed, _PACKAGE])
        of_data, of_code = (fingerprint.digests(d, own, sources) for d in (datasets, methods))
        for run in runs:
            files[run] = folder / joblib.hash([shared, of_data[run[0]], of_code[run[1]], run])
            with suppress(FileNotFoundError, ValueError):  # A file that was cut short is no JSON.
                results[run] = json.loads(files[run].read_bytes())

    waiting = [run for run in runs if run not in results]
    if waiting and (scheduler or joblib.effective_n_jobs(n_jobs) > 1):
        data, code = ({k: pack(k, v, own) for k, v in d.items()} for d in (datasets, methods))
        jobs = [(run, code[run[1]], data[run[0]]) for run in waiting]
        work = partial(_execute, sources=sources)
        finished = on_dask(work, jobs, scheduler) if scheduler else on_joblib(work, jobs, n_jobs)
    else:
        finished = (_execute(run, methods[run[1]], datasets[run[0]], {}) for run in waiting)
    with closing(finished):
        for run, text in progress(finished, label="runs", total=len(waiting)):
            results[run] = json.loads(text)
            if cache_folder:
                files[run].write_text(text)

    table = pd.DataFrame(_description(run, methods[run[1]]) | results[run] for run in runs)
    last = ["evaluations", "seconds", "versions"]
    return table.reindex(columns=[*table.columns.difference(last, sort=False), *last])


def _description(run: Run, method: Method) -> dict[str, Any]:
    parameters = {
        name: value if pd.api.types.is_scalar(value) else getattr(value, "__name__", repr(value))
        for name, value in (method.keywords if isinstance(method, partial) else {}).items()
    }
    return dict(dataset=run[0], method=run[1], seed=run[2], **parameters, seconds=0, versions="")


def _execute(run: Run, method: Any, data: Any, sources: dict[str, str]) -> tuple[Run, str]:
    """One run's results as JSON. A worker is given pickles, and the caller's `sources`."""
    try:
        # With copies and one thread, a run cannot depend on earlier runs or on the worker count.
        method, (X, y) = map(pickle.loads if sources else deepcopy, (method, data))
        taken = list(_description(run, method))
        with _thread_pools(len(sys.modules)).limit(limits=1):
            start = time.perf_counter()
            result = method(X, y, run[2])
            seconds = time.perf_counter() - start
        if stale := [m for m in sources if m in sys.modules and _as_imported(m) != sources[m]]:
            raise RuntimeError(f"restart the worker with the caller's {stale[0]} and libraries.")
        if not isinstance(result, Mapping) or result.keys() & taken:
            raise TypeError(f"a method must return a dict, with no key among {taken}.")
        versions = f"python {platform.python_version()}; {fingerprint.VERSIONS}"
        return run, json.dumps(dict(result, seconds=seconds, versions=versions), default=_as_list)
    except Exception as error:
        which = f"method {run[1]!r} on dataset {run[0]!r} with seed {run[2]}"
        raise RunError(f"The run of {which} failed with {type(error).__name__}: {error}") from error


def _as_list(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"results must be numbers, strings or lists, not {type(value).__name__}.")
