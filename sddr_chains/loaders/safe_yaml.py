"""YAML as plain data: tags are never acted on, and size is limited."""

import re
import struct
from pathlib import Path
from typing import Any

import yaml

from ..common.errors import Refusal
from .files import read_text

_MOST_BYTES = 2_000_000
_MOST_VALUES = 200_000  # Aliases count as if they were written out.
_DEEPEST = 50


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_tagged(self, tag: str, node: yaml.Node) -> Any:
        """What is under an unknown tag, as if it were untagged."""
        if isinstance(node, yaml.ScalarNode):
            return self.construct_scalar(node)
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        items = self.construct_sequence(node, deep=True)
        match items:
            case [{"args": ["f8" | "f4" | "i8" as kind, *_]}, bytes(raw)] if tag.endswith("scalar"):
                return struct.unpack({"f8": "<d", "f4": "<f", "i8": "<q"}[kind], raw)[0]
            case [list(pairs)] if tag.endswith("OrderedDict"):
                return dict(pairs)
        return items


_Loader.add_multi_constructor("", _Loader.construct_tagged)
_Loader.add_implicit_resolver(  # YAML 1.1 takes 1e-3 for a string.
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's top-level mapping."""
    text = read_text(path, limit=_MOST_BYTES)
    try:
        if excess := _excess(text):
            raise ValueError(f"it is over the limit of {excess}")
        content = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, TypeError, struct.error) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise Refusal(f"Cannot read {path} as YAML: {cause}. Repair or restore it.") from None
    if not isinstance(content, dict):
        raise Refusal(f"{path} is empty or holds no YAML mapping. Repair or restore it.")
    return content


def _excess(text: str) -> str | None:
    """Which limit the document passes, found before anything is built."""
    total = 0
    sizes: dict[str | None, int] = {}
    open_at: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_at.append((event.anchor, total))
            sizes[event.anchor] = _MOST_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_at.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if total > _MOST_VALUES:
            return f"{_MOST_VALUES:,} values, counting aliases in full"
        if len(open_at) > _DEEPEST:
            return f"{_DEEPEST} levels of nesting"
    return None
