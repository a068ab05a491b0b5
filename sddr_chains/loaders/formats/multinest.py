"""MultiNest, whose suffixes attach directly to the root."""

import re
from dataclasses import replace
from pathlib import Path

from ..base import FileFormat, Options
from ..files import Root, expecting_layout, read_json
from ..nested import read_dead_points, read_equal_weights, read_evidence, read_weighted
from ..parameters import with_names, with_paramnames, with_ranges_file
from ..run import Run

EVIDENCE = r"Global (?:Log-)?Evidence\s*:"
_MARKS = ("stats.dat", "ev.dat", "post_equal_weights.dat", "phys_live.points")
_ANY_MARK = "|".join(map(re.escape, _MARKS))
_TABLES = r"dead-birth\.txt|phys_live-birth\.txt|summary\.txt|\.txt"
_OTHERS = r"(phys_)?live\.points|post_separate(_strict)?\.dat|resume\.dat|IS\.\w+|params\.json"


def _claims(root: Root) -> list[Path]:
    weighted = root.file(".txt") and root.file(*_MARKS)
    dead = root.file("ev.dat") and root.file("phys_live.points", "stats.dat")
    births = root.file("dead-birth.txt") and (root.file(*_MARKS) or root.prefix[-1:] != "_")
    if weighted or dead or births or root.file("post_equal_weights.dat"):
        return root.matching(f"({_TABLES}|{_OTHERS}|{_ANY_MARK})")
    return []


def read(root: Root, options: Options) -> Run:
    dead, live = root.file("dead-birth.txt"), root.file("phys_live-birth.txt")
    if dead and (live or not root.file(".txt")):
        run = read_dead_points(dead, live, births=True, after=2)
    elif weighted := root.file(".txt"):
        run = read_weighted(weighted, normalised=True)
    elif dead := root.file("ev.dat"):
        run = read_dead_points(dead, root.file("phys_live.points"), births=False, after=2)
    else:
        equal = root.listing[f"{root.prefix}post_equal_weights.dat"]
        run = read_equal_weights(equal, slice(-1), {-1: 1.0})
    shared = root.at(re.sub(r"[-_.]\d*[-_]?$", "", root.prefix))  # run_1 and run_2 share names.
    run = with_paramnames(run, root.file(".paramnames") or shared.file(".paramnames"))
    if names := root.file("params.json"):  # PyMultiNest keeps the names here.
        with expecting_layout(names):
            run = with_names(run, list(map(str, read_json(names))))
    stats = root.file("stats.dat")
    run = with_ranges_file(run, root.file(".ranges")).with_files(stats, names)
    ln_evidence = read_evidence(stats, EVIDENCE)
    return replace(run, format="MultiNest", source=str(root), ln_evidence=ln_evidence)


FILES = FileFormat(
    "MultiNest: ROOT.txt with ROOTstats.dat, ROOTev.dat or ROOTdead-birth.txt",
    (_ANY_MARK, _TABLES, _OTHERS, r"\.paramnames"),
    _claims,
    read,
)
