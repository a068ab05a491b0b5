import os

import pytest

# Before NumPy loads: the tests already run one process per core.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def tilted():
    from cases import TILTED

    return TILTED.chain(3)


@pytest.fixture(scope="session")
def positive():
    from cases import POSITIVE

    return POSITIVE.chain(3, derived=lambda x, y: x * y)
