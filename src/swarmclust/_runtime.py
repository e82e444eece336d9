"""How heavy work runs: compiled and cached, on threads, with a progress bar."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import current_process
from pickle import UnpicklingError
from typing import Any, TextIO, TypeVar

import numba
from numba.core.caching import FunctionCache
from tqdm import tqdm

Result = TypeVar("Result")


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile with numba, releasing the GIL.

    numba's cache does not notice an edit to a callee in another file, so kernels that call each
    other share a file. Each NumPy function in a kernel is compiled too, on the first fit after
    installing. So the kernels of a default fit call little but `np.empty`, and leave the rest to
    their callers.
    """
    options["no_cfunc_wrapper"] = True  # Only a kernel that is passed as a value needs one.

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # Neither the package's folder nor the user's is writable.
            dispatcher._cache = _Cache(function)
        dispatcher.compile = _without_collecting()(dispatcher.compile)
        return dispatcher

    return compiled


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler's many objects would set off one search for garbage after another."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


class _Cache(FunctionCache):
    """numba's cache, where a full disk or a file from older code costs only a compile."""

    def load_overload(self, *signature: Any) -> Any:
        with suppress(ImportError, AttributeError, EOFError, UnpicklingError):
            return super().load_overload(*signature)
        with suppress(OSError):
            self.flush()

    def save_overload(self, *compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(*compiled)


def n_threads() -> int:
    """NUMBA_NUM_THREADS, which defaults to the usable cores and which joblib lowers in workers."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def in_threads(
    function: Callable[[Any], Result], items: Iterable, *, serial: bool = False, stop: Any = None
) -> Iterator[Result]:
    """Map in order on a thread pool. An interrupt sets `stop[0]`, and waits for running items.

    numba's own parallel loops can abort after a fork or under threads; a pool cannot.
    """
    items = list(items)
    # Compiled work that watches `stop` needs this thread free to take the interrupt.
    pool_is_useless = stop is None and min(len(items), n_threads()) < 2
    if serial or pool_is_useless:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(n_threads()) as pool:
        try:
            yield from pool.map(function, items)
        except BaseException:
            if stop is not None:
                stop[0] = True
            raise


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut range(length) into (start, stop) pieces that do not depend on the number of threads."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def someone_is_watching() -> bool:
    """Whether this is a notebook cell that a person ran, as opposed to papermill or nbval."""
    kernel = _kernel()
    return kernel is not None and bool(kernel.get_parent().get("content", {}).get("allow_stdin"))


def _kernel() -> Any:
    """The Jupyter kernel that runs this process, or None."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


@cache
def terminal_of_kernel() -> TextIO | None:
    """The stderr that the kernel was started with, which the notebook does not record."""
    try:
        return open(sys.stderr.fileno(), "w", encoding="utf-8", closefd=False)
    except OSError:  # This kernel has not redirected its descriptor.
        return sys.__stderr__


def progress(items: Iterable[Any] | None = None, *, label: str, total: int | None = None) -> tqdm:
    """A bar that appears only once the work has taken a while. TQDM_DISABLE=1 silences it.

    Nested bars take turns on one line, because notebooks and logs cannot move the cursor up.
    Worker processes show none.
    """
    options: dict[str, Any] = {"delay": 2, "mininterval": 0.5, "leave": False, "position": 0}
    if current_process().name != "MainProcess":
        options["disable"] = True
    if _kernel() is not None:  # Jupyter paints stderr red, even once the bar is wiped.
        options.update(ncols=80, file=sys.stdout if someone_is_watching() else terminal_of_kernel())
    return tqdm(items, desc=label, total=total, **options)
