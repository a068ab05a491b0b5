"""The command line's grammar. Each option's `dest` is its keyword in Python."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import Any

from .._version import __version__

LOAD_OPTIONS = ("names", "priors", "cuts", "burn_in", "weights", "log_posterior", "group")
RATIO_OPTIONS = (
    "method",
    "rng",
    "prior_odds",
    "new_priors",
    "base_priors",
    "base",
    "prior_samples",
)


def parse(argv: Sequence[str] | None) -> Namespace:
    return build().parse_args(argv)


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

    command("demo", "test ΛCDM against w0-wa on a bundled DESI BAO + Union3 chain")

    info = command("info", "show what is understood of a run")
    _add_source(info)

    ratio = command("ratio", "the Bayes factor of a base model that fixes some parameters")
    _add_source(ratio)
    ratio.add_argument("point", nargs="+", action=_Pairs, metavar="NAME=VALUE", type=_value)
    _add_ratio_options(ratio)
    return parser


def _add_source(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a run's root, file or folder")
    _add_load_options(parser)


def _add_load_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("describing the run").add_argument
    add("--prior", dest="priors", help="a prior that the run used: 'w=uniform(-3,1)'", **_PRIOR)
    add("--cut", dest="cuts", action="append", metavar="CUT", help="a cut it used: 'w + wa < 0'")
    add("--burn-in", type=float, metavar="N", help="a fraction or a row count (default: found)")
    add("--names", type=_names, metavar="A,B,C", help="parameter names, where the files have none")
    add("--weights", metavar="COLUMN", help="a plain table's weight column")
    add("--log-posterior", metavar="COLUMN", help="a plain table's log-posterior column")
    add("--group", help="the HDF5 group, in a file with several runs")


def _add_ratio_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("shaping the test").add_argument
    add("--method", help="auto (default), surrogate, smooth, kde, histogram or gaussian")
    add("--seed", dest="rng", type=int, metavar="N", help="the random seed (default: fixed)")
    add("--prior-odds", type=float, metavar="ODDS", help="P(base) / P(extended) (default: 1)")
    add("--new-prior", dest="new_priors", help="reweight the run to another prior", **_PRIOR)
    add("--base-prior", dest="base_priors", help="the base model's, where it differs", **_PRIOR)
    add("--base", metavar="SOURCE", help="the base model's run, for its priors and ln Z")
    add("--prior-samples", metavar="SOURCE", help="a prior-only run, for a derived parameter")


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


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


_PRIOR: dict[str, Any] = {"action": _Pairs, "type": _prior, "metavar": "NAME=PRIOR"}
