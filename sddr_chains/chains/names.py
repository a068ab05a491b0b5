"""Finding the parameter that a user means."""

from collections.abc import Sequence
from difflib import get_close_matches

from ..errors import Refusal
from ..labels import short_name


def resolve(name: str, names: Sequence[str]) -> str:
    """The one name that matches: exactly, else without its section, else in any letter case."""
    if name in names:
        return name
    for matches in (
        [full for full in names if short_name(full) == name],
        [full for full in names if _differs_in_case(name, full)],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise Refusal(f"{name!r} could mean {' or '.join(matches)}. Give the full name.")
    spellings = {short_name(full).lower(): full for full in reversed(names)}
    closest = get_close_matches(short_name(name).lower(), spellings, n=1, cutoff=0.5)
    hint = f" Did you mean {spellings[closest[0]]!r}?" if closest else ""
    if "param1" in names:
        hint = " Its columns have no names: give them with --names a,b,c (names= in Python)."
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    raise Refusal(f"The chain has no parameter {name!r}.{hint} It has: {listed}.")


def _differs_in_case(name: str, full: str) -> bool:
    """Outside CosmoSIS, omega_m is not Omega_m, nor is h the same as H."""
    short = short_name(full).lower()
    case_matters = "--" not in full and (short == "h" or short.startswith("omega"))
    return name.lower() in (full.lower(), short) and not case_matters
