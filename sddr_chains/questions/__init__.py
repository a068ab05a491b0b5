"""Questions about a chain: two models' priors, and how their Bayes factor is measured."""

import math
from typing import Any

from ..chains import Chain
from ..common.errors import Refusal
from ..common.options import TestOptions
from .models import make_models
from .point import PointQuestion
from .quantities import read_point
from .question import Question
from .region import ask_about_region
from .shelf import ShelfQuestion

__all__ = ["PointQuestion", "Question", "ask", "ask_at_point"]

_NOT_FOR_REGIONS = ("method", "rng", "base", "base_priors", "below")


def ask(chain: Chain, point: Any, options: TestOptions) -> Question:
    """The question about a point, a shelf or a region that the arguments describe."""
    if options.get("region") is not None:
        if misplaced := [name for name in _NOT_FOR_REGIONS if name in options]:
            raise Refusal(f"A region test only counts samples: leave out {', '.join(misplaced)}.")
        return ask_about_region(chain, options)
    if "against" in options:
        raise Refusal("--against (TOML: against) belongs to a region test, not to a point.")
    quantities, values = read_point(chain, point)
    if list(values) == [-math.inf]:
        models = make_models(chain, quantities, values, options)
        return ShelfQuestion(chain, quantities, models, options.get("below"))
    if "below" in options:
        raise Refusal("--below (TOML: below) belongs to a shelf test, such as log10_A=-inf.")
    return ask_at_point(chain, point, options)


def ask_at_point(chain: Chain, point: Any, options: TestOptions) -> PointQuestion:
    """The question of the plain Savage-Dickey ratio, at a point that must be finite."""
    quantities, values = read_point(chain, point)
    if not all(map(math.isfinite, values)):
        raise Refusal(
            "A test point must be finite. Only a lone log-amplitude can be tested at -inf, by "
            "savage_dickey() or shelf(), and other parameters need no value there."
        )
    pinned = {quantity.name for quantity in quantities if quantity.is_parameter}
    for q in quantities:
        if q.formula and not q.is_parameter and set(q.parameters) <= pinned:
            raise Refusal(f"The other tested values already fix {q.name}. Leave it out.")
    return PointQuestion(chain, quantities, make_models(chain, quantities, values, options), values)
