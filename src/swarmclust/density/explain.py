"""What a fitted `TunedDBSCAN` can say about its choice."""

import numpy as np
import pandas as pd

from swarmclust.density.agreement import Agreement
from swarmclust.density.fitness import Fitness
from swarmclust.density.index import DBSCANIndex
from swarmclust.density.steps import Range, readable_eps

Setting = tuple[float, int]  # eps and min_samples.
MOST_ALTERNATIVES = 4


def alternatives(
    index: DBSCANIndex, trials: pd.DataFrame, chosen: Setting, box: Range
) -> pd.DataFrame:
    ranked = trials.sort_values("fitness", kind="stable")
    first = ranked[ranked["min_samples"] == chosen[1]].head(1)
    others = ranked[(ranked["n_clusters"] > 0) & np.isfinite(ranked["fitness"])]
    kept = pd.concat([first, others]).drop_duplicates("n_clusters").head(MOST_ALTERNATIVES)
    settings = zip(kept["eps"][1:], kept["min_samples"][1:], strict=True)
    all_eps = [readable_eps(index, m, index.eps_interval(eps, m), box) for eps, m in settings]
    columns = ["eps", "min_samples", "n_clusters", "f_noise", "fitness"]
    return kept[columns].assign(eps=[chosen[0], *all_eps]).reset_index(drop=True)


def outcome(index: DBSCANIndex, chosen: Setting, interval: Range, assign_noise: bool) -> str:
    (eps, min_samples), (low, high) = chosen, interval
    labels = index.point_labels(eps, min_samples)
    count, noise = int(labels.max()) + 1, index.copies[labels < 0].sum()
    digits = max(4, len(f"{eps:.15e}".split("e")[0].rstrip("0")))
    upto = "upwards" if high == np.inf else f"to {high:.{digits}g}"
    assigned = ", which were then given to the clusters" * bool(assign_noise and noise and count)
    return (
        f"eps={eps} and min_samples={min_samples} give {_counted(count, 'cluster')} and leave "
        f"{noise:,.0f} of {index.n_rows:,.0f} rows as noise{assigned}. "
        f"Any eps from about {low:.{digits}g} {upto} gives the same labels."
    )


def evidence(fitness: Fitness, chosen: Setting, trials: pd.DataFrame) -> str:
    """Why this setting won. By default, that is how well it shows the groups in the rows."""
    if not isinstance(fitness, Agreement):
        best = trials["fitness"].min()
        return f"Of {len(trials):,} settings scored, it has the lowest fitness, {best:.4g}."
    trial, groups = fitness.trial(*chosen), _counted(len(fitness.peaks), "group")
    belief = f"The rows most likely form {groups}."
    if not fitness.verdict.endswith("groups"):
        belief = f"The rows show no sign of separate groups, and were taken as {groups}."
    n_missed = len(fitness.peaks) - int(trial["n_clusters"] - trial["n_strays"])
    return (
        f"{belief} The best setting searched matches that by {trial['agreement']:.0%}."
        + f" It leaves {_counted(n_missed, 'group')} without a cluster." * (n_missed > 0)
        + f" {int(trial['n_strays']):,} of its clusters match no group." * bool(trial["n_strays"])
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
