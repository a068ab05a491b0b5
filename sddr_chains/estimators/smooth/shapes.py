"""The ways in which a log-density may depart from a quadratic, as priors on its coefficients."""

from dataclasses import dataclass

import numpy as np

from ...types import Array
from .basis import Basis

# Prior odds against a plain Gaussian.
_POLYNOMIAL_ODDS = 0.15
_BUMPY_ODDS = 0.17


@dataclass(frozen=True)
class Shape:
    """Independent normal priors whose widths are `sd` times one of the amplitudes."""

    sd: Array
    amplitudes: Array
    odds: float


def shapes(basis: Basis) -> list[Shape]:
    """Gentle skews and bends, then roughness on each scale."""
    polynomial = [
        Shape(
            np.where(basis.degree > 2, ratio ** (basis.degree - 3.0), 0.0),
            np.geomspace(0.01, 1, 9),
            _POLYNOMIAL_ODDS / 2,
        )
        for ratio in (0.2, 0.7)
    ]
    bumpy: list[tuple[Array, float]] = []
    for own in (basis.joint, ~basis.joint & (basis.level >= 0)):
        for top in range(max(basis.level[own].max() - 1, 1) if own.any() else 0):
            smooth, rough = (own * fall ** np.maximum(basis.level - top, 0) for fall in (0.25, 0.6))
            bumpy += [(smooth, 0.5**top), (rough, 0.5**top)]
            if basis.dimension == 1:  # rough on one side only, as a peak on a shelf is
                for centre in (-1.5, 0, 1.5):
                    window = np.exp(-((basis.place - centre) ** 2) / 2 * (basis.level > 0))
                    bumpy.append((rough * window, 0.5 ** (top + 1)))
    scale = _BUMPY_ODDS / sum(odds for _, odds in bumpy)
    amplitudes = np.geomspace(0.03, 30, 13)
    return polynomial + [Shape(sd * (sd > 0.003), amplitudes, odds * scale) for sd, odds in bumpy]
