"""The integral of a chain's log column, given only if the rows are draws from that column."""

import numpy as np

from ..chains.convergence import check_convergence
from ..uncertainty import Estimate
from ..uncertainty.estimate import CERTAIN
from .checks import parameter_conflict
from .space import Untrusted
from .surrogate import Surrogate
from .voids import Void

_ROUNDING = 1e-3  # A log-posterior that varies by less is flat, and shows nothing of convergence.
_SEARCHED = 2  # Holes are looked for along so many parameters, whose widths fit worst.


def ln_integral(surrogate: Surrogate) -> Estimate:
    """ln ∫ exp(log-posterior) over the sampled parameters."""
    chain, posterior = surrogate.chain, surrogate.posterior
    space = posterior.space
    logs = chain.log_posterior
    assert logs is not None
    varying = {"the log-posterior": logs} if np.ptp(logs) > _ROUNDING else {}
    doubts = check_convergence(chain, varying)
    if still := [n for n in chain.sampled if n in chain.prior.marginals and n not in space.names]:
        raise Untrusted(f"{still[0]} has a prior but never moves")
    if posterior.restored:
        raise Untrusted(f"it lacks {posterior.restored[0].name}, and so a constant")
    if (conflict := parameter_conflict(posterior)) > CERTAIN:
        raise Untrusted(
            f"the rows depart from it by {conflict:.0f}σ, as they do when the run has not "
            "converged, or its priors, cuts or temperature were not those stated"
        )
    # The rows correct the fit by scatter² / 2, but they flatter it, being close to those it saw.
    found = surrogate.ln_normalisation.widened(posterior.scatter**2 / 4, chain.stuck_share)
    drawn = posterior.whole.u
    worst = np.argsort(-np.abs(posterior.whole.weights @ drawn**2 - 1))[:_SEARCHED]
    void = Void(posterior, space.u[:, worst], drawn[:, worst])
    # The cells along the edge of a void hide about as much again.
    hidden = 2 * void.share / (1 - void.share) * void.certainty
    return found.widened(hidden).noting(*doubts, *void.doubts)
