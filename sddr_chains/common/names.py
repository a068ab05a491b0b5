"""Parameters' names: their short forms, their usual symbols, and which one a user means."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from .errors import Refusal

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_USUAL = {
    **{name: f"\\{name}" for name in GREEK.split()},
    **dict.fromkeys(["omega_k", "Omega_k", "omegak", "omk"], r"\Omega_k"),
    **{"w0": "w_0", "wa": "w_a", "ns": "n_s", "n_s": "n_s", "mnu": r"\Sigma m_\nu"},
    **{"sigma8": r"\sigma_8", "sigma_8": r"\sigma_8", "H0": "H_0"},
    "cosmological_parameters--omega_m": r"\Omega_\mathrm{m}",  # Elsewhere it can mean Ω h².
}


def short_name(text: str) -> str:
    """A name, or an expression, without its CosmoSIS sections."""
    return re.sub(r"\w+--", "", text)


def usual_label(name: str) -> str | None:
    """The LaTeX that a well-known name, or a single letter, stands for."""
    short = short_name(name)
    return _USUAL.get(name) or _USUAL.get(short) or (short if len(short) == 1 else None)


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
