"""Plain tables: text, ``.npy``, ``.npz``, data frames and dictionaries of columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import Refusal
from ..base import NAMES_OPTION, WHOLE_NAME, FileFormat, ObjectFormat, Options
from ..columns import LOG_WEIGHT, WEIGHT, interpret
from ..files import Root, decode, first_bytes, read_numpy
from ..parameters import label, named, spelling, unnamed, with_names
from ..run import ArrayTable, Run
from ..tables import usable
from ..text import TextTable, is_row, split_cells, to_number
from . import dynesty, nautilus
from .arrays import run_from_arrays

_SUFFIXES = (".txt", ".dat", ".csv", ".tsv", ".npy", ".npz")
_NUMPY, _PICKLE = (b"\x93NUMPY", b"PK\x03\x04"), tuple(b"\x80%c" % n for n in range(2, 6))


def _claims(root: Root) -> list[Path]:
    path = root.file("")
    if path is None or root.prefix.lower().endswith(_SUFFIXES):
        return [path] if path else []
    head = first_bytes(path) if path == root.chosen else b""  # A chosen file may have any name.
    rows = (re.split(r"[\s,;]+", line.strip()) for line in decode(head).splitlines())
    return [path] if head.startswith(_NUMPY + _PICKLE) or any(map(is_row, rows)) else []


def read(root: Root, options: Options) -> Run:
    path = root.listing[root.prefix]
    head = first_bytes(path, 8)
    if head.startswith(_PICKLE):
        raise Refusal(
            f"{path} is a pickle, which could run code and so is never opened. "
            "If you trust it, unpickle it in Python and pass the object."
        )
    run = _read_numpy(path, options) if head.startswith(_NUMPY) else _read_text(path, options)
    return replace(run, source=str(path)).with_files(path)


def _read_text(path: Path, options: Options) -> Run:
    table = TextTable(path, delimiters="\t;|,")
    header = [_header_cells(line, table.delimiter) for line in table.header]
    _, notes = usable([table], path)
    rows = table.first_rows()
    numeric = _columns_with_digits(rows)
    numbering = [row[0].strip('"') for row in rows[:3]]
    if header and len(header[-1]) == table.width - 1 and numbering == ["1", "2", "3"]:
        header[-1].insert(0, "")  # R gives its row numbers no name.
    names, labels = _header_rows(header, table.width, list(numeric))
    if names is None and options.names is None and any(len(cells) > 1 for cells in header):
        raise Refusal(
            f"No line above the first row of {path} names its {table.width} columns. "
            f"Repair the header, or name them with {NAMES_OPTION}."
        )
    parameters = named(names) if names else unnamed(table.width)
    parameters = [  # A column such as dates counts as derived, so is read only if asked for.
        replace(p, label=label(labels[p.column]), derived=p.derived or not numeric[p.column])
        for p in parameters
        if p.column in numeric
    ]
    run = Run("table", str(path), (table,), tuple(parameters), notes=(*notes, *table.notes))
    return _interpreted(run, options)


def _columns_with_digits(rows: list[list[str]]) -> dict[int, bool]:
    """The columns that hold more than words and gaps, and whether they hold any number."""
    found = {}
    for index, column in enumerate(zip(*rows, strict=True)):
        if cells := [cell for cell in column if re.match(r"\W*(\d|inf$)", cell)]:
            found[index] = any(to_number(cell) is not None for cell in cells)
    return found


def _header_cells(line: str, delimiter: str | None) -> list[str]:
    """A header may be a comment, and may part its names by spaces whatever the rows do."""
    line = line.lstrip("# ")
    if delimiter and delimiter in line:
        return split_cells(line, delimiter)
    return [cell.strip("\"',") for cell in re.findall(r'"[^"]*"|\S+', line)]


def _header_rows(
    header: list[list[str]], width: int, numeric: Sequence[int]
) -> tuple[list[str] | None, list[str]]:
    """Names and labels. The names are on the last line that has one for every column."""
    no_labels = [""] * width
    if len(header) == 3 and header[1][:1] == ["labels"] and header[2][1:2] == ["weights"]:
        return ["", "weight", *header[0][2:]], ["", "", *header[1][2:]]  # anesthetic writes so.
    if len(header) == 2 and header[1][1:2] == ["weights"] and not any(header[1][2:]):
        return ["", "weight", *header[0][2:]], no_labels
    for cells in reversed(header):
        names = [*cells, *no_labels][:width] if len(cells) > max(numeric, default=0) else cells
        complete = len(names) == width and not any(cells[width:])
        if complete and all(re.search(r"\w", names[i]) for i in numeric if i):
            return names, no_labels
    return None, no_labels


def _read_numpy(path: Path, options: Options) -> Run:
    content, pickled = read_numpy(path)
    if isinstance(content, np.ndarray):
        return from_array(content, path.name, options)
    if not pickled:
        return _read_object(content, options)
    note = f"Pickles could run code, so these entries were not opened: {', '.join(pickled)}."
    needed = f"{WEIGHT}|{LOG_WEIGHT}|samples|chains?"
    try:
        if any(re.fullmatch(needed, spelling(key)) for key in pickled):
            raise Refusal(f"Save the samples and weights in {path} again as plain arrays.")
        run = _read_object(content, options)
    except Refusal as refusal:
        raise Refusal(f"{refusal} {note}") from None
    return run.noting(note)


def from_array(values: Any, name: str, options: Options) -> Run:
    if values.dtype.names:
        return from_columns({key: values[key] for key in values.dtype.names}, name, options)
    run = run_from_arrays(values, names=None, kind="series")
    return _interpreted(replace(run, format="table", source=name), options)


def from_columns(columns: Mapping[str, Any], source: str, options: Options) -> Run:
    """Equally long columns. Those that hold no numbers are ignored."""
    columns, options = _with_values(columns, options)
    numeric = {}
    for name, column in columns.items():
        try:
            numeric[name] = np.asarray(column, float)
        except (TypeError, ValueError):
            if name.lower() == "chain":
                numeric[name] = np.unique(np.asarray(column, str), return_inverse=True)[1] + 1.0
    numeric = {name: column for name, column in numeric.items() if column.ndim}
    shapes = {column.shape for column in numeric.values()}
    if len(shapes) != 1 or len(shapes.pop()) != 1:
        found = ", ".join(f"{name} {column.shape}" for name, column in numeric.items())
        raise Refusal(
            f"The {source} should hold equally long columns of numbers, or a 'samples' array "
            f"with 'names' and 'weights'. It holds: {found or 'no numbers'}."
        )
    tables, _ = usable([ArrayTable(source, np.column_stack(list(numeric.values())))], source)
    return _interpreted(Run("table", source, tuple(tables), tuple(named(numeric))), options)


def _with_values(columns: Mapping[str, Any], options: Options) -> tuple[dict[str, Any], Options]:
    """Weights and log-densities that are given as values become columns, given by name."""
    names: dict[str, Any] = {key: key for key in options.values}
    return {**columns, **options.values}, replace(options, **names)


def _interpreted(run: Run, options: Options) -> Run:
    with_a_name = (p for p in run.parameters if p.name not in ("", "Unnamed: 0"))
    run = replace(run, parameters=tuple(with_a_name))  # The others are row numbers.
    if options.names is not None and len(options.names) == len(run.parameters):
        run = with_names(run, options.names)  # Other lists are applied to what remains.
    return interpret(run, options)


def _read_object(source: Any, options: Options) -> Run:
    if isinstance(source, np.ndarray):
        return from_array(source, "array", options)
    if not isinstance(source, Mapping):
        columns = [(str(name), source[name]) for name in source.columns]
        if len(dict(columns)) < len(columns):
            raise Refusal("The data frame has two columns of one name. Rename one of them.")
        index = getattr(source, "index", None)
        numbers = [name for name in getattr(index, "names", ()) if name in ("chain", "walker")]
        columns += [(name, index.get_level_values(name)) for name in numbers]  # type: ignore[union-attr]
        return from_columns(dict(columns), "data frame", options)
    if dynesty.is_result(source):
        return dynesty.read(source, options)
    if all(key in source for key in nautilus.EXPORTED):
        return nautilus.read_exported(source, options)
    return _read_arrays(dict(source), options)


def _read_arrays(arrays: dict[str, Any], options: Options) -> Run:
    """Columns by name, or one block of samples with further columns beside it."""
    try:
        blocks = [key for key, values in arrays.items() if np.ndim(values) > 1]
    except ValueError:
        raise Refusal("The dictionary holds ragged lists. Give one column per name.") from None
    block: str | None = next((key for key in ("samples", "chain") if key in blocks), None)
    if block is None and len(arrays) == 1 and blocks:
        block = blocks[0]
    if block is None:
        return from_columns({str(key): arrays[key] for key in arrays}, "set of arrays", options)
    arrays, options = _with_values(arrays, options)
    samples = np.asarray(arrays.pop(block))
    names = next((arrays[key] for key in ("names", "param_names") if key in arrays), None)
    names = (
        [p.name for p in unnamed(samples.shape[-1])] if names is None else np.asarray(names, str)
    )
    if options.names is not None and len(options.names) == samples.shape[-1]:
        names = options.names
    beside = {
        key: values
        for key, values in arrays.items()
        if np.shape(values) == samples.shape[:-1] and np.asarray(values).dtype.kind in "fiu"
    }
    stacked = np.concatenate([samples, *(np.expand_dims(v, -1) for v in beside.values())], axis=-1)
    run = run_from_arrays(stacked, names=[*names, *(f"{key}*" for key in beside)], kind="series")
    return interpret(replace(run, format="table", source="set of arrays"), options)


def _is_table(source: Any) -> bool:
    structured = isinstance(source, np.ndarray) and source.dtype.names
    return bool(structured) or isinstance(source, Mapping) or hasattr(source, "columns")


FILES = FileFormat("a table: .txt, .dat, .csv, .tsv, .npy or .npz", WHOLE_NAME, _claims, read)
OBJECTS = ObjectFormat("a data frame or a dictionary of columns", _is_table, _read_object)
