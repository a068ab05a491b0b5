"""What each command does, under the command's own name."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import attrgetter
from typing import Any

from .. import api
from .. import demo as bundled
from ..api.bayes_factors import prepare, run_test
from ..chains import Chain, summary
from ..common.errors import Refusal
from ..common.frozen import jsonable
from ..common.options import LoadOptions, TestOptions
from ..loaders.overwriting import refuse_overwrite


def demo(arguments: Namespace) -> None:
    test = run_test(bundled.ROOT, bundled.LCDM)
    _draw(arguments.plot, "density.draw", *test)
    if arguments.json:
        return print(test.result.to_json())
    print(f"Is dark energy evolving? A Cobaya chain of the w0-wa model, on\n{bundled.CREDIT}.\n")
    print(f"{test.result}\n\nIntegrating the likelihood directly gives {bundled.QUADRATURE}.")
    print("On your own chain:  sddr ratio chains/my_run w=-1 wa=0")


def info(arguments: Namespace) -> None:
    found = _load(arguments)[0].info()
    print(json.dumps(jsonable(found), indent=2) if arguments.json else summary.as_text(found))


def ratio(arguments: Namespace) -> None:
    (chain, options), point = _load(arguments), getattr(arguments, "at", None)
    test = run_test(chain, point, **options)
    _print(test.result, arguments)
    _draw(arguments.plot, "density.draw", *test, **_given(arguments, ["log"]))
    options.pop("below", None)
    _draw(getattr(arguments, "diagnostics", None), "diagnostics", chain, point, **options)


region = ratio


def evidence(arguments: Namespace) -> None:
    chain, options = _load(arguments)
    _print(api.evidence(chain, rng=options.get("rng")), arguments)


def compare(arguments: Namespace) -> None:
    options = _given(arguments, [*TestOptions.__annotations__, "labels", "apart"])
    sources = [arguments.first, *arguments.others]
    if names := options.pop("names", None):
        if len(names) != len(sources):
            raise Refusal(f"Give --names once for each of the {len(sources)} runs, in their order.")
        for_all = LoadOptions.__annotations__.keys() - {"priors", "cuts"}
        reading = {key: options.pop(key) for key in for_all & options.keys()}
        sources = [api.load(s, names=n, **reading) for s, n in zip(sources, names, strict=True)]
    _print(found := api.compare(*sources, **options), arguments)
    if arguments.plot:
        refuse_overwrite(arguments.plot, [arguments.first, *arguments.others])
        _draw(arguments.plot, "forest", api.table(found))


def curve(arguments: Namespace) -> None:
    chain, options = _load(arguments)
    own = _given(arguments, ["vary", "widths", "family", "values"])
    found = getattr(api, arguments.command)(chain, arguments.at, **own, **options)
    _print(found, arguments)
    _draw(arguments.plot, "curve", found)


sensitivity = scan = curve


def table(arguments: Namespace) -> int:
    own = "at", "caption", "columns", "base_name", "jobs"
    options = _given(arguments, [*TestOptions.__annotations__, *own])
    with _cluster(arguments.scheduler) as executor:
        grid = api.table(arguments.sources, executor=executor, **options)
    for path in filter(None, [*(arguments.output or ()), arguments.plot]):
        grid.protect(path)
    print(getattr(grid, f"to_{'json' if arguments.json else arguments.format or 'text'}")())
    for path in arguments.output or ():
        grid.save(path)
    _draw(arguments.plot, "forest", grid)
    _print_doubts(grid.doubts)
    for row in grid.failures:
        print(f"sddr: {row.name} failed: {row.failure}", file=sys.stderr)
    return 1 if grid.failures else 0


def _load(arguments: Namespace) -> tuple[Chain, TestOptions]:
    """The chain and the options of its test, once it is sure that no figure will replace a run."""
    sources = _given(arguments, ["source", "base", "prior_samples"]).values()
    for path in _given(arguments, ["plot", "diagnostics"]).values():
        refuse_overwrite(path, sources)
    return prepare(arguments.source, _given(arguments, [*TestOptions.__annotations__]))


def _given(arguments: Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def _print(answer: Any, arguments: Namespace) -> None:
    print(answer.to_json() if arguments.json else answer)
    _print_doubts(answer.doubts if arguments.json else ())  # The report shows them itself.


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
    attrgetter(kind)(plots)(*what, **options)
    pyplot.gcf().savefig(path, dpi=200)  # pyplot's own would draw the figure once more.
    pyplot.close()


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise Refusal("--scheduler needs Dask: install the extra 'dask' or 'all'.") from None
    return Client(address)
