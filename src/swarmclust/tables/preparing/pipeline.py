"""One scikit-learn pipeline from columns in their own units to rows whose distances mean something.

It prepares the fitted rows and later ones. The report prints the first three functions, so they use
nothing of swarmclust's.
"""

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from swarmclust._checks import check_choice, check_memory
from swarmclust.tables.messages import listed, option
from swarmclust.tables.preparing.kinds import FEW_VALUES, MOST_CATEGORIES

# Columns this close in spread cannot drown one another, and scaling would only bend their shapes.
SIMILAR_SPREAD = 2
# An embedding's columns share a unit however much they vary, and some may be all but constant.
SIMILAR_SPREAD_FOR_COSINE = 10
MANY_COLUMNS = 20
# The upper tail's length over the lower's: 1 for a normal distribution, 3.6 for an exponential.
STRONG_SKEW = 3


def take_logs(rows: pd.DataFrame, knees: dict[str, float]) -> pd.DataFrame:
    """asinh is a logarithm above the knee and a straight line below, so it also takes zeros."""
    rows = rows.copy()
    rows[list(knees)] = np.arcsinh(rows[list(knees)] / list(knees.values()))
    return rows


def encode(rows: pd.DataFrame, divisors: dict[str, float], levels: dict[str, list]) -> np.ndarray:
    """The scaled numbers, then a column for each category's value. Two values are 1 apart."""
    parts = [rows[list(divisors)].to_numpy(float) / list(divisors.values())]
    for name, values in levels.items():
        text = rows[name].astype("string").str.strip().str.lower()
        found = pd.Index(values).get_indexer(text)
        parts.append(np.equal.outer(found, range(len(values))) / 2**0.5)
        parts[-1][text.isna().to_numpy()] = np.nan
    return np.hstack(parts)


def make_preparation(rows: pd.DataFrame, knees: dict, **encoding: dict) -> Pipeline:
    """A blank takes the nearest of 1,000 rows' values, for an average could join two clusters."""
    steps = [
        ("take_logs", FunctionTransformer(take_logs, kw_args={"knees": knees})),
        ("encode", FunctionTransformer(encode, kw_args=encoding)),
        ("fill_blanks", KNNImputer(n_neighbors=1, keep_empty_features=True)),
    ]
    donors = rows.sample(min(len(rows), 1000), random_state=0)
    return Pipeline(steps).set_output(transform="default").fit(donors)


def knees_of(numbers: pd.DataFrame) -> dict[str, float]:
    """For each strongly skewed amount, the size below which its log scale turns linear."""
    knees = {}
    for name, column in zip(numbers, numbers.to_numpy().T, strict=True):
        values = column[~np.isnan(column)]
        if len(np.unique(sizes := np.abs(values[values != 0]))) <= FEW_VALUES:
            continue
        low, middle, high = np.quantile(sizes, [0.05, 0.5, 0.95])
        # A column that is as often negative as positive is seldom an amount, and must show more.
        rarer_sign = min(np.mean(values < 0), np.mean(values > 0))
        if high - middle > STRONG_SKEW * (1 + 2 * rarer_sign) * (middle - low):
            # Beside zeros or the other sign, a low knee would open a false gap at zero.
            share = min(0.1 + 2 * (rarer_sign + np.mean(values == 0)), 0.5)
            knees[name] = float(f"{np.quantile(sizes, share):.3g}")
    # A few skewed pixels must not cost the rest their common unit.
    return knees if 2 * len(knees) >= numbers.shape[1] or numbers.shape[1] < MANY_COLUMNS else {}


def _divisors(numbers: pd.DataFrame, scaling: str, metric: str) -> tuple[pd.Series, str]:
    if scaling == "none" or numbers.empty:
        return pd.Series(1.0, numbers.columns), "The columns were not scaled."
    whole = numbers.max() - numbers.min()
    if scaling == "standard":
        spreads, what = numbers.std(ddof=0), "its standard deviation"
    else:
        # This ignores a far outlier, and unlike the interquartile range still sees a small cluster.
        middle = numbers.quantile(0.98, interpolation="lower")
        middle -= numbers.quantile(0.02, interpolation="higher")
        spreads, what = middle.where(middle > 0, whole), "the range of its middle 96%"
    # Among many columns, such as pixels, some may hardly vary.
    rank = 0.5 if metric == "cosine" or len(spreads) >= MANY_COLUMNS else 0
    factor = SIMILAR_SPREAD_FOR_COSINE if metric == "cosine" else SIMILAR_SPREAD
    usual = spreads[spreads > 0].quantile(rank, interpolation="lower")
    if scaling == "auto" and not spreads.max() > factor * usual:
        return pd.Series(1.0, numbers.columns), "The columns have similar spreads and were kept so."
    return spreads.where(whole > 0, 1.0), f"Each column of numbers was divided by {what}."


def fit_preparation(
    values: pd.DataFrame, scaling: str, metric: str, knees: dict[str, float]
) -> tuple[Pipeline, str]:
    """The fitted pipeline, and what it does in words. `knees` apply to the scaling "auto" only."""
    allowed = ("auto", "none") if metric == "haversine" else ("auto", "range", "standard", "none")
    check_choice(option("scaling") + " for places" * (metric == "haversine"), scaling, allowed)
    numbers, knees = values.select_dtypes(float), knees if scaling == "auto" else {}
    levels = {
        name: list(column.cat.categories[:MOST_CATEGORIES].str.lower())
        for name, column in values.select_dtypes("category").items()
    }
    n_bytes = 24 * len(values) * (numbers.shape[1] + sum(map(len, levels.values())))
    check_memory(n_bytes, "Preparing the columns", f"Name fewer in {option('features')}.")
    if metric == "haversine":
        divisors = pd.Series(np.degrees(1.0), numbers.columns)  # To radians.
        reason = "Places are not scaled: distances run along the Earth's surface."
    else:
        if scaling == "auto" and (levels or 0 < len(knees) < numbers.shape[1]):
            scaling = "range"  # Logarithms, categories and plain numbers share no unit.
        divisors, reason = _divisors(take_logs(numbers, knees), scaling, metric)
    if knees:
        reason = f"Skewed amounts were put on a log scale: {listed(knees)}. {reason}"
    return make_preparation(values, knees, divisors=divisors.to_dict(), levels=levels), reason
