"""The error from the parts of a section that no rows hold down.

Its factors are the least that cover tails, valleys and far points with known answers.
"""

import math

import numpy as np

from ..common.arrays import Array
from ..uncertainty.estimate import PLAIN
from .integration import Integral
from .posterior import Posterior
from .space import TINY, evenly

GAP_ROWS = 5  # The gap is the distance from the point to the rows, of which so many must be seen.
_POINTS = 1500  # The two fits are compared at so many points.
_WILD = 3.0  # Fits that are further than this from their mean count as this far.
_UNVISITED = 4.0  # This is the error for each unit of the two fits' excess mean square difference.
_UNHELD_GAP = 0.25  # By this gap, in standard deviations, the rows no longer hold the section.
_ALIKE = 2.5  # Both fits then err alike, by so many times their difference.
_DRIFT = 0.005  # Even fits that agree drift by this much for each cubed standard deviation of gap.
_STEEPENING = 10.0  # Each unit of fall beyond a Gaussian's is uncertain by so many scatters.
_LIGHT = 0.1  # Rows with less of the greatest weight are lost among their neighbours.


def typical_points(integral: Integral) -> Array:
    """Equally weighted points that stand for an integral."""
    return integral.u[evenly(integral.weights, _POINTS)]


class Extrapolation:
    """Measures that error against how far the two fits part over the whole posterior."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.space = posterior, posterior.space
        self._usual = self._disagreement(typical_points(posterior.whole))

    def error(self, points: Array, offsets: Array, nearest: Array) -> float:
        """For a section's typical points, given every row's offset from it and the nearest rows."""
        rows = nearest[:GAP_ROWS]
        gap = np.linalg.norm(offsets[rows[-1]])
        apart = self._disagreement(points)
        excess = max(apart - self._usual, 0)
        # The usual difference is spread over all the parameters, and the integral evens it out.
        # One that is far larger lies in few of them.
        directions = max(self.space.dimension * self._usual / (apart + TINY), 1)
        return math.hypot(
            _UNVISITED * excess,
            _ALIKE * (excess / directions) ** 0.5 * min(gap / _UNHELD_GAP, 1),
            _DRIFT * gap**3,
            *self._across_gap(points, offsets, rows),
            self._uncorrected(rows),
        )

    def _disagreement(self, points: Array) -> float:
        """The mean square of each fit's distance from the two's mean."""
        first, second = self.posterior.model(points)
        return float(np.mean(np.clip((first - second) / 2, -_WILD, _WILD) ** 2))

    def _across_gap(self, points: Array, offsets: Array, rows: Array) -> tuple[float, float]:
        """Two signs that both fits are wrong, along the way from the section to the nearest rows.

        They may depart from a quartic that is continued from the sampled side, as at a cusp. Or
        they fall faster than a Gaussian, in a tail whose further steepening the scatter hides.
        """
        space, model = self.space, self.posterior.model
        to_centre, to_rows = space.weights @ offsets, offsets[rows].mean(axis=0)
        inward = to_rows @ space.trend(offsets)
        steps = np.linspace(1, 3, 5)
        there, *path = (model(points[::10] + step * inward).mean(axis=0) for step in (0, *steps))
        bend = np.median(np.polyfit(steps, path - there, 4)[-1])
        fall, gaussian = np.median(path[0] - there), max(to_rows @ (to_centre - to_rows / 2), 0)
        steepness = (fall - gaussian) ** 2 / fall if fall > gaussian else 0.0
        return bend, _STEEPENING * self.posterior.scatter * steepness

    def _uncorrected(self, rows: Array) -> float:
        """What the fit plainly misses by at rows too light to correct it, as in a nested run."""
        posterior, space = self.posterior, self.space
        misfit = posterior.misfit[rows] * (space.weights[rows] < _LIGHT * space.heaviest_step)
        noise = PLAIN * posterior.scatter / len(rows) ** 0.5
        return math.sqrt(max(misfit.mean() ** 2 - noise**2, 0))
