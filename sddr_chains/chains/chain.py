"""The chain that users hold, and the call that loads it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..common.arrays import Array, read_only
from ..common.errors import Refusal
from ..common.frozen import freeze, jsonable
from ..common.options import public
from ..expressions import Expression
from ..loaders import read_run, run_from_arrays
from ..loaders.run import RowKind
from ..loaders.tables import RowSubset
from ..priors import Prior
from . import summary
from .derived import UNDECLARED, with_derived
from .prior_check import SettledPrior, formulas, named_priors, settle_prior
from .sample_check import check_sample
from .samples import Samples
from .selection import KeptRows, select


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Samples):
    """A run's posterior samples, without burn-in, together with its prior. It cannot be changed.

    Make one with `load` or `Chain.from_arrays`. Columns are read when first used:
    ``chain["w"]`` gives one, to be weighted by `weights`.

    Examples
    --------
    >>> chain = sddr.load(sddr.demo.ROOT)
    >>> print(f"{chain.weights @ chain['w']:.1f}")
    -0.7
    >>> chain.prior.marginals["w"]
    uniform(-3, 1)
    """

    settled: SettledPrior
    stated: Mapping[str, Any]  # These are the options that `load` was given.
    inputs: tuple[str, ...]  # These are the absolute paths of the files that it read.

    @classmethod
    @public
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
        kind: RowKind | None = None,
    ) -> "Chain":
        """Make a chain from samples in memory.

        Parameters
        ----------
        samples : array_like or list of array_like
            A (row, parameter) array in the order sampled, or a list with one per chain. A
            (step, walker, parameter) array is an ensemble.
        names : sequence of str, optional
            One per parameter.
        weights : array_like, optional
            One per row, laid out like `samples`.
        log_posterior : array_like, optional
            ln(L × prior) at each row, up to a constant. It makes answers far more precise.
        log_likelihood : array_like, optional
            ln L alone, which does the same once every sampled parameter's prior is stated.
        priors, cuts, burn_in : optional
            As for `load`.
        labels : sequence or mapping of str, optional
            LaTeX for figures.
        derived : sequence of str, optional
            The names that were computed from the others, not sampled.
        kind : {"series", "ensemble", "nested", "independent"}, optional
            How the rows depend on each other. By default this is found from the rows.

        Returns
        -------
        Chain

        Examples
        --------
        >>> samples = np.random.default_rng(0).normal([-0.9, 0.3], [0.1, 0.02], size=(5000, 2))
        >>> chain = sddr.Chain.from_arrays(samples, ["w", "om"], priors={"w": (-3, 1)})
        >>> chain.prior
        w ~ uniform(-3, 1)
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
        return load(run, priors=priors, cuts=cuts, burn_in=burn_in)

    @property
    def prior(self) -> Prior:
        """The run's prior, as far as its files declare it and its user has stated it."""
        return self.settled.prior

    @property
    def notes(self) -> tuple[str, ...]:
        """What was noticed while loading."""
        return (*self.run.notes, *self.selection.notes, *self.settled.notes)

    @cached_property
    def theory_cuts(self) -> tuple[Expression, ...]:
        """What the theory code requires without declaring it, in the sampled parameters."""
        cuts = (cut.renamed(formulas(self)) for cut in self.settled.theory_cuts)
        return tuple(cut for cut in cuts if cut.names)

    @cached_property
    def unknown_priors(self) -> tuple[str, ...]:
        """The sampled parameters and joint factors whose priors cannot be evaluated."""
        missing = self.subsample.unchecked(set(self.sampled) - set(self.prior.marginals))
        opaque = (factor.name for factor in self.prior.factors if not factor.log_density)
        return (*sorted(n for n, x in missing.items() if np.ptp(x)), *self.dropped, *opaque)

    @cached_property
    def log_prior(self) -> Array | None:
        """ln of the prior at each row, or None unless all of it is known."""
        if self.unknown_priors:
            return None
        shapes = {name: s for name, s in self.prior.marginals.items() if name in self.sampled}
        # Files round their numbers, which can put a row just outside a limit or a cut.
        columns = {
            name: np.clip(x, shapes[name].low, shapes[name].high) if name in shapes else x
            for name, x in self.unchecked(self.sampled).items()
        }
        smooth = tuple(factor for factor in self.prior.factors if not factor.condition)
        return read_only(Prior(shapes, smooth).log(columns) + np.zeros(len(self)))

    @cached_property
    def log_likelihood(self) -> Array | None:
        """ln L at each row, if it can be known. Unless it is stored, it may lack a constant."""
        if (stored := self.stored(self.run.log_likelihood or self.run.log_posterior)) is None:
            return None
        if self.run.log_likelihood:
            return read_only(stored + self.run.log_likelihood_offset)
        return None if self.log_prior is None else read_only(stored - self.log_prior)

    @cached_property
    def log_posterior(self) -> Array | None:
        """ln(L × prior) at each row, or None if it is neither stored nor known from its parts."""
        if self.run.log_posterior:
            return self.stored(self.run.log_posterior)
        if self.log_likelihood is None or self.log_prior is None:
            return None
        return read_only(self.log_likelihood + self.log_prior)

    @property
    def normalised(self) -> frozenset[str]:
        """Which of "log_likelihood" and "log_prior" are exact, and not just up to a constant."""
        is_whole = not (self.unknown_priors or self.prior.factors)
        exact = {"log_likelihood": self.run.log_likelihood, "log_prior": is_whole}
        return frozenset(name for name in exact if exact[name])

    @property
    def likelihoods(self) -> tuple[str, ...]:
        """The names of the likelihoods, if the files list them."""
        return self.run.likelihoods

    @property
    def column_may_lack(self) -> frozenset[str]:
        """Which of "priors" and "weights" a log-posterior that no sampler wrote may leave out."""
        if self.run.format not in UNDECLARED:
            return frozenset()
        possible = {"priors": bool(self.run.log_posterior), "weights": self.kind != "nested"}
        return frozenset(name for name in possible if possible[name])

    def only(self, index: int) -> "Chain":
        """One of the run's chains on its own, counted from zero."""
        kept = self.selection.chains[index]
        return self._shortened([kept], [len(kept.table)])

    def split_by_mode(self) -> list["Chain"]:
        """The rows of each separate mode as a chain of their own; none if there are no such."""
        numbers = () if self.modes is None else np.unique(self.modes)
        parts = [self.rows_at(np.flatnonzero(self.modes == number)) for number in numbers]
        return [part._keeping([k for k in part.selection.chains if len(k)]) for part in parts]

    def head(self, fraction: float) -> "Chain":
        """The first part of every chain, as if the run had stopped early."""
        if not 0 < fraction <= 1:
            raise Refusal(f"Give head() a fraction above 0 and up to 1, not {fraction}.")
        chains, ends = [], []
        for kept in self.selection.chains:
            count = max(round(fraction * len(kept)), 1)
            chains.append(kept.where(slice(count)))
            ends.append(np.append(kept.index, len(kept.table))[count])
        return self._shortened(chains, ends)

    def _shortened(self, chains: Sequence[KeptRows], ends: Sequence[int]) -> "Chain":
        """These rows in a run that is cut down to them, so no new burn-in restores the rest."""
        marks = dict(zip(map(id, self.run.tables), self.run.marked_burn_in, strict=False))
        tables = [RowSubset(k.table, np.arange(end)) for k, end in zip(chains, ends, strict=True)]
        marked = tuple(marks[id(kept.table)] for kept in chains) if marks else ()
        chain = replace(self, run=replace(self.run, tables=tuple(tables), marked_burn_in=marked))
        return chain._keeping([replace(k, table=t) for k, t in zip(chains, tables, strict=True)])

    def info(self) -> dict[str, Any]:
        """What was understood of the run, as ``sddr info --json`` prints it."""
        return summary.summarise(self, self.settled, self.notes)

    def provenance(self) -> dict[str, Any]:
        """What a result records of its chain. ``load(source, **load)`` reads it again."""
        priors = {name: str(shape) for name, shape in self.stated["priors"].items()}
        stated = jsonable({**self.stated, "priors": priors})
        return {
            "source": self.source,
            "format": self.run.format,
            "files": self.run.files,
            "load": {key: value for key, value in stated.items() if value not in (None, {}, [])},
            "rows": len(self),
            "burn_in": [segment.removed for segment in self.segments],
        }

    def to_getdist(self) -> Any:
        """The kept rows as GetDist `MCSamples`, with labels and ranges."""
        from .export import to_mcsamples

        return to_mcsamples(self, self.prior, self.log_posterior)

    def _repr_html_(self) -> str:
        return summary.as_html(self.info())

    def __repr__(self) -> str:
        return (
            f"<Chain {self.source}: {self.run.format}, {len(self)} rows in "
            f"{len(self.segments)} chain(s), {len(self.sampled)} sampled parameters>"
        )


@public
def load(
    source: Any,
    *,
    names: Sequence[str] | None = None,
    priors: Mapping[str, Any] | None = None,
    cuts: Iterable[str] | str | None = None,
    burn_in: float | None = None,
    weights: Any = None,
    log_posterior: Any = None,
    log_likelihood: Any = None,
    temperature: float | None = None,
    group: str | None = None,
) -> Chain:
    """Read a sampler's output, whatever its format.

    Parameters
    ----------
    source : path, object or list
        A run's root, any of its files or its folder, or a sampler's own object. A list is read
        as the chains of one run. A `Chain` can be given further priors, cuts or a new burn-in.
    names : sequence of str, optional
        The parameters' names, where the files have none. A trailing ``*`` marks a derived one.
    priors : mapping, optional
        The priors that the run used, where its files do not say: by name, a ``(low, high)``
        pair, a frozen SciPy distribution or text such as ``"normal(1, 0.0025)"``.
    cuts : str or list of str, optional
        Joint limits that the run used, such as ``"w + wa < 0"``. Like `priors`, they describe
        the run and never reweight it.
    burn_in : float, optional
        A fraction of each chain, or a number of rows (of steps, for an ensemble). By default
        it is found for each chain.
    weights : str or array_like, optional
        A plain table's weights: a column's name, ``"exp(NAME)"`` for log-weights, ``"none"``,
        or, in memory, the values.
    log_posterior, log_likelihood : str or array_like, optional
        Its ln(L × prior), or its ln L alone: a column's name, ``"-0.5*NAME"`` or the values.
    temperature : float, optional
        The temperature of a run whose files do not record it, such as MontePython's ``-T``.
    group : str, optional
        The HDF5 group, in a file that holds several runs.

    Returns
    -------
    Chain

    Raises
    ------
    Refusal
        If the source cannot be read unambiguously, or contradicts what is stated.

    Examples
    --------
    >>> chain = sddr.load(sddr.demo.ROOT, burn_in=100)
    >>> [segment.removed for segment in chain.segments]
    [100, 100, 100, 100]
    """
    given = {"names": names, "weights": weights, "temperature": temperature, "group": group}
    given |= {"log_posterior": log_posterior, "log_likelihood": log_likelihood}
    reading: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if isinstance(source, list | tuple) and any(isinstance(item, Chain) for item in source):
        raise Refusal("Loaded chains cannot be joined. Give load() a list of their sources.")
    if isinstance(source, Chain):
        if reading:
            raise Refusal(f"This chain is already loaded: give {', '.join(reading)} to load().")
        if priors is None and cuts is None and burn_in is None:
            return source
        run, stated, inputs = source.run, dict(source.stated), source.inputs
    else:
        run = read_run(source, **reading)
        stated = {key: value for key, value in reading.items() if np.isscalar(value)}
        if names is not None and not isinstance(names, str):
            stated["names"] = list(map(str, names))
        inputs = tuple(str(Path(file).absolute()) for file in run.files)
    if isinstance(source, Chain) and burn_in is None:
        samples: Samples = source
    else:
        samples, stated["burn_in"] = Samples(run, select(run, burn_in)), burn_in
    stated["priors"] = {**stated.get("priors", {}), **named_priors(samples, priors, "priors")}
    stated["cuts"] = [*stated.get("cuts", ()), *cuts_listed(cuts)]
    if not isinstance(source, Chain):
        samples = with_derived(samples, stated["priors"])
        check_sample(samples)
    settled = settle_prior(samples, stated["priors"], stated["cuts"])
    return Chain(samples.run, samples.selection, settled, freeze(stated), inputs)


def cuts_listed(cuts: Any) -> list[str]:
    """One cut, several or none, as a list."""
    cuts = [] if cuts is None else [cuts] if isinstance(cuts, str) or callable(cuts) else list(cuts)
    if not all(isinstance(cut, str) for cut in cuts):
        raise Refusal("Give each cut as text, such as 'w + wa < 0'.")
    return cuts
