"""The kept rows of a run, joined across its chains and read on demand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..common.arrays import Array, is_usable, read_only
from ..common.errors import Refusal
from ..common.frozen import freeze
from ..common.names import resolve
from ..loaders.run import Parameter, RowKind, Run, Sum
from ..uncertainty.bootstrap import Blocks, Bootstrap, Independent, Scheme, Threads
from .modes import mode_of_each
from .selection import KeptRows, Selection

SUBSAMPLE_ROWS = 4000  # So many rows are cheap to read from any file, and are enough for checks.


@dataclass(frozen=True)
class Segment:
    """One chain's place among the joined rows.

    Attributes
    ----------
    name : str
        Its file's name, or its number.
    removed, kept : int
        How many of its rows were burn-in, and how many remain.
    slice : slice
        Where those lie in ``chain[name]``.
    """

    name: str
    removed: int
    kept: int
    slice: slice


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """What a `Chain` knows before its prior is settled: its columns, weights and bootstrap."""

    run: Run
    selection: Selection

    @property
    def source(self) -> str:
        """The run's path, or a few words for an object."""
        return self.run.source

    @property
    def kind(self) -> RowKind:
        """How the rows depend on each other: "series", "ensemble", "nested" or "independent"."""
        return self.run.kind

    @property
    def is_markov(self) -> bool:
        """Whether the rows are steps of Markov chains, not nested or importance samples."""
        return self.kind in ("series", "ensemble")

    @property
    def names(self) -> tuple[str, ...]:
        """Every parameter, derived ones included."""
        return tuple(self._parameters)

    @property
    def sampled(self) -> tuple[str, ...]:
        """The parameters that the sampler varied."""
        return tuple(name for name, parameter in self._parameters.items() if not parameter.derived)

    @property
    def dropped(self) -> tuple[str, ...]:
        """The parameters that it varied but that have no column."""
        return self.run.dropped

    @cached_property
    def fixed(self) -> Mapping[str, float]:
        """The parameters that the run held at one value."""
        return freeze(self.run.fixed)

    @property
    def stuck_share(self) -> float:
        """The share of the rows that was left out as stuck. It is added to every error."""
        return self.selection.stuck_share

    def resolve(self, name: str) -> str:
        """The full name of the parameter that `name` stands for."""
        return resolve(str(name), self.names)

    def parameter(self, name: str) -> Parameter:
        """A column's label, limits and role."""
        return self._parameters[self.resolve(name)]

    @cached_property
    def multiplicities(self) -> Array:
        """How many times the sampler drew each row."""
        return read_only(np.concatenate([kept.multiplicities for kept in self.selection.chains]))

    @cached_property
    def importance_weights(self) -> Array:
        """The rest of each row's weight. A column that is not whole numbers counts wholly here."""
        return read_only(np.concatenate([kept.importance for kept in self.selection.chains]))

    @cached_property
    def weights(self) -> Array:
        """The product of those two, scaled to sum to one."""
        weights = self.multiplicities * self.importance_weights
        return read_only(weights / weights.sum())

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        """Each chain's name, burn-in and place among the rows."""
        ends = np.cumsum([len(kept) for kept in self.selection.chains]).tolist()
        return tuple(
            Segment(kept.table.name, kept.burn_in, len(kept), slice(end - len(kept), end))
            for kept, end in zip(self.selection.chains, ends, strict=True)
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __contains__(self, name: object) -> bool:
        return name in self._parameters

    def __getitem__(self, name: str) -> Array:
        return self.columns([name])[name]

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.names)

    def columns(self, names: Iterable[str]) -> dict[str, Array]:
        """Several whole columns by name, read in one pass. One that holds a NaN is refused."""
        full = {name: self.resolve(name) for name in names}
        missing = [name for name in full.values() if name not in self._checked_columns]
        for name, values in self.unchecked(missing).items():
            if not (usable := is_usable(values)).all():
                row = int(usable.argmin())
                what = "NaN" if np.isnan(values[row]) else f"{values[row]:g}"
                raise Refusal(f"{name} is {what} at {self.locate(row)}. Mend or remove that row.")
            self._checked_columns[name] = read_only(values)
        return {name: self._checked_columns[full[name]] for name in full}

    def unchecked(self, names: Iterable[str]) -> dict[str, Array]:
        """Columns in physical units, whatever they hold."""
        parameters = {name: self.parameter(name) for name in names}
        if not parameters:
            return {}
        columns = [parameter.column for parameter in parameters.values()]
        values = np.vstack([kept.table.read(columns, kept.index) for kept in self.selection.chains])
        return {
            name: x * parameters[name].scale for name, x in zip(parameters, values.T, strict=True)
        }

    def sum(self, terms: Sum) -> Array:
        """A linear combination of the tables' columns."""
        return read_only(np.concatenate([kept.sum(terms) for kept in self.selection.chains]))

    def stored(self, terms: Sum | None) -> Array | None:
        """The same for a log-density, or None if the run lacks it or it is not all numbers."""
        return values if terms and is_usable(values := self.sum(terms)).all() else None

    def locate(self, row: int) -> str:
        """Where a user finds one of the joined rows."""
        i = next(i for i, segment in enumerate(self.segments) if row < segment.slice.stop)
        kept = self.selection.chains[i]
        return kept.table.locate(int(kept.index[row - self.segments[i].slice.start]))

    def trace(self, index: int, names: Sequence[str]) -> tuple[Array, int, dict[str, Array]]:
        """One chain from its very start: some steps, its burn-in, and (step, walker) columns."""
        kept, walkers = self.selection.chains[index], self.run.walkers
        steps = np.unique(np.geomspace(1, len(kept.table) // walkers, 800).astype(int))
        rows = ((steps[:, None] - 1) * walkers + np.arange(walkers)).ravel()
        columns = self._keeping([replace(kept, index=rows)]).unchecked(names)
        return (
            steps,
            kept.burn_in // walkers,
            {n: x.reshape(-1, walkers) for n, x in columns.items()},
        )

    @cached_property
    def subsample(self) -> Self:
        """A few thousand evenly spaced rows."""
        return self.rows_at(self.subsample_index)

    @cached_property
    def subsample_index(self) -> Array:
        """Where those lie among all the rows."""
        return self._even_steps(SUBSAMPLE_ROWS)

    @cached_property
    def overview(self) -> dict[str, Array]:
        """Those sampled columns of the subsample that vary and hold only numbers."""
        columns = self.subsample.unchecked(self.sampled)
        return {name: x for name, x in columns.items() if is_usable(x).all() and np.ptp(x)}

    @cached_property
    def modes(self) -> Array | None:
        """Each row's mode if chains or walkers sit in separate ones, whose weights are unknown."""
        walker = self._walker_numbers
        if not (self.is_markov and walker.any() and self.overview):
            return None
        seen = self.subsample._walker_numbers
        modes = mode_of_each(np.column_stack(list(self.overview.values())), seen)
        if len(set(modes.values())) == 1:
            return None
        return np.array([modes.get(number, 0) for number in range(walker.max() + 1)])[walker]

    @property
    def _walker_numbers(self) -> Array:
        """Each row's walker, counted through all the chains. A single chain is one walker."""
        walkers, chains = self.run.walkers, enumerate(self.selection.chains)
        return np.concatenate([kept.index % walkers + i * walkers for i, kept in chains])

    def thinned(self, most: int) -> tuple[Self, Array]:
        """About `most` rows or fewer, at even steps of a Markov chain, and their indices."""
        index = self._even_steps(most if self.is_markov else len(self))
        return self.rows_at(index), index

    def _even_steps(self, most: int) -> Array:
        return np.flatnonzero(self.steps_and_walkers[0] % -(-len(self) // most) == 0)

    def rows_at(self, index: Array) -> Self:
        """The rows with these indices, which must be in order."""
        pieces = np.split(index, np.searchsorted(index, [s.slice.stop for s in self.segments[:-1]]))
        parts = zip(self.selection.chains, self.segments, pieces, strict=True)
        return self._keeping([kept.where(piece - s.slice.start) for kept, s, piece in parts])

    @property
    def steps_and_walkers(self) -> tuple[Array, Array]:
        """Each row's step within its chain, counting kept ones only, and its walker."""
        blocks = [self._blocks(kept) for kept in self.selection.chains]
        return np.concatenate([b.step for b in blocks]), np.concatenate([b.walker for b in blocks])

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """Standard errors of weighted means, by the resampling that suits the run."""
        pairs = zip(self.segments, self.selection.chains, strict=True)
        return Bootstrap(
            self.weights, tuple((s.slice, self._scheme(kept)) for s, kept in pairs), self.modes
        )

    def _scheme(self, kept: KeptRows) -> Scheme:
        run = self.run
        if self.is_markov:
            return self._blocks(kept)
        if run.contour and np.isfinite(death := kept.sum(run.contour)).all():
            return Threads(kept.weights, death, kept.sum(run.birth) if run.birth else None)
        return Independent()

    def _blocks(self, kept: KeptRows) -> Blocks:
        step, walker = np.divmod(kept.index, self.run.walkers)
        return Blocks(np.cumsum(np.diff(step, prepend=step[0]) > 0), walker)

    def _keeping(self, chains: Sequence[KeptRows]) -> Self:
        return replace(self, selection=replace(self.selection, chains=tuple(chains)))

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.run.parameters}

    @cached_property
    def _checked_columns(self) -> dict[str, Array]:
        return {}
