"""The chain that users hold, and the call that loads it."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..bootstrap import Bootstrap
from ..errors import Doubt, Refusal
from ..loaders import read_run, run_from_arrays
from ..loaders.tables import Part as RowSubset
from ..markup import chain_html
from ..priors import Prior
from ..run import Kind, Parameter, Run
from ..types import Array
from .derived import with_derived
from .prior_check import named_priors, settle_prior
from .rows import Rows, Segment
from .sample_check import check_sample
from .selection import Part, select
from .store import Store
from .summary import summarise


class Chain:
    """A run's posterior samples, without burn-in, together with its prior.

    Make one with `load` or `Chain.from_arrays`. Columns are read when first used:
    ``chain["w"]`` gives one, to be weighted by `weights`.
    """

    def __init__(
        self,
        run: Run,
        *,
        priors: Mapping[str, Any] | None = None,
        cuts: Iterable[str] | str | None = None,
        burn_in: float | None = None,
    ) -> None:
        self.inputs = tuple(str(Path(file).absolute()) for file in run.files)
        rows = Rows(run, select(run, burn_in))
        self.rows = with_derived(rows, named_priors(rows, priors, "priors"))
        check_sample(self.rows)
        run = self.rows.run
        self.run = self.rows.run = replace(run, theory_cuts=self.rows.obeyed(run.theory_cuts))
        self._stated: dict[str, Any] = {"priors": {}, "cuts": [], "burn_in": burn_in}
        self._state(priors, cuts)

    def _state(self, priors: Mapping[str, Any] | None, cuts: Iterable[str] | str | None) -> None:
        """Add to what the user has said of the run's prior, and settle it afresh."""
        cuts = () if cuts is None else cuts
        cuts = [
            *self._stated["cuts"],
            *([cuts] if isinstance(cuts, str) or callable(cuts) else cuts),
        ]
        if not all(isinstance(cut, str) for cut in cuts):
            raise Refusal("Give each cut as text, such as 'w + wa < 0'.")
        priors = self._stated["priors"] | named_priors(self.rows, priors, "priors")
        self._stated = self._stated | {"priors": priors, "cuts": list(map(str, cuts))}
        self.prior, prior_notes = settle_prior(self.rows, priors, cuts)
        doubts = map(Doubt, self.run.doubts)
        self.notes = (*self.run.notes, *doubts, *self.rows.selection.notes, *prior_notes)
        self.cache: dict[Any, Any] = {}  # fits, for later tests to reuse
        vars(self).pop("log_posterior", None)

    @classmethod
    def from_arrays(
        cls,
        samples: Any,
        names: Sequence[str] | None = None,
        *,
        weights: Any = None,
        log_posterior: Any = None,
        log_likelihood: Any = None,
        priors: Mapping[str, Any] | None = None,
        cuts: Iterable[str] | str | None = None,
        burn_in: float | None = None,
        labels: Any = None,
        derived: Sequence[str] = (),
        kind: Kind | None = None,
    ) -> "Chain":
        """A chain from samples in memory.

        Parameters
        ----------
        samples
            A (row, parameter) array in the order sampled, or a list with one per chain. A
            (step, walker, parameter) array is an ensemble.
        names
            One per parameter.
        weights, log_posterior
            One value per row, laid out like `samples`. The log-posterior is ln(L × prior) up to
            a constant, and makes the answer far more precise.
        priors, cuts, burn_in
            As for `load`.
        labels
            LaTeX for figures, one per parameter.
        derived
            The names that were computed from the others, not sampled.
        kind
            "independent" or "nested" for rows that are not a Markov chain.
        """
        run = run_from_arrays(
            samples,
            names=names,
            weights=weights,
            log_posterior=log_posterior,
            log_likelihood=log_likelihood,
            labels=labels,
            derived=derived,
            kind=kind,
        )
        return cls(run, priors=priors, cuts=cuts, burn_in=burn_in)

    @property
    def names(self) -> tuple[str, ...]:
        """Every parameter, derived ones included."""
        return tuple(parameter.name for parameter in self.run.parameters)

    @property
    def sampled(self) -> tuple[str, ...]:
        """The parameters that the sampler varied."""
        return tuple(parameter.name for parameter in self.run.parameters if not parameter.derived)

    @property
    def weights(self) -> Array:
        """One per kept row; they sum to one."""
        return self.rows.weights

    @cached_property
    def log_posterior(self) -> Array | None:
        """ln(L × prior) + constant at each row; None if it is neither stored nor known."""
        stored = self.rows.level
        if stored is None or self.run.log_posterior:
            return stored
        if self.unknown_priors:
            return None
        shapes = {name: s for name, s in self.prior.marginals.items() if name in self.sampled}
        # Files round their numbers, which can put a row just outside a limit or a cut.
        columns = {
            name: np.clip(x, shapes[name].low, shapes[name].high) if name in shapes else x
            for name, x in self.columns(self.sampled).items()
        }
        smooth = tuple(factor for factor in self.prior.factors if not factor.condition)
        return stored + Prior(shapes, smooth).log(columns)

    @property
    def unknown_priors(self) -> tuple[str, ...]:
        """The sampled parameters and joint factors whose priors cannot be evaluated."""
        missing = self.rows.sketch(
            name for name in self.sampled if name not in self.prior.marginals
        )
        opaque = (factor.name for factor in self.prior.factors if not factor.log_density)
        return (*(name for name, x in missing.items() if np.ptp(x)), *self.run.dropped, *opaque)

    @property
    def bootstrap(self) -> Bootstrap:
        return self.rows.bootstrap

    @property
    def segments(self) -> tuple[Segment, ...]:
        """Each chain's name, burn-in and place among the rows."""
        return self.rows.segments

    @property
    def options(self) -> dict[str, Any]:
        """What `load` was told, ready for JSON."""
        priors = {name: str(shape) for name, shape in self._stated["priors"].items()}
        stated = self._stated | {"priors": priors}
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in stated.items()}
        return {key: value for key, value in plain.items() if value not in (None, {}, [])}

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Array:
        return self.columns([name])[name]

    def columns(self, names: Iterable[str]) -> dict[str, Array]:
        """Several columns, read in one pass."""
        return self.rows.columns(names)

    def resolve(self, name: str) -> str:
        """The full name of the parameter that `name` stands for."""
        return self.rows.resolve(name)

    def parameter(self, name: str) -> Parameter:
        return self.rows.parameter(name)

    def only(self, index: int) -> "Chain":
        """One of the run's chains on its own."""
        part = self.rows.parts[index]
        return self._with([part], [len(part.store.table)])

    def head(self, fraction: float) -> "Chain":
        """The first part of every chain, as if the run had stopped early."""
        if not 0 < fraction <= 1:
            raise Refusal(f"Give head() a fraction above 0 and up to 1, not {fraction}.")
        parts, ends = [], []
        for part in self.rows.parts:
            count = max(round(fraction * len(part.index)), 1)
            parts.append(part.where(slice(count)))
            ends.append(np.append(part.index, len(part.store.table))[count])
        return self._with(parts, ends)

    def _with(self, parts: Sequence[Part], ends: Sequence[int]) -> "Chain":
        """These rows, in a run that is cut down to them, so that it cannot grow back."""
        run, tables = self.run, [part.store.table for part in parts]
        marks = dict(zip(map(id, run.tables), run.marked_burn_in, strict=False))
        shortened = [RowSubset(t, np.arange(end)) for t, end in zip(tables, ends, strict=True)]
        parts = [replace(p, store=Store(t)) for p, t in zip(parts, shortened, strict=True)]
        chain = copy(self)
        chain.run = replace(
            run,
            tables=tuple(shortened),
            marked_burn_in=tuple(marks[id(table)] for table in tables) if marks else (),
        )
        chain.rows = Rows(chain.run, replace(self.rows.selection, parts=tuple(parts)))
        chain.cache = {}
        vars(chain).pop("log_posterior", None)
        return chain

    def info(self) -> dict[str, Any]:
        """What was understood of the run, ready for JSON."""
        return summarise(self.rows, self.prior, self.notes)

    def to_getdist(self) -> Any:
        """The kept rows as GetDist `MCSamples`, with labels and ranges."""
        from .export import to_mcsamples

        return to_mcsamples(self.rows, self.prior, self.log_posterior)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def _repr_html_(self) -> str:
        return chain_html(self.info())

    def __repr__(self) -> str:
        return (
            f"<Chain {self.run.source}: {self.run.format}, {len(self)} rows in "
            f"{len(self.segments)} chain(s), {len(self.sampled)} sampled parameters>"
        )


def load(
    source: Any,
    *,
    names: Sequence[str] | None = None,
    priors: Mapping[str, Any] | None = None,
    cuts: Iterable[str] | str | None = None,
    burn_in: float | None = None,
    weights: str | None = None,
    log_posterior: Any = None,
    log_likelihood: Any = None,
    temperature: float | None = None,
    group: str | None = None,
) -> Chain:
    """Read a sampler's output, whatever its format.

    Parameters
    ----------
    source
        A run's root, any of its files or its folder, or a sampler's own object.
    names
        The parameters' names, where the files have none.
    priors
        The priors that the run used, where its files do not say: by name, a ``(low, high)``
        pair, a frozen SciPy distribution or text such as ``"normal(1, 0.0025)"``.
    cuts
        Joint limits that the run used, such as ``"w + wa < 0"``. Like `priors`, they describe
        the run and never reweight it.
    burn_in
        A fraction of each chain, or a number of rows (of steps, for an ensemble). By default
        it is found for each chain.
    weights, log_posterior
        The names of these columns in a plain table.
    group
        The HDF5 group, in a file that holds several runs.

    Raises
    ------
    Refusal
        If the source cannot be read unambiguously, or contradicts what is stated.
    """
    given = {"names": names, "weights": weights, "log_posterior": log_posterior, "group": group}
    given |= {"log_likelihood": log_likelihood, "temperature": temperature}
    reading: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if isinstance(source, Chain):
        if reading:
            raise Refusal(f"This chain is already loaded: give {', '.join(reading)} to load().")
        if priors is None and cuts is None and burn_in is None:
            return source
        chain = copy(source)
        if burn_in is not None:
            chain.rows = Rows(source.run, select(source.run, burn_in))
            chain._stated = source._stated | {"burn_in": burn_in}
        chain._state(priors, cuts)
        return chain
    run = read_run(source, **reading)
    recorded = {key: value for key, value in reading.items() if np.isscalar(value)}
    listed = {} if names is None or isinstance(names, str) else {"names": list(map(str, names))}
    chain = Chain(run, priors=priors, cuts=cuts, burn_in=burn_in)
    chain._stated |= recorded | listed
    return chain
