"""Parts of the w0-wa plane that theory codes reject without declaring a prior."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from ..priors import Expression
from ..run import Run

EARLY_MATTER = ("w + wa < 0",)  # CAMB, and CosmoSIS's w0wa_sum_prior
CAMB_FLUID = ("w >= -1", "w + wa >= -1")  # whenever wa is not zero
CLASS = ("w + wa < 1 / 3",)


def with_theory_cuts(
    run: Run, conditions: Iterable[str], w: str, wa: str, *, declared: Iterable[str] = ()
) -> Run:
    """Add those of the conditions that cut into the run's box, given its names for w and wa.

    One that is not among the run's parameters or the `declared` ones has its ΛCDM value.
    """
    limits = {p.name: (p.low, p.high) for p in run.parameters if p.name in (w, wa)}
    if {w, wa} & {*declared, *run.dropped} - {*limits, *run.fixed}:  # varied, but not stored
        return run
    values: dict[str, str | float] = {
        "w": w if w in limits else run.fixed.get(w, -1.0),
        "wa": wa if wa in limits else run.fixed.get(wa, 0.0),
    }
    if values["wa"] == 0:
        conditions = [text.replace(" + wa", "") for text in conditions if text not in CAMB_FLUID]
    corners = dict(zip(limits, np.array(list(product(*limits.values()))).T, strict=True))
    cuts = (Expression.parse(text).renamed(values) for text in dict.fromkeys(conditions))
    return replace(run, theory_cuts=tuple(c for c in cuts if c.names and _bites(c, corners)))


def _bites(cut: Expression, corners: dict[str, np.ndarray]) -> bool:
    """Whether a linear cut removes more than an edge of the box."""
    with np.errstate(invalid="ignore"):
        inside = {name: x + 1e-9 * np.sign(x[::-1] - x) for name, x in corners.items()}
    return not cut.evaluate(inside).all()
