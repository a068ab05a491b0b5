"""Imports run one way."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import sddr_chains

PACKAGE = Path(sddr_chains.__file__).parent
LAYERS = [
    {"common", "demo"},
    {"expressions", "uncertainty"},
    {"priors"},
    {"loaders"},
    {"chains"},
    {"density"},
    {"likelihood"},
    {"estimators"},
    {"questions"},
    {"report"},
    {"api"},
    {"plots"},
    {"cli"},
    {"__main__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def dotted(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


FILES = {dotted(path).removesuffix(".__init__"): path for path in PACKAGE.rglob("*.py")}
del FILES[PACKAGE.name]  # it only offers the public names


def imported(path):
    """The package's modules that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), dotted(path.parent))
            for alias in node.names:
                yield f"{module}.{alias.name}" if f"{module}.{alias.name}" in FILES else module


IMPORTS = {module: set(imported(path)) - {PACKAGE.name} for module, path in FILES.items()}


def test_each_part_imports_only_from_lower_layers():
    parts = {(a.split(".")[1], b.split(".")[1]) for a in IMPORTS for b in IMPORTS[a]}
    assert [(a, b) for a, b in sorted(parts) if a != b and DEPTH[a] <= DEPTH[b]] == []


def test_no_modules_import_each_other():
    TopologicalSorter(IMPORTS).prepare()


def test_only_chains_look_inside_a_chain():
    outside = [path for name, path in FILES.items() if name.split(".")[1] != "chains"]
    pattern = re.compile(r"chain\.(run|selection)\b")
    assert [path.name for path in outside if pattern.search(path.read_text(encoding="utf-8"))] == []
