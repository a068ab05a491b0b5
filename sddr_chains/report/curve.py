"""ln B01 along a range of priors or test points."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from ..common import markup
from ..common.arrays import Array
from ..common.errors import doubts_among
from ..common.frozen import freeze, jsonable
from ..uncertainty import Estimate
from .saved import FORMAT_VERSION
from .table_formats import data_frame


@dataclass(frozen=True, repr=False)
class Curve:
    """ln B01 against a prior's width or the test point. Positive values favour the base model.

    Attributes
    ----------
    kind : {"width", "point"}
    name, label : str
        The parameter that was varied, and its LaTeX.
    quantity : str
        What `x` is, in words.
    hypothesis : str
        The base model at the reference point.
    x : tuple of float
    estimates : tuple of Estimate or None
        The answer at each x; None where the chain cannot give one, for a reason in `notes`.
    reference : float
        The x of the prior or point that the curve started from; NaN if it has none.
    labels : mapping
        LaTeX labels by tested name.
    notes, doubts, provenance, extended_model, prior
        As for a `Result`. The prior is that at the reference point.
    """

    kind: Literal["width", "point"]
    name: str
    label: str
    quantity: str
    hypothesis: str
    x: tuple[float, ...]
    estimates: tuple[Estimate | None, ...]
    reference: float = math.nan
    labels: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()
    extended_model: str = ""
    prior: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "doubts", self.doubts or doubts_among(self.notes))
        for name in ("x", "estimates", "labels", "notes", "provenance"):
            object.__setattr__(self, name, freeze(getattr(self, name)))

    @property
    def figures(self) -> tuple[Estimate | None, ...]:
        """Another name for `estimates`, and their key in JSON."""
        return self.estimates

    @property
    def ln_b01(self) -> Array:
        """NaN where there is a bound or no answer."""
        return _values_and_errors(self.estimates)[0]

    @property
    def error(self) -> Array:
        """The standard error of each value. Neighbours share most of it."""
        return _values_and_errors(self.estimates)[1]

    @property
    def flips(self) -> tuple[tuple[float, float], ...]:
        """Each x, with its error, at which the preference changes from one model to the other."""
        return tuple(find_flips(self.kind, self.x, self.estimates))

    def to_dict(self) -> dict[str, Any]:
        """Strict-JSON data, in which None stands for NaN or infinity."""
        stored = {"figures" if key == "estimates" else key: x for key, x in vars(self).items()}
        derived = {
            "ln_b01": self.ln_b01.tolist(),
            "error": self.error.tolist(),
            "flips": self.flips,
        }
        return jsonable({"format_version": FORMAT_VERSION} | derived | stored)

    def to_json(self) -> str:
        """The JSON text that the command prints with ``--json``."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each x. `low` and `high` are its 95% interval."""
        ends = [found.interval() if found else (math.nan, math.nan) for found in self.estimates]
        return data_frame(
            {self.kind: x, "ln_b01": value, "error": error, "low": low, "high": high}
            for x, value, error, (low, high) in zip(
                self.x, self.ln_b01, self.error, ends, strict=True
            )
        )

    def __repr__(self) -> str:
        return "\n".join(
            [markup.text_fields(self._report()), "", *markup.text_table(self._cells())]
        )

    def _repr_html_(self) -> str:
        return markup.html_fields(self._report()) + markup.html_table(self._cells())

    def _report(self) -> markup.Fields:
        flips = [f"at {where:.4g} ± {error:.2g}" for where, error in self.flips]
        return [
            ("Base model", [self.hypothesis]),
            ("Against", [self.extended_model] if self.extended_model else []),
            ("Prior", self.prior),
            ("Varied", [self.quantity]),
            ("Sign", ["positive ln B01 favours the base model"]),
            ("Flips", flips or ["nowhere in the range that could be answered"]),
            ("Doubts", self.doubts),
            ("Notes", [note for note in self.notes if note not in self.doubts]),
        ]

    def _cells(self) -> markup.Cells:
        rows = zip(self.x, self.estimates, strict=True)
        return [(self.kind, "ln B01"), *((f"{x:.4g}", str(f or "no answer")) for x, f in rows)]


def find_flips(
    kind: str, xs: Sequence[float], estimates: Sequence[Estimate | None]
) -> Iterator[tuple[float, float]]:
    """Where ln B crosses zero, with the error. Wandering within the errors is no crossing."""
    values, errors = _values_and_errors(estimates)
    x = np.log(xs) if kind == "width" else np.array(xs)
    for first, last in pairwise(np.flatnonzero(np.abs(values) > errors)):
        span = values[first : last + 1]
        if span[0] * span[-1] < 0 and np.isfinite(span).all():
            i = first + np.flatnonzero(span * span[0] <= 0)[0] - 1
            where = x[i] + (x[i + 1] - x[i]) * values[i] / (values[i] - values[i + 1])
            error = errors[i : i + 2].mean() * (x[last] - x[first]) / abs(span[-1] - span[0])
            if kind == "width":
                where, error = np.exp(where), np.exp(where) * error
            yield float(where), float(error)


def _values_and_errors(estimates: Sequence[Estimate | None]) -> Array:
    return np.array(
        [(f.value, f.error) if f and not f.bound else (math.nan,) * 2 for f in estimates]
    ).T
