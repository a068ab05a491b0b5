"""One entry for every kind of test, for the command line and for tables."""

import math
from collections.abc import Mapping
from inspect import unwrap
from typing import Any

from . import ratio
from .errors import Refusal
from .result import Result

_NOT_FOR_REGIONS = ("method", "rng", "base", "base_priors", "below")


def ask(
    source: Any, *, at: Mapping[str, float] | None = None, region: str = "", **options: Any
) -> Result:
    """The point, shelf or region test that the keywords describe. It does not warn."""
    if region:
        if misplaced := [name for name in _NOT_FOR_REGIONS if name in options]:
            raise Refusal(f"A region test only counts samples: leave out {', '.join(misplaced)}.")
        return unwrap(ratio.region)(source, region, **options)
    if at is None or not hasattr(at, "items"):
        raise Refusal(f"The test point is {at!r}. Give values by name, as in at = {{ w = -1 }}.")
    if "against" in options:
        raise Refusal("--against (TOML: against) belongs to a region test, not to a point.")
    if "below" not in options:
        return unwrap(ratio.savage_dickey)(source, at, **options)
    if list(dict(at).values()) != [-math.inf]:
        raise Refusal("--below (TOML: below) belongs to a shelf test, such as log10_A=-inf.")
    counting = {name: value for name, value in options.items() if name not in ("method", "rng")}
    return unwrap(ratio.shelf)(source, *dict(at), **counting)
