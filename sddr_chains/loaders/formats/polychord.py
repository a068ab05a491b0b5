"""PolyChord's own files."""

import re
from dataclasses import replace
from pathlib import Path

from ...common.errors import Refusal
from ..base import SIDECAR, FileFormat, Options
from ..files import Root, read_text
from ..nested import read_dead_points, read_equal_weights, read_evidence, read_weighted
from ..parameters import with_paramnames, with_ranges_file
from ..run import Run

_TABLES = r"(_dead|_phys_live)(-birth)?\.txt|_equal_weights\.txt|_prior\.txt"


def _claims(root: Root) -> list[Path]:
    marks = root.file(".stats", ".prior_info", "_dead-birth.txt", "_dead.txt", "_equal_weights.txt")
    is_multinest = root.file("_ev.dat", "_stats.dat", "_phys_live.points")
    return root.matching(rf"({_TABLES}|\.txt)") if marks and not is_multinest else []


def read(root: Root, options: Options) -> Run:
    if root.folder.name == "clusters":
        raise Refusal(f"{root} is one mode of a PolyChord run. Pass {root.folder.parent} instead.")
    through_cobaya = root.folder.absolute().name.endswith("polychord_raw")
    if options.prior_draws and not through_cobaya and (draws := root.file("_prior.txt")):
        run = read_equal_weights(draws, slice(2, None), {})
        return replace(with_paramnames(run, root.file(".paramnames")), format="PolyChord prior")
    if dead := root.file("_dead-birth.txt"):
        run = read_dead_points(dead, root.file("_phys_live-birth.txt"), births=True, after=0)
    elif weighted := root.file(".txt"):
        run = read_weighted(weighted, normalised=False)
    elif equal := root.file("_equal_weights.txt"):
        run = read_equal_weights(equal, slice(2, None), {1: -0.5})
    else:
        raise Refusal(f"PolyChord's {root}.txt and {root.prefix}_dead-birth.txt are both missing.")
    stats = root.file(".stats")
    run = with_paramnames(run, root.file(".paramnames")).with_files(stats)
    # The summary's table of means rules off the sampled parameters from the derived ones.
    if stats and (sampled := re.search(r"(?m)^ *(\d+) .*\+/-.*\n-{9,}", read_text(stats))):
        run = run.with_derived(run.parameters[int(sampled[1]) :])
    run = replace(with_ranges_file(run, root.file(".ranges")), format="PolyChord", source=str(root))
    if through_cobaya:  # Cobaya passes its posterior as the likelihood.
        logs = run.log_likelihood
        return replace(run, log_posterior=logs, log_likelihood=None, contours_follow_posterior=True)
    return replace(run, ln_evidence=read_evidence(stats, r"log\(Z\)\s*="))


FILES = FileFormat(
    "PolyChord: ROOT_dead-birth.txt, or ROOT.txt with ROOT.stats",
    (_TABLES, r"\.txt", r"\.properties\.ini", SIDECAR),
    _claims,
    read,
)
