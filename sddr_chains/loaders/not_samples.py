"""Recognising tables whose rows are no posterior sample: grids, and dead points without weights."""

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .run import Run
from .tables import spread
from .weights import NO_WEIGHTS, WEIGHTS_OPTION

_ROWS = 3000
_FEWEST_ROWS = 200  # a tenth of them must show the size of a cloud of points
_FEWEST_NODES = 50  # fewer rows are too few for an answer, whatever they are
_LEAST_FILLED = 0.2  # of a grid's nodes; cuts and failed evaluations remove some
_SHAPE_ALLOWANCE = 1.15  # a posterior's contours may enclose somewhat more than a Gaussian's


def check_not_grid(run: Run) -> None:
    """Refuse rows that step through a lattice of parameter values."""
    table, columns = run.tables[0], [p.column for p in run.parameters if not p.derived]
    if len(table) < _FEWEST_NODES or not columns:
        return
    some = spread(table, columns, _ROWS)
    axes = [c for c, x in zip(columns, some.T, strict=True) if 2 < len(set(x)) <= len(x) / 3]
    is_lattice = len(axes) > 1 and _fills_lattice(table.read(axes))
    if is_lattice or _is_scan(table.read(columns, np.arange(min(len(table), 100)))):
        raise Refusal(
            f"The rows of {run.source} lie on a grid, so they are not samples of a posterior. "
            "Sum the likelihood over the grid yourself, or run a sampler."
        )


def _fills_lattice(values: Array) -> bool:
    """Whether each row has its own node. Counts from 0 or 1 may be of steps and walkers."""
    nodes, size = np.zeros(len(values), int), 1
    for axis in values.T:
        levels, position = np.unique(axis, return_inverse=True)
        occupied, finer = np.unique(nodes * len(levels) + position, return_inverse=True)
        if len(occupied) > nodes.max() + 1:  # else this column follows from the earlier ones
            nodes, size = finer, size * len(levels)
    is_filled = nodes.max() + 1 == len(values) >= _LEAST_FILLED * size
    if not (is_filled and np.isfinite(values).all()):
        return False
    return bool(np.any(values % 1) or not np.isin(values.min(axis=0), (0, 1)).all())


def _is_scan(values: Array) -> bool:
    """Whether every column that varies does so smoothly from row to row."""
    with np.errstate(invalid="ignore"):
        steps, bends = (np.median(abs(np.diff(values, n, axis=0)), axis=0) for n in (1, 2))
    varies = np.any(values != values[0], axis=0)
    return bool(varies.any() and np.all(bends[varies] < 0.2 * steps[varies]))


def closing_in(run: Run) -> Array | None:
    """Some rows' positions, from the outside in, if the table is in order of likelihood.

    Such rows close in on a point to the very end, and unlike a burn-in, from all sides.
    """
    table, columns = run.tables[0], [p.column for p in run.parameters if not p.derived]
    if len(table) < _FEWEST_ROWS or not columns:
        return None
    values = spread(table, columns, _ROWS)
    values = values[:, np.isfinite(values).all(axis=0)]
    count = len(values)
    for ordered in (values, values[::-1]):
        positions = _whitened(ordered, ordered[4 * count // 10 :])
        late = positions[4 * count // 10 : 9 * count // 10] - positions[-count // 10 :].mean(axis=0)
        radii = np.linalg.norm(late, axis=1)
        if not radii.all():
            continue
        ranks = np.argsort(np.argsort(radii))
        trend = np.corrcoef(ranks, np.arange(len(late)))[0, 1]
        directions = late / radii[:, None]
        moved = np.any(late[1:] != late[:-1], axis=1)
        alike = np.sum(directions[1:] * directions[:-1], axis=1)[moved]
        if trend < -max(0.3, 5 / max(len(alike), 1) ** 0.5) and alike.mean() < 0.5:
            return _whitened(ordered, ordered[-count // 10 :])
    return None


def is_sorted(values: Array) -> bool:
    return bool(np.all(values[1:] >= values[:-1]) or np.all(values[1:] <= values[:-1]))


def _whitened(values: Array, core: Array) -> Array:
    """Coordinates in which the core is a unit ball, without those that follow from the others."""
    inner, outer = core - core.mean(axis=0), values - core.mean(axis=0)
    axes = []
    for j in range(min(values.shape[1], len(core) // 4)):
        size = inner[:, j].std()
        if size > 0.1 * core[:, j].std() > 0 and not is_sorted(values[:, j]):
            unit, axis = inner[:, j] / size, outer[:, j] / size
            shares = unit @ inner / len(core)
            inner, outer = inner - np.outer(unit, shares), outer - np.outer(axis, shares)
            axes.append(axis)
    return np.reshape(axes, (len(axes), len(values))).T


def check_not_dead_points(run: Run, positions: Array) -> None:
    """Refuse unweighted rows that close in further than sorted posterior samples would."""
    count, dimension = positions.shape
    outer, inner = (positions[start * count // 20 :][: count // 10] for start in (1, 17))
    ln_sizes = [np.linalg.slogdet(np.atleast_2d(np.cov(x.T)))[1] / 2 for x in (outer, inner)]
    # The ln ratio of the volumes that hold 90% and 10% of a Gaussian, to within 2%.
    gaussian = np.sqrt(3.3 * (dimension + 1))
    noise = np.sqrt(dimension / len(inner))
    if ln_sizes[0] - ln_sizes[1] > _SHAPE_ALLOWANCE * gaussian + 2 * noise:
        raise Refusal(
            f"The rows of {run.source} close in on one point as a nested sampler's dead points "
            "do, and without their weights those are no posterior sample. Save the weights too "
            f"and name them with {WEIGHTS_OPTION}. Only if the rows were already resampled to "
            f"equal weight, give --weights {NO_WEIGHTS}."
        )
