"""Error bars that respect how a chain's rows depend on each other.

Every estimator reports its influence: one number per row, whose weighted mean moves as the
estimate does. The bootstrap variance of a weighted mean has a closed form under each resampling
scheme, so the result is that of infinitely many replicates, with no random numbers drawn.
"""

from .autocorrelation import autocorrelation_time
from .schemes import Blocks, Bootstrap, Independent, Scheme, Threads

__all__ = ["Blocks", "Bootstrap", "Independent", "Scheme", "Threads", "autocorrelation_time"]
