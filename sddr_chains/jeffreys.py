"""The Jeffreys scale, in the form that cosmologists use (Trotta 2008, arXiv:0803.4089)."""

SCALE = "Jeffreys scale (Trotta 2008)"

GRADES = {"inconclusive": 0.0, "weak": 1.0, "moderate": 2.5, "strong": 5.0}
"""The |ln B| at which each grade starts."""


def grade(ln_b: float) -> str:
    """The word for the strength of the evidence, whichever model it favours."""
    return [name for name, start in GRADES.items() if abs(ln_b) >= start][-1]
