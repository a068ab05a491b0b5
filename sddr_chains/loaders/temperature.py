"""Cooling a chain that sampled the posterior to the power 1/T."""

import math
from dataclasses import replace
from numbers import Real

from ..common.errors import Refusal
from .run import Run

TEMPERATURE_OPTION = "--temperature (Python: temperature=)"
_SAME = 1e-3  # Temperatures are typed and stored with only a few digits.


def tempered(run: Run, temperature: float) -> Run:
    """The run at temperature 1, given one whose log-posterior is still divided by T."""
    if temperature == 1:
        return run
    if run.log_posterior is None:
        raise Refusal(
            f"{run.source} cannot be cooled from temperature {temperature:g} without its "
            "log-posterior. Name that column with --log-posterior (Python: log_posterior=)."
        )
    log_weight = dict(run.log_weight or {})
    for column, factor in run.log_posterior.items():
        log_weight[column] = log_weight.get(column, 0.0) + factor * (temperature - 1)
    return replace(
        run,
        log_weight=log_weight,
        log_posterior={column: x * temperature for column, x in run.log_posterior.items()},
        # CosmoMC's chi2_prior is the tempered total less the untempered likelihoods.
        log_prior=run.log_prior if run.log_prior_normalised else None,
        temperature=temperature,
        notes=(*run.notes, f"Sampled at temperature {temperature:g} and cooled to 1."),
    )


def check_temperature(stated: object) -> None:
    number = float(stated) if isinstance(stated, Real) and not isinstance(stated, bool) else 0
    if stated is not None and not 0 < number < math.inf:
        raise Refusal(f"{TEMPERATURE_OPTION} must be a positive number, not {stated!r}.")


def with_stated_temperature(run: Run, stated: float | None) -> Run:
    """The run cooled from the temperature that the user states, if its files do not give one."""
    if stated is None:
        return run
    temperature = float(stated)
    if run.temperature is not None:
        if not math.isclose(temperature, run.temperature, rel_tol=_SAME):
            raise Refusal(
                f"The files of {run.source} show that its rows are at temperature "
                f"{run.temperature:g}, not {temperature:g}. Leave out {TEMPERATURE_OPTION}."
            )
        return run
    if temperature == 1:
        return replace(run, temperature=1.0)
    if run.kind in ("nested", "independent"):
        raise Refusal(
            f"{run.source} holds nested or importance samples, and only a Markov chain has a "
            f"temperature. Leave out {TEMPERATURE_OPTION}."
        )
    # Nothing says whether the other log columns were divided by the temperature too.
    return tempered(replace(run, log_likelihood=None, log_prior=None), temperature)
