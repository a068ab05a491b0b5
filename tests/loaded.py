"""The numbers in a `Run`, read the slow and obvious way."""

import pickle

import numpy as np
from scipy import stats

import sddr_chains as sddr

SIGMA, CENTRE, HALF_WIDTH = 0.3, 0.2, 2.0
"""The toy problem: x and y are Gaussian about (CENTRE, 0) inside a square box."""

BOX = {"x": (-HALF_WIDTH, HALF_WIDTH), "y": (-HALF_WIDTH, HALF_WIDTH)}
LN_Z = -2 * np.log(2 * HALF_WIDTH)
LN_B01 = stats.norm.logpdf(0, CENTRE, SIGMA) + np.log(2 * HALF_WIDTH)  # for x = 0


def ln_likelihood(x, y):
    return -((x - CENTRE) ** 2 + y**2) / (2 * SIGMA**2) - np.log(2 * np.pi * SIGMA**2)


def check_answer(run, **options):
    """The toy problem's Bayes factor comes out, after the trip that a process pool makes."""
    result = sddr.savage_dickey(pickle.loads(pickle.dumps(run)), {"x": 0}, **options)
    assert result.error < 0.15 and abs(result.ln_b01 - LN_B01) < 3.5 * result.error


def total(run, terms):
    values = np.vstack([table.read(list(terms)) for table in run.tables])
    return (values * list(terms.values())).sum(axis=1)


def parameter(run, name):
    return next(p for p in run.parameters if p.name == name)


def column(run, name):
    return total(run, {parameter(run, name).column: parameter(run, name).scale})


def weights(run):
    logs = total(run, run.log_weight or {})
    stored = 1 if run.weight is None else total(run, {run.weight: 1})
    product = stored * np.exp(logs - logs.max())
    return product / product.sum()


def mean(run, name):
    return weights(run) @ column(run, name)


def names(run, *, derived=None):
    return [p.name for p in run.parameters if derived in (None, p.derived)]


def contents(run):
    """Everything that decides an answer, in a form that compares with ==."""
    logs = run.log_posterior or run.log_likelihood or {}
    columns = {p.name: (p.derived, column(run, p.name).tolist()) for p in run.parameters}
    return run.kind, run.prior, columns, weights(run).tolist(), total(run, logs).tolist()


def write_rows(path, *columns, header="", number="%.10e"):
    rows = "".join(" ".join(number % x for x in row) + "\n" for row in np.column_stack(columns))
    path.write_text(header + rows)
    return path


def perfect_nested_run(rng, live=60, depth=9):
    """Sorted x, y, ln L and birth contours of the toy likelihood, under a prior flat in a disc."""
    ln_volumes = -np.cumsum(rng.exponential(size=(live, 60)), axis=1)
    radii, angles = 1.7 * np.exp(ln_volumes / 2), rng.uniform(0, 2 * np.pi, ln_volumes.shape)
    x, y = CENTRE + radii * np.cos(angles), radii * np.sin(angles)
    death = ln_likelihood(x, y)
    birth = np.column_stack([np.full(live, -1e30), death[:, :-1]])
    born = np.column_stack([np.full(live, True), ln_volumes[:, :-1] > -depth])
    order = np.argsort(death[born])
    return tuple(each[born][order] for each in (x, y, death, birth))
