"""A user's table in, clusters and a report out. Needs the `tables` extra."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command's --help need not wait for scikit-learn.
_NAMES = {
    "reading.table": ["Table", "as_table", "read_table"],
    "preparing.features": ["Features", "choose_features"],
    "clustering": ["Clustering", "cluster_features"],
    "reporting.report": ["plot_result", "render_report"],
    "reporting.writing": ["choose_folder", "write_results"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'{error}. In a clone, run: pip install ".[tables]"') from error
