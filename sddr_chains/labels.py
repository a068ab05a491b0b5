"""Short names for parameters, and symbols for those whose files give no label."""

import re

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_USUAL = {
    **{name: f"\\{name}" for name in GREEK.split()},
    **dict.fromkeys(["omega_k", "Omega_k", "omegak", "omk"], r"\Omega_k"),
    **{"w0": "w_0", "wa": "w_a", "ns": "n_s", "n_s": "n_s", "mnu": r"\Sigma m_\nu"},
    **{"sigma8": r"\sigma_8", "sigma_8": r"\sigma_8", "H0": "H_0"},
    "cosmological_parameters--omega_m": r"\Omega_\mathrm{m}",  # elsewhere it can mean Ω h²
}


def short_name(text: str) -> str:
    """A name, or an expression, without its CosmoSIS sections."""
    return re.sub(r"\w+--", "", text)


def usual_label(name: str) -> str | None:
    """The LaTeX that a well-known name, or a single letter, stands for."""
    short = short_name(name)
    return _USUAL.get(name) or _USUAL.get(short) or (short if len(short) == 1 else None)
