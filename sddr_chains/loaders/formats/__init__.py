"""One module per format. Both lists are in order of precedence."""

from . import (
    anesthetic,
    arrays,
    arviz,
    bilby,
    cobaya,
    cosmosis,
    dynesty,
    emcee,
    getdist,
    montepython,
    multinest,
    nautilus,
    plain,
    polychord,
    ptmcmc,
    ultranest,
)

ON_DISK = tuple(
    module.FILES
    for module in (
        *(montepython, ptmcmc, cobaya, cosmosis, ultranest, polychord, multinest, getdist),
        *(emcee, arviz, bilby, nautilus, plain),
    )
)
IN_MEMORY = tuple(
    module.OBJECTS
    for module in (
        *(getdist, cobaya, emcee, dynesty, nautilus, ultranest, anesthetic, arviz, bilby),
        *(plain, arrays),
    )
)
