"""The command line's grammar. Each option's `dest` is its keyword in Python."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from ..common.options import (
    FIGURE_ENDINGS,
    TABLE_FORMS,
    LoadOptions,
    ModelOptions,
    PointOptions,
    RegionOptions,
    TestOptions,
)
from ..estimators import METHODS


def build() -> ArgumentParser:
    parser = ArgumentParser(
        prog="sddr",
        description="Savage-Dickey Bayes factors, with error bars, from a chain of the extended "
        "model. Positive ln B01 favours the base model.",
    )
    parser.add_argument("--version", action="version", version=f"sddr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--json", action="store_true", help="print strict JSON")
        return sub

    demo = command("demo", "test LCDM against w0-wa on a bundled DESI BAO + Union3 chain")
    _add_plot(demo, "the posterior and the test point")

    info = command("info", "show what is understood of a run")
    _add_source(info)

    ratio = command("ratio", "the Bayes factor of a base model that fixes some parameters")
    _add_source(ratio)
    _add_point(ratio)
    _add_test_options(ratio, PointOptions, "below")
    add = _add_plot(ratio, "the posterior, the prior and the test point")
    add("--log", action="store_true", default=None, help="give that figure a log density axis")
    add(
        "--diagnostics",
        type=_figure_file,
        metavar="FILE",
        help="draw the estimators, chains, length and burn-in",
    )

    region = command("region", "the Bayes factor of a region, such as 'mnu > 0.1'")
    _add_source(region)
    region.add_argument("region", metavar="CONDITION", help="the base model, such as 'mnu > 0.1'")
    _add_test_options(region, RegionOptions, "against", "prior_odds")
    _add_plot(region, "the posterior with both regions shaded")

    evidence = command("evidence", "ln Z from one run of any kind")
    _add_source(evidence)
    _add_test_options(evidence, LoadOptions, "rng")

    compare = command("compare", "the Bayes factors between runs on the same data, nested or not")
    add = compare.add_argument
    add("first", metavar="FIRST", help="the run that a positive ln B01 favours")
    add("others", nargs="+", metavar="SECOND", help="the runs to set against it")
    add("--labels", type=_names, metavar="A,B,C", help="the models' names (default: the runs')")
    add("--apart", action="store_true", help="the theories differ even where the parameters agree")
    _add_load_options(compare, names="append")
    _add_test_options(compare, LoadOptions, "rng", "prior_odds")
    _add_plot(compare, "a forest plot")

    sensitivity = command("sensitivity", "ln B against the width of a prior")
    add = _add_curve(sensitivity, "whose prior to vary, or several with commas", nargs="*")
    add("--region", metavar="CONDITION", help="a region to test in place of a point")
    add("--against", metavar="CONDITION", help="another condition, or 'all' (default: the rest)")
    add("--widths", type=_numbers, metavar="A,B,C", help="the widths to try")
    add("--family", metavar="PRIOR", help="a prior in terms of its width: 'normal(-1, width)'")

    scan = command("scan", "ln B against the test point")
    add = _add_curve(scan, "whose test value to vary")
    add("--values", type=_numbers, metavar="A,B,C", help="the values to try: --values=-1.2,-1,-0.8")

    table = command("table", "many runs as one table; exits 1 if some of them fail")
    table.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="runs, TOML files or saved JSON results"
    )
    test = table.add_mutually_exclusive_group()
    test.add_argument("--at", help="the test point", **_POINT)
    test.add_argument("--region", metavar="CONDITION", help="a region to test in its place")
    add = table.add_argument
    add("--format", choices=TABLE_FORMS.values(), help="what to print (default: text)")
    add(
        "--output",
        action="append",
        type=_table_file,
        metavar="FILE",
        help="also save as .tex, .md, .csv or .json",
    )
    add("--caption", help="the caption's first words")
    add(
        "--columns",
        metavar="A,B",
        help="ln_b01, ln_b10, delta_chi2, sigma, delta_ln_z, probability",
    )
    add("--base-name", metavar="NAME", help="what to call the base model, such as LCDM")
    add("--jobs", type=int, metavar="N", help="local processes (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to use in their place")
    _add_load_options(table)
    _add_test_options(table, TestOptions)
    _add_plot(table, "a forest plot")
    return parser


def _add_source(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a run's root, file or folder")
    _add_load_options(parser)


def _add_load_options(parser: ArgumentParser, names: str = "store") -> None:
    add = parser.add_argument_group("describing the run").add_argument
    add("--prior", dest="priors", help="a prior that the run used: 'w=uniform(-3,1)'", **_PRIOR)
    add("--cut", dest="cuts", action="append", metavar="CUT", help="a cut it used: 'w + wa < 0'")
    add("--burn-in", type=float, metavar="N", help="a fraction or a row count (default: found)")
    add("--names", action=names, type=_names, metavar="A,B,C", help="names, where files have none")
    add("--weights", metavar="COLUMN", help="a table's weights: COLUMN, exp(COLUMN) or none")
    add("--log-posterior", metavar="COLUMN", help="its log-posterior: COLUMN or =-0.5*COLUMN")
    add("--log-likelihood", metavar="COLUMN", help="its ln L, to which the priors are added")
    add("--temperature", type=float, metavar="T", help="its temperature, where the files hide it")
    add("--group", help="the HDF5 group, in a file with several runs")


def _add_point(parser: ArgumentParser, nargs: str = "+") -> None:
    how: dict[str, Any] = _POINT | {"nargs": nargs}
    parser.add_argument("at", help="the base model: w=-1, 'om + ol=1' or log10_A=-inf", **how)


def _add_test_options(parser: ArgumentParser, shared: type, *own: str) -> None:
    keywords = *shared.__annotations__, *own
    group = parser.add_argument_group("shaping the test")

    def add(flag: str, summary: str, **how: Any) -> None:
        if how.setdefault("dest", flag[2:].replace("-", "_")) in keywords:
            group.add_argument(flag, help=summary, **how)

    add("--method", f"the estimator: {', '.join(METHODS)} (default: auto)")
    add("--seed", "the random seed (default: a fixed one)", dest="rng", type=_seed, metavar="N")
    add("--prior-odds", "P(base) / P(extended) (default: 1)", type=float, metavar="ODDS")
    add("--new-prior", "reweight the run to another prior", dest="new_priors", **_PRIOR)
    cut: dict[str, Any] = {"dest": "new_cuts", "action": "append", "metavar": "CUT"}
    add("--new-cut", "cut the extended model's prior: 'w + wa < -1'", **cut)
    measured = _PRIOR | {"metavar": "NAME=SHAPE"}
    add("--add-data", "one more measurement: 'H0=normal(73,1.04)'", **measured)
    add("--within", "a value that both models fix: wa=0", **_POINT)
    add(
        "--best-fit",
        "fit the log-posterior for delta chi2 in any case",
        action="store_true",
        default=None,
    )
    add("--base-prior", "the base model's prior, where it differs", dest="base_priors", **_PRIOR)
    add("--base", "the base model's run: its rows check and sharpen the answer", metavar="SOURCE")
    add("--prior-samples", "a prior-only run, for a derived parameter", metavar="SOURCE")
    add("--below", "where a shelf ends (default: found)", type=float, metavar="VALUE")
    add("--against", "another condition, or 'all' (default: the rest)", metavar="CONDITION")


def _add_plot(parser: ArgumentParser, what: str) -> Callable[..., Action]:
    add = parser.add_argument_group("figures (.pdf, .png or .svg)").add_argument
    add("--plot", type=_figure_file, metavar="FILE", help=f"draw {what}")
    return add


def _add_curve(parser: ArgumentParser, varied: str, nargs: str = "+") -> Callable[..., Action]:
    _add_source(parser)
    _add_point(parser, nargs)
    _add_test_options(parser, ModelOptions, "method", "rng")
    _add_plot(parser, "the curve")
    parser.add_argument("--vary", metavar="NAME", help=f"{varied} (default: the first tested)")
    return parser.add_argument


class _Pairs(Action):
    """Gathers (name, value) pairs into a mapping."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        gathered = getattr(namespace, self.dest) or {}
        for name, value in values if self.nargs else [values]:
            if name in gathered:
                parser.error(f"{name} is given twice")
            gathered[name] = value
        setattr(namespace, self.dest, gathered)


def _prior(text: str) -> tuple[str, str]:
    name, _, distribution = (part.strip() for part in text.partition("="))
    if not name or not distribution:
        raise ArgumentTypeError(f"write {text!r} as NAME=PRIOR, such as 'w=uniform(-3,1)'")
    return name, distribution


def _value(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), float(value)
    except ValueError:
        pass
    raise ArgumentTypeError(f"write {text!r} as NAME=NUMBER, such as w=-1 or 'om + ol=1'")


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"write {text!r} as numbers with commas between") from None


def _output(endings: Collection[str], text: str) -> str:
    """A file to write, checked before the work that would fill it."""
    if Path(text).suffix.lower() not in endings:
        raise ArgumentTypeError(f"end {text!r} in one of {', '.join(endings)}")
    if not Path(text).parent.is_dir():
        raise ArgumentTypeError(f"there is no folder {str(Path(text).parent)!r}")
    return text


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


_figure_file = partial(_output, FIGURE_ENDINGS)
_table_file = partial(_output, TABLE_FORMS)
_PRIOR: dict[str, Any] = {"action": _Pairs, "type": _prior, "metavar": "NAME=PRIOR"}
_POINT: dict[str, Any] = {"action": _Pairs, "type": _value, "metavar": "NAME=VALUE", "nargs": "+"}
