"""Cobaya: MCMC, tempered, post-processed and PolyChord runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import Refusal
from ...run import ArrayTable, Parameter, Run, Table
from .. import theory
from ..base import SIDECAR, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root, decode, first_bytes, listed
from ..naming import label, with_prior
from ..row_order import as_nested
from ..safe_yaml import read_yaml
from ..tables import open_chains, spread, usable
from ..temperature import tempered
from ..text import TextTable
from .cobaya_settings import block, declared_in, within_parent

_BOOKKEEPING = ("weight", "minuslogpost", "minuslogprior")
_NOT_SAMPLERS = ("minimize", "evaluate", "profile")


def _settings_file(root: Root, kind: str = "updated") -> Path | None:
    dot = "." if root.prefix else ""
    old = "__full.yaml" if kind == "updated" else "__input.yaml"
    return root.file(f"{dot}{kind}.yaml", f"{dot}{kind}.yml", old)


def _claims(root: Root) -> list[Path]:
    chains = [path for family in root.chain_families() for path in family]
    settings = _settings_file(root)
    if root.file(".paramnames"):  # a GetDist export may lie beside the settings
        return chains if settings and any(map(_has_header, chains)) else []
    if settings:
        return [settings, *chains, *root.matching(r"\.?(minimum|bestfit)\.txt")]
    numbered = root.matching(r"\.\d+\.txt" if root.prefix else r"\d+\.txt")
    return numbered if any(map(_has_header, numbered)) else []


def _has_header(path: Path) -> bool:
    return decode(first_bytes(path, 256)).replace("#", " ").split()[:2] == list(_BOOKKEEPING[:2])


def _read(root: Root, options: Options) -> Run:
    settings = _settings_file(root)
    if settings is None and options.weights is None:
        raise Refusal(
            f"{root.folder / f'{root.prefix}.updated.yaml'.lstrip('.')} is missing, and holds this "
            "Cobaya run's priors. Restore it, or read the columns alone with --weights weight "
            "(Python: weights='weight') and state the priors with --prior and --cut."
        )
    info = read_yaml(settings) if settings else {}
    if settings and not block(info, "params"):
        raise Refusal(f"{settings} has no params block. Restore the file that Cobaya wrote.")
    if not (paths := root.choose(root.chain_families())):
        raise Refusal(f"{root} has settings but no samples. Copy {root}.1.txt and its like there.")
    tables, notes = open_chains(paths, root)
    original = None
    if "sampler" not in info and (original := _settings_file(root, "input")):  # post-processed
        parent = read_yaml(original)
        info |= {"post": parent.get("post"), "sampler": parent.get("sampler")}
    run = _describe(_column_names(tables), tables, info, str(root))
    if original and parent.get("post"):
        run = within_parent(run, parent)
    evidence = root.file(".logZ", "logZ") if run.kind == "nested" else None
    if evidence and "logZ" in (result := read_yaml(evidence)):
        run = replace(run, ln_evidence=(result["logZ"], result.get("logZstd", np.nan)))
    files = listed(*(table.path for table in tables), settings, original, evidence)
    return replace(run, files=files, notes=(*notes, *run.notes))


def _column_names(tables: Sequence[TextTable]) -> list[str]:
    found: list[list[str]] = []
    for table in tables:
        lines = (line.replace("#", " ").split() for line in table.header)
        names = next((words for words in lines if words[:1] == ["weight"]), [])
        if names and (len(names) != table.width or names not in (found or [names])):
            raise Refusal(
                f"The header of {table.path} names {len(names)} columns, which do not match its "
                f"{table.width} columns or the other chains' headers. Restore the original file."
            )
        found += [names] if names else []
    if not found:
        raise Refusal(f"{tables[0].path} lacks Cobaya's header line, '# weight minuslogpost ...'.")
    return found[0]


def _describe(
    names: Sequence[str], tables: Sequence[Table], info: Mapping[str, Any], source: str
) -> Run:
    """A run from Cobaya's columns and its updated settings."""
    column = {name: index for index, name in enumerate(names)}
    sampler = str(next(iter(block(info, "sampler")), "")).lower()
    if sampler in _NOT_SAMPLERS:
        raise Refusal(f"{source} is the output of Cobaya's {sampler}, not posterior samples.")
    declared = declared_in(info, source)
    entries, fixed = declared.entries, declared.fixed
    parameters = tuple(
        Parameter(
            name,
            index,
            label(entries.get(name, {}).get("latex")),
            derived=bool(entries) or name.startswith("chi2"),  # until it is given a prior
            periodic=bool(entries.get(name, {}).get("periodic")),
            expression=declared.formulas.get(name),
        )
        for name, index in column.items()
        if name not in _BOOKKEEPING and not name.startswith("minuslogprior__") and name not in fixed
    )
    nested = any(name in sampler for name in ("polychord", "nest", "nautilus"))
    flavour = sampler if nested else "post" if "post" in info else "mcmc"
    run = Run(
        format=f"Cobaya {flavour}",
        source=source,
        tables=tuple(tables),
        parameters=parameters,
        kind="nested" if nested else "series",
        weight=column["weight"],
        log_posterior={column["minuslogpost"]: -1.0} if "minuslogpost" in column else None,
        log_likelihood={column["chi2"]: -0.5} if "chi2" in column else None,
        log_prior={column["minuslogprior__0"]: -1.0} if "minuslogprior__0" in column else None,
        fixed=fixed,
        burn_in_removed=bool(block(info, "post").get("skip")),
    )
    if nested:  # Cobaya gives the sampler its posterior, so that is what the contours follow
        run = replace(run, log_likelihood=run.log_posterior)
    elif not sampler:  # post-processed, and its parent's settings are gone
        run = as_nested(run) or run
    run = _with_theory_cuts(with_prior(run, declared.prior), info)
    return tempered(run, _temperature(tables[0], column, info))


def _temperature(table: Table, column: Mapping[str, int], info: Mapping[str, Any]) -> float:
    """From the columns where they tell: post-processing cools a run but keeps its settings."""
    names = ("minuslogpost", "minuslogprior", "chi2")
    if all(name in column for name in names):
        post, prior, chi2 = spread(table, [column[name] for name in names], 20).T
        cold, tolerance = prior + chi2 / 2, 1e-5 * (abs(prior) + abs(chi2))
        with np.errstate(all="ignore"):
            for ratio in (1.0, float(f"{cold @ post / (post @ post):.6g}")):
                if np.all(abs(cold - ratio * post) <= tolerance):
                    return ratio
    stated = block(block(info, "sampler"), "mcmc").get("temperature")
    return float(stated) if isinstance(stated, int | float) and "post" not in info else 1.0


def _with_theory_cuts(run: Run, info: Mapping[str, Any]) -> Run:
    codes, declared = block(info, "theory"), block(info, "params")
    if "camb" in codes:
        model = block(block(codes, "camb"), "extra_args").get("dark_energy_model", "fluid")
        conditions = {
            "ppf": theory.EARLY_MATTER,
            "darkenergyppf": theory.EARLY_MATTER,
            "fluid": theory.EARLY_MATTER + theory.CAMB_FLUID,
        }.get(str(model).lower(), ())
        return theory.with_theory_cuts(run, conditions, "w", "wa", declared=declared)
    conditions = theory.CLASS if "classy" in codes else ()
    return theory.with_theory_cuts(run, conditions, "w0_fld", "wa_fld", declared=declared)


def _unwrapped(source: Any) -> Any:
    """The sampler in what ``cobaya.run`` returns, or the samples among its products."""
    if isinstance(source, tuple) and len(source) == 2:
        source = source[1]
    return source.get("sample") if isinstance(source, dict) else source


def _is_result(source: Any) -> bool:
    return is_instance(_unwrapped(source), "cobaya", "Sampler", "SampleCollection")


def _read_object(source: Any, options: Options) -> Run:
    """What ``cobaya.run`` returns, its sampler, or its samples, which come without priors."""
    source = _unwrapped(source)
    samples, info = source, {}
    if is_instance(source, "cobaya", "Sampler"):
        samples = source.products().get("sample")
        info = source.model.info() | {"sampler": {source.get_name(): source.info()}}
    if samples is None:
        raise Refusal(f"Cobaya's {source.get_name()} gives no posterior samples.")
    tables, _ = usable([ArrayTable("chain 1", samples.data.to_numpy(float))], "The Cobaya sampler")
    run = _describe(list(samples.data.columns), tables, info, "Cobaya sampler")
    flagged = (replace(p, derived=p.name not in samples.sampled_params) for p in run.parameters)
    return replace(run, parameters=tuple(flagged))


OBJECTS = ObjectFormat("a Cobaya sampler or SampleCollection", _is_result, _read_object)
FILES = FileFormat(
    "Cobaya: ROOT.updated.yaml with ROOT.N.txt",
    (
        r"(^|\.)\d+\.txt",
        r"(^|\.)(minimize\.[\w.]+|minimum\.txt|bestfit\.txt)",
        r"(_\d+)?\.txt",
        r"(^|\.)(updated|input)\.[\w.]+",
        r"__(full|input)\.yaml",
        SIDECAR,
    ),
    _claims,
    _read,
)
