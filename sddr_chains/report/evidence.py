"""The evidence of one run, and the comparison of several."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from ..common import markup
from ..common.frozen import jsonable
from ..uncertainty import Estimate
from .result import Result, with_interval
from .saved import FORMAT_VERSION, Saved, estimate_from, number_from


@dataclass(frozen=True, repr=False, eq=False)
class Evidence(Saved):
    """A model's evidence Z = ∫ L π. It prints as a short report, and goes to JSON and back.

    Attributes
    ----------
    estimate : Estimate
        The answer, which `ln_z`, `error`, `interval` and `method` describe.
    mean_ln_likelihood : float
        The posterior mean of ln L: how well the model fits. It is NaN if ln L is not stored.
    dimensionality : float
        The effective number of parameters, twice the posterior variance of ln L.
    alternatives : tuple of Estimate
        For a nested run, ln Z from its rows and from the sampler.
    prior, notes, doubts, provenance, inputs
        As for `Result`.

    Examples
    --------
    >>> z = sddr.evidence(sddr.demo.ROOT)
    >>> print(f"{z.kl_divergence:.0f} nats, {z.dimensionality:.0f} parameters")
    19 nats, 5 parameters
    """

    estimate: Estimate
    mean_ln_likelihood: float
    dimensionality: float
    prior: tuple[str, ...]
    alternatives: tuple[Estimate, ...] = ()
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()

    @property
    def ln_z(self) -> float:
        """ln of the evidence, with the prior normalised over its declared cuts."""
        return self.estimate.value

    @property
    def error(self) -> float:
        """The standard error of `ln_z`."""
        return self.estimate.error

    @property
    def method(self) -> str:
        """Where the number comes from: the run's "rows", or its "sampler"."""
        return self.estimate.method

    @property
    def kl_divergence(self) -> float:
        """The Occam penalty in nats: ln Z is `mean_ln_likelihood` less this."""
        return self.mean_ln_likelihood - self.ln_z

    def interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """The confidence interval of `ln_z`."""
        return self.estimate.interval(confidence_level)

    def to_dict(self) -> dict[str, Any]:
        """Strict-JSON data, in which None stands for NaN."""
        stored = (item.name for item in fields(self) if item.name != "inputs")
        keys = ("ln_z", "error", "method", "kl_divergence", *stored)
        values = {key: getattr(self, key) for key in keys}
        return jsonable({"format_version": FORMAT_VERSION, "interval": self.interval(), **values})

    @classmethod
    def _rebuilt(cls, saved: Any) -> Self:
        return cls(
            estimate_from(saved["estimate"]),
            number_from(saved["mean_ln_likelihood"]),
            number_from(saved["dimensionality"]),
            alternatives=tuple(map(estimate_from, saved["alternatives"])),
            inputs=saved["provenance"].get("files", ()),
            **{key: saved[key] for key in ("prior", "notes", "doubts", "provenance")},
        )

    def _report(self) -> markup.Fields:
        parts = [
            ("Mean ln L", [f"{self.mean_ln_likelihood:.2f}"]),
            ("Occam penalty", [f"{self.kl_divergence:.2f} nats (the KL divergence)"]),
            ("Parameters", [f"{self.dimensionality:.1f} are in effect constrained"]),
        ]
        return [
            ("ln Z", [with_interval(self.estimate)]),
            ("Doubts", self.doubts),
            *(parts if math.isfinite(self.mean_ln_likelihood) else ()),
            ("Prior", self.prior),
            ("Method", [self.method]),
            ("Compare", [f"{other.method}: {other}" for other in self.alternatives]),
            ("Notes", [note for note in self.notes if note not in self.doubts]),
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Saved, Sequence[Result]):
    """Three or more models: a sequence of results, of the first model against each of the others.

    `table` and `plots.forest` take it as they take any list of results.

    Attributes
    ----------
    results : tuple of Result
    """

    results: tuple[Result, ...]

    @property
    def probabilities(self) -> dict[str, float]:
        """Each model's posterior probability, if all were equally probable beforehand."""
        ln_z = np.array([0.0, *(result.ln_b10 for result in self)])
        labels = [self[0].base_model, *(result.extended_model for result in self)]
        return dict(zip(labels, np.exp(ln_z - np.logaddexp.reduce(ln_z)).tolist(), strict=True))

    @property
    def doubts(self) -> tuple[str, ...]:
        """Those of all the results."""
        return tuple(dict.fromkeys(doubt for result in self for doubt in result.doubts))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files that were read."""
        return tuple(path for result in self for path in result.inputs)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: Any) -> Any:
        return self.results[index]

    def to_dict(self) -> dict[str, Any]:
        """Strict-JSON data."""
        saved = {"probabilities": self.probabilities, "results": [r.to_dict() for r in self]}
        return {"format_version": FORMAT_VERSION, **saved}

    @classmethod
    def _rebuilt(cls, saved: Any) -> Self:
        return cls(tuple(map(Result.from_dict, saved["results"])))

    def _report(self) -> markup.Fields:
        against = (f"{r.extended_model}: {r.estimate} ({r.evidence})" for r in self)
        notes = dict.fromkeys(note for result in self for note in result.notes)
        return [
            ("First model", [self[0].base_model]),
            ("ln B01 against", list(against)),
            ("Probability", [f"{name}: {p:.3g}" for name, p in self.probabilities.items()]),
            ("Doubts", self.doubts),
            ("Notes", [note for note in notes if note not in self.doubts]),
        ]
