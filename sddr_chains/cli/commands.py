"""What each command does, under the command's own name."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .. import demo as bundled
from .. import markup
from .. import ratio as ratios
from ..ask import ask
from ..chains import Chain, load
from ..errors import Refusal
from ..frozen import jsonable
from ..loaders.overwriting import refuse_overwrite
from ..options import LOAD_OPTIONS, PRIOR_OPTIONS, RATIO_OPTIONS, TEST_OPTIONS, TESTS

_ASKED = (*TESTS, *TEST_OPTIONS, *RATIO_OPTIONS)
_POSED = ("method", "rng", *PRIOR_OPTIONS)


def demo(arguments: Namespace) -> None:
    chain = load(bundled.ROOT)
    result = ask(chain, at=bundled.LCDM)
    _draw(arguments.plot, "ratio", chain, bundled.LCDM)
    if arguments.json:
        return print(result.to_json())
    print(f"Is dark energy evolving? A Cobaya chain of the w0-wa model, on\n{bundled.CREDIT}.\n")
    print(f"{result}\n\nIntegrating the likelihood directly gives {bundled.QUADRATURE}.")
    print("On your own chain:  sddr ratio chains/my_run w=-1 wa=0")


def info(arguments: Namespace) -> None:
    summary = _load(arguments).info()
    print(json.dumps(jsonable(summary), indent=2) if arguments.json else markup.chain_text(summary))


def ratio(arguments: Namespace) -> None:
    chain, posed = _load(arguments), _given(arguments, _POSED)
    _print(ask(chain, **_given(arguments, _ASKED)), arguments)
    _draw(
        arguments.plot, "ratio", chain, arguments.at, **posed, **_given(arguments, ["log", "below"])
    )
    _draw(arguments.diagnostics, "diagnostics", chain, arguments.at, **posed)


def region(arguments: Namespace) -> None:
    _print(ask(_load(arguments), **_given(arguments, _ASKED)), arguments)


def curve(arguments: Namespace) -> None:
    options = _given(arguments, [*_POSED, "vary", "widths", "family", "values"])
    drawn = getattr(ratios, arguments.command)(_load(arguments), arguments.at, **options)
    _print(drawn, arguments)
    _draw(arguments.plot, "curve", drawn)


sensitivity = scan = curve


def table(arguments: Namespace) -> int:
    from .. import tables

    options = _given(arguments, [*LOAD_OPTIONS, *_ASKED, "caption", "jobs"])
    with _cluster(arguments.scheduler) as executor:
        grid = tables.table(arguments.sources, executor=executor, **options)
    for path in filter(None, [*(arguments.output or ()), arguments.plot]):
        grid.protect(path)
    print(getattr(grid, f"to_{'json' if arguments.json else arguments.format or 'text'}")())
    for path in arguments.output or ():
        grid.save(path)
    _draw(arguments.plot, "forest", grid)
    _print_doubts(grid.doubts)
    for row in grid.failures:
        print(f"sddr: {row.data} failed: {row.failure}", file=sys.stderr)
    return 1 if grid.failures else 0


def _load(arguments: Namespace) -> Chain:
    sources = _given(arguments, ["source", "base", "prior_samples"]).values()
    for path in _given(arguments, ["plot", "diagnostics"]).values():
        refuse_overwrite(path, sources)
    return load(arguments.source, **_given(arguments, LOAD_OPTIONS))


def _given(arguments: Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def _print(answer: Any, arguments: Namespace) -> None:
    print(answer.to_json() if arguments.json else answer)
    _print_doubts(answer.doubts if arguments.json else ())  # the report shows them itself


def _print_doubts(doubts: Sequence[str]) -> None:
    for doubt in doubts:
        print(f"sddr: warning: {doubt}", file=sys.stderr)


def _draw(path: str | None, kind: str, *what: Any, **options: Any) -> None:
    """Save one of the `plots`, if a file was asked for."""
    if path is None:
        return
    from matplotlib import pyplot

    from .. import plots

    pyplot.switch_backend("agg")
    getattr(plots, kind)(*what, **options)
    pyplot.savefig(path, dpi=200)
    pyplot.close()


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise Refusal("--scheduler needs Dask: install the extra 'dask' or 'all'.") from None
    return Client(address)
