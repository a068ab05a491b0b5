"""Questions about a chain: two models' priors, and how their Bayes factor is measured."""

import math
from typing import Any

import numpy as np

from ..chains import Chain
from ..common.errors import Refusal
from ..common.options import TestOptions
from .models import make_models
from .point import PointQuestion
from .quantities import read_point
from .question import Question
from .region import region_question
from .shelf import ShelfQuestion
from .within import WithinQuestion

__all__ = ["PointQuestion", "Question", "make_question", "point_question"]

_NOT_FOR_REGIONS = ("method", "rng", "base", "base_priors", "below", "within")


def make_question(chain: Chain, point: Any, options: TestOptions) -> Question:
    """The question about a point, a shelf or a region that the arguments describe."""
    if options.get("region") is not None:
        if misplaced := [name for name in _NOT_FOR_REGIONS if name in options]:
            raise Refusal(f"A region test only counts samples: leave out {', '.join(misplaced)}.")
        if "new_cuts" in options:
            raise Refusal(
                "A region test has no extended model to cut. Join the cut to each region's "
                "condition with 'and', giving the second with --against (Python: against=)."
            )
        return region_question(chain, options)
    if "against" in options:
        raise Refusal("--against (TOML: against) belongs to a region test, not to a point.")
    quantities, values = read_point(chain, point)
    if list(values) == [-math.inf] and "within" not in options:
        models = make_models(chain, quantities, values, options)
        return ShelfQuestion(chain, quantities, models, options.get("below"))
    if "below" in options:
        raise Refusal("--below (TOML: below) belongs to a shelf test, such as log10_A=-inf.")
    return point_question(chain, point, options)


def point_question(chain: Chain, point: Any, options: TestOptions) -> PointQuestion:
    """The question of the plain Savage-Dickey ratio, at a point that must be finite."""
    quantities, values = read_point(chain, point)
    within = {}
    if given := options.get("within"):
        within = dict(zip(*read_point(chain, given, "within="), strict=True))
        options = options | {"within": {q.name: float(x) for q, x in within.items()}}
        fixed = dict(zip(quantities, values, strict=True))
        fixed |= {q: x for q, x in within.items() if q not in fixed}
        if fixed == within:
            raise Refusal("--within (Python: within=) leaves the two models the same. Change one.")
        quantities, values = tuple(fixed), np.array([*fixed.values()])
    if not all(map(math.isfinite, [*values, *within.values()])):
        raise Refusal(
            "A test point must be finite. Only a lone log-amplitude can be tested at -inf, by "
            "savage_dickey() or shelf() and without --within. Other parameters need no value there."
        )
    pinned = {quantity.name for quantity in quantities if quantity.is_parameter}
    for q in quantities:
        if q.formula and not q.is_parameter and set(q.parameters) <= pinned:
            raise Refusal(f"The other tested values already fix {q.name}. Leave it out.")
    models = make_models(chain, quantities, values, options)
    if within:
        return WithinQuestion(chain, quantities, models, values, tuple(within.items()))
    return PointQuestion(chain, quantities, models, values)
