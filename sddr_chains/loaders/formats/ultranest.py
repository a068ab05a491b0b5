"""UltraNest: its output folder, its samplers and their results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...common.errors import Refusal
from ..base import NAMES_OPTION, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root, expecting_layout, read_json
from ..hdf5 import open_hdf5
from ..nested import check_whole, evidence, read_equal_weights, with_contours
from ..parameters import named, with_names
from ..run import ArrayTable, Run
from ..tables import open_weighted
from ..text import TextTable
from .arrays import nested_from_arrays

_FOLDERS = ("chains", "info", "results", "plots", "extra")
_TEXTS = r"(equal_)?weighted_post(_untransformed)?\.txt"
_OTHERS = r"run\.txt|points\.hdf5|results\.json|post_summary\.csv|debug\.log|\w+\.pdf"


def _files(home: Path) -> dict[str, Path]:
    """By role. They lie in their usual folders, or have been copied together."""
    usual = {
        "points.hdf5": "results",
        "weighted_post.txt": "chains",
        "equal_weighted_post.txt": "chains",
        "results.json": "info",
    }
    found = {
        name: Root.of(home / folder).file(name)
        or (folder != "results" and Root.of(home).file(name))
        for name, folder in usual.items()
    }
    return {name: path for name, path in found.items() if path}


def _homes(root: Root) -> list[Path]:
    """The run folders that this folder is, is part of, or holds as ``runN``."""
    folder = root.folder
    names = [name for name in root.listing if re.fullmatch(r"run\d+", name)]
    above = [folder.absolute().parent] if folder.absolute().name in _FOLDERS else []
    for choices in (above, [folder], [folder / name for name in sorted(names)]):
        if homes := [home for home in choices if _files(home).keys() - {"results.json"}]:
            return homes
    return []


def _claims(root: Root) -> list[Path]:
    return [*root.matching(f"({_TEXTS}|{_OTHERS})"), *homes] if (homes := _homes(root)) else []


def _read_files(root: Root, options: Options) -> Run:
    home, *others = _homes(root)
    if others:
        choices = ", ".join(map(str, [home, *others]))
        raise Refusal(f"{root} holds several UltraNest runs. Pass one of: {choices}.")
    files = _files(home)
    summary = read_json(files["results.json"]) if "results.json" in files else {}
    with expecting_layout(home):
        run = _read_samples(home, files, summary.get("paramnames") or options.names)
        run = replace(run, source=str(home)).with_files(files.get("results.json"))
        return _with_summary(run, summary)


def _read_samples(home: Path, files: Mapping[str, Path], names: Sequence[str] | None) -> Run:
    if "points.hdf5" in files and names:
        return _read_points(files["points.hdf5"], names)
    if "weighted_post.txt" in files:
        return _read_weighted(files["weighted_post.txt"])
    if path := files.get("equal_weighted_post.txt"):
        run = read_equal_weights(path, slice(None), {})
        return with_names(run, _header(TextTable(path).header) or names)
    raise Refusal(
        f"{home / 'info' / 'results.json'} is missing, so the UltraNest run may be unfinished. "
        f"Let it finish, or name all its parameters with {NAMES_OPTION}."
    )


def _read_points(path: Path, names: Sequence[str]) -> Run:
    """Rows of birth contour, ln L, quality, unit-cube values, then physical values."""
    with open_hdf5(path) as file:
        points = file["points"][:]
    sampled = points.shape[1] - 3 - len(names)
    cube = points[:, 3 : 3 + max(sampled, 0)]
    if not (0 < sampled <= len(names) and len(points) > 1 and ((cube >= 0) & (cube <= 1)).all()):
        raise Refusal(f"{path} does not hold samples of the {len(names)} parameters named.")
    table = ArrayTable(path.name, points[:, -len(names) :])
    run = Run("UltraNest", str(path), (table,), tuple(named(names))).with_files(path)
    run = run.with_derived(run.parameters[sampled:])
    return with_contours(run, len(names), points[:, 1], points[:, 0])


def _read_weighted(path: Path) -> Run:
    run, (table,) = open_weighted([path], path)
    names = _header(table.header)
    if names[:2] != ["weight", "logl"] or len(names) != table.width:
        raise Refusal(f"{path} lacks UltraNest's header line, 'weight logl ...'. Restore it.")
    check_whole(table.read([0])[:, 0], path, normalised=True)
    parameters = tuple(named(names[2:], start=2))
    return replace(run, parameters=parameters, kind="nested", log_likelihood={1: 1.0})


def _header(lines: list[str]) -> list[str]:
    return " ".join(lines).replace("#", " ").split()


def _with_summary(run: Run, summary: Mapping[str, Any]) -> Run:
    sampled = len(summary.get("maximum_likelihood", {}).get("point_untransformed", run.parameters))
    run = run.with_derived(run.parameters[sampled:])
    ln_evidence = evidence(summary.get("logz"), summary.get("logzerr"))
    return replace(run, format="UltraNest", ln_evidence=ln_evidence)


def _is_result(source: Any) -> bool:
    if isinstance(source, Mapping):
        return "weighted_samples" in source
    return is_instance(source, "ultranest", "ReactiveNestedSampler", "NestedSampler")


def _read_object(source: Any, options: Options) -> Run:
    result = source if isinstance(source, Mapping) else getattr(source, "results", None)
    if not result:
        raise Refusal("The UltraNest sampler holds no samples. Run it first.")
    samples = result["weighted_samples"]
    names = result.get("paramnames") or getattr(source, "paramnames", None)
    run = nested_from_arrays(
        samples["points"], names, samples["logl"], weights=samples["weights"], sampler="UltraNest"
    )
    return _with_summary(run, result)


FILES = FileFormat(
    "UltraNest: a folder with results/points.hdf5 or chains/weighted_post.txt",
    (f"^(|{_TEXTS}|{_OTHERS})",),
    _claims,
    _read_files,
)
OBJECTS = ObjectFormat("an UltraNest sampler or its results", _is_result, _read_object)
