"""Tables and wide data: latent groups that are seen through many columns."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from .clouds import latent_groups, subtypes
from .draws import (
    Labelled,
    draw_classes,
    draw_count,
    log_uniform,
    rotation,
    scatter,
    standardised,
    whole_log_uniform,
)

# The ways to observe a signal, and how common each usually is.
COLUMN_KINDS = {
    "plain": 3,
    "amount": 1,
    "zeros": 0.2,
    "dropout": 0.15,
    "count": 0.3,
    "rating": 0.3,
    "flag": 0.3,
    "category": 0.3,
}


def observe(rng: Generator, z: NDArray, kind: str, takes_logs: bool) -> NDArray:
    """A signal (n_rows,) as a standardised column (n_rows, 1), or a category's one-hot columns."""
    match kind:
        case "amount":
            z = np.exp(z * rng.uniform(0.2, 0.9))
        case "zeros":
            z = (z - rng.uniform(-1.3, 0.3)).clip(0) ** rng.uniform(0.7, 1.5)
        case "dropout":  # The log of an amount that is now and then 0, by chance.
            z = (z + rng.uniform(1.5, 4)).clip(0)
            z *= rng.random(len(z)) > rng.uniform(0.03, 0.4)
        case "count":
            z = rng.poisson(np.exp(z * rng.uniform(0.3, 0.9) + rng.uniform(0, 2.5)))
            if takes_logs:
                z = np.log1p(z)
        case "rating":
            z = np.round(z * rng.uniform(0.9, 2.5) + rng.normal(0, 0.5)).clip(-3, 4)
        case "flag":
            z = z > rng.normal(0, 0.6)
        case "category":
            cuts = np.sort(rng.normal(size=rng.integers(1, 5)))
            levels = np.searchsorted(cuts, z)
            return np.eye(levels.max() + 1)[levels]
    return standardised(z[:, None].astype(float))


def as_columns(rng: Generator, signals: NDArray) -> NDArray:
    """Observe each signal as a measurement, an amount, a count, a rating, a flag or a category."""
    is_usual = rng.random() < 0.7
    odds = rng.dirichlet([weight if is_usual else 0.2 for weight in COLUMN_KINDS.values()])
    takes_logs = rng.random() < 0.5
    columns = []
    for signal in standardised(signals).T.clip(-6, 6):
        kind = rng.choice(list(COLUMN_KINDS), p=odds)
        columns.append(observe(rng, signal, kind, takes_logs))
    return np.hstack(columns)


def tables(rng: Generator, has_groups: bool = True) -> Labelled:
    """Standardised columns of several kinds. Some are related, and some are irrelevant."""
    n_rows = log_uniform(rng, 40, 3000)
    width = whole_log_uniform(rng, 2.5 if has_groups else 2, 45)
    count = draw_count(rng, n_rows, rows_each=12) if has_groups else 1
    y = draw_classes(rng, n_rows, count)
    latent = min(width, int(rng.integers(2, 12)))
    apart = log_uniform(rng, 2.4, 7)
    bend = rng.choice([0, 0.4])
    Z = latent_groups(rng, y, latent, apart, bend if has_groups else 0)
    if has_groups and latent > 3 and width > 7 and rng.random() < 0.6:
        Z += subtypes(rng, y, latent, apart * rng.uniform(0.25, 0.6))

    loadings = rng.normal(size=(latent, width))
    loadings *= rng.random(loadings.shape) < rng.uniform(0.3, 2)
    is_irrelevant = rng.random(width) < rng.choice([0, 0, 0.3, 0.6])
    loadings[:, is_irrelevant] = 0
    loadings[:, :latent] += np.eye(latent) * rng.choice([0.5, 2])
    X = Z @ (loadings / (np.linalg.norm(loadings, axis=0) + 1e-9))

    X += rng.normal(size=X.shape) * log_uniform(rng, 0.2, 1.5) * min(1, np.sqrt(width / 12))
    common_factor = rng.normal(size=(len(X), 1)) * rng.normal(1, 0.5, width)
    X += common_factor * rng.choice([0, 0, 0.6, 1.2])
    return as_columns(rng, X), y


def measurements(rng: Generator) -> Labelled:
    """A few lengths and weights of related species, which all grow with an animal's size."""
    width = int(rng.integers(3, 10))
    count = whole_log_uniform(rng, 2.5, 8)
    y = draw_classes(rng, log_uniform(rng, 35, 200) * count, count, fewest=20)
    X = latent_groups(rng, y, width, apart=rng.uniform(3, 6), bend=0, chance_of_far=0.8)
    sizes = rng.normal(size=len(y))
    sizes += rng.integers(2, size=len(y)) * rng.uniform(0, 2)  # One sex is larger.
    X += np.outer(sizes, rng.uniform(0.3, 1.2, width)) * rng.uniform(0, 1.3)
    return standardised(X), y


def own_units(rng: Generator) -> Labelled:
    """Skewed amounts that nobody has rescaled, so that the few largest rule the distance."""
    width = whole_log_uniform(rng, 4, 40)
    count = whole_log_uniform(rng, 1.5, 5)
    y = draw_classes(rng, log_uniform(rng, 150, 1500), count, fewest=30)
    latent = int(rng.integers(1, 4))
    Z = latent_groups(rng, y, latent, apart=log_uniform(rng, 2.6, 6), bend=0)
    X = standardised(Z @ rng.normal(size=(latent, width)))
    X = rng.normal(X, np.exp(rng.uniform(-3, 0, width))).clip(-5, 5)
    return np.exp(X * rng.uniform(0.1, 0.6, width) + rng.normal(0, 2.5, width)), y


def ratings(rng: Generator, has_groups: bool = True) -> Labelled:
    """A few questions on one short scale, answered by camps or by one crowd."""
    width = rng.choice([2, 2, 2, 3, 4, 6])
    top = rng.choice([4, 4, 4, 6, 10])
    count = whole_log_uniform(rng, 2, 5.5) if has_groups else 1
    y = draw_classes(rng, log_uniform(rng, 100, 4000), count, fewest=20)
    if has_groups:
        places = max((rng.uniform(0, top, (count, width)) for _ in range(20)), key=least_gap)
        opinions = rng.normal(places[y], least_gap(places) / rng.uniform(4, 12))
    else:
        moods = rng.normal(0, rng.choice([0, 0.7, 1.5]), (len(y), 1))
        answers = standardised(rng.normal(moods, size=(len(y), width)))
        opinions = top * (rng.uniform(0.35, 0.65, width) + answers * rng.uniform(0.1, 0.26))
    return opinions.round().clip(0, top), y


def gapped_scales(rng: Generator) -> Labelled:
    """A few set values, such as terms or sizes, in runs that gaps part, beside some amounts."""
    count = whole_log_uniform(rng, 2, 5)
    run_of_level = np.repeat(range(count), rng.integers(1, 5, count))
    gaps = rng.choice([1, 1, 2, 3, 5], count)
    levels = np.arange(len(run_of_level)) + np.cumsum(gaps)[run_of_level]
    level = rng.integers(len(levels), size=whole_log_uniform(rng, 200, 3000))
    steps = standardised(levels[level, None])
    slopes = rng.uniform(0, 2, rng.integers(1, 4)) * rng.integers(2)
    return standardised(np.c_[steps, rng.normal(steps * slopes)]), run_of_level[level]


def least_gap(places: NDArray) -> float:
    return float(pdist(places).min())


def shared_factors(rng: Generator, has_groups: bool = True) -> Labelled:
    """Groups that a strong factor such as size, correlated noise, or columns of noise conceal."""
    n_rows = log_uniform(rng, 80, 2000)
    count = min(draw_count(rng, n_rows, 25), 12) if has_groups else 1
    y = draw_classes(rng, n_rows, count, fewest=15)
    width = whole_log_uniform(rng, 3, 50)
    X = latent_groups(rng, y, width, apart=log_uniform(rng, 3.5, 10), bend=0)
    n_factors = min(width - 2, whole_log_uniform(rng, 1, 6))
    factors = scatter(rng, rng.choice(["normal", "skewed", "box"]), len(y), n_factors)
    strengths = log_uniform(rng, 2, 25) * np.arange(1, n_factors + 1) ** -rng.uniform(0, 1.5)
    X += factors * strengths @ rotation(rng, width)[:n_factors]
    if rng.random() < 0.3:
        n_irrelevant = rng.integers(1, width + 1)
        X = np.c_[X, rng.normal(0, log_uniform(rng, 0.7, 3), (len(y), n_irrelevant))]
    return standardised(X) if rng.random() < 0.5 else X, y


def categories(rng: Generator, has_groups: bool = True) -> Labelled:
    """One-hot categories or plain flags, drawn from each class's own frequencies."""
    n_rows = log_uniform(rng, 80, 3000)
    width = whole_log_uniform(rng, 3, 50)
    count = whole_log_uniform(rng, 2, min(9, width + 1)) if has_groups else 1
    y = draw_classes(rng, n_rows, count)
    most_levels = rng.choice([2, 4, 6])
    blur = rng.uniform(0.05, min(0.75, 0.12 * np.sqrt(width) + 0.1))
    columns = []
    for column in range(width):
        levels = rng.integers(2, most_levels + 1)
        odds = np.tile(rng.dirichlet(np.full(levels, 3)), (count, 1))
        if has_groups and (column < 4 or rng.random() < 0.7):
            favourite = rng.permutation(np.arange(count + levels) % levels)[:count]
            odds = blur * odds + (1 - blur) * np.eye(levels)[favourite]
        cuts = odds[y].cumsum(axis=1)[:, :-1]
        drawn = (rng.random((len(y), 1)) > cuts).sum(axis=1)
        one_hot = np.eye(levels)[drawn]
        columns.append(one_hot[:, 1:] if most_levels == 2 else one_hot)
    if rng.random() < 0.3:  # Measurements that say nothing of the classes.
        columns.append(rng.normal(0, rng.choice([0.5, 1]), (len(y), rng.integers(1, 4))))
    return np.hstack(columns), y


def embeddings(rng: Generator, has_groups: bool = True) -> Labelled:
    """Many columns, as in texts, genes and images. Classes have their own subtypes and factors."""
    n_rows = log_uniform(rng, 35, 2500)
    width = whole_log_uniform(rng, 20, 400)
    count = draw_count(rng, n_rows, rows_each=7) if has_groups else 1
    y = draw_classes(rng, n_rows, count, fewest=3)

    def directions(n: int, length: float) -> NDArray:
        return rng.normal(0, length / np.sqrt(width), (n, width))

    # The least distance between classes that can be seen through this much noise.
    apart = log_uniform(rng, 2.8, 14) * max(1, (width * count / len(y)) ** 0.25)
    centres = directions(count, apart / 1.4)
    centres *= np.exp(rng.normal(0, rng.uniform(0, 0.4), (count, 1)))
    if count > 3 and rng.random() < 0.5:
        family = rng.integers(max(2, count // 3), size=count)
        centres += directions(count, apart * rng.uniform(0.3, 0.9))[family]
    log_noise = rng.normal(0, rng.uniform(0, 0.25), len(y)) + rng.normal(0, 0.12, count)[y]
    X = centres[y] + rng.normal(size=(len(y), width)) * np.exp(log_noise)[:, None]

    n_factors = whole_log_uniform(rng, 1, 60)
    law = rng.choice(["normal", "skewed", "heavy"])
    decay = np.arange(1, n_factors + 1) ** -rng.uniform(0.2, 0.8)
    shared_length = apart * rng.uniform(0, 0.33)
    own_length = apart * rng.uniform(0.03, 0.3)
    X += scatter(rng, law, len(y), n_factors) * decay @ directions(n_factors, shared_length)
    for group in range(count):
        factors = scatter(rng, law, (y == group).sum(), n_factors) * decay
        X[y == group] += factors @ directions(n_factors, own_length)

    if has_groups and rng.random() < 0.8:
        X += subtypes(rng, y, width, apart * rng.uniform(0.25, 0.85))
    if has_groups and rng.random() < 0.25:  # Batches, which cut across the classes.
        X += subtypes(rng, np.zeros_like(y), width, apart * rng.uniform(0.2, 0.5))
    if rng.random() < 0.35:
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, y


def manifolds(rng: Generator, has_groups: bool = True) -> Labelled:
    """Latent groups seen through a random neural network, so that they are curved sheets."""
    n_rows = log_uniform(rng, 60, 4000)
    latent = int(rng.integers(2, 14))
    count = draw_count(rng, n_rows, rows_each=12) if has_groups else 1
    y = draw_classes(rng, n_rows, count)
    apart = log_uniform(rng, 3, 9)
    bend = rng.choice([0, 0.5, 1])
    X = latent_groups(rng, y, latent, apart, bend if has_groups else 0)
    if has_groups and latent > 3 and rng.random() < 0.6:
        X += subtypes(rng, y, latent, apart * rng.uniform(0.25, 0.65))
    width = rng.choice([8, 16, 30, 64, 150])
    gain = rng.uniform(0.4, 1.6 if has_groups else 0.7)
    for _ in range(rng.integers(1, 3)):
        X = (X - X.mean(axis=0)) @ rng.normal(size=(X.shape[1], width))
        X = X / X.std() * gain + rng.normal(0, 0.5, width)
        activations = [np.tanh(X), np.sin(X), np.logaddexp(0, 3 * X)]
        X = activations[rng.integers(3)]
    spread = np.sqrt(np.mean([X[y == group].var(axis=0) for group in range(count)]))
    return X + rng.normal(size=X.shape) * spread * log_uniform(rng, 0.05, 1), y


def sheets(rng: Generator) -> Labelled:
    """Each class is a curve or a sheet in many columns, like the pictures of a turning object."""
    n_rows = log_uniform(rng, 100, 3000)
    width = whole_log_uniform(rng, 8, 100)
    count = draw_count(rng, n_rows, rows_each=15)
    y = draw_classes(rng, n_rows, count, fewest=8)
    centres = rng.normal(size=(count, width)) * np.exp(rng.normal(0, 0.3, (count, 1)))
    X = centres[y] * log_uniform(rng, 0.4, 2)
    freedom = int(rng.integers(1, 6))
    frequency = rng.uniform(0.3, 1)
    n_waves = 12
    for group in range(count):
        law = rng.choice(["normal", "box", "skewed"])
        poses = scatter(rng, law, (y == group).sum(), freedom)
        phases = poses @ rng.normal(0, frequency, (freedom, n_waves)) + rng.uniform(0, 6, n_waves)
        amplitude = 0.4 * np.exp(rng.normal(0, 0.3))
        X[y == group] += np.sin(phases) @ rng.normal(0, amplitude, (n_waves, width))
    X += subtypes(rng, y, width, np.sqrt(width) * rng.uniform(0, 0.4))
    noise = rng.normal(size=X.shape) * log_uniform(rng, 0.1, 1)
    X += noise * np.exp(rng.normal(0, 0.2, (len(y), 1)))
    decay = np.arange(1, width + 1) ** -rng.uniform(0, 0.9)
    return X * decay, y
