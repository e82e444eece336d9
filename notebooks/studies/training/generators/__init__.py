"""Generated data with known groups, from which the fitness learns. No real data is used.

A set is made in three steps: groups in a latent space, a way of observing them, and blemishes.
A set without groups takes the same steps, so only the groups can tell the two apart.

To add a kind, write a function from a random generator to rows and labels, and give it a share in
`KINDS`. The ranges that the functions draw from are choices that give variety, not estimates.
Any change to them, or to the order of the draws, changes the training sets and so the network.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from . import clouds, columns, plain, planar
from .blemishes import add_blemishes
from .draws import Labelled

# How many of each hundred sets are of each kind.
KINDS: dict[Callable[[Generator], Labelled], int] = {
    clouds.blobs: 5,
    clouds.overlapping: 4,
    clouds.streaks: 2,
    planar.touching: 2,
    planar.shapes: 7,
    planar.patches: 2,
    planar.scenes: 4,
    planar.tiles: 1,
    planar.shells: 2,
    columns.measurements: 3,
    columns.tables: 10,
    columns.own_units: 2,
    columns.shared_factors: 5,
    columns.ratings: 1,
    columns.categories: 3,
    columns.embeddings: 14,
    columns.gapped_scales: 1,
    columns.manifolds: 3,
    columns.sheets: 3,
    planar.blurred_curves: 2,
    plain.plain_groups: 7,
    plain.flags_and_copies: 1,
    plain.near_copies: 1,
    plain.no_groups: 13,
    plain.steps_of_a_scale: 2,
}
# Coprime with 100, so it visits every slot. It mixes the kinds in any short run of seeds.
STRIDE = 37


def generate(seed: int) -> tuple[NDArray, NDArray, str]:
    """Rows (n_rows, width), their groups (n_rows,) with noise as −1, and the name of their kind."""
    slots = [kind for kind, share in KINDS.items() for _ in range(share)]
    kind = slots[STRIDE * seed % len(slots)]
    rng = np.random.default_rng(seed)
    X, y = kind(rng)
    X, y = add_blemishes(rng, X, y)
    return X, y, kind.__name__.replace("_", " ")
