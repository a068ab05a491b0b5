"""The answer to one question."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any, Literal, Self

from ..common import markup
from ..common.errors import Refusal
from ..common.frozen import jsonable
from ..common.names import short_name
from ..uncertainty import Estimate
from .saved import FORMAT_VERSION, Saved, estimate_from, number_from

_JSON_KEYS = {"estimate": "figure", "base_model": "hypothesis"}
_BEST_FIT, _FIT_SPLIT = ("delta_chi2", "delta_chi2_error", "sigma"), ("fit_gain", "occam_penalty")
_HEADINGS = {"region": "Hypothesis", "runs": "First model"}
SCALE = "Jeffreys scale (Trotta 2008)"
GRADES = {"inconclusive": 0.0, "weak": 1.0, "moderate": 2.5, "strong": 5.0}
"""The |ln B| at which each grade starts, as in arXiv:0803.4089."""


def grade_of(ln_b: float) -> str:
    """The word for the strength of the evidence, whichever model it favours."""
    return [name for name, start in GRADES.items() if abs(ln_b) >= start][-1]


def with_interval(estimate: Estimate) -> str:
    if estimate.bound:
        return f"{estimate} (a 95% bound, not an estimate)"
    low, high = (f"{end:+z.{estimate.decimals}f}" for end in estimate.interval())
    return f"{estimate} (95%: {low} to {high})"


@dataclass(frozen=True, repr=False, eq=False)
class Result(Saved):
    """The Bayes factor of a base model M0 against another model M1.

    Positive `ln_b01` favours the base model. A result cannot be changed, prints as a short
    report, and goes to JSON and back.

    Attributes
    ----------
    estimate : Estimate
        The answer, which `ln_b01`, `error`, `interval`, `status` and `method` describe.
    base_model, extended_model : str
        The two models in words, such as "w = -1" and "w free".
    kind : {"point", "shelf", "region", "runs"}
        What sets the base model apart. From `compare` it is "runs", and the first is the base.
    point : mapping of str to float
        The values that it fixes, by full name.
    ln_prior : float
        ln of M1's prior density at the point; for a shelf or a region, ln of its prior odds.
    prior : tuple of str
        The prior used, one line per distribution or cut.
    labels : mapping of str to str
        LaTeX labels by tested name.
    alternatives : tuple of Estimate
        ln B01 by each estimator and under other conventions.
    information : mapping of str to float
        How far the data moved each tested quantity: the Kullback-Leibler divergence in nats.
    unconstrained : bool
        Whether the data left the tested quantities as the prior had them.
    prior_odds : float
        P(M0) / P(M1) before the data.
    notes, doubts : tuple of str
        What was done or noticed, and those of the notes that call the answer into question.
    provenance : mapping
        The files, options and versions that repeat the call.
    inputs : tuple of str
        The files that were read, which `save` never writes over. They are not saved.
    delta_chi2, delta_chi2_error : float or None
        The best-fit χ² of the extended model less the base model's, and its standard error.
        They are None unless a good enough fit to the log-posterior was made.
    sigma : float or None
        The significance that Wilks's theorem gives that Δχ², where the theorem holds.

    Examples
    --------
    >>> result = sddr.savage_dickey(sddr.demo.ROOT, {"w": -1, "wa": 0}, method="smooth")
    >>> result.base_model, result.extended_model, result.strength
    ('w = -1, wa = 0', 'w, wa free', 'inconclusive')
    """

    estimate: Estimate
    base_model: str
    extended_model: str
    kind: Literal["point", "shelf", "region", "runs"]
    point: Mapping[str, float]
    ln_prior: float
    prior: tuple[str, ...]
    labels: Mapping[str, str] = field(default_factory=dict)
    alternatives: tuple[Estimate, ...] = ()
    information: Mapping[str, float] = field(default_factory=dict)
    unconstrained: bool = False
    prior_odds: float = 1.0
    notes: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    delta_chi2: float | None = None
    delta_chi2_error: float | None = None
    sigma: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.prior_odds < math.inf:
            raise Refusal(
                f"The prior odds are {self.prior_odds}. Give P(M0) / P(M1), a positive number, "
                "with --prior-odds (Python: prior_odds=)."
            )

    @property
    def figure(self) -> Estimate:
        """Another name for `estimate`, and its key in JSON."""
        return self.estimate

    @property
    def hypothesis(self) -> str:
        """Another name for `base_model`, and its key in JSON."""
        return self.base_model

    @property
    def status(self) -> Literal["estimate", "bound"]:
        """Whether this is an "estimate" or only a "bound"."""
        return "bound" if self.estimate.bound else "estimate"

    @property
    def method(self) -> str:
        """The estimator that gave the number."""
        return self.estimate.method

    @property
    def ln_b01(self) -> float:
        """ln of the base model's evidence over the extended model's; NaN for a bound."""
        return math.nan if self.estimate.bound else self.estimate.value

    @property
    def ln_b10(self) -> float:
        """The opposite sign convention: positive favours the extended model."""
        return -self.ln_b01

    @property
    def error(self) -> float:
        """The standard error of `ln_b01`; NaN for a bound."""
        return math.nan if self.estimate.bound else self.estimate.error

    @property
    def ln_odds(self) -> float:
        """ln of the posterior odds of the base model, given `prior_odds`; NaN for a bound."""
        return self.ln_b01 + math.log(self.prior_odds)

    @property
    def fit_gain(self) -> float | None:
        """How much higher ln L is at the extended model's best fit: −Δχ²/2."""
        return None if self.delta_chi2 is None else -self.delta_chi2 / 2

    @property
    def occam_penalty(self) -> float | None:
        """What the extended model pays for its freedom: ln B01 is this less `fit_gain`."""
        return None if self.fit_gain is None or self.estimate.bound else self.ln_b01 + self.fit_gain

    @property
    def probability(self) -> float:
        """The base model's posterior probability, if there are only these two; NaN for a bound."""
        return math.exp(min(self.ln_odds, 0)) / (1 + math.exp(-abs(self.ln_odds)))

    def interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """The confidence interval of `ln_b01`. One end is infinite for a bound."""
        return self.estimate.interval(confidence_level)

    @property
    def favours(self) -> Literal["base", "extended", "neither"]:
        """The model that the data favour: "neither" if the 95% interval holds zero."""
        low, high = self.interval()
        return "base" if low > 0 else "extended" if high < 0 else "neither"

    @property
    def strength(self) -> str:
        """The grade on the Jeffreys scale, such as "weak" or "at least moderate"."""
        grade = grade_of(self.estimate.central)
        if self.status == "estimate":
            return grade
        if self.favours == "neither" or grade == "inconclusive":
            return "undetermined"
        return grade if grade == "strong" else f"at least {grade}"

    @property
    def models(self) -> tuple[str, str]:
        """What a verdict calls the base model and the other one."""
        if self.kind in ("point", "shelf"):
            return "the base model", "the extended model"
        return self.base_model, self.extended_model

    @property
    def evidence(self) -> str:
        """The verdict in a few words, such as "weak, for the base model"."""
        if self.unconstrained:
            return "unconstrained"
        if self.favours == "neither":
            return "inconclusive" if self.strength == "inconclusive" else "undetermined"
        side = self.models[self.favours != "base"]
        leaning = self.strength in ("inconclusive", "undetermined")
        return f"{self.strength}, {'leaning to' if leaning else 'for'} {side}"

    def plot(self, **options: Any) -> Any:
        """Draw the result, and return the Matplotlib axes. `sddr.plots.result` has the options."""
        # Figures are built on results, so they can be imported only once one is asked for.
        return import_module("sddr_chains.plots").result(self, **options)

    def to_dict(self) -> dict[str, Any]:
        """Strict-JSON data, in which None stands for NaN or infinity."""
        derived = ("ln_b01", "ln_b10", "error", "status", "method", "favours", "strength")
        stored = (item.name for item in fields(self) if item.name != "inputs")
        keys = (*derived, *(_JSON_KEYS.get(name, name) for name in stored), *_FIT_SPLIT)
        keys += ("probability",) * (self.kind == "runs")
        values = {key: getattr(self, key) for key in keys}
        return jsonable({"format_version": FORMAT_VERSION, "interval": self.interval(), **values})

    @classmethod
    def _rebuilt(cls, saved: Any) -> Self:
        saved = {**_defaults(saved), **saved, "inputs": saved["provenance"].get("files", ())}
        saved = dict.fromkeys(_BEST_FIT) | saved
        values = {f.name: saved[_JSON_KEYS.get(f.name, f.name)] for f in fields(cls)}
        values["estimate"] = estimate_from(values["estimate"])
        values["alternatives"] = [estimate_from(item) for item in values["alternatives"]]
        values["ln_prior"] = number_from(values["ln_prior"])
        for name, null in (("point", -math.inf), ("information", math.nan)):
            values[name] = {key: number_from(item, null) for key, item in values[name].items()}
        return cls(**values)

    def _report(self) -> markup.Fields:
        moved = [
            f"{short_name(name)} by {nats:z.2f} nats" for name, nats in self.information.items()
        ]
        cuts = self.provenance.get("burn_in", ())
        removed = f"{', '.join(map(str, cuts))} rows removed" + (", by chain" * (len(cuts) > 1))
        return [
            (_HEADINGS.get(self.kind, "Base model"), [self.base_model]),
            ("Against", [self.extended_model]),
            ("ln B01", [with_interval(self.estimate)]),
            ("Verdict", [self._verdict()]),
            ("Doubts", self.doubts),
            ("Odds", [self._odds()]),
            ("Best fit", self._best_fit()),
            ("P(first)", [f"{self.probability:.3g}"] if self.kind == "runs" else []),
            ("Prior", self.prior),
            ("Data moved", [", ".join(moved)] if moved else []),
            ("Burn-in", [removed] if any(cuts) else []),
            ("Method", [self.method]),
            ("Compare", [f"{other.method}: {other}" for other in self.alternatives]),
            ("Notes", [note for note in self.notes if note not in self.doubts]),
        ]

    def _best_fit(self) -> list[str]:
        if self.delta_chi2 is None or self.delta_chi2_error is None:
            return []
        change = Estimate(self.delta_chi2, max(self.delta_chi2_error, 0.01))
        wilks = "" if self.sigma is None else f", or {self.sigma:.1f}σ by Wilks's theorem"
        lines = [f"Δχ² = {change} (extended less base){wilks}"]
        if self.occam_penalty is not None:
            lines.append(
                f"ln B01 = Occam penalty ({self.occam_penalty:z.2f}) "
                f"− gain in fit ({self.fit_gain:z.2f})"
            )
        return lines

    def _verdict(self) -> str:
        """It says "favours" only of evidence that the scale counts and the error cannot undo."""
        side, other = self.models if self.favours == "base" else self.models[::-1]
        if self.unconstrained:
            return f"unconstrained: the data leave the prior as it was; inconclusive on the {SCALE}"
        if self.strength == "inconclusive":
            return f"inconclusive: |ln B| is below {GRADES['weak']:g}, where the {SCALE} starts"
        if self.favours == "neither" or self.strength == "undetermined":
            return f"undetermined: the 95% interval is too wide to grade on the {SCALE}"
        over = "" if self.kind in ("point", "shelf") else f" over {other}"
        return f"favours {side}{over}; {self.strength} on the {SCALE}"

    def _odds(self) -> str:
        ln_odds = self.estimate.central + math.log(self.prior_odds)
        base = ln_odds >= 0
        limit = ""
        if self.estimate.bound:
            limit = "at least " if base == (self.estimate.bound == "lower") else "at most "
        first, given = self.models[0], "equal model priors"
        if self.prior_odds != 1:
            given = f"prior odds of {self.prior_odds:g} : 1 for {first}"
        return f"{limit}{_exponential(abs(ln_odds))} : 1 for {self.models[not base]}, at {given}"


def _defaults(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that format 1 does not require, as far as the others imply them."""
    if not (point := saved["point"]):
        return {"kind": "region", "extended_model": "the alternative", "doubts": ()}
    kind = "shelf" if None in point.values() else "point"
    return {"kind": kind, "extended_model": short_name(f"{', '.join(point)} free"), "doubts": ()}


def _exponential(ln_value: float) -> str:
    """exp(ln_value) to about two digits, even where a float would overflow."""
    if ln_value < math.log(1e5):
        value = math.exp(ln_value)
        return f"{value:.1f}" if value < 10 else f"{float(f'{value:.2g}'):.0f}"
    return f"10^{ln_value / math.log(10):.1f}"
