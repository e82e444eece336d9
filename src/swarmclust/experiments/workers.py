"""Runs in other processes: joblib's on this machine, or a Dask cluster's."""

import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import cache, cached_property, lru_cache, partial
from io import BytesIO
from operator import call
from pickle import PicklingError
from typing import Any

import cloudpickle
import numba
from joblib import Parallel, delayed

from swarmclust.experiments.fingerprint import Memoised


def pack(name: str, value: Any, own: Collection[str]) -> bytes:
    """Pickle a value with the code of the user's modules `own`, which a worker may lack."""
    # A module that holds a lock or an open file cannot travel, so the worker must import it.
    for modules in {*own} - {"swarmclust", *cloudpickle.list_registry_pickle_by_value()}, ():
        with ExitStack() as stack, suppress(TypeError, PicklingError):
            for module in (sys.modules[module] for module in modules):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            _Parcel(stream := BytesIO()).dump(value)
            return stream.getvalue()
    raise ValueError(f"Cannot send {name!r} to a worker, as it cannot be pickled. Pass n_jobs=1.")


class _Parcel(cloudpickle.Pickler):
    """cloudpickle sends a memoised function by name, and fails on a cached property's lock."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Memoised):
            importable = sys.modules.keys() - cloudpickle.list_registry_pickle_by_value()
            if value.__module__.partition(".")[0] not in importable - {"__main__"}:
                return call, (lru_cache(**value.cache_parameters()), value.__wrapped__)
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def on_joblib(work: partial, jobs: Sequence[tuple], n_jobs: int) -> Generator:
    # A kill would lose the finished part of a larger batch. joblib keeps its workers, with the code
    # that they imported, until `initargs` change.
    options = {"batch_size": 1, "initializer": _die_with, "initargs": (os.getpid(), work.keywords)}
    parallel = Parallel(n_jobs, return_as="generator_unordered", **options)
    return parallel(delayed(work)(*job) for job in jobs)


def _die_with(caller: int, sources: Any) -> None:
    def watch() -> None:
        while os.getppid() == caller:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_dask(work: Callable, jobs: Sequence[tuple], scheduler: str) -> Generator:
    # Not joblib's Dask backend, which runs everything in the caller if the cluster has one thread.
    from distributed import Client, as_completed

    try:
        with Client(scheduler, set_as_default=False) as client:
            sent = cache(partial(client.submit, bytes))  # Each pickle crosses the network once.
            submit = partial(client.submit, _on_one_thread, work, os.getpid(), pure=False)
            futures = [submit(run, sent(method), sent(data)) for run, method, data in jobs]
            yield from (future.result() for future in as_completed(futures, loop=client.loop))
    except (CancelledError, OSError) as error:
        raise ConnectionError(f"The Dask scheduler at {scheduler} cannot be reached.") from error


def _on_one_thread(work: Callable, caller: int, *job: Any) -> Any:
    """Unlike joblib, Dask does not tell numba that each run has one core."""
    numba.set_num_threads(1)
    if os.getpid() != caller:
        vars(numba.config)["NUMBA_NUM_THREADS"] = 1  # For this package's pools.
    return work(*job)
