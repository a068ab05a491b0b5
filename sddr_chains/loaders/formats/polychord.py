"""PolyChord's own files."""

import re
from dataclasses import replace
from pathlib import Path

from ...common.errors import Refusal
from ..base import SIDECAR, FileFormat, Options
from ..files import Root, listed, read_text
from ..naming import with_paramnames
from ..nested import read_dead_points, read_equal_weights, read_evidence, read_weighted
from ..ranges import with_ranges_file
from ..run import Run

_TABLES = r"(_dead|_phys_live)(-birth)?\.txt|_equal_weights\.txt|_prior\.txt"


def _claims(root: Root) -> list[Path]:
    marks = root.file(".stats", ".prior_info", "_dead-birth.txt", "_dead.txt", "_equal_weights.txt")
    if not marks or root.file("_ev.dat", "_stats.dat", "_phys_live.points"):  # MultiNest's
        return []
    return root.matching(rf"({_TABLES}|\.txt)")


def read(root: Root, options: Options) -> Run:
    if root.folder.name == "clusters":
        raise Refusal(f"{root} is one mode of a PolyChord run. Pass {root.folder.parent} instead.")
    through_cobaya = root.folder.absolute().name.endswith("polychord_raw")
    if options.prior_draws and not through_cobaya and (draws := root.file("_prior.txt")):
        run = read_equal_weights(draws, skip=2, log_likelihood=None, factor=1.0)
        return replace(with_paramnames(run, root.file(".paramnames")), format="PolyChord prior")
    if dead := root.file("_dead-birth.txt"):
        run = read_dead_points(dead, root.file("_phys_live-birth.txt"), births=True, after=0)
    elif weighted := root.file(".txt"):
        run = read_weighted(weighted, normalised=False)
    elif equal := root.file("_equal_weights.txt"):
        run = read_equal_weights(equal, skip=1, log_likelihood=0, factor=-0.5)
    else:
        raise Refusal(f"PolyChord's {root}.txt and {root.prefix}_dead-birth.txt are both missing.")
    stats = root.file(".stats")
    run = _with_derived(with_paramnames(run, root.file(".paramnames")), stats)
    run = with_ranges_file(run, root.file(".ranges"))
    run = replace(run, format="PolyChord", source=str(root), files=run.files + listed(stats))
    if through_cobaya:  # which passes its posterior as the likelihood
        return replace(run, log_posterior=run.log_likelihood)
    return replace(run, ln_evidence=read_evidence(stats, r"log\(Z\)\s*="))


def _with_derived(run: Run, stats: Path | None) -> Run:
    """The summary's table of means rules off the sampled parameters from the derived ones."""
    sampled = re.search(r"(?m)^ *(\d+) .*\+/-.*\n-{9,}", read_text(stats)) if stats else None
    count = int(sampled[1]) if sampled else len(run.parameters)
    flagged = (replace(p, derived=p.derived or i >= count) for i, p in enumerate(run.parameters))
    return replace(run, parameters=tuple(flagged))


FILES = FileFormat(
    "PolyChord: ROOT_dead-birth.txt, or ROOT.txt with ROOT.stats",
    (_TABLES, r"\.txt", r"\.properties\.ini", SIDECAR),
    _claims,
    read,
)
