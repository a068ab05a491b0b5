"""Signs of MontePython's ``-T``, which no file records.

It divides ln L by T before both the acceptance test and the writing, so one hot chain looks just
like a cold chain of weaker data. Only something else that is known can give it away.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...common.arrays import Array
from ...common.errors import Doubt, Refusal
from ...common.regression import polynomial_residuals
from ...priors.distributions import Normal
from ..run import Run
from ..tables import even_rows
from ..temperature import TEMPERATURE_OPTION

_STRETCHES = 10  # Each chain is cut into these, and the later half stand for the posterior.
_ROWS = 4000  # This many rows are read from the whole run.
_FEWEST_ROWS = 40  # A stretch has at least this many.
_SIGMAS = 4  # A variance must pass its limit by this many standard errors.
_MARGIN = 1.2  # A likelihood that is not log-concave can widen a posterior a little.
_GAP = 10  # This many standard deviations of −ln L between stretches cannot be chance.
_QUADRATIC = 0.9  # A quadratic explains this share of a Gaussian's variance in −ln L.


@dataclass(frozen=True)
class _Stretch:
    """Some consecutive steps of one chain. The columns are −ln L, then the sampled parameters."""

    place: str
    late: bool
    values: Array
    mean: Array
    variance: Array


def with_checked_temperature(run: Run, stated: float | None) -> Run:
    """Refuse chains that show another temperature than the stated one, or than 1."""
    stretches = _stretches(run)
    _refuse_mixture(stretches)
    late = [stretch for stretch in stretches if stretch.late]
    sign = ""
    if len(late) > _SIGMAS:
        variances = np.array([stretch.variance for stretch in late])
        least = variances.mean(axis=0) - _SIGMAS * variances.std(axis=0, ddof=1) / len(late) ** 0.5
        sign = _wider_than_prior(run, least[1:], stated or 1.0)
        # Under any log-concave density in d dimensions, the variance of its log is at most d.
        logs, points = np.split(np.vstack([stretch.values for stretch in late]), [1], axis=1)
        unexplained = (1 - _QUADRATIC) * logs.var()
        if least[0] > len(least) - 1 and polynomial_residuals(points, logs, 2).var() < unexplained:
            sign = "−ln L scatters more than it can at the temperature that it was written for"
            if stated not in (None, 1):  # A modified code tempered the steps but not the column.
                return replace(run, log_posterior={1: -1 / (stated or 1)})
    if stated is not None:
        doubt = f"The run looks hotter than the stated temperature: {sign}."
        return run.noting(Doubt(doubt)) if sign else run
    if sign:
        raise Refusal(
            f"{run.source} seems to have been sampled with MontePython's -T: {sign}. State its "
            f"temperature, even if that is 1, with {TEMPERATURE_OPTION}."
        )
    note = (
        "MontePython does not record its temperature, so T = 1 is assumed. If the run used -T, "
        f"state that with {TEMPERATURE_OPTION}."
    )
    return run.noting(note)


def _stretches(run: Run) -> list[_Stretch]:
    columns = [0, 1, *(p.column for p in run.sampled)]
    fewest = _STRETCHES * _FEWEST_ROWS
    stretches = []
    for table, first in zip(run.tables, run.marked_burn_in or [0] * len(run.tables), strict=True):
        if len(table) - first < fewest:
            continue
        rows = even_rows(table, max(_ROWS // len(run.tables), fewest), first)
        for number, part in enumerate(np.array_split(rows, _STRETCHES)):
            stored = table.read(columns, part)
            weights, values = stored[:, 0], stored[:, 1:]
            if np.isfinite(stored).all() and weights.sum() > 0:
                mean = np.average(values, axis=0, weights=weights)
                variance = np.average((values - mean) ** 2, axis=0, weights=weights)
                late = 2 * number >= _STRETCHES
                stretches.append(_Stretch(table.name, late, values, mean, variance))
    return stretches


def _refuse_mixture(stretches: list[_Stretch]) -> None:
    """Chains at two temperatures visit the same places, but write other values of −ln L there."""
    means = np.array([stretch.mean for stretch in stretches])
    widths = np.sqrt([stretch.variance for stretch in stretches])
    for one, mean, width in zip(stretches, means, widths, strict=True):
        distances = abs(means - mean)
        overlap = np.all(distances[:, 1:] <= np.minimum(widths, width)[:, 1:], axis=1)
        apart = overlap & (distances[:, 0] > _GAP * np.maximum(widths[:, 0], width[0]))
        if apart.any():
            other = stretches[apart.argmax()]
            raise Refusal(
                f"−ln L is near {mean[0]:.5g} in {one.place} but near {other.mean[0]:.5g} in "
                f"{other.place}, at the same parameter values. These steps were taken at different "
                "temperatures or with different data. Keep those of one kind in the folder."
            )


def _wider_than_prior(run: Run, variances: Array, temperature: float) -> str:
    """Data narrow a Gaussian prior, whereas tempering multiplies its variance by T."""
    for parameter, variance in zip(run.sampled, variances, strict=True):
        shape = run.prior.marginals.get(parameter.name)
        if isinstance(shape, Normal):
            ratio = variance * (parameter.scale / shape.sd) ** 2
            if ratio > _MARGIN * temperature:
                return f"{parameter.name} has at least {ratio:.1f} times its prior's variance"
    return ""
