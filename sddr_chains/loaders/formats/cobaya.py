"""Cobaya: MCMC, tempered, post-processed and PolyChord runs."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import Doubt, Refusal
from .. import theory
from ..base import SIDECAR, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root, decode, first_bytes
from ..nested import evidence
from ..parameters import label, with_prior
from ..row_order import as_nested
from ..run import ArrayTable, Parameter, Run, SampleTable
from ..safe_yaml import read_yaml
from ..tables import open_chains, sample_rows, usable
from ..temperature import tempered
from ..text import TextTable, to_number
from .cobaya_settings import after_post, block, declared_in, within_parent
from .cobaya_weights import check_weights, with_parents_weights

_BOOKKEEPING = ("weight", "minuslogpost", "minuslogprior")
_NOT_SAMPLERS = ("minimize", "evaluate", "profile")
_AMPLITUDES = {"A_s", "As", "logA", "ln10^{10}A_s", "ln_A_s_1e10", "n_s", "sigma8", "S8"}
_USES_SPECTRA = r"planck|bicep_keck|des_y1|act_|spt"  # Such likelihoods' names begin so.


def _settings_file(root: Root, kind: str = "updated") -> Path | None:
    dot = "." if root.prefix else ""
    old = "__full.yaml" if kind == "updated" else "__input.yaml"
    return root.file(f"{dot}{kind}.yaml", f"{dot}{kind}.yml", old)


def _claims(root: Root) -> list[Path]:
    chains = [path for family in root.chain_families() for path in family]
    settings = _settings_file(root)
    if root.file(".paramnames"):  # A GetDist export may lie beside the settings.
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
    run, tables = open_chains(paths, root)
    names, original, before = _column_names(tables), None, None
    if block(info, "post"):  # Before Cobaya 3.1.1, these are still the parent's settings.
        before, info = info, after_post(info, names)
    elif "sampler" not in info and (original := _settings_file(root, "input")):
        given = read_yaml(original)
        before = given if block(given, "post") else None
        info |= {"post": given.get("post"), "sampler": given.get("sampler")}
    run = _describe(run, names, info)
    if before:
        run = within_parent(run, declared_in(before, run.source).prior)
    if before or not block(info, "sampler"):
        run = _with_sound_weights(run, names, block(info, "post"), _parent(root))
    summary = root.file(".logZ", "logZ") if run.kind == "nested" else None
    ln_evidence = summary and evidence(*map(read_yaml(summary).get, ("logZ", "logZstd")))
    return replace(run, ln_evidence=ln_evidence or None).with_files(settings, original, summary)


def _parent(root: Root) -> Run | None:
    """The run that ``ROOT.post.SUFFIX`` was made from, if it lies beside it."""
    if match := re.fullmatch(r"(.*)(?:^|[._])post[._].+", root.prefix):
        with suppress(Refusal):
            return _read(root.at(match[1]), Options())
    return None


def _with_sound_weights(
    run: Run, names: Sequence[str], post: Mapping[str, Any], parent: Run | None
) -> Run:
    """A post-processed run, checked against its parent or, failing that, by itself."""
    if parent:
        run = run.with_files(*parent.files)
        thin = int(to_number(str(post.get("thin"))) or 1)
        if post and (checked := with_parents_weights(run, len(names), parent, thin)):
            return within_parent(checked, parent.prior)
    if run.kind == "series":
        parts = ("chi2", "minuslogprior")
        check_weights(run, [index for index, name in enumerate(names) if name.startswith(parts)])
    elif any(block(block(post, "add"), kind) for kind in ("prior", "params")):
        doubt = (
            "Cobaya can write wrong weights when post-processing drops rows. To have them "
            "checked, put the parent run in the same folder."
        )
        return run.noting(Doubt(doubt))
    return run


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


def _describe(run: Run, names: Sequence[str], info: Mapping[str, Any]) -> Run:
    """A run of bare tables, read by Cobaya's column names and its updated settings."""
    column = {name: index for index, name in enumerate(names)}
    sampler = str(next(iter(block(info, "sampler")), "")).lower()
    if sampler in _NOT_SAMPLERS:
        raise Refusal(f"{run.source} is the output of Cobaya's {sampler}, not posterior samples.")
    declared = declared_in(info, run.source)
    entries, fixed = declared.entries, declared.fixed
    parameters = tuple(
        Parameter(
            name,
            index,
            label(entries.get(name, {}).get("latex")),
            derived=bool(entries) or name.startswith("chi2"),  # A prior makes it sampled later.
            periodic=bool(entries.get(name, {}).get("periodic")),
            expression=declared.formulas.get(name),
        )
        for name, index in column.items()
        if name not in _BOOKKEEPING and not name.startswith("minuslogprior__") and name not in fixed
    )
    nested = any(name in sampler for name in ("polychord", "nest", "nautilus"))
    flavour = sampler if nested else "post" if "post" in info else "mcmc"
    run = replace(
        run,
        format=f"Cobaya {flavour}",
        parameters=parameters,
        kind="nested" if nested else "series",
        weight=column["weight"],
        log_posterior={column["minuslogpost"]: -1.0} if "minuslogpost" in column else None,
        log_likelihood={column["chi2"]: -0.5} if "chi2" in column else None,
        log_prior={column["minuslogprior__0"]: -1.0} if "minuslogprior__0" in column else None,
        likelihoods=tuple(map(str, block(info, "likelihood"))),
        fixed=fixed,
        burn_in_removed=bool(block(info, "post").get("skip")),
        contours_follow_posterior=nested,
    )
    if not sampler and (found := as_nested(run)):  # A post run may lack its parent's settings.
        follows = found.log_likelihood == run.log_posterior
        run = replace(run, kind="nested", contours_follow_posterior=True) if follows else found
    run = _with_theory_cuts(with_prior(run, declared.prior), info)
    temperature = _temperature(run.tables[0], column, info)
    return tempered(replace(run, temperature=temperature), temperature)


def _temperature(table: SampleTable, column: Mapping[str, int], info: Mapping[str, Any]) -> float:
    """From the columns where they tell: post-processing cools a run but keeps its settings."""
    names = ("minuslogpost", "minuslogprior", "chi2")
    if all(name in column for name in names):
        post, prior, chi2 = sample_rows(table, [column[name] for name in names], 20).T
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
    if "classy" not in codes:
        return run
    # Cobaya does not record what it asked of CLASS, so the parameters and likelihoods must tell.
    arguments = block(block(codes, "classy"), "extra_args")
    perturbations = bool(
        str(arguments.get("output") or "").strip()
        or _AMPLITUDES & {p.name for p in run.parameters}
        or any(re.match(_USES_SPECTRA, str(name).lower()) for name in block(info, "likelihood"))
    )
    conditions = theory.class_conditions(
        perturbations=perturbations, use_ppf=arguments.get("use_ppf", "yes")
    )
    return theory.with_theory_cuts(run, conditions, "w0_fld", "wa_fld", declared=declared)


def _unwrapped(source: Any) -> tuple[dict[str, Any], list[Any]]:
    """The settings, if they came along, and the sampler, post result or collections of samples."""
    info: dict[str, Any] = {}
    if isinstance(source, tuple) and len(source) == 2 and isinstance(source[0], dict):
        info, source = source  # This pair comes from cobaya.run or cobaya.post.
    if isinstance(source, dict):
        source = source.get("sample")
    return info, source if isinstance(source, list) else [source]


def _is_result(source: Any) -> bool:
    _, items = _unwrapped(source)
    kinds = ("Sampler", "PostResult", "SampleCollection")
    return bool(items) and all(is_instance(item, "cobaya", *kinds) for item in items)


def _read_object(source: Any, options: Options) -> Run:
    """What ``cobaya.run`` returns, either half of that, or samples, which come without priors."""
    info, chains = _unwrapped(source)
    if is_instance(first := chains[0], "cobaya", "Sampler"):
        info = first.model.info() | {"sampler": {first.get_name(): first.info()}}
        if (samples := first.products().get("sample")) is None:
            raise Refusal(f"Cobaya's {first.get_name()} gives no posterior samples.")
        chains = [samples]
    elif is_instance(first, "cobaya", "PostResult"):
        _, chains = _unwrapped(first["sample"])
        if saved := _saved_copy(chains):
            return saved
        info = info | {"post": {}}
    names = list(chains[0].data.columns)
    if any(list(chain.data.columns) != names for chain in chains):
        raise Refusal("These Cobaya samples differ in their columns. Load them separately.")
    arrays = [ArrayTable(f"chain {i}", c.data.to_numpy(float)) for i, c in enumerate(chains, 1)]
    tables, notes = usable(arrays, "The Cobaya sampler")
    run = _describe(Run("", "Cobaya sampler", tuple(tables), ()).noting(*notes), names, info)
    flagged = (replace(p, derived=p.name not in chains[0].sampled_params) for p in run.parameters)
    run = replace(run, parameters=tuple(flagged))
    return run if block(info, "sampler") else _with_sound_weights(run, names, {}, None)


def _saved_copy(chains: Sequence[Any]) -> Run | None:
    """The same post-processed run from its files, where its parent and old priors are at hand."""
    if name := getattr(chains[0], "root_file_name", None):
        path = Path(name)
        with suppress(Refusal):
            run = _read(Root.of(path.parent).at(path.name), Options())
            saved = [sample_rows(table, [1]) for table in run.tables]
            copies = (ArrayTable("", chain.data.to_numpy(float)) for chain in chains)
            held = [sample_rows(table, [1]) for table in copies]
            same_size = list(map(len, run.tables)) == list(map(len, chains))
            if same_size and all(map(np.allclose, saved, held)):
                return run
    return None


OBJECTS = ObjectFormat("a Cobaya sampler, PostResult or SampleCollection", _is_result, _read_object)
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
