"""Parts of the w0-wa plane that theory codes reject without declaring a prior."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..expressions import Expression
from .run import Run

EARLY_MATTER = ("w + wa < 0",)  # CAMB and CosmoSIS's w0wa_sum_prior require this.
CAMB_FLUID = ("w >= -1", "w + wa >= -1")  # These hold whenever wa is not zero.
_GRID = 201  # Cuts are tried at this many points along each side of the box.
_FAR = 10  # This stands in for a missing limit on w or wa.


def class_conditions(*, perturbations: bool, use_ppf: object = "yes") -> tuple[str, ...]:
    """CLASS's background is lenient. Its perturbations are not, and need PPF to cross w = -1."""
    if not perturbations:
        return ("w + wa < 1 / 3",)
    if str(use_ppf).strip().lower().startswith(("n", "f")):
        return (*EARLY_MATTER, "(w + 1) * (w + wa + 1) >= 0")
    return EARLY_MATTER


def with_theory_cuts(
    run: Run, conditions: Iterable[str], w: str, wa: str, *, declared: Iterable[str] = ()
) -> Run:
    """Add those of the conditions that cut into the run's box, given its names for w and wa.

    One that is not among the run's parameters or the `declared` ones has its ΛCDM value.
    """
    limits = {p.name: (p.low, p.high) for p in run.parameters if p.name in (w, wa)}
    if {w, wa} & {*declared, *run.dropped} - {*limits, *run.fixed}:  # One was not stored.
        return run
    values: dict[str, str | float] = {
        "w": w if w in limits else run.fixed.get(w, -1.0),
        "wa": wa if wa in limits else run.fixed.get(wa, 0.0),
    }
    if values["wa"] == 0:
        conditions = [text.replace(" + wa", "") for text in conditions if text not in CAMB_FLUID]
    cuts = (Expression.parse(text).renamed(values) for text in dict.fromkeys(conditions))
    return replace(run, theory_cuts=tuple(c for c in cuts if c.names and _bites(c, limits)))


def _bites(cut: Expression, limits: Mapping[str, tuple[float, float]]) -> bool:
    """Whether a cut removes more than an edge of the box."""
    inside = np.linspace(1e-9, 1 - 1e-9, _GRID)
    sides = (np.interp(inside, [0, 1], np.clip(ends, -_FAR, _FAR)) for ends in limits.values())
    return not cut.evaluate(dict(zip(limits, np.meshgrid(*sides), strict=True))).all()
