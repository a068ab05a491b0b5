"""Text to a syntax tree and back, for parameter names that Python would not accept."""

import ast
import keyword
import re
import warnings
from collections.abc import Callable

from ..common.errors import Refusal

MAX_LENGTH = 10_000
MAX_DEPTH = 100

_SECTION_NAME = r"[A-Za-z_]\w*--[A-Za-z_]\w*"
_ELEMENT = r"[A-Za-z_]\w*\[\d+(?:, ?\d+)*\]"
_ODD_NAME = re.compile(rf"`([^`]+)`|(?<![\w.])({_SECTION_NAME}|{_ELEMENT})")
_TYPESET = str.maketrans({"−": "-", "≤": "<=", "≥": ">="})  # These come pasted from papers.
_QUOTED_NAME = re.compile(r"`([^`]+)`")


class TooLarge(Refusal):
    """An expression is over one of the two limits above."""


def shown(text: str) -> str:
    """The text in quotes, cut to fit a message."""
    return repr(text if len(text) <= 120 else text[:117] + "...")


def read(text: str) -> ast.expr:
    """Parse one expression. `section--name`, `theta[0]` and anything in backticks are names."""
    text = " ".join(text.split())
    if len(text) > MAX_LENGTH:
        raise TooLarge(f"The formula {shown(text)} is over the limit of {MAX_LENGTH} characters.")
    hidden: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        alias = f"_sddr_name_{len(hidden)}"
        hidden[alias] = match[match.lastindex or 0]
        return alias

    # A lambda is Python, where a--b is a sum.
    pattern = _QUOTED_NAME if re.match(r"lambda\b", text) else _ODD_NAME
    too_deep = TooLarge(f"The formula {shown(text)} nests over the limit of {MAX_DEPTH} levels.")
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(pattern.sub(hide, text).translate(_TYPESET), mode="eval").body
    except (RecursionError, MemoryError):
        raise too_deep from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise too_deep from None
        raise Refusal(
            f"Cannot read the expression {shown(text)}. Write it as in Python, such as "
            "'w + wa < 0', with unusual parameter names in backticks."
        ) from None
    nodes: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        nodes = [child for node in nodes for child in ast.iter_child_nodes(node)]
    if nodes:
        raise too_deep
    return rewrite(tree, lambda name: ast.Name(hidden.get(name, name)))


def write(tree: ast.expr) -> str:
    """The text that `read` turns into this tree, which is consumed."""
    return ast.unparse(rewrite(tree, lambda name: ast.Name(quote(name))))


def quote(name: str) -> str:
    """A parameter's name as it is written in an expression."""
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if plain or re.fullmatch(f"{_SECTION_NAME}|{_ELEMENT}", name) else f"`{name}`"


def rewrite(tree: ast.expr, replace: Callable[[str], ast.expr]) -> ast.expr:
    """Replace each variable in place, leaving the names of functions and modules alone."""

    class Rewriter(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return replace(node.id)

        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            return node if dotted(node) else self.generic_visit(node)

        def visit_Call(self, node: ast.Call) -> ast.expr:
            if not dotted(node.func):
                node.func = self.visit(node.func)
            node.args = [self.visit(argument) for argument in node.args]
            node.keywords = [self.visit(argument) for argument in node.keywords]
            return node

    return Rewriter().visit(tree)


def dotted(node: ast.expr) -> str:
    """The spelling of `np.log` and the like; empty for any other node."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return ""
