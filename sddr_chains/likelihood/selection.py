"""Forward selection of regression terms, from their inner products alone."""

import numpy as np

from ..common.arrays import Array

_SIGNIFICANT = 12  # the fall in chi-squared that earns a term its place


def forward_selection(
    gram: Array,
    pull: Array,
    squares: float,
    *,
    size: float,
    most: int,
    norms: Array | None = None,
    handicaps: Array | float = 1.0,
) -> list[int]:
    """The terms to add to a fit to `size` independent points, best first.

    `gram` and `pull` are the terms' products with each other and with the residual, whose own is
    `squares`. `norms` is the diagonal of `gram` from before the fit's terms were taken out of it.
    """
    left, before = np.diag(gram), squares
    smallest = 1e-9 * (left if norms is None else norms)  # less than this is rounding
    chosen: list[int] = []
    taken = np.zeros((most, len(gram)))  # a Cholesky factor, pivoted by gain
    while len(chosen) < min(most, len(gram)) and squares > 1e-6 * before:
        gain = pull**2 / np.where(left > smallest, left, np.inf)
        k = int((gain / handicaps).argmax())
        if gain[k] < _SIGNIFICANT * squares / size:
            break
        row = (gram[k] - taken[: len(chosen), k] @ taken[: len(chosen)]) / left[k] ** 0.5
        pull, left = pull - row * pull[k] / left[k] ** 0.5, left - row**2
        taken[len(chosen)], squares = row, squares - gain[k]
        chosen.append(k)
    return chosen
