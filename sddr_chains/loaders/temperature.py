"""Cooling a chain that sampled the posterior to the power 1/T."""

from dataclasses import replace

from ..run import Run


def tempered(run: Run, temperature: float) -> Run:
    """The run at temperature 1, given one whose log-posterior is still divided by T."""
    if temperature == 1 or run.log_posterior is None:
        return run
    hot = run.log_posterior.items()
    return replace(
        run,
        log_weight={column: factor * (temperature - 1) for column, factor in hot},
        log_posterior={column: factor * temperature for column, factor in hot},
        notes=(*run.notes, f"Sampled at temperature {temperature:g} and cooled to 1."),
    )
