"""The Bayes factor between any two runs, checked wherever their models meet."""

from dataclasses import replace

from ..chains import Chain
from ..common.errors import Refusal
from ..common.names import short_name
from ..common.options import TestOptions
from ..estimators.fit import Fit
from ..priors.distributions import number
from ..uncertainty import Estimate
from . import point_question
from .base_run import fixed_apart
from .evidence import ln_evidence_ratio
from .quantities import brief
from .two_runs import ONE_RUN, difference, joined, unchecked

_IN_LCDM = {  # Theory codes give these values to parameters that a run does not mention.
    **dict.fromkeys(["w", "w0", "w_0", "w0_fld"], -1.0),
    **dict.fromkeys(["wa", "w_a", "wa_fld", "omk", "omegak", "omega_k", "Omega_k", "nrun"], 0.0),
    "Alens": 1.0,
}
_EXTENSIONS = {*_IN_LCDM, "mnu", "m_ncdm", "nnu", "N_ur", "r"}  # No likelihood marginalises these.

Point = dict[str, float]


def ln_bayes_factor(first: Fit, second: Fit, *, apart: bool) -> tuple[Estimate, Point]:
    """The first run's ln Z less the second's, and the point at which the models meet, if any."""
    runs = first.chain, second.chain
    meeting = None if apart else _savage_dickey(first, second)
    if meeting is None:
        assumed = unchecked(*runs)
        return difference(*ln_evidence_ratio(first, second)).noting(assumed), {}
    ratio, point = meeting
    where = ", ".join(f"{short_name(name)} = {number(value)}" for name, value in point.items())
    try:
        ln_z = ln_evidence_ratio(first, second)
    except Refusal as cause:
        # Only ln Z could show whether a run fixes some other parameter or marginalises over it.
        if ratio.bound or not {*map(short_name, point)} <= _EXTENSIONS:
            raise Refusal(f"{cause} For nested models, `sddr ratio` needs no ln Z.") from None
        note = f"The models are taken to meet at {where}, which ln Z cannot confirm. {cause}"
        return replace(ratio, method=ONE_RUN).noting(note, unchecked(*runs)), point
    if set(point) <= set(first.chain.sampled):  # `joined` takes the base model first.
        return -joined(-ratio, ln_z[::-1], runs, where), point
    return joined(ratio, ln_z, runs, where), point


def _savage_dickey(first: Fit, second: Fit) -> tuple[Estimate, Point] | None:
    """The same from each run's ratio against the model that both contain, if there is one."""
    one, other = first.chain, second.chain
    points = _fixed_by(other, one), _fixed_by(one, other)
    if points[0] is None or points[1] is None or not any(points) or fixed_apart(one, other):
        return None
    try:
        if not points[0]:
            return _ratio(second, points[1], {"base": one}), points[1]
        if not points[1]:
            return -_ratio(first, points[0], {"base": other}), points[0]
        shared = [name for name in one.sampled if name in other.sampled]
        if one.prior.block(shared)[1].lines() != other.prior.block(shared)[1].lines():
            return None
        low, high = -_ratio(first, points[0], {}), _ratio(second, points[1], {})
    except Refusal:  # The point lies outside a prior, or that prior cannot be evaluated.
        return None
    if low.bound and high.bound:
        return None
    return replace(low.bare() + high, bound=low.bound or high.bound), points[0] | points[1]


def _ratio(fit: Fit, point: Point, options: TestOptions) -> Estimate:
    return point_question(fit.chain, point, options).ln_b01(fit, "auto")


def _fixed_by(other: Chain, chain: Chain) -> Point | None:
    """The other run's values of all that only this chain samples, or None if one is unknown."""
    point = {}
    for name in chain.sampled:
        if name not in other.sampled:
            value = other.fixed.get(name, _IN_LCDM.get(brief(chain, name)))
            if value is None or name in other:
                return None
            point[name] = value
    return point
