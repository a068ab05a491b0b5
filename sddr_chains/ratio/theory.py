"""Cuts that a theory code makes without declaring them as a prior."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..chains import Chain
from ..chains.prior_check import formulas
from ..priors import Expression, Factor
from ..result import Figure
from .induced import Declared, PriorSide, prior_side
from .models import Models
from .quantities import Quantity, shortened


def theory_cuts(chain: Chain) -> list[Expression]:
    """The theory code's conditions in terms of the sampled parameters."""
    cuts = [cut.renamed(formulas(chain.rows)) for cut in chain.run.theory_cuts]
    return [cut for cut in cuts if cut.names]


def counted_as_prior(
    chain: Chain,
    quantities: Sequence[Quantity],
    models: Models,
    prior: PriorSide,
    figure: Figure,
    ln_divisor: Callable[[PriorSide], float],
) -> tuple[list[Figure], list[str]]:
    """The answer with the cuts counted as prior, and a note, if that changes it.

    `ln_divisor` gives the prior's side of the test.
    """
    if not isinstance(prior, Declared) or prior.solved:
        return [], []
    cuts = [
        Factor.cut("theory", cut.text)
        for cut in theory_cuts(chain)
        if set(cut.names) <= set(chain.prior.marginals)
        and not set(cut.names).isdisjoint(prior.extended.marginals)
    ]
    if not cuts:
        return [], []
    counted = prior_side(chain, quantities, models.with_factors(cuts), None)
    change = ln_divisor(prior) - ln_divisor(counted)
    if not 1e-3 < abs(change) < math.inf:
        return [], []
    texts = [shortened(chain, str(cut)) for cut in cuts]
    kept, options = " and ".join(texts), " ".join(f"--cut '{text}'" for text in texts)
    other = replace(figure, method=f"with {kept} as prior", value=figure.value + change)
    return [other], [
        f"The theory code keeps only {kept}, which the files do not declare as a prior. The "
        f"answer uses the declared prior; counting the cut gives {other} ({options})."
    ]
