"""From rows, dense or sparse, to points in a few dozen Euclidean columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd, row_norms
from sklearn.utils.validation import validate_data

from swarmclust._checks import check_memory, check_rows
from swarmclust.graph.metrics import distinct_rows, fit_metric
from swarmclust.graph.neighbours import in_spans

MOST_COLUMNS = 64
ROWS_AT_ONCE = 10_000


def check_input(X: Any, estimator: BaseEstimator, *, reset: bool) -> Any:
    """Dense or sparse rows, or a refusal if they are bad or too many for the memory."""
    if sparse.issparse(X):
        checked = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        rows = sparse.csr_array(checked)
        check_rows(np.append(rows.data, 0)[:, None])
    else:
        rows = check_rows(X, estimator, reset=reset)
    (n_rows, width), remedy = rows.shape, "Fit a sample, and predict the rest in parts."
    needed = 8 * rows.size + n_rows * (200 + 40 * min(width, MOST_COLUMNS))
    check_memory(needed, f"Clustering {n_rows:,} rows of {width:,} columns", remedy)
    return rows


class Space:
    """Wide rows go onto their leading singular vectors. Sparse ones are never made dense."""

    def __init__(self, rows: Any, metric: str) -> None:
        self._columns, self._directions, self._is_direction = None, None, False
        if sparse.issparse(rows) and rows.shape[1] > MOST_COLUMNS and metric != "haversine":
            lengths = row_norms(rows)
            # TF-IDF has unit rows, which mean a direction. Projection would make them unequal.
            self._is_direction = metric == "cosine" or np.allclose(lengths[lengths > 0], 1)
            self._columns = np.union1d(rows.indices, [0])
            used = (normalize(rows) if self._is_direction else rows)[:, self._columns]
            self._directions = randomized_svd(used, MOST_COLUMNS, n_iter=5, random_state=0)[2].T
            return
        sample = _dense(rows[:: 1 + rows.shape[0] // ROWS_AT_ONCE])
        self._metric = fit_metric(metric, sample)
        if sample.shape[1] > MOST_COLUMNS:
            self._centre, self._directions = _leading_directions(self._metric.points(sample))

    def points(self, rows: Any) -> NDArray:
        """NaN for a row that has no place, such as a text without a known word."""
        n_rows = rows.shape[0]
        size = n_rows if self._directions is None else ROWS_AT_ONCE
        return np.vstack(in_spans(lambda span: self._place(rows[span]), n_rows, size, "axes"))

    def _place(self, rows: Any) -> NDArray:
        if self._columns is None:
            points = self._metric.points(_dense(rows))
            is_whole = self._directions is None
            return points if is_whole else (points - self._centre) @ self._directions
        used = sparse.csr_array(rows)[:, self._columns]
        points = used @ self._directions
        if not self._is_direction:
            return points
        lengths = row_norms(points)
        return points / np.where(lengths > 1e-9 * row_norms(used), lengths, np.nan)[:, None]


def _leading_directions(points: NDArray) -> tuple[NDArray, NDArray]:
    """The centre and principal directions, which copies and far outliers do not sway."""
    points = points[distinct_rows(points)[0]]
    offsets = points - (centre := np.median(points, axis=0))
    lengths = row_norms(offsets) + 1e-300
    offsets *= np.minimum(1, 3 * np.median(lengths) / lengths)[:, None]
    if len(offsets) < offsets.shape[1]:  # The smaller of the two Gram matrices will do.
        mixes = np.linalg.eigh(offsets @ offsets.T)[1][:, ::-1][:, :MOST_COLUMNS]
        directions = np.linalg.qr(offsets.T @ mixes)[0]
    else:
        directions = np.linalg.eigh(offsets.T @ offsets)[1][:, ::-1][:, :MOST_COLUMNS]
    # Their signs would otherwise depend on the order of the columns.
    return centre, np.where(((offsets @ directions) ** 3).sum(axis=0) < 0, -directions, directions)


def _dense(rows: Any) -> NDArray:
    return rows.toarray() if sparse.issparse(rows) else rows
