"""The fit to a chain's stored log-posterior, and the densities and integrals that it gives.

    space -> model (polynomial, network) -> posterior (walls, integration) -> section -> marginal

`checks.py` and `voids.py` set the rows against the fit, and `extrapolation.py` says how well it
holds beyond them.

`surrogate.py` is the way in, and only it and `space.py` know of chains.
"""

from .marginal import Measurement
from .space import Untrusted
from .surrogate import Surrogate

__all__ = ["Measurement", "Surrogate", "Untrusted"]
