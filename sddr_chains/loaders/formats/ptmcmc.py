"""PTMCMCSampler's folders, with the names and priors that enterprise writes into them."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...common.errors import Doubt, Refusal
from ...priors import Distribution, Prior, from_scipy, normal, uniform
from ..base import FileFormat, Options
from ..files import Root, plain_name, read_numpy, read_text
from ..parameters import named, unnamed, with_prior
from ..run import ArrayTable, Run
from ..tables import open_chains, sample_rows, usable

_CHAIN = r"chain_(\d+(?:\.\d+)?(?:e\+\d+)?|hot)\.(?:txt|npz|npy)"
_OTHERS = r"(?:pars|priors|jumps|runtime_info|.*_jump)\.txt|cov\.npy"
_BOOKKEEPING = 4  # These columns are ln π + ln L / T, ln L, and the acceptance and swap rates.
_SHAPES: dict[str, Callable[..., Distribution]] = {
    "Uniform": lambda pmin, pmax: uniform(pmin, pmax),
    "Normal": lambda mu, sigma: normal(mu, sigma),
    "TruncNormal": lambda mu, sigma, pmin, pmax: normal(mu, sigma).truncated(pmin, pmax),
    "LinearExp": lambda pmin, pmax: from_scipy(  # This density grows as 10 ** x.
        "weibull_max", 1, loc=pmax, scale=1 / math.log(10)
    ).truncated(pmin, pmax),
}


def _claims(root: Root) -> list[Path]:
    """GetDist's chains can be called chain_1.txt too, so that name alone is not enough."""
    if root.file("chain.paramnames") or not root.file("pars.txt", "jumps.txt", "chain_1.0.txt"):
        return []
    return root.matching(f"(?:{_CHAIN}|{_OTHERS})") if root.matching(_CHAIN) else []


def _temperature(path: Path) -> float:
    text = plain_name(path).removeprefix("chain_").rpartition(".")[0]
    return math.inf if text == "hot" else float(text)


def _read(root: Root, options: Options) -> Run:
    chains = root.matching(_CHAIN)
    coldest = min(map(_temperature, chains))
    cold = [[path] for path in chains if _temperature(path) == coldest]
    (path,) = [root.chosen] if root.chosen and root.chosen in chains else root.choose(cold)
    temperature = _temperature(path)
    if not 0 < temperature < math.inf:
        raise Refusal(f"{path} samples the prior, not the posterior. Pass the chain at T = 1.")
    run = _open(path)
    width = len(run.parameters)
    count = width - _BOOKKEEPING
    names, priors = root.file("pars.txt"), root.file("priors.txt")
    parameters = named(read_text(names).split()) if names else unnamed(count)
    if len(parameters) != count:
        raise Refusal(
            f"{path} has {width} columns, but should have {_BOOKKEEPING} more than the "
            f"{len(parameters)} names in pars.txt. Restore the files that were written together."
        )
    cooling = 1 - 1 / temperature  # Only the likelihood is tempered.
    if cooling:
        run = run.noting(f"Sampled at temperature {temperature:g} and cooled to 1.")
    run = replace(
        run.with_files(names, priors),
        format="PTMCMCSampler",
        parameters=tuple(parameters),
        log_weight={count + 1: cooling} if cooling else None,
        log_posterior={count: 1.0, count + 1: cooling} if cooling else {count: 1.0},
        log_likelihood={count + 1: 1.0},
        log_prior={count: 1.0, count + 1: -1 / temperature},
        log_prior_normalised=False,  # A run of several models adds up the priors of them all.
        temperature=temperature,
    )
    shapes = _priors(priors) if priors else {}
    run = with_prior(run, Prior({p.name: s for p in parameters if (s := shapes.get(p.name))}))
    return _with_models(run)


def _open(path: Path) -> Run:
    """The chain, with every column as an unnamed parameter."""
    if plain_name(path).endswith(".txt"):
        return open_chains([path], path)[0]
    content, pickled = read_numpy(path)
    arrays = list(content.values()) if isinstance(content, dict) else [content]
    if pickled or len(arrays) != 1 or np.ndim(arrays[0]) != 2 or arrays[0].dtype.kind not in "fiu":
        raise Refusal(f"Cannot read {path} as one table. Save it again as one plain array.")
    tables, _ = usable([ArrayTable(path.name, arrays[0].astype(float))], path)
    return Run("", str(path), tuple(tables), tuple(unnamed(arrays[0].shape[1]))).with_files(path)


def _priors(path: Path) -> dict[str, Distribution | None]:
    """Lines such as ``gamma:Uniform(pmin=0, pmax=7)``, with ``[size]`` after those of vectors."""
    shapes: dict[str, Distribution | None] = {}
    for line in read_text(path).splitlines():
        if match := re.fullmatch(r'"?([^:"]+)"?:(\w+)\((.*)\)(?:\[(\d{1,6})\])?', line.strip()):
            name, kind, arguments, size = match.groups()
            shape = None
            with suppress(KeyError, TypeError, ValueError, Refusal):  # It stays unknown.
                pairs = (argument.split("=") for argument in arguments.split(","))
                shape = _SHAPES[kind](**{key.strip(): float(value) for key, value in pairs})
            for each in [f"{name}_{i}" for i in range(int(size))] if size else [name]:
                shapes[each] = shape if shapes.get(each, shape) == shape else None
    return shapes


def _with_models(run: Run) -> Run:
    """A product-space run moves between models, which its rounded ``nmodel`` column numbers."""
    index = [p.column for p in run.parameters if p.name == "nmodel"]
    models = len(np.unique(sample_rows(run.tables[0], index, 1000).round())) if index else 1
    if models == 1:
        return run
    doubt = (
        f"The run moves between {models} models (nmodel), and the answer is for their mixture. "
        "For one model alone, keep only its rows."
    )
    return run.noting(Doubt(doubt))


FILES = FileFormat(
    "PTMCMCSampler: a folder with chain_1.txt and pars.txt or jumps.txt",
    (rf"^(?:{_CHAIN}|{_OTHERS}|)",),
    _claims,
    _read,
)
