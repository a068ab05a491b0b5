"""One module per format. Both lists are in order of precedence."""

from importlib import import_module

_ON_DISK = (
    *("montepython", "ptmcmc", "cobaya", "cosmosis", "ultranest", "polychord", "multinest"),
    *("getdist", "emcee", "arviz", "bilby", "nautilus", "plain"),
)
_IN_MEMORY = (
    *("getdist", "cobaya", "emcee", "dynesty", "nautilus", "ultranest", "anesthetic", "arviz"),
    *("bilby", "plain", "arrays"),
)
ON_DISK = tuple(import_module(f"{__name__}.{name}").FILES for name in _ON_DISK)
IN_MEMORY = tuple(import_module(f"{__name__}.{name}").OBJECTS for name in _IN_MEMORY)
