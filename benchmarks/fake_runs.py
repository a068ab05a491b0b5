"""Large synthetic runs in each text format, for timing.

The posterior is a correlated Gaussian with zero mean and unit variances inside a wide uniform
box, so ``p1=1`` is a test 1σ out, with ln B01 = ln(20) − ln(2π)/2 − 1/2. Sampled parameters are
p1, p2, ... and derived ones d1, d2, ...

    python benchmarks/fake_runs.py cosmomc FOLDER --rows 50000 --columns 98 --sampled 27
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LIMIT = 10
CORRELATION = 0.5  # between neighbouring parameters
MEMORY = 0.8  # correlation between successive rows
BLOCK = 5000


def true_ln_b01(point: float) -> float:
    """For the test p1 = point."""
    return np.log(2 * LIMIT) - np.log(2 * np.pi) / 2 - point**2 / 2


@dataclass(frozen=True)
class Fake:
    folder: Path
    rows: int
    columns: int
    sampled: int
    chains: int
    rng: np.random.Generator

    @property
    def names(self) -> list[str]:
        return [f"p{i + 1}" for i in range(self.sampled)]

    @property
    def ln_prior(self) -> float:
        return -self.sampled * np.log(2 * LIMIT)

    def derived(self, bookkeeping: int) -> list[str]:
        """As many names as make up the columns, given the format's own."""
        return [f"d{i + 1}" for i in range(max(self.columns - self.sampled - bookkeeping, 0))]

    def parameters(self, white: np.ndarray, derived: list[str]) -> np.ndarray:
        lags = np.abs(np.subtract.outer(*2 * [np.arange(self.sampled)]))
        sampled = white @ np.linalg.cholesky(CORRELATION**lags).T
        pick = np.arange(len(derived))
        products = sampled[:, pick % self.sampled] * sampled[:, (pick // 2 + 1) % self.sampled]
        return np.hstack([sampled, products + pick])

    def steps(self, derived: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """One chain's multiplicities, ln L and parameters, a block at a time."""
        from scipy.signal import lfilter  # here, so that timed processes need not import it

        state = MEMORY * self.rng.normal(size=(1, self.sampled))
        for start in range(0, self.rows, BLOCK):
            noise = self.rng.normal(size=(min(BLOCK, self.rows - start), self.sampled))
            white, state = lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], noise, 0, state)
            ln_l = -0.5 * (white**2).sum(axis=1)
            yield self.rng.geometric(0.4, len(white)), ln_l, self.parameters(white, derived)

    def dead_points(self, derived: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Normalised weights, ln L and parameters, rising in likelihood."""
        count = self.rows * self.chains
        radii = np.sort(1.5 * np.sqrt(self.rng.chisquare(self.sampled, count)))
        white = self.rng.normal(size=(count, self.sampled))
        white *= (radii[::-1] / np.linalg.norm(white, axis=1))[:, None]
        ln_l = -0.5 * radii[::-1] ** 2
        weights = np.exp((ln_l - ln_l.max()) * (1 - 1.5**-2))
        return weights / weights.sum(), ln_l, self.parameters(white, derived)

    def write(self, name: str, header: str, blocks: Iterator, number: str, gap: str) -> None:
        with (self.folder / name).open("w") as file:
            file.write(header)
            for block in blocks:
                table = np.column_stack(block)
                line = gap.join([number] * table.shape[1]) + "\n"
                file.writelines(line % tuple(row) for row in table.tolist())

    def note(self, name: str, lines: list[str]) -> None:
        (self.folder / name).write_text("\n".join(lines) + "\n")


def cosmomc(run: Fake) -> Path:
    derived = run.derived(2)
    run.note("run.paramnames", [*run.names, *(f"{name}*" for name in derived)])
    run.note("run.ranges", [f"{name} {-LIMIT} {LIMIT}" for name in run.names])
    run.note("run.inputparams", [f"param[{name}] = 0 {-LIMIT} {LIMIT} 1 1" for name in run.names])
    for chain in range(1, run.chains + 1):
        blocks = ((weights, -ln_l, values) for weights, ln_l, values in run.steps(derived))
        run.write(f"run_{chain}.txt", "", blocks, "%16.7E", "")
    return run.folder / "run"


def cobaya(run: Fake) -> Path:
    derived = run.derived(6)
    sampled = [f"  {name}: {{prior: {{min: {-LIMIT}, max: {LIMIT}}}}}" for name in run.names]
    others = [f"  {name}: {{derived: true}}" for name in derived]
    blocks = ["likelihood: {fake: {}}", "sampler: {mcmc: {}}", "params:"]
    run.note("run.updated.yaml", [*blocks, *sampled, *others])
    names = ["weight", "minuslogpost", *run.names, *derived]
    names += ["minuslogprior", "minuslogprior__0", "chi2", "chi2__fake"]
    header = "#" + " ".join(name.rjust(15) for name in names)[1:] + "\n"
    for chain in range(1, run.chains + 1):
        rows = (
            (w, -ln_l - run.ln_prior, x, np.full((len(x), 2), -run.ln_prior), *[-2 * ln_l] * 2)
            for w, ln_l, x in run.steps(derived)
        )
        run.write(f"run.{chain}.txt", header, rows, "%15.8g", " ")
    return run.folder / "run"


def cosmosis(run: Fake) -> Path:
    derived = run.derived(2)
    names = [*(f"s--{name}" for name in run.names), *(f"S--{name.upper()}" for name in derived)]
    values = [f"{name} = {-LIMIT} 0 {LIMIT}" for name in run.names]
    ini = ["START_OF_VALUES_INI", "[s]", *values, "END_OF_VALUES_INI"]
    ini += ["START_OF_PRIORS_INI", "END_OF_PRIORS_INI"]
    header = "#" + "\t".join([*names, "prior", "post"]) + "\n#sampler=metropolis\n"
    header += f"#n_varied={run.sampled}\n" + "".join(f"## {line}\n" for line in ini)
    for chain in range(1, run.chains + 1):
        rows = (
            (x, np.full(len(x), run.ln_prior), ln_l + run.ln_prior)
            for _, ln_l, x in run.steps(derived)
        )
        run.write(f"run_{chain}.txt", header, rows, "%r", "\t")
    return run.folder / "run"


def montepython(run: Fake) -> Path:
    derived = run.derived(2)
    entries = dict.fromkeys(run.names, f"[0, {-LIMIT}, {LIMIT}, 1, 1, 'cosmo']")
    entries |= dict.fromkeys(derived, "[0, None, None, 0, 1, 'derived']")
    run.note("log.param", [f"data.parameters['{key}'] = {entries[key]}" for key in entries])
    run.note(f"2025-01-01_{run.rows}_.paramnames", list(entries))
    for chain in range(1, run.chains + 1):
        blocks = ((weights, -ln_l, values) for weights, ln_l, values in run.steps(derived))
        run.write(f"2025-01-01_{run.rows}__{chain}.txt", "", blocks, "%.6e", "\t")
    return run.folder


def multinest(run: Fake) -> Path:
    """Has no priors on disk."""
    derived = run.derived(2)
    weights, ln_l, values = run.dead_points(derived)
    run.note("run.paramnames", [*run.names, *(f"{name}*" for name in derived)])
    run.note("runstats.dat", [f"Nested Sampling Global Log-Evidence : {run.ln_prior} +/- 0.1"])
    run.write("run.txt", "", iter([(weights, -2 * ln_l, values)]), "%28.18E", "")
    return run.folder / "run"


def polychord(run: Fake) -> Path:
    """A perfect nested run, of one Gaussian inside a ball. Has no priors on disk."""
    derived, count = run.derived(2), run.rows * run.chains
    depth = run.sampled * np.log(LIMIT / 2) + 10  # in ln volume: past the posterior's bulk
    live = max(round(count / depth), 2)
    log_volumes = -np.cumsum(run.rng.exponential(size=(live, 3 * round(depth) + 30)), axis=1)
    deaths = -0.5 * (LIMIT * np.exp(log_volumes / run.sampled)) ** 2
    births = np.column_stack([np.full(live, -1e30), deaths[:, :-1]])
    born = np.column_stack([np.ones(live, bool), log_volumes[:, :-1] > -depth])
    order = np.argsort(deaths[born])
    death, birth = deaths[born][order], births[born][order]
    white = run.rng.normal(size=(len(death), run.sampled))
    white *= (np.sqrt(-2 * death) / np.linalg.norm(white, axis=1))[:, None]
    run.note("run.paramnames", [*run.names, *(f"{name}*" for name in derived)])
    rows = iter([(run.parameters(white, derived), death, birth)])
    run.write("run_dead-birth.txt", "", rows, "%24.15E", "")
    return run.folder / "run"


def csv(run: Fake) -> Path:
    """Has no priors on disk."""
    derived = run.derived(3)
    header = ",".join(["chain", "weight", "log_posterior", *run.names]) + ","
    rows = (
        (np.full(len(x), chain), w, ln_l, x)
        for chain in range(run.chains)
        for w, ln_l, x in run.steps(derived)
    )
    header = (header + ",".join(f"{name}*" for name in derived)).rstrip(",")
    run.write("run.csv", header + "\n", rows, "%.8g", ",")
    return run.folder / "run.csv"


WRITERS: dict[str, Callable[[Fake], Path]] = {
    writer.__name__: writer
    for writer in (cosmomc, cobaya, cosmosis, montepython, multinest, polychord, csv)
}
WITHOUT_PRIORS = ("multinest", "polychord", "csv")


def write_run(
    format: str,
    folder: Path | str,
    *,
    rows: int = 50_000,
    columns: int = 98,
    sampled: int = 27,
    chains: int = 4,
    seed: int = 0,
) -> Path:
    """Write `chains` × `rows` rows of `columns` numbers each, and return the path to load."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    return WRITERS[format](Fake(Path(folder), rows, columns, sampled, chains, rng))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("format", choices=WRITERS)
    parser.add_argument("folder")
    for option in write_run.__kwdefaults__:
        parser.add_argument(f"--{option}", type=int, default=write_run.__kwdefaults__[option])
    print(write_run(**vars(parser.parse_args())))
