"""The kept rows of a run, joined across its chains and read on demand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..bootstrap import Blocks, Bootstrap, Independent, Scheme, Threads
from ..errors import Refusal
from ..priors import Expression
from ..run import Parameter, Run, Sum
from ..types import Array
from .names import resolve
from .selection import Part, Selection
from .store import sound

SKETCH_ROWS = 4000


@dataclass(frozen=True)
class Segment:
    """One chain's place among the joined rows."""

    name: str
    removed: int  # rows of burn-in
    kept: int
    slice: slice


class Rows:
    """Columns, weights and resampling scheme of a run's kept rows."""

    def __init__(self, run: Run, selection: Selection) -> None:
        self.run, self.selection, self.parts = run, selection, selection.parts
        self._parameters = {parameter.name: parameter for parameter in run.parameters}
        self._columns: dict[str, Array] = {}
        weights = np.concatenate([part.weights for part in self.parts])
        self.weights = _read_only(weights / weights.sum())
        ends = np.cumsum([len(part.index) for part in self.parts]).tolist()
        self.segments = tuple(
            Segment(part.store.table.name, part.burn_in, end - start, slice(start, end))
            for part, start, end in zip(self.parts, [0, *ends], ends, strict=False)
        )

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def markov(self) -> bool:
        """Whether the rows are steps of Markov chains, not nested or importance samples."""
        return self.run.kind in ("series", "ensemble")

    def resolve(self, name: str) -> str:
        """The full name of the parameter that `name` stands for."""
        return resolve(str(name), list(self._parameters))

    def parameter(self, name: str) -> Parameter:
        return self._parameters[self.resolve(name)]

    def columns(self, names: Iterable[str]) -> dict[str, Array]:
        """Whole columns in physical units. Refuses any that holds a NaN."""
        full = {name: self.resolve(name) for name in names}
        missing = [name for name in full.values() if name not in self._columns]
        for part in self.parts:
            part.store.fetch(self._parameters[name].column for name in missing)
        for name, values in (self.at(missing, np.arange(len(self))) if missing else {}).items():
            if not (finite := sound(values)).all():
                row = int(finite.argmin())
                what = "NaN" if np.isnan(values[row]) else f"{values[row]:g}"
                raise Refusal(f"{name} is {what} at {self.locate(row)}. Mend or remove that row.")
            self._columns[name] = _read_only(values)
        return {name: self._columns[full[name]] for name in full}

    def at(self, names: Sequence[str], rows: Array) -> dict[str, Array]:
        """Columns at some of the joined rows (increasing indices), unchecked."""
        parameters = [self.parameter(name) for name in names]
        values = self._read([parameter.column for parameter in parameters], rows)
        return {
            name: column * parameter.scale
            for name, parameter, column in zip(names, parameters, values.T, strict=True)
        }

    @cached_property
    def sketch_rows(self) -> Array:
        """A few thousand evenly spaced rows, which are cheap to read from any file."""
        stride = len(self) // SKETCH_ROWS + 1
        return np.concatenate(
            [np.arange(s.slice.start, s.slice.stop, stride) for s in self.segments]
        )

    def sketch(self, names: Iterable[str]) -> dict[str, Array]:
        return self.at(list(names), self.sketch_rows)

    def sketch_sum(self, terms: Sum) -> Array:
        return self._read(list(terms), self.sketch_rows) @ list(terms.values())

    def flags(self, column: int) -> Array:
        """A column of zeros and ones, as booleans."""
        return self._read([column], np.arange(len(self)))[:, 0] > 0

    def obeyed(self, cuts: Iterable[Expression]) -> tuple[Expression, ...]:
        """Those of the cuts that the sketched rows do not break, as a modified code's would."""
        return tuple(
            cut
            for cut in cuts
            if not {*cut.names} <= self._parameters.keys()
            or np.mean(cut.evaluate(self.sketch(cut.names))) > 0.999  # files round their numbers
        )

    def locate(self, row: int) -> str:
        """Where a user finds one of the joined rows."""
        part, segment = next(
            pair for pair in zip(self.parts, self.segments, strict=True) if row < pair[1].slice.stop
        )
        return part.store.table.locate(int(part.index[row - segment.slice.start]))

    @cached_property
    def level(self) -> Array | None:
        """The stored log-posterior or, where the run has none, its log-likelihood."""
        levels = [part.level for part in self.parts if part.level is not None]
        return _read_only(np.concatenate(levels)) if levels else None

    @property
    def steps_and_walkers(self) -> tuple[Array, Array]:
        """Each row's step within its chain, counting kept ones only, and its walker."""
        blocks = [self._blocks(part) for part in self.parts]
        return np.concatenate([b.step for b in blocks]), np.concatenate([b.walker for b in blocks])

    def thinned(self, most: int) -> tuple["Rows", Array]:
        """About `most` rows or fewer, at even steps of a Markov chain, and their indices."""
        stride = -(-len(self) // most)
        if stride == 1 or not self.markov:
            return self, np.arange(len(self))
        keep = self.steps_and_walkers[0] % stride == 0
        pairs = zip(self.parts, self.segments, strict=True)
        parts = tuple(part.where(keep[segment.slice]) for part, segment in pairs)
        return Rows(self.run, replace(self.selection, parts=parts)), np.flatnonzero(keep)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        pairs = zip(self.segments, self.parts, strict=True)
        return Bootstrap(self.weights, tuple((s.slice, self._scheme(part)) for s, part in pairs))

    def _scheme(self, part: Part) -> Scheme:
        run = self.run
        if self.markov:
            return self._blocks(part)
        if run.kind == "nested" and run.log_likelihood:
            death = part.store.total(run.log_likelihood, part.index)
            if np.isfinite(death).all():
                birth = part.store.total(run.birth, part.index) if run.birth else None
                return Threads(part.weights, death, birth)
        return Independent()

    def _blocks(self, part: Part) -> Blocks:
        step, walker = np.divmod(part.index, self.run.walkers)
        return Blocks(np.cumsum(np.diff(step, prepend=step[0]) > 0), walker)

    def _read(self, columns: Sequence[int], rows: Array) -> Array:
        pieces = np.split(rows, np.searchsorted(rows, [s.slice.stop for s in self.segments[:-1]]))
        return np.vstack(
            [
                part.store.read(columns, part.index[piece - segment.slice.start])
                for part, segment, piece in zip(self.parts, self.segments, pieces, strict=True)
            ]
        )


def _read_only(values: Array) -> Array:
    values.flags.writeable = False
    return values
