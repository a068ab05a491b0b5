"""Users' names and LaTeX labels, made safe for pdflatex and for Matplotlib."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache

from ..common.names import GREEK, short_name, usual_label
from ..uncertainty import Estimate
from .result import Result

_SYMBOLS = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ±×≤≥≈∞ℓ",
        f"{GREEK} pm times leq geq approx infty ell".split(),
        strict=True,
    )
)
_OTHER_COMMANDS = (
    "varepsilon vartheta varphi rm it bf cal mathrm mathit mathbf mathcal mathsf frac sqrt sum ln "
    "log exp sin cos tan max min bar hat tilde dot vec overline left right langle rangle cdot odot "
    "star ast prime perp parallel partial sim simeq neq dagger circ quad , ; ! { } |"
)
_COMMANDS = {*_SYMBOLS.values(), *_OTHER_COMMANDS.split(), " "}
_DECORATIONS = r"\\(?:bar|hat|tilde|dot|vec|overline|sqrt)"
_OPERATORS = r"\\(?:max|min|ln|log|exp|sin|cos|tan|quad)(?![A-Za-z])"
# Matplotlib is more forgiving than LaTeX, which needs braces in k_\max and stops at the others.
_BARE_SCRIPT = re.compile(
    rf"(?<=[_^]) *(?:{_OPERATORS}|(?:{_DECORATIONS}|\\rm) *(?:\{{[^{{}}]*\}}| \w))"
)
_NOT_LATEX = re.compile(
    rf"[#$%&]|[_^] *['^]|\^ *[^{{]'|(?:[_^]|{_DECORATIONS}) *(?:{_OPERATORS}|{_DECORATIONS})"
)
_SIGNS, _PROPER = re.compile(r"[<>]=|(?<= )-(?=\d)"), {"<=": "≤", ">=": "≥", "-": "−"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},  # `\\` would take [ and *.
    **{character: f"$\\{name}$" for character, name in _SYMBOLS.items()},
    **{character: f"${character}$" for character in "<>|"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", '"': "''"},
    **{"−": "$-$", "–": "--", "—": "---", "ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}", "’": "'"},
}


def escape(text: str) -> str:
    """LaTeX that prints the text, with no packages."""
    pieces = [""]
    for character in unicodedata.normalize("NFKD", " ".join(text.split())):
        if character in _ACCENTS:
            pieces[-1] = f"\\{_ACCENTS[character]}{{{pieces[-1]}}}"
        elif character == "-" == pieces[-1][-1:]:
            pieces.append("{}-")
        else:
            plain = character if " " <= character <= "~" else f"U+{ord(character):04X}"
            pieces.append(_ESCAPES.get(character, plain))
    return "".join(pieces)


@lru_cache(maxsize=1024)
def as_math(label: str) -> str | None:
    """The label in dollars, or None unless it is plain mathematics that both engines can set."""
    from matplotlib.mathtext import MathTextParser

    label = re.sub(r"\\(text|textrm|mbox|operatorname)\b", r"\\mathrm", label.strip())
    label = _BARE_SCRIPT.sub(r"{\g<0>}", label)
    commands = set(re.findall(r"\\([A-Za-z]+|.|$)", label)) - _COMMANDS - {"_"}
    if commands or not re.fullmatch(r"[ -~]{1,200}", label) or _NOT_LATEX.search(label):
        return None
    try:
        MathTextParser("path").parse(f"${label}$")
    except (ValueError, RecursionError):
        return None
    return f"${label}$"


def symbol(name: str, label: str | None) -> str | None:
    """A parameter's LaTeX: its own label, else the usual one for its name, if either can be set."""
    choices = label, usual_label(name)
    return next((choice for choice in choices if choice and as_math(choice)), None)


def with_math(text: str, plain: Callable[[str], str]) -> str:
    """Text whose parts in dollars are mathematics; `plain` sets the rest."""
    parts = re.split(r"(\$[^$]+\$)", text)
    return "".join(
        (place % 2 and as_math(part[1:-1])) or _spaced(part, plain)
        for place, part in enumerate(parts)
    )


def scientific(value: float, digits: int = 6) -> str:
    """A number for mathematics mode."""
    text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", f"{value:.{digits}g}")
    return text.replace("inf", r"\infty")


def number(estimate: Estimate | str) -> str:
    """An estimate or a bound, for mathematics mode."""
    return re.sub(r"[+-][\d.]+", r"{\g<0>}", str(estimate)).replace("±", r"\pm")


def relabelled(text: str, labels: Mapping[str, str], plain: Callable[[str], str]) -> str:
    """A formula or a phrase with labels in place of its names; `plain` sets what is not maths."""
    known = {short_name(name): symbol(name, label) for name, label in labels.items()}
    pieces = re.split(r"`?((?<![\w.])[A-Za-z_](?:\w|--)*)`?", text)
    words = [known.get(short_name(word)) for word in pieces[1::2]]
    if all(words):
        formula = "".join(f"{gap}{{{word}}}" for gap, word in zip(pieces[::2], words, strict=False))
        formula = (formula + pieces[-1]).replace("<=", r"\leq ").replace(">=", r"\geq ")
        if whole := as_math(formula.replace(", ", r",\;")):
            return whole
    signs = [_SIGNS.sub(lambda sign: _PROPER[sign[0]], piece) for piece in pieces[::2]]
    pieces[::2] = [_spaced(piece, plain) if piece.strip() else piece for piece in signs]
    pieces[1::2] = [
        (label and as_math(label)) or plain(short_name(word))
        for label, word in zip(words, pieces[1::2], strict=True)
    ]
    return "".join(pieces)


def quantity(name: str, labels: Mapping[str, str], plain: Callable[[str], str]) -> str:
    """A tested parameter or expression, in symbols as far as they are known."""
    own = symbol(name, labels.get(name))
    return (own and as_math(own)) or relabelled(name, labels, plain)


def formula(text: str, result: Result, plain: Callable[[str], str]) -> str:
    """A condition, a line of the prior or a phrase, in the result's own labels."""
    names = [*result.information, *re.findall(r"(\S+) ~ ", " ".join(result.prior))]
    left, tilde, shape = text.partition(" ~ ")
    pieces = re.split(r"(?<![\w.])(-?\d+\.?\d*(?:e[+-]?\d+)?)", shape)
    pieces[::2] = [_spaced(piece, plain) for piece in pieces[::2]]
    pieces[1::2] = [f"${scientific(float(piece))}$" for piece in pieces[1::2]]
    left = relabelled(left, dict.fromkeys(names, "") | dict(result.labels), plain)
    return "".join([left, r" $\sim$ " if tilde else "", *pieces])


def hypothesis(result: Result, plain: Callable[[str], str], against: str = " against ") -> str:
    """The base model in the chain's own labels; without a point, both of the models."""
    labels = dict.fromkeys(result.information, "") | dict(result.labels)
    if not result.point:
        return against.join(formula(model, result, plain) for model in result.models)
    values = result.point.items()
    return ", ".join(_equation(quantity(name, labels, plain), scientific(x)) for name, x in values)


def _equation(left: str, right: str) -> str:
    in_math = left.endswith("$") and not left.endswith(r"\$")
    return f"{left[:-1]} = {right}$" if in_math else f"{left}${{}}= {right}$"


def _spaced(text: str, plain: Callable[[str], str]) -> str:
    return " " * text.startswith(" ") + plain(text.strip()) + " " * text.endswith(" ")
