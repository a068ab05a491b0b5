"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import sddr_chains

PACKAGE = Path(sddr_chains.__file__).parent
LAYERS = [
    {"_version", "errors", "types", "frozen", "jeffreys", "labels", "markup", "options"},
    {"priors", "progress", "demo", "weighted"},
    {"run"},
    {"loaders", "bootstrap"},
    {"chains"},
    {"estimators", "result"},
    {"ratio", "typeset"},
    {"ask"},
    {"tables"},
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


IMPORTS = {module: set(imported(path)) for module, path in FILES.items()}


def test_each_part_imports_only_from_lower_layers():
    parts = {(a.split(".")[1], b.split(".")[1]) for a in IMPORTS for b in IMPORTS[a]}
    assert [(a, b) for a, b in sorted(parts) if a != b and DEPTH[a] <= DEPTH[b]] == []


def test_no_modules_import_each_other():
    TopologicalSorter(IMPORTS).prepare()
