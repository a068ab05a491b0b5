"""The integral of a chain's log column, given only if the rows are draws from that column."""

import numpy as np

from ..chains.convergence import check_convergence
from ..uncertainty import Estimate
from .checks import emptiness, overall_conflict
from .space import Untrusted
from .surrogate import Surrogate

_CONFLICT = 5.0  # Rows that are so many standard errors from the fit do not follow it.
_VOID = 3.0  # A void among the rows that is so significant is seldom chance.
_SEARCHED = 2  # Holes are looked for along so many parameters, whose widths fit worst.


def ln_integral(surrogate: Surrogate) -> Estimate:
    """ln ∫ exp(log-posterior) over the sampled parameters."""
    chain, posterior = surrogate.chain, surrogate.posterior
    space = posterior.space
    assert chain.log_posterior is not None
    doubts = check_convergence(chain, {"the log-posterior": chain.log_posterior})
    if still := [n for n in chain.sampled if n in chain.prior.marginals and n not in space.names]:
        raise Untrusted(f"{still[0]} has a prior but never moves")
    if posterior.restored:
        raise Untrusted(f"it lacks {posterior.restored[0].name}, and so a constant")
    drawn = posterior.whole.u
    if (conflict := overall_conflict(posterior, space.u[:, :0], drawn[:, :0])) > _CONFLICT:
        raise Untrusted(
            f"the rows depart from it by {conflict:.0f}σ, as they do when the run has not "
            "converged, or its priors or temperature were not those stated"
        )
    # Where the fit has mass and no row lies, the run has missed a tail or the posterior has a
    # hole. The rows cannot say which, so all of that mass is in doubt.
    worst = np.argsort(-np.abs(posterior.whole.weights @ drawn**2 - 1))[:_SEARCHED]
    sigmas, empty = emptiness(posterior, space.u[:, worst], drawn[:, worst])
    unvisited = -np.log1p(-empty) if sigmas > _VOID else 0.0
    # The rows correct the fit by scatter² / 2, but they flatter it, being close to those it saw.
    flattery = posterior.scatter**2 / 4
    return surrogate.ln_normalisation.widened(unvisited, flattery, chain.stuck_share).noting(
        *doubts
    )
