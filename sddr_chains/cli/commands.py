"""What each command does, under the command's own name."""

import json
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from .. import demo as bundled
from .. import markup
from ..chains import Chain, load
from ..frozen import jsonable
from .parser import LOAD_OPTIONS, RATIO_OPTIONS


def demo(arguments: Namespace) -> None:
    from ..ratio import savage_dickey

    result = savage_dickey(bundled.ROOT, bundled.LCDM)
    print(result.to_json() if arguments.json else result)


def info(arguments: Namespace) -> None:
    summary = _load(arguments).info()
    print(json.dumps(jsonable(summary), indent=2) if arguments.json else markup.chain_text(summary))


def ratio(arguments: Namespace) -> None:
    from ..ratio import savage_dickey

    result = savage_dickey(_load(arguments), arguments.point, **_given(arguments, RATIO_OPTIONS))
    print(result.to_json() if arguments.json else result)


def _load(arguments: Namespace) -> Chain:
    return load(arguments.source, **_given(arguments, LOAD_OPTIONS))


def _given(arguments: Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
